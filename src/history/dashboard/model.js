// @ts-check
// The page's data, filtered and summed. Nothing here draws.
"use strict";

/**
 * A row is as `Row` in rows.rs says. An item is a row with its place.
 * @typedef {number[]} Row
 * @typedef {{id: string, short: string, title: string, host: string, user: string, cwd: string,
 *   project: number, projects: number[], leftOut: number, ruleErrors: string[],
 *   start: number, rows: Row[]}} Session
 * @typedef {{session: Session, index: number, row: Row, at: number}} Item
 * @typedef {{generated: number, filters: Record<string, string | undefined>, local: boolean, folder: string | null,
 *   texts: string[], projects: string[], hosts: string[], sessions: Session[], damaged: Record<string, number>,
 *   reports: SkillReport[]}} Data
 * @typedef {Partial<Record<"q" | "project" | "host" | "user" | "since" | "before" | "skill" | "session"
 *   | "row" | "theme", string>>} Place
 */

const [SECOND, ROLE, SKILL, HOST, AGENT, PROMPT, TONE, LABEL, SUBJECT, DETAIL, KEY] = Array(11).keys();
/** In the order of `Role` in rows.rs. */
const [AUTOMATIC, TYPED, EDIT, OUTSIDE, NOTE, REFUSAL, UNLISTED, TURN, SUBAGENT, STEP, RULE, UNTESTED, FLAG] = Array(13).keys();

/** Whether a row is something to act on. @param {number} role */
const isFinding = (role) => role === REFUSAL || role >= STEP;

/** @type {Data} */
const data = JSON.parse(document.getElementById("data")?.textContent ?? "");
const { texts } = data;

/** @param {Session} session @param {number} index @returns {Item} */
function itemOf(session, index) {
  const row = session.rows[index];
  return { session, index, row, at: (session.start + row[SECOND]) * 1000 };
}

/** The local midnight that starts the day of `at`, or one some days later. @param {number} at */
function midnight(at, days = 0) {
  const day = new Date(at);
  return new Date(day.getFullYear(), day.getMonth(), day.getDate() + days).getTime();
}

/** @param {string} name */
const bareName = (name) => name.slice(name.lastIndexOf(":") + 1);

/** As in `--skill`, a bare name matches its prefixed form, in any letter case. @param {string} one @param {string} other */
function sameSkill(one, other) {
  const [a, b] = [one.toLowerCase(), other.toLowerCase()];
  return a === b || a === bareName(b) || bareName(a) === b;
}

/** As in `--session`: the one with this id, or those that start so or have this short form. @param {string} id */
function sessionsCalled(id) {
  const exact = data.sessions.filter((session) => session.id === id);
  return exact.length > 0 ? exact : data.sessions.filter((session) => session.id.startsWith(id) || session.short === id);
}

/** A test of texts by their index, which looks at each only once. @param {(text: string) => boolean} holds */
function remembered(holds) {
  const known = new Int8Array(texts.length);
  return (/** @type {number} */ text) => (known[text] ||= holds(texts[text]) ? 1 : -1) > 0;
}

/** What some rows add up to. */
class Sum {
  auto = 0;
  typed = 0;
  edits = 0;
  outside = 0;
  flags = 0;
  sessions = 0;
  last = -Infinity;
  lastUse = -Infinity;
  /** @type {Session | null} Rows come session by session, so a new one is a change of this. */
  session = null;
  /** @type {Item | null} The latest row, for the sums of which a list shows it. */
  item = null;

  get invocations() {
    return this.auto + this.typed;
  }

  /** @param {Session} session @param {number} role @param {number} at */
  add(session, role, at) {
    if (isFinding(role)) this.flags += 1;
    if (role >= TURN) return;
    if (session !== this.session) this.sessions += 1;
    this.session = session;
    if (at > this.last) this.last = at;
    if (role === AUTOMATIC) this.auto += 1;
    else if (role === TYPED) this.typed += 1;
    else if (role <= OUTSIDE) this.edits += 1;
    if (role === OUTSIDE) this.outside += 1;
    if (role <= TYPED && at > this.lastUse) this.lastUse = at;
  }
}

/** @template K, V @param {Map<K, V>} map @param {K} key @param {() => V} create */
function entry(map, key, create) {
  let value = map.get(key);
  if (value === undefined) map.set(key, (value = create()));
  return value;
}

const newSum = () => new Sum();
const newSkill = () => ({ sum: new Sum(), files: /** @type {Set<number>} */ (new Set()) });

