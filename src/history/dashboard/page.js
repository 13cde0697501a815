// @ts-check
// The three views (everything, one skill, one session), chosen by the address's fragment.

/** @param {string} id */
const control = (id) => /** @type {HTMLInputElement} */ (document.getElementById(id));

/** @type {Data} */
const data = JSON.parse(control("data").textContent ?? "");
const everything = unpack(data);

/** @param {string} text @param {Record<string, string>} place */
function link(text, place) {
  const anchor = make("a", "", text);
  anchor.href = `#${new URLSearchParams(place)}`;
  return anchor;
}

/** @param {Session} session @param {string | null} skill The skill that the way back leads to. */
const sessionLink = ({ id }, skill) => link(id.slice(0, 13), skill === null ? { session: id } : { skill, session: id });

/** @param {Sum} sum */
function tiles(sum) {
  /** @param {number} number @param {string} noun */
  const counted = (number, noun) => [count(number), number === 1 ? noun : `${noun}s`];
  const figures = [
    counted(sum.invocations, "invocation"),
    [percent(sum.auto, sum.invocations), "automatic"],
    counted(sum.sessions.size, "session"),
    counted(sum.edits, "edit"),
    counted(sum.files.size, "file"),
    [percent(sum.outside, sum.edits), "outside any skill"],
  ];
  const tile = (/** @type {string[]} */ [figure, name]) =>
    make("div", "tile", make("b", "", figure), make("span", "", name));
  return make("div", "tiles", ...figures.map(tile));
}

/** @param {Item[]} items */
function skillsTable(items) {
  const rows = [...sumBy(items, (item) => item.skill)].filter(([name]) => name);
  const most = rows.reduce((top, [, sum]) => Math.max(top, sum.invocations), 0);
  /** @type {Column<[string, Sum]>[]} */
  const columns = [
    { title: "Skill", look: "text", value: ([name]) => name, show: ([skill]) => link(skill, { skill }) },
    { title: "Use", look: "tight", value: ([, sum]) => sum.invocations, show: ([, sum]) => meter(sum, most) },
    { title: "Total", look: "number", value: ([, sum]) => sum.invocations },
    { title: "Automatic", look: "number", value: ([, sum]) => sum.auto },
    { title: "Typed", look: "number", value: ([, sum]) => sum.typed },
    { title: "Sessions", look: "number", value: ([, sum]) => sum.sessions.size },
    { title: "Files", look: "number", value: ([, sum]) => sum.files.size },
    { title: "Last used", look: "tight", value: ([, sum]) => sum.lastUse, show: ([, sum]) => when(sum.lastUse) },
  ];
  return table("skills", "Skills", rows, columns, { title: "Total", descending: true, shown: 20 });
}

/** @param {Item[]} items @param {string | null} skill */
function sessionsTable(items, skill) {
  /** @type {Column<[Session, Sum]>[]} */
  const columns = [
    { title: "Session", look: "tight", value: ([{ id }]) => id, show: ([session]) => sessionLink(session, skill) },
    { title: "Project", look: "text", value: ([{ project }]) => project },
    { title: "Host", look: "tight", value: ([{ host }]) => host },
    { title: "Invocations", look: "number", value: ([, sum]) => sum.invocations },
    { title: "Edits", look: "number", value: ([, sum]) => sum.edits },
    { title: "Outside", look: "number", value: ([, sum]) => sum.outside },
    { title: "Last active", look: "tight", value: ([, sum]) => sum.last, show: ([, sum]) => when(sum.last) },
  ];
  const rows = [...sumBy(items, (item) => item.session)];
  return table("sessions", "Sessions", rows, columns, { title: "Last active", descending: true, shown: 10 });
}

/** @type {Record<"time" | "skill" | "kind", Column<Item>>} */
const OF_ITEMS = {
  time: { title: "Time", look: "tight", value: ({ at }) => at, show: ({ at }) => when(at) },
  skill: {
    title: "Skill",
    look: "text",
    value: ({ skill }) => skill,
    show: ({ skill }) => (skill ? link(skill, { skill }) : make("span", "dim", "no skill")),
  },
  kind: { title: "How", look: "tight", value: ({ kind }) => kind, show: ({ kind }) => make("span", kind, kind) },
};

