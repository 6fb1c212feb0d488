// The one episode that this tab holds a slot for. Starting another ends it, and the server ends it
// once the tab stops touching it.

import { consolePath, findWorld, hostPath, post, request, worldPath } from "./api.js";
import { address, go, refresh } from "./route.js";
import { stored } from "./stored.js";

const held = stored("episode");
const LONGEST_PAUSE_SECONDS = 60;
let heartbeat = null;

export const owned = {
  get id() {
    return held.value;
  },
};

function release(id) {
  if (held.value === id) held.value = null;
}

async function touch(id) {
  const { live } = await post(consolePath(id, "/touch"));
  if (!live) release(id);
  return live;
}

export function keepAlive(idleSeconds) {
  // A beat that fails is made up for by the next.
  const beat = () => held.value && touch(held.value).catch(() => {});
  heartbeat ??= setInterval(beat, 1000 * Math.min(idleSeconds / 4, LONGEST_PAUSE_SECONDS));
}

export async function end(id) {
  if (await touch(id)) await request("DELETE", hostPath(id));
  release(id);
}

/** Start an episode from reset options, and open it in Play. A resumed one stays on its page. */
export async function play(server, worldName, options) {
  const path = worldPath(findWorld(server, worldName), "/episodes?label=played+by+hand");
  const start = () => post(path, { ...options, ttl: server.idle_seconds });
  const started = await start().catch(async (error) => {
    // On a full server this tab's own slot will do, if what is in it can be resumed.
    if (error.code !== "capacity_reached" || !held.value || !server.record) throw error;
    await end(held.value);
    return start();
  });
  const previous = held.value;
  held.value = started.episode_id;
  try {
    if (previous && previous !== held.value) await end(previous);
  } finally {
    if (options.resume) refresh();
    else go(address("play", started.episode_id));
  }
}
