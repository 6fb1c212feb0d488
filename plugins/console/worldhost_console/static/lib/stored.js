// One value that outlives a reload. Servers under different prefixes do not share it.

export function stored(name, area = "sessionStorage") {
  const key = `worldhost:${location.pathname}:${name}`;
  let value = null;
  try {
    value = window[area].getItem(key);
  } catch {
    // With storage blocked, the value lasts until the page is left.
  }
  return {
    get value() {
      return value;
    },
    set value(next) {
      value = next;
      try {
        if (next === null) window[area].removeItem(key);
        else window[area].setItem(key, next);
      } catch {
        // As above.
      }
    },
  };
}
