// Requests to the server, whose root is the folder above this page.

import { parse, parseExactly } from "./json.js";
import { queryString } from "./route.js";
import { stored } from "./stored.js";

const ROOT = new URL("..", location.href);

export const token = stored("token");

const failure = (message, fields) => Object.assign(new Error(message), fields);

let known = null;

/** It says "answered" after each answer, so that a message about an outage can go. */
export const connection = new EventTarget();

/** `body` is a value, or JSON text to send as it is. `read` parses the answer. */
export async function request(method, path, body, read = parse) {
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
    // It may come back with other worlds.
    known = null;
    const message = `The server at ${ROOT} does not answer. Is worldhost serve still running?`;
    throw failure(message, { isOutage: true });
  }
  const { status } = response;
  if (!response.ok && !response.headers.has("X-Worldhost-Error")) {
    const message = `The server, or a proxy before it, answered ${status}.`;
    throw failure(message, { status, isOutage: status >= 500 });
  }
  connection.dispatchEvent(new Event("answered"));
  if (response.ok) return read(text);
  const { message, code, details } = parse(text).error;
  throw failure(message, { status, code, details });
}

export const get = (path, params) => request("GET", path + queryString(params));

export const post = (path, body = {}) => request("POST", path, body);

// For an answer that holds a world's or an agent's values, which are to be shown as written.
export const getExactly = (path, params) =>
  request("GET", path + queryString(params), undefined, parseExactly);

export const postExactly = (path, body) => request("POST", path, body, parseExactly);

export const hostPath = (id, rest = "") => `/episodes/${encodeURIComponent(id)}${rest}`;

export const consolePath = (id, rest = "") => `/console/api${hostPath(id, rest)}`;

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
 * `onError` is told of each failure that differs from the one before.
 */
export function poll(ms, signal, work, onError) {
  let problem = null;
  const tick = async () => {
    if (signal.aborted) return;
    try {
      if (!document.hidden) await work();
      problem = null;
    } catch (error) {
      if (error.message !== problem && !signal.aborted) onError(error);
      if (error.status === 404) return;
      problem = error.message;
    }
    setTimeout(tick, ms);
  };
  setTimeout(tick, ms);
}
