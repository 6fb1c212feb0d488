// Requests to the server, whose root is the folder above this page.

import { parse } from "./json.js";
import { queryString } from "./route.js";
import { stored } from "./stored.js";

const ROOT = new URL("..", location.href);

export const token = stored("token");

const failure = (message, fields) => Object.assign(new Error(message), fields);

/** `body` is a value, or JSON text to send as it is. */
export async function request(method, path, body) {
  const headers = token.value ? { Authorization: `Bearer ${token.value}` } : {};
  if (body !== undefined) headers["Content-Type"] = "application/json";
  let response, text;
  try {
    const sent = typeof body === "string" ? body : JSON.stringify(body);
    response = await fetch(new URL(`.${path}`, ROOT), {
      method,
      headers,
      body: sent,
      cache: "no-store",
    });
    text = await response.text();
  } catch {
    throw failure(`The server at ${ROOT} does not answer. Is worldhost serve still running?`);
  }
  const { status } = response;
  if (response.ok) return parse(text);
  if (!response.headers.has("X-Worldhost-Error")) {
    throw failure(`The server, or a proxy before it, answered ${status}.`, { status });
  }
  const { message, code, details } = parse(text).error;
  throw failure(message, { status, code, details });
}

export const get = (path, params) => request("GET", path + queryString(params));

export const post = (path, body = {}) => request("POST", path, body);

export const hostPath = (id, rest = "") => `/episodes/${encodeURIComponent(id)}${rest}`;

export const consolePath = (id, rest = "") => `/console/api${hostPath(id, rest)}`;

let known = null;

/** The server's worlds and settings, asked for once for each token. */
export async function catalog() {
  if (known?.token !== token.value) {
    const settings = await get("/console/api/settings");
    known = { token: token.value, server: { ...settings, ...(await get("/worlds")) } };
  }
  return known.server;
}

export function findWorld(server, name) {
  const world = name ? server.worlds.find((each) => each.name === name) : server.worlds[0];
  if (world) return world;
  const names = server.worlds.map((each) => each.name).join(", ");
  throw failure(`This server has no world named '${name}'. It serves ${names}.`);
}

export const worldPath = (world, rest) =>
  (world.prefix && `/${encodeURIComponent(world.name)}`) + rest;

/**
 * Run `work` every `ms` while the page is seen, until `signal` aborts or what it reads is gone.
 * `onError` is told of the first failure in a row.
 */
export function poll(ms, signal, work, onError) {
  let isFailing = false;
  const tick = async () => {
    if (signal.aborted) return;
    try {
      if (!document.hidden) await work();
      isFailing = false;
    } catch (error) {
      if (!isFailing && !signal.aborted) onError(error);
      if (error.status === 404) return;
      isFailing = true;
    }
    setTimeout(tick, ms);
  };
  setTimeout(tick, ms);
}