/** @param {Item[]} items @param {string | null} skill */
function invocationsTable(items, skill) {
  /** @type {Column<Item>[]} */
  const columns = [
    ...Object.values(OF_ITEMS),
    { title: "Trigger", look: "text", value: ({ subject }) => subject },
    { title: "Session", look: "tight", value: ({ session }) => session.id, show: ({ session }) => sessionLink(session, skill) },
  ];
  const rows = items.filter(isInvocation);
  return table("invocations", "Invocations", rows, columns, { title: "Time", descending: true, shown: 20 });
}

/** @param {Item[]} items */
function timelineTable(items) {
  const subject = (/** @type {Item} */ item) => {
    if (isInvocation(item)) return make("b", "", item.subject);
    const inside = item.subject.startsWith(`${item.session.cwd}/`);
    return inside ? item.subject.slice(item.session.cwd.length + 1) : item.subject;
  };
  /** @type {Column<Item>[]} */
  const columns = [
    ...Object.values(OF_ITEMS),
    { title: "Prompt or file", look: "text", value: (item) => item.subject, show: subject },
    { title: "Details", look: "text", value: ({ detail }) => detail },
  ];
  return table("timeline", "Timeline", items, columns, { title: "Time", descending: false, shown: 200 });
}

/** @param {string | null} skill @param {string | null} id */
function trail(skill, id) {
  const session = data.sessions.find((each) => each.id === id);
  const steps = make("nav", "", link("All skills", {}));
  if (skill !== null) steps.append(" › ", id === null ? make("b", "", skill) : link(skill, { skill }));
  if (session) steps.append(" › ", make("b", "", session.id), make("span", "dim", ` ${session.host} · ${session.cwd}`));
  return steps;
}

function render() {
  const place = new URLSearchParams(location.hash.slice(1));
  const [skill, session] = [place.get("skill"), place.get("session")];
  const [search, project, host, days] = ["search", "project", "host", "period"].map((id) => control(id).value);
  const since = days ? data.generated - Number(days) * DAY : -Infinity;
  const items = select(everything, { search, project, host, since, session, skill: session === null ? skill : null });
  const whole = items.reduce((sum, item) => sum.add(item), new Sum());
  /** @type {HTMLElement[]} */
  const parts = skill === null && session === null ? [] : [trail(skill, session)];
  if (items.length === 0) {
    const why = everything.length ? "Nothing matches." : "Nothing is recorded. skill-audit scan adds past sessions.";
    parts.push(make("section", "dim", why));
  } else if (session !== null) {
    parts.push(tiles(whole), timelineTable(items));
  } else {
    const time = sumByTime(items, whole);
    parts.push(tiles(whole), make("div", "charts", chart("Invocations", BY_SOURCE, time), chart("Edits", BY_CLAIM, time)));
    if (skill === null) parts.push(skillsTable(items));
    parts.push(sessionsTable(items, skill), invocationsTable(items, skill));
  }
  control("main").replaceChildren(...parts);
}

for (const key of /** @type {const} */ (["project", "host"])) {
  const values = [...new Set(data.sessions.map((session) => session[key]))].filter(Boolean).sort();
  for (const value of values) control(key).append(new Option(value, value));
}
for (const id of ["search", "project", "host", "period"]) {
  control(id).addEventListener(id === "search" ? "input" : "change", render);
}
control("generated").textContent = `as of ${when(data.generated)}`;
control("theme").onclick = () => {
  const root = document.documentElement;
  const dark = root.className ? root.className === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.className = dark ? "light" : "dark";
};
addEventListener("hashchange", () => {
  // A search finds the way to a skill or session, which is then shown whole.
  control("search").value = "";
  render();
  scrollTo(0, 0);
});
render();
