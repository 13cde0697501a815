// @ts-check
// Elements, and a table that sorts and draws only the rows in sight. All text goes in as text.

/**
 * @template {keyof HTMLElementTagNameMap} T
 * @param {T} tag @param {string} className @param {(Node | string)[]} children
 */
function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

/** @param {number} number */
const count = (number) => number.toLocaleString("en");

/** @param {number} part @param {number} whole */
const percent = (part, whole) => (whole ? `${Math.round((100 * part) / whole)}%` : "–");

/** A local time as `2026-04-10 14:05`. @param {number} at */
function when(at) {
  if (!Number.isFinite(at)) return "";
  const local = new Date(at - new Date(at).getTimezoneOffset() * 60_000);
  return local.toISOString().slice(0, 16).replace("T", " ");
}

/**
 * @template R
 * @typedef {{title: string, look: "text" | "tight" | "number",
 *   value: (row: R) => string | number, show?: (row: R) => Node | string}} Column
 */

/** @type {Map<string, {title: string, descending: boolean}>} The order that the user chose for each table. */
const orders = new Map();

/**
 * @template R
 * @param {string} id @param {string} heading @param {R[]} rows @param {Column<R>[]} columns
 * @param {{title: string, descending: boolean, shown: number}} start
 */
function table(id, heading, rows, columns, start) {
  const [head, body, more] = [make("tr", ""), make("tbody", ""), make("button", "more")];
  let [sorted, shown] = [rows, start.shown];

  function draw() {
    const cell = (/** @type {R} */ row, /** @type {Column<R>} */ { look, value, show }) => {
      const plain = value(row);
      return make("td", look, show?.(row) ?? (typeof plain === "number" ? count(plain) : plain));
    };
    const next = sorted.slice(body.childElementCount, shown);
    body.append(...next.map((row) => make("tr", "", ...columns.map((column) => cell(row, column)))));
    more.hidden = shown >= rows.length;
    more.textContent = `Show more (${count(rows.length - shown)} left)`;
  }

  function sort() {
    const { title, descending } = orders.get(id) ?? start;
    const { value } = columns.find((column) => column.title === title) ?? columns[0];
    const keyed = rows.map((row) => {
      const key = value(row);
      return { row, key: typeof key === "string" ? key.toLowerCase() : key };
    });
    keyed.sort((a, b) => (a.key < b.key ? -1 : a.key > b.key ? 1 : 0));
    sorted = (descending ? keyed.reverse() : keyed).map(({ row }) => row);
    columns.forEach((column, index) => {
      head.children[index].ariaSort = column.title !== title ? null : descending ? "descending" : "ascending";
    });
    body.replaceChildren();
    draw();
  }

  for (const { title, look } of columns) {
    const button = make("button", "", title);
    button.onclick = () => {
      const now = orders.get(id) ?? start;
      orders.set(id, { title, descending: now.title === title ? !now.descending : look === "number" });
      sort();
    };
    head.append(make("th", look, button));
  }
  more.onclick = () => {
    shown += 200;
    draw();
  };
  sort();
  const title = make("h2", "", heading, make("span", "dim", ` ${count(rows.length)}`));
  const section = make("section", "", title, make("table", "", make("thead", "", head), body), more);
  section.id = id;
  return section;
}
