// @ts-check
// What to act on: broken steps and rules, untested commits, unused skills, refusals and damaged logs.

/** When and where it happened, with the way to that row of the timeline. @param {Item} item */
function occurrence({ session, index, row, at }) {
  const where = [when(at), session.user, data.projects[session.project]].filter(Boolean).join(" · ");
  return [make("div", "", texts[row[SUBJECT]]), make("div", "dim small", sessionLink(session, index), ` · ${where}`)];
}

/** @param {Item[]} items */
const occurrences = (items) => list(items.toSorted((a, b) => b.at - a.at), occurrence);

/** The same finding is one line, which opens to where it happened. The most frequent is first. @param {Item[]} items */
function grouped(items) {
  /** @type {Map<number, Item[]>} */
  const groups = new Map();
  // Two skills may each have a step of one name.
  for (const item of items) entry(groups, item.row[KEY] * texts.length + item.row[DETAIL], () => []).push(item);
  return list([...groups.values()].toSorted((a, b) => b.length - a.length), (group) => {
    const [{ row }, sessions] = [group[0], new Set(group.map(({ session }) => session)).size];
    const owner = row[ROLE] === STEP ? [row[DETAIL] ? skillLink(texts[row[DETAIL]]) : "project", ": "] : [];
    const what = make("span", "what", ...owner, texts[row[KEY]] || texts[row[LABEL]]);
    const often = group.length === 1 ? "once" : `${count(group.length)} times in ${counted(sessions, "session")}`;
    return [folded([what, dim(often)], () => occurrences(group))];
  });
}

/** @param {SkillReport} report */
function causesOf({ causes }) {
  const lines = causes.map(({ text }) => text);
  return (lines.length > 0 ? lines : ["No cause was found."]).map((line) => make("div", "dim", line));
}

/** @param {Totals} totals @param {Place} place */
function toActOn({ findings, sessions }, place) {
  const needle = (place.q ?? "").trim().toLowerCase();
  const unused = data.reports.filter(({ status, file, name }) => status === "unused" && file && name.toLowerCase().includes(needle));
  const mistakes = [...new Set([...sessions.keys()].flatMap(({ ruleErrors }) => ruleErrors))];
  const shown = new Set(Array.from(sessions.keys(), ({ id }) => id));
  const damaged = Object.entries(data.damaged).filter(([id]) => shown.has(id) || !(needle || isFiltered(place)));

  /** @param {string} id @param {string} title @param {number} role */
  const ofRole = (id, title, role) => {
    const items = findings.filter(({ row }) => row[ROLE] === role);
    return { id, title, tone: role === UNTESTED ? "warn" : "bad", number: items.length, draw: () => grouped(items) };
  };
  const cards = [
    ofRole("steps", "Broken steps", STEP),
    ofRole("rules", "Broken rules", RULE),
    ofRole("commits", "Untested commits", UNTESTED),
    {
      id: "unused",
      title: "Unused skills",
      tone: "warn",
      number: unused.length,
      draw: () => list(unused, (report) => [skillLink(report.name), ...causesOf(report)], 4),
    },
    { id: "mistakes", title: "Mistakes in rules and steps", tone: "bad", number: mistakes.length, draw: () => list(mistakes, (text) => [text]) },
    ofRole("refusals", "Refused calls", REFUSAL),
    ofRole("stops", "Stops with failing tests", FLAG),
    {
      id: "damaged",
      title: "Damaged logs",
      tone: "warn",
      number: damaged.length,
      draw: () => list(damaged, ([id, lines]) => [sessionNamed(id), ` has ${counted(lines, "line")} that cannot be read`]),
    },
  ];
  const found = cards.filter(({ number }) => number > 0).map(({ id, title, tone, number, draw }) => {
    const card = section(id, title, number, draw());
    card.className = `card-${tone}`;
    return card;
  });
  const clean = cards.slice(0, data.folder ? 4 : 3).filter(({ number }) => number === 0);
  const notes = [
    clean.length > 0 ? `None found: ${clean.map(({ title }) => title.toLowerCase()).join(", ")}.` : "",
    data.folder
      ? `A skill is unused if it is installed for ${data.folder} and ran in no session of this page${isFiltered(place) ? ", whatever the filters" : ""}.`
      : "It is not known which skills are installed, and so which are unused.",
  ];
  const note = make("p", "dim small", notes.filter(Boolean).join(" "));
  const whole = make("div", "", make("h2", "over", "To act on"), make("div", "cards", ...found), note);
  return Object.assign(whole, { id: "act", hidden: found.length === 0 && needle !== "" });
}
