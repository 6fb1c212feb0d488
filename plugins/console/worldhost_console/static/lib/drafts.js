// Controls that keep what was typed in them while other pages are shown.

const MOST_EPISODES = 20;
const byEpisode = new Map();

/** What `make()` gave the first time that it was asked for, for this episode and `name`. */
export function draft(id, name, make) {
  const drafts = byEpisode.get(id) ?? new Map();
  byEpisode.delete(id);
  byEpisode.set(id, drafts);
  if (byEpisode.size > MOST_EPISODES) byEpisode.delete(byEpisode.keys().next().value);
  if (!drafts.has(name)) drafts.set(name, make());
  return drafts.get(name);
}
