// @ts-check
// The tables of skills, sessions, prompts, files and invocations.

/** @template R @param {string} title @param {(row: R) => number} value @returns {Column<R>} */
const numbers = (title, value) => ({ title, look: "number", value });

/** @template R @param {string} title @param {(row: R) => number} value @returns {Column<R>} */
const times = (title, value) => ({ title, look: "tight", value, show: (row) => when(value(row)) });

/** @param {Session | null | undefined} session */
const projectOf = (session) => (session ? data.projects[session.project] : "");

/** The skills that ran, and as in `skill-audit skills` the installed ones that did not. @param {Totals} totals @param {Place} place */
function skillsTable({ skills }, place) {
  const rows = Array.from(skills, ([name, { sum, files }]) => ({ name: texts[name], sum, files: files.size, idle: "" }));
  for (const { name, status, file } of isFiltered(place) || place.q ? [] : data.reports) {
    const idle = status === "injected" ? "loaded by a hook" : "never";
    if (status !== "used" && file && !rows.some((row) => row.name === name)) rows.push({ name, sum: new Sum(), files: 0, idle });
  }
  const most = rows.reduce((top, { sum }) => Math.max(top, sum.invocations), 0);
  // Of rows with the same figure, a table shows the last first.
  return table("skills", "Skills", rows.toSorted((a, b) => (a.name < b.name ? 1 : -1)), [
    { title: "Skill", look: "text", value: ({ name }) => name, show: ({ name }) => skillLink(name) },
    { title: "Use", look: "tight", value: ({ sum }) => sum.invocations, show: ({ sum }) => meter(partsOf(BY_SOURCE, sum), most) },
    numbers("Total", ({ sum }) => sum.invocations),
    numbers("Automatic", ({ sum }) => sum.auto),
    numbers("Typed", ({ sum }) => sum.typed),
    numbers("Edits", ({ sum }) => sum.edits),
    numbers("Files", ({ files }) => files),
    { title: "Last used", look: "tight", value: ({ sum }) => sum.lastUse, show: ({ sum, idle }) => idle || when(sum.lastUse) },
  ], "Total");
}

/** @param {Totals} totals */
function sessionsTable({ sessions }) {
  const named = (/** @type {Session} */ session) => make("span", "", sessionLink(session), " ", session.title);
  /** @type {Column<[Session, Sum]>[]} */
  const person = data.local ? [] : [{ title: "Person", look: "tight", value: ([{ user }]) => user }];
  return table("sessions", "Sessions", [...sessions].filter(([, sum]) => sum.sessions > 0), [
    { title: "Session", look: "text", value: ([{ short }]) => short, show: ([session]) => named(session) },
    ...person,
    { title: "Project", look: "text", value: ([session]) => projectOf(session) },
    { title: "Host", look: "tight", value: ([{ host }]) => host },
    numbers("Invocations", ([, sum]) => sum.invocations),
    numbers("Edits", ([, sum]) => sum.edits),
    numbers("Outside", ([, sum]) => sum.outside),
    numbers("Findings", ([, sum]) => sum.flags),
    times("Last active", ([, sum]) => sum.last),
  ], "Last active");
}

/** @param {Item | null} item @param {number} cell */
const textOf = (item, cell) => texts[item?.row[cell] ?? 0];

/** @template R @param {string} title @param {(row: R) => Item | null} itemIn @returns {Column<R>} */
const sessionColumn = (title, itemIn) => ({
  title,
  look: "tight",
  value: (row) => itemIn(row)?.session.short ?? "",
  show: (row) => {
    const item = itemIn(row);
    return item ? sessionLink(item.session, item.index) : "";
  },
});

/** @param {Totals} totals */
const promptsTable = ({ prompts }) =>
  table("prompts", "Prompts", prompts, [
    { title: "Prompt", look: "text", value: ({ item }) => textOf(item, PROMPT) },
    numbers("Invocations", (sum) => sum.invocations),
    numbers("Edits", (sum) => sum.edits),
    numbers("Outside", (sum) => sum.outside),
    sessionColumn("Session", ({ item }) => item),
    times("Time", ({ item }) => item?.at ?? NaN),
  ], "Time");

/** @param {Totals} totals */
const filesTable = ({ files }) =>
  table("files", "Files", [...files.values()], [
    { title: "File", look: "text", value: ({ item }) => textOf(item, SUBJECT), show: ({ item }) => make("span", "path", textOf(item, SUBJECT)) },
    { title: "Project", look: "text", value: ({ session }) => projectOf(session) },
    numbers("Edits", (sum) => sum.edits),
    numbers("Outside", (sum) => sum.outside),
    numbers("Sessions", (sum) => sum.sessions),
    sessionColumn("Last in", ({ item }) => item),
    times("Last edit", (sum) => sum.last),
  ], "Edits");

/** @param {Totals} totals */
const invocationsTable = ({ invocations }) =>
  table("invocations", "Invocations", invocations, [
    { title: "Prompt", look: "text", value: (item) => textOf(item, PROMPT), show: (item) => textOf(item, PROMPT) || dim("not kept") },
    { title: "How", look: "tight", value: (item) => textOf(item, LABEL), show: (item) => make("span", `badge ${textOf(item, TONE)}`, textOf(item, LABEL)) },
    sessionColumn("Session", (item) => item),
    times("Time", ({ at }) => at),
  ], "Time");
