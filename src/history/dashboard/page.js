// @ts-check
// The controls, and the three views: everything, one skill, and one session.

/** @param {string} id */
const control = (id) => /** @type {HTMLInputElement} */ (document.getElementById(id));

const FILTERS = /** @type {const} */ (["project", "host", "user", "since", "before"]);
/** The longest that the script runs, in milliseconds, before it lets the browser take a key. */
const SLICE = 8;

/** @param {Place} place */
const isFiltered = (place) => FILTERS.some((filter) => place[filter]);

/** @param {[string, string | undefined][]} filters */
const asOptions = (filters) => filters.filter(([, value]) => value).map(([name, value]) => `--${name} ${value}`).join(" ");

const writtenWith = asOptions(Object.entries(data.filters));

/** @param {Place} place */
function nothing(place) {
  const chosen = [place.q && `“${place.q}”`, ...FILTERS.map((filter) => place[filter] && `${filter} ${place[filter]}`)];
  const filters = [...chosen, writtenWith].filter(Boolean).join(", ");
  const clear = link("Clear the filters", { q: "", ...Object.fromEntries(FILTERS.map((filter) => [filter, ""])) });
  const none = data.local ? "Nothing is recorded. skill-audit scan adds past sessions." : "These exports hold no session.";
  const words = filters ? `Nothing matches ${filters}.` : place.skill ? "It ran in no session." : none;
  return Object.assign(make("section", "dim", words, ...(chosen.some(Boolean) ? [" ", clear] : [])), { id: "nothing" });
}

/** @param {string} title @param {string} [skill] The skill that the way back leads to. */
const heading = (title, skill) => [
  make("nav", "", link("Overview", OVERVIEW), ...(skill ? [" › ", skillLink(skill)] : []), " ›"),
  make("h2", "title", title),
];

/** @param {string} id @param {Place} place */
function* sessionView(id, place) {
  const found = sessionsCalled(id);
  if (found.length !== 1) {
    const title = `${found.length > 0 ? counted(found.length, "session") : "No session"} of this page ${found.length > 0 ? "match" : "matches"} “${id}”`;
    return [...heading(title), list(found, (session) => [sessionLink(session, undefined, session.id), ` ${session.title}`], 20)];
  }
  const { whole } = yield* sumUp({}, found);
  return [...heading(found[0].title || `Session ${found[0].short}`, place.skill), ...sessionParts(found[0], whole, place)];
}

/** The parts of a place's view. It yields between them, so that the caller can pause. @param {Place} place */
function* view(place) {
  const { skill, session } = place;
  if (session) return yield* sessionView(session, place);
  const [totals, report] = [yield* sumUp(place), skill ? reportOn(skill) : undefined];
  yield;
  /** @type {HTMLElement[]} */
  const parts = skill ? [...heading(skill), ...(report ? reportParts(report, place) : [])] : [toActOn(totals, place)];
  if (totals.whole.sessions === 0) return skill ? [...parts, nothing(place)] : [nothing(place), ...parts];
  yield;
  parts.push(make("h2", "over", place.q ? "Matches" : "Activity"), tilesOf(totals.whole));
  if (totals.days.size > 0 && !place.q) {
    const time = sumByTime(totals.days);
    parts.push(make("div", "cards", chart("Invocations", BY_SOURCE, time), chart("Edits", BY_CLAIM, time)));
  }
  for (const draw of skill ? [invocationsTable, sessionsTable, filesTable] : [skillsTable, sessionsTable, promptsTable, filesTable]) {
    yield;
    parts.push(draw(totals, place));
  }
  return parts;
}

/** Lets the browser take keys and draw. A timer would wait longer, and very long in a hidden tab. */
const pause = () =>
  new Promise((resolve) => {
    const { port1, port2 } = new MessageChannel();
    port1.addEventListener("message", resolve);
    port1.start();
    port2.postMessage(null);
  });

let renders = 0;

/** Draws the view that the address names, unless the address changes first. */
async function render() {
  const [place, hash, main, turn] = [here(), location.hash, control("main"), (renders += 1)];
  showControls(place);
  const work = view(place);
  let step = work.next();
  for (let since = performance.now(); !step.done; step = work.next()) {
    if (performance.now() - since < SLICE) continue;
    await pause();
    if (turn !== renders) return;
    since = performance.now();
  }
  const name = JSON.stringify([place.skill, place.session, place.row]);
  main.replaceChildren(...step.value);
  if (name !== main.dataset.view && main.dataset.view) scrollTo(0, history.state?.scrolled ?? 0);
  if (name !== main.dataset.view) main.querySelector(".target")?.scrollIntoView({ block: "center" });
  Object.assign(main.dataset, { view: name, address: hash });
}

/** @param {number} days */
const lastDays = (days) => dateOf(midnight(data.generated, 1 - days));

/** @param {Place} place */
function showControls(place) {
  for (const id of /** @type {const} */ (["q", ...FILTERS])) {
    // Setting a field to what it holds would move the caret.
    if (control(id).value !== (place[id] ?? "")) control(id).value = place[id] ?? "";
  }
  const preset = [7, 30, 90].find((days) => place.since === lastDays(days) && !place.before);
  control("period").value = String(preset ?? (place.since || place.before ? "dates" : ""));
  control("filters").hidden = Boolean(place.session);
  document.documentElement.dataset.theme = place.theme ?? "";
}

/** @param {Place} changes @param {"pushState" | "replaceState"} how Whether Back undoes it. */
function go(changes, how = "pushState") {
  history[how](null, "", address(changes));
  void render();
}

/** @param {"project" | "host" | "user"} id @param {string} all @param {string[]} values */
function offer(id, all, values) {
  const options = [...new Set(values)].filter(Boolean).toSorted();
  control(id).append(new Option(data.filters[id] ? `--${id} ${data.filters[id]}` : all, ""));
  for (const value of options) control(id).append(new Option(value, value));
  control(id).hidden = id === "user" && options.length === 0;
}

offer("project", "All projects", data.projects);
offer("host", "All hosts", data.hosts);
offer("user", "Everyone", data.sessions.map(({ user }) => user));
control("period").prepend(new Option(asOptions([["since", data.filters.since], ["before", data.filters.before]]) || "All time", ""));
control("scope").textContent = [`as of ${when(data.generated)}`, data.local ? "" : "from exports", writtenWith].filter(Boolean).join(" · ");

for (const id of FILTERS) control(id).addEventListener("change", () => go({ [id]: control(id).value }));
control("q").addEventListener("input", () => go({ q: control("q").value }, here().q ? "replaceState" : "pushState"));
control("period").addEventListener("change", () => {
  const days = Number(control("period").value);
  go({ since: days ? lastDays(days) : "", before: "" });
});
control("theme").addEventListener("click", () => {
  const { theme } = here();
  const isDark = theme ? theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  go({ theme: isDark ? "light" : "dark" }, "replaceState");
});
// A view is drawn after the browser would have restored its scroll position, so Back needs it saved.
control("main").addEventListener("click", () => history.replaceState({ scrolled: scrollY }, ""));
addEventListener("hashchange", render);
void render();
