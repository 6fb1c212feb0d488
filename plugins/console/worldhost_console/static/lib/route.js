// Addresses: `#/view/id?name=value`. All that a view shows is in its address, so it can be shared.

export function queryString(params = {}) {
  const given = Object.entries(params).filter(([, value]) => (value ?? "") !== "");
  return given.length ? `?${new URLSearchParams(given)}` : "";
}

export const address = (view, id, params) =>
  `#/${view}${id ? `/${encodeURIComponent(id)}` : ""}${queryString(params)}`;

function decoded(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

export function current() {
  const [, view, id, query] = location.hash.match(/^#?\/?([^/?]*)\/?([^?]*)(.*)$/s);
  const params = Object.fromEntries(new URLSearchParams(query));
  return { view: view || "play", id: decoded(id), params };
}

export const refresh = () => dispatchEvent(new Event("hashchange"));

export function go(to) {
  if (to === location.hash) refresh();
  else location.hash = to;
}

/** Change the address without showing the view again. */
export const remember = (to) => history.replaceState(history.state, "", to);
