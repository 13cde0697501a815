// @ts-check
// A skill's report. Its figures are those of `skill-audit skills NAME`; none is worked out here.

/**
 * @typedef {{count: number, of: number, percent: number | null}} Share
 * @typedef {{name: string, kept: Share, broken: number, accepted: number, pending: number, unknown: number,
 *   change: "better" | "worse" | null, brokenIn: {session: string, ts: string, reason: string}[]}} StepFigures
 * @typedef {{runs: number, sessions: number, first: string | null, last: string | null, typed: Share, chosen: Share,
 *   prompts: {text: string, typed: number, chosen: number}[], steps: StepFigures[], lost: Share, cut: Share,
 *   missingInSubagents: Share, reads: {path: string, read: number, ran: number}[],
 *   editsWithout: Share | null, editedWithoutIn: string[]}} Figures
 * @typedef {Figures & {version: string | null, current: boolean, tokens: number | null}} Version
 * @typedef {{name: string, names: string[], status: "used" | "unused" | "injected", file: string | null,
 *   tokens: number | null, paths: string[], causes: {text: string}[], unread: string[] | null,
 *   total: Figures, versions: Version[]}} SkillReport
 */

/** @param {string} skill */
const reportOn = (skill) =>
  data.reports.find(({ name, names }) => name === skill || names.includes(skill)) ??
  data.reports.find(({ name }) => sameSkill(name, skill));

/** `3 of 4`, with a rate only where the report gives one. @param {Share | null} share */
function shareOf(share) {
  if (!share?.of) return "–";
  return `${count(share.count)} of ${count(share.of)}${share.percent === null ? "" : ` (${share.percent}%)`}`;
}

/** @param {StepFigures} step */
function keptMeter({ kept, broken, accepted }) {
  return meter([["good", kept.count], ["claimed", accepted], ["bad", broken]], kept.of);
}

/** @param {StepFigures} step */
function stepLine(step) {
  const others = /** @type {const} */ (["broken", "accepted", "pending", "unknown"]).filter((verdict) => step[verdict] > 0);
  const words = [step.kept.of ? `kept ${shareOf(step.kept)}` : "", ...others.map((verdict) => `${count(step[verdict])} ${verdict}`)];
  const line = [make("span", "what", step.name), dim(words.filter(Boolean).join(", ")), keptMeter(step)];
  if (step.brokenIn.length === 0) return [make("div", "line", ...line)];
  const broke = (/** @type {StepFigures["brokenIn"][number]} */ { session, ts, reason }) => [
    make("div", "", reason),
    make("div", "dim small", sessionNamed(session), ` · ${when(Date.parse(ts))}`),
  ];
  return [folded(line, () => list(step.brokenIn, broke))];
}

/** @type {[string, (figures: Figures) => Share | null][]} */
const MISSING = [
  ["Compactions that lost it", ({ lost }) => lost],
  ["Compactions that cut it short", ({ cut }) => cut],
  ["Subagents that started without it", ({ missingInSubagents }) => missingInSubagents],
  ["Edits of its paths made without it", ({ editsWithout }) => editsWithout],
];

/** One column for each version of SKILL.md, oldest first. @param {SkillReport} report */
function versionsOf({ total, versions }) {
  const names = versions.map(({ version, current }) => (version ?? "not recorded") + (current ? " (current)" : ""));
  /** @param {string} title @param {(version: Version) => (Node | string)[]} cell */
  const line = (title, cell) => {
    const cells = versions.map((version, index) => {
      const element = make("td", "tight", ...cell(version));
      element.dataset.title = names[index];
      return element;
    });
    return make("tr", "", make("td", "text", title), ...cells);
  };
  const kept = (/** @type {string} */ name) => (/** @type {Version} */ { steps }) => {
    const step = steps.find((each) => each.name === name);
    const change = step?.change ? [" ", make("b", `badge ${step.change === "better" ? "good" : "bad"}`, step.change)] : [];
    return [shareOf(step?.kept ?? null), ...change];
  };
  const lines = [
    line("First used", ({ first }) => [first ? dateOf(Date.parse(first)) : "–"]),
    line("Tokens", ({ tokens }) => [tokens === null ? "–" : count(tokens)]),
    line("Runs", ({ runs }) => [count(runs)]),
    line("Chosen by the model", ({ chosen }) => [shareOf(chosen)]),
    ...total.steps.map(({ name }) => line(`Kept: ${name}`, kept(name))),
    ...MISSING.filter(([, share]) => share(total)?.of).map(([title, share]) => line(title, (version) => [shareOf(share(version))])),
  ];
  const head = make("tr", "", ...["", ...names].map((name) => make("th", "id", name)));
  return section("versions", "Versions of SKILL.md", versions.length, make("table", "", make("thead", "", head), make("tbody", "", ...lines)));
}

/** @param {string} what @param {string} figure */
const figureLine = (what, figure) => [make("div", "line", make("span", "what", what), dim(figure))];

/** @param {SkillReport} report @param {Place} place @returns {HTMLElement[]} */
function reportParts(report, place) {
  const { total, status, unread } = report;
  const about = [report.file, report.tokens === null ? "" : `about ${counted(report.tokens, "token")}`, report.paths.join(", ")];
  const parts = [make("p", "dim about", about.filter(Boolean).join(" · "))];
  if (isFiltered(place) || place.q) {
    parts.push(make("p", "notice", "The report covers every session of this page. The filters apply to the activity below it."));
  }
  const cards = [];
  if (status === "injected") {
    cards.push(section("causes", "Loaded by a hook", null, "A SessionStart hook puts it into each session, so it needs no invocation."));
  } else if (status === "unused" || report.causes.length > 0) {
    cards.push(section("causes", status === "unused" ? "Why it never fires" : "What holds it back", null, ...causesOf(report)));
  }
  if (total.runs > 0) {
    const how = [...figureLine("Typed", shareOf(total.typed)), ...figureLine("Chosen by the model", shareOf(total.chosen))];
    const prompts = list(total.prompts, ({ text, typed, chosen }) =>
      figureLine(text, [typed ? `${count(typed)} typed` : "", chosen ? `${count(chosen)} chosen` : ""].filter(Boolean).join(", ")));
    const after = total.prompts.length > 0 ? [make("h3", "", "After these prompts"), prompts] : [];
    cards.push(section("fires", "Runs", total.runs, ...how, ...after));
  }
  if (total.steps.length > 0) cards.push(section("kept", "Steps", total.steps.length, list(total.steps, stepLine, 20)));
  const missing = MISSING.filter(([, share]) => share(total)?.of);
  if (missing.length > 0) {
    const where = total.editedWithoutIn.length === 0 ? [] : [
      folded([`Edited without it in ${counted(total.editedWithoutIn.length, "session")}`], () => list(total.editedWithoutIn, (id) => [sessionNamed(id)])),
    ];
    cards.push(section("missing", "Where it was missing", null, list(missing, ([title, share]) => figureLine(title, shareOf(share(total)))), ...where));
  }
  const files = [
    ...total.reads.map(({ path, read, ran }) => [path, [read ? `read ${count(read)}×` : "", ran ? `ran ${count(ran)}×` : ""].filter(Boolean).join(", ")]),
    ...(unread ?? []).map((path) => [path, "never read"]),
  ];
  if (files.length > 0) cards.push(section("reads", "Files of its folder", files.length, list(files, ([path, use]) => figureLine(path, use), 8)));
  return [...parts, make("div", "cards", ...cards), ...(report.versions.length > 1 ? [versionsOf(report)] : [])];
}
