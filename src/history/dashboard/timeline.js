// @ts-check
// One session from start to end: its prompts, and under each what the agent did. No filter of the page's controls applies.

/** How many rows are drawn at a time. */
const STRETCH = 400;

/** @param {Item} item */
function eventLine({ row, at }) {
  const role = row[ROLE];
  const [subject, detail, key] = [SUBJECT, DETAIL, KEY].map((cell) => texts[row[cell]]);
  const words = [];
  if (role <= TYPED) words.push(make("b", "", skillLink(subject)), " ", dim(detail));
  else if (role === STEP) words.push(`${detail || "project"}: ${key}`, dim(` — ${subject}`));
  else if (role > STEP) words.push(key);
  else words.push(make("span", role <= OUTSIDE ? "path" : "", subject), " ", dim(detail));
  if (row[AGENT] && texts[row[TONE]] !== "agent") words.push(" ", make("span", "badge agent", texts[row[AGENT]]));
  const label = make("span", `badge ${texts[row[TONE]]}`, texts[row[LABEL]]);
  const look = isFinding(role) ? "event flagged" : "event";
  return make("li", look, make("time", "dim", when(at).slice(11)), make("span", "label", label), make("span", "what", ...words));
}

/** @param {Item} item */
function promptLine({ row, at }) {
  const text = row[PROMPT] ? make("span", "what", texts[row[PROMPT]]) : make("span", "what dim", "A prompt whose text was not kept");
  return make("li", "prompt", text, make("time", "dim small", when(at)));
}

/** @param {Session} session @param {number} target The row to mark. */
function timeline(session, target) {
  /** @type {{item: Item, draw: (item: Item) => HTMLElement}[]} */
  const lines = [];
  let prompt = 0;
  session.rows.forEach((row, index) => {
    const item = itemOf(session, index);
    // Older logs have no event for a prompt, so its text first shows on the work that followed.
    if (row[ROLE] === TURN || (row[PROMPT] && row[PROMPT] !== prompt && !row[AGENT] && row[ROLE] !== UNLISTED)) {
      lines.push({ item, draw: promptLine });
      prompt = row[PROMPT];
    }
    if (row[ROLE] !== TURN && row[ROLE] !== UNLISTED) lines.push({ item, draw: eventLine });
  });
  const draw = (/** @type {typeof lines[number]} */ line) => {
    const element = line.draw(line.item);
    element.classList.toggle("target", line.item.index === target && line.draw === eventLine);
    return element;
  };
  const place = lines.findIndex(({ item }) => item.index === target);
  const [start, items] = [place < STRETCH ? 0 : place - STRETCH / 2, make("ol", "")];
  const more = fill(items, lines.length - start, STRETCH, (wanted) => lines.slice(start, start + wanted), draw);
  const earlier = start > 0 ? make("p", "", sessionLink(session, undefined, `Go to the start (${count(start)} earlier rows)`)) : "";
  return section("timeline", "Timeline", null, earlier, items, more);
}

/** @param {Session} session @param {Sum} sum @param {Place} place */
function sessionParts(session, sum, place) {
  const about = [session.id, session.user, session.host, session.cwd].filter(Boolean).join(" · ");
  const damaged = Object.hasOwn(data.damaged, session.id) ? data.damaged[session.id] : 0;
  const cause = writtenWith ? `The page was written with ${writtenWith}, which leaves` : "Its export leaves";
  const notices = [
    session.leftOut > 0 ? `This is part of the session. ${cause} out ${counted(session.leftOut, "event")}.` : "",
    damaged > 0 ? `Its log has ${counted(damaged, "line")} that cannot be read.` : "",
  ];
  return [
    make("p", "dim about", about),
    ...notices.filter(Boolean).map((notice) => make("p", "notice", notice)),
    tilesOf(sum),
    timeline(session, Number(place.row ?? -1)),
  ];
}
