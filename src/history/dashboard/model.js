// @ts-check
// The page's data: unpacked, filtered and summed. Nothing here draws.
"use strict";

/** In the order of `Code` in mod.rs. */
const KINDS = /** @type {const} */ (["auto", "typed", "edit", "follow-up", "outside", "scratch", "note"]);
const DAY = 86_400_000;

/**
 * @typedef {{id: string, cwd: string, project: string, host: string}} Session
 * @typedef {Session & {events: [number, number, number, number, number][]}} Packed
 * @typedef {{generated: number, texts: string[], sessions: Packed[]}} Data
 * @typedef {{at: number, kind: typeof KINDS[number], session: Session,
 *   skill: string, subject: string, detail: string}} Item
 * @typedef {{search: string, project: string, host: string, since: number,
 *   skill: string | null, session: string | null}} Wanted
 */

/** @param {Data} data @returns {Item[]} Every event, each session's in time order. */
function unpack({ texts, sessions }) {
  return sessions.flatMap((session) =>
    session.events.map(([seconds, code, skill, subject, detail]) => ({
      at: seconds * 1000,
      kind: KINDS[code],
      session,
      skill: texts[skill],
      subject: texts[subject],
      detail: texts[detail],
    })),
  );
}

/** @param {Item} item */
const isInvocation = (item) => item.kind === "auto" || item.kind === "typed";

/** @param {Item[]} items @param {Wanted} wanted */
function select(items, { search, project, host, since, skill, session }) {
  const needle = search.trim().toLowerCase();
  /** @type {Map<string, boolean>} Texts repeat, so each is searched once. */
  const searched = new Map();
  const has = (/** @type {string} */ text) => {
    let found = searched.get(text);
    if (found === undefined) searched.set(text, (found = text.toLowerCase().includes(needle)));
    return found;
  };
  return items.filter(
    (item) =>
      item.at >= since &&
      (skill === null || item.skill === skill) &&
      (session === null || item.session.id === session) &&
      (!project || item.session.project === project) &&
      (!host || item.session.host === host) &&
      (!needle || [item.skill, item.subject, item.detail, item.session.id, item.session.project].some(has)),
  );
}

/** What some events add up to. */
class Sum {
  auto = 0;
  typed = 0;
  edits = 0;
  outside = 0;
  first = Infinity;
  last = -Infinity;
  lastUse = -Infinity;
  /** @type {Set<string>} */
  files = new Set();
  /** @type {Set<Session>} */
  sessions = new Set();

  get invocations() {
    return this.auto + this.typed;
  }

  /** @param {Item} item */
  add({ at, kind, subject, session }) {
    this.first = Math.min(this.first, at);
    this.last = Math.max(this.last, at);
    this.sessions.add(session);
    if (kind === "auto" || kind === "typed") {
      this[kind] += 1;
      this.lastUse = Math.max(this.lastUse, at);
    } else if (kind !== "note") {
      this.edits += 1;
      this.outside += Number(kind === "outside");
      this.files.add(subject);
    }
    return this;
  }
}

/** @template K @param {Item[]} items @param {(item: Item) => K} keyOf */
function sumBy(items, keyOf) {
  /** @type {Map<K, Sum>} */
  const sums = new Map();
  for (const item of items) {
    const key = keyOf(item);
    const sum = sums.get(key)?.add(item);
    if (!sum) sums.set(key, new Sum().add(item));
  }
  return sums;
}

/** Sums by local day, or by as many days as keep the bars few. @param {Item[]} items @param {Sum} whole */
function sumByTime(items, { first, last }) {
  const span = (last - first) / DAY;
  const days = span <= 92 ? 1 : 7 * Math.ceil(span / 7 / 92);
  /** @type {number[]} */
  const starts = [];
  for (const day = new Date(first); day.setHours(0, 0, 0, 0) <= last; day.setDate(day.getDate() + days)) {
    starts.push(day.getTime());
  }
  const sums = sumBy(items, ({ at }) => {
    // A change of the clocks puts the estimate off by one at most.
    const near = Math.min(Math.floor((at - starts[0]) / DAY / days), starts.length - 1);
    return at < starts[near] ? near - 1 : at >= starts[near + 1] ? near + 1 : near;
  });
  return { days, periods: starts.map((start, index) => ({ start, sum: sums.get(index) ?? new Sum() })) };
}
