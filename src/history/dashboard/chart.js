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

/** @param {Series[]} series @param {Sum} sum @param {number} most @param {"width" | "height"} side */
function stack(series, sum, most, side) {
  return series.map(({ tone, value }) => {
    const part = make("i", tone);
    part.style[side] = `${(100 * value(sum)) / Math.max(most, 1)}%`;
    return part;
  });
}

/** @param {Sum} sum @param {number} most */
const meter = (sum, most) => make("div", "meter", ...stack(BY_SOURCE, sum, most, "width"));

/** @param {string} title @param {Series[]} series @param {ReturnType<typeof sumByTime>} time */
function chart(title, series, { days, periods }) {
  const height = (/** @type {Sum} */ sum) => series.reduce((total, { value }) => total + value(sum), 0);
  const most = Math.max(0, ...periods.map(({ sum }) => height(sum)));
  const date = (/** @type {number} */ at) => when(at).slice(0, 10);
  const bars = periods.map(({ start, sum }) => {
    const bar = make("div", "", ...stack(series, sum, most, "height"));
    const parts = series.map(({ name, value }) => `${count(value(sum))} ${name} (${percent(value(sum), height(sum))})`);
    bar.title = `${date(start)}: ${parts.join(", ")}`;
    return bar;
  });
  const key = make("span", "key", ...series.flatMap(({ name, tone }) => [make("i", tone), name]));
  const ends = [...new Set([periods[0], periods[periods.length - 1]])];
  return make(
    "section",
    "",
    make("h2", "", `${title} per ${days === 1 ? "day" : days === 7 ? "week" : `${days / 7} weeks`}`),
    make("div", "axis", make("span", "", `highest: ${count(most)}`), key),
    make("div", "bars", ...bars),
    make("div", "axis", ...ends.map(({ start }) => make("span", "", date(start)))),
  );
}