/** Everything that a view shows of the rows that it takes. */
class Totals {
  whole = new Sum();
  /** @type {Map<number, Sum>} By local midnight. */
  days = new Map();
  /** @type {Map<number, ReturnType<typeof newSkill>>} By the index of the name. */
  skills = new Map();
  /** @type {Map<Session, Sum>} */
  sessions = new Map();
  /** @type {Map<number, Sum>} By project and path within it, so that worktrees and people add up. */
  files = new Map();
  /** @type {Sum[]} One for each stretch of a session's work under one prompt. */
  prompts = [];
  /** @type {Item[]} */
  invocations = [];
  /** @type {Item[]} */
  findings = [];
  #day = { start: 0, end: 0, sum: new Sum() };

  /** @param {Session} session @param {number} index @param {number} at */
  take(session, index, at) {
    const row = session.rows[index];
    const role = row[ROLE];
    if (role === TURN || role === SUBAGENT) return;
    this.whole.add(session, role, at);
    entry(this.sessions, session, newSum).add(session, role, at);
    if (isFinding(role)) this.findings.push(itemOf(session, index));
    if (role > OUTSIDE) return;

    if (at < this.#day.start || at >= this.#day.end) {
      const start = midnight(at);
      this.#day = { start, end: midnight(at, 1), sum: entry(this.days, start, newSum) };
    }
    this.#day.sum.add(session, role, at);
    const skill = row[SKILL] ? entry(this.skills, row[SKILL], newSkill) : null;
    skill?.sum.add(session, role, at);
    if (role <= TYPED) {
      this.invocations.push(itemOf(session, index));
    } else {
      skill?.files.add(row[KEY]);
      const file = entry(this.files, row[SUBJECT] * data.projects.length + session.project, newSum);
      if (at >= file.last) file.item = itemOf(session, index);
      file.add(session, role, at);
    }
    if (row[PROMPT]) {
      let prompt = this.prompts[this.prompts.length - 1];
      if (prompt?.session !== session || prompt.item?.row[PROMPT] !== row[PROMPT]) {
        this.prompts.push((prompt = new Sum()));
        prompt.item = itemOf(session, index);
      }
      prompt.add(session, role, at);
    }
  }
}

/** The start of a local date, or of the day after; `NaN` for what is no date. @param {string | undefined} date */
const startOf = (date, days = 0) => midnight(Date.parse(`${date}T12:00`), days);

/** Sums the rows that the place's filters select. It yields often, so that the caller can pause. @param {Place} place */
function* sumUp({ q = "", project, host, user, since, before, skill }, sessions = data.sessions) {
  const needle = q.trim().toLowerCase();
  const contains = (/** @type {string} */ text) => text.toLowerCase().includes(needle);
  const [has, isHost] = [remembered(contains), remembered((text) => !host || text === host)];
  const isSkill = remembered((text) => !skill || sameSkill(text, skill));
  const [first, end] = [startOf(since), startOf(before, 1)];
  const [totals, projectIndex] = [new Totals(), data.projects.indexOf(project ?? "")];
  for (const session of sessions) {
    if ((project && !session.projects.includes(projectIndex)) || (user && session.user !== user)) continue;
    const isFound = !needle || [session.id, session.user, data.projects[session.project]].some(contains);
    for (let index = 0; index < session.rows.length; index += 1) {
      if (index % 512 === 0) yield;
      const row = session.rows[index];
      const at = (session.start + row[SECOND]) * 1000;
      if (at < first || at >= end || !isHost(row[HOST]) || !isSkill(row[SKILL])) continue;
      // An edit's key is its whole path. Searching that for the user's name would find every edit.
      const searchesKey = row[ROLE] > OUTSIDE || needle.startsWith("/");
      if (isFound || has(row[PROMPT]) || has(row[SUBJECT]) || has(row[SKILL]) || has(row[DETAIL]) || (searchesKey && has(row[KEY]))) {
        totals.take(session, index, at);
      }
    }
  }
  return totals;
}

/** Sums by local day, or by as many weeks as keep the bars few. @param {Map<number, Sum>} byDay */
function sumByTime(byDay) {
  const all = [...byDay].toSorted(([a], [b]) => a - b);
  const span = (all[all.length - 1][0] - all[0][0]) / 86_400_000;
  const days = span <= 62 ? 1 : 7 * Math.ceil(span / 7 / 62);
  const periods = [];
  for (let start = all[0][0], next = 0; next < all.length; start = midnight(start, days)) {
    const [sum, end] = [new Sum(), midnight(start, days)];
    for (; next < all.length && all[next][0] < end; next += 1) {
      for (const key of /** @type {const} */ (["auto", "typed", "edits", "outside"])) sum[key] += all[next][1][key];
    }
    periods.push({ start, last: midnight(end, -1), sum });
  }
  return { days, periods };
}
