// @ts-check
// Bars: stacked over time, and across a table's cell.

/** @typedef {{name: string, tone: string, value: (sum: Sum) => number}} Series */

/** @type {Series[]} */
const BY_SOURCE = [
  { name: "automatic", tone: "auto", value: (sum) => sum.auto },
  { name: "typed", tone: "typed", value: (sum) => sum.typed },
];

/** @type {Series[]} */
const BY_CLAIM = [
  { name: "outside any skill", tone: "outside", value: (sum) => sum.outside },
  { name: "other", tone: "claimed", value: (sum) => sum.edits - sum.outside },
];

/** @param {[string, number][]} parts Each a tone and its value. @param {number} most @param {"width" | "height"} side */
function stack(parts, most, side) {
  return parts.filter(([, value]) => value > 0).map(([tone, value]) => {
    const part = make("i", tone);
    part.style[side] = `${(100 * value) / most}%`;
    return part;
  });
}

/** @param {Series[]} series @param {Sum} sum @returns {[string, number][]} */
const partsOf = (series, sum) => series.map(({ tone, value }) => [tone, value(sum)]);

/** @param {[string, number][]} parts @param {number} most */
const meter = (parts, most) => make("div", "meter", ...stack(parts, most, "width"));

/** Each bar leads to its dates. @param {string} title @param {Series[]} series @param {ReturnType<typeof sumByTime>} time */
function chart(title, series, { days, periods }) {
  const height = (/** @type {Sum} */ sum) => series.reduce((total, { value }) => total + value(sum), 0);
  const most = Math.max(0, ...periods.map(({ sum }) => height(sum)));
  const limit = here().before ?? "9999";
  const bars = periods.map(({ start, last, sum }) => {
    const [since, before] = [dateOf(start), dateOf(last) < limit ? dateOf(last) : limit];
    const bar = link("", { since, before });
    bar.append(...stack(partsOf(series, sum), most, "height"));
    const parts = series.map(({ name, value }) => `${count(value(sum))} ${name}`);
    bar.title = `${days === 1 ? since : `${since} to ${before}`}: ${parts.join(", ")}`;
    return bar;
  });
  const key = make("span", "key", ...series.flatMap(({ name, tone }) => [make("i", tone), name]));
  const ends = [...new Set([periods[0], periods[periods.length - 1]])];
  return section(
    `chart-${title.toLowerCase()}`,
    `${title} per ${days === 1 ? "day" : days === 7 ? "week" : `${days / 7} weeks`}`,
    null,
    make("div", "axis", make("span", "", `highest: ${count(most)}`), key),
    make("div", "bars", ...bars),
    make("div", "axis", ...ends.map(({ start }) => make("span", "", dateOf(start)))),
  );
}

/** @param {[string, string][]} figures Each a value and its name. */
const tiles = (figures) =>
  make("div", "tiles", ...figures.map(([figure, name]) => make("div", "tile", make("b", "", figure), dim(name))));

/** @param {Sum} sum */
function tilesOf(sum) {
  /** @param {number} number @param {string} noun @returns {[string, string]} */
  const figure = (number, noun) => [count(number), number === 1 ? noun : `${noun}s`];
  return tiles([
    figure(sum.sessions, "session"),
    figure(sum.invocations, "invocation"),
    [count(sum.typed), "of them typed"],
    figure(sum.edits, "edit"),
    [count(sum.outside), `outside any skill${sum.edits ? ` (${percent(sum.outside, sum.edits)})` : ""}`],
  ]);
}
