// @ts-check
// Elements, and lists and tables that draw only their first rows. All text goes in as text.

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

/** @param {(Node | string)[]} children */
const dim = (...children) => make("span", "dim", ...children);

/** @param {string} id @param {string} title @param {number | null} number @param {(Node | string)[]} children */
function section(id, title, number, ...children) {
  const heading = make("h2", "", title, number === null ? "" : make("span", "count", count(number)));
  return Object.assign(make("section", "", heading, ...children), { id });
}

/** @param {number} number */
const count = (number) => String(number).replace(/\B(?=(\d{3})+$)/g, ",");

/** `1 edit`, `2 edits`. @param {number} number @param {string} noun */
const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

/** @param {number} part @param {number} whole */
const percent = (part, whole) => (whole ? `${Math.round((100 * part) / whole)}%` : "–");

/** A local time as `2026-04-10 14:05`. @param {number} at */
function when(at) {
  if (!Number.isFinite(at)) return "";
  const local = new Date(at - new Date(at).getTimezoneOffset() * 60_000);
  return local.toISOString().slice(0, 16).replace("T", " ");
}

/** @param {number} at */
const dateOf = (at) => when(at).slice(0, 10);

/**
 * Fills `parent` with the first rows, and returns a button that adds more.
 * @template R @param {HTMLElement} parent @param {number} total @param {number} shown
 * @param {(wanted: number) => R[]} first @param {(row: R) => Node} draw
 */
function fill(parent, total, shown, first, draw) {
  const more = make("button", "more");
  const show = (/** @type {number} */ wanted) => {
    parent.append(...first(wanted).slice(parent.childElementCount).map(draw));
    more.hidden = wanted >= total;
    more.textContent = more.hidden ? "" : `Show more (${count(total - wanted)} left)`;
  };
  more.addEventListener("click", () => show(parent.childElementCount + 100));
  show(shown);
  return more;
}

/** @template R @param {R[]} rows @param {(row: R) => (Node | string)[]} draw */
function list(rows, draw, shown = 5) {
  const items = make("ul", "");
  const more = fill(items, rows.length, shown, (wanted) => rows.slice(0, wanted), (row) => make("li", "", ...draw(row)));
  return make("div", "", items, more);
}

/** A line that opens. What is inside is drawn only then. @param {(Node | string)[]} line @param {() => Node} inside */
function folded(line, inside) {
  const details = make("details", "", make("summary", "", ...line));
  details.addEventListener("toggle", () => details.append(inside()), { once: true });
  return details;
}

/**
 * The first rows in an order, without sorting all of them.
 * @template R @param {R[]} rows @param {(row: R) => string | number} value @param {boolean} descending @param {number} wanted
 */
function firstBy(rows, value, descending, wanted) {
  /** @type {{row: R, key: string | number}[]} */
  const best = [];
  for (let index = 0; index < rows.length; index += 1) {
    // Later rows are mostly the newer ones, so from that end few displace another.
    const row = rows[descending ? rows.length - 1 - index : index];
    const plain = value(row);
    const key = typeof plain === "string" ? plain.toLowerCase() : plain;
    let place = best.length;
    while (place > 0 && (descending ? key > best[place - 1].key : key < best[place - 1].key)) place -= 1;
    if (place < wanted) best.splice(place, 0, { row, key });
    if (best.length > wanted) best.pop();
  }
  return best.map(({ row }) => row);
}

/**
 * @template R
 * @typedef {{title: string, look: "text" | "tight" | "number",
 *   value: (row: R) => string | number, show?: (row: R) => Node | string}} Column
 */

/** @type {Map<string, {title: string, descending: boolean}>} The order that the user chose for each table. */
const orders = new Map();

/**
 * A table that sorts, at first by the column `by`, from the highest down.
 * @template R @param {string} id @param {string} heading @param {R[]} rows @param {Column<R>[]} columns @param {string} by
 */
function table(id, heading, rows, columns, by) {
  const order = orders.get(id) ?? { title: by, descending: true };
  const { value } = columns.find(({ title }) => title === order.title) ?? columns[0];
  const head = columns.map(({ title, look }) => {
    const [button, isSorted] = [make("button", "", title), title === order.title];
    button.addEventListener("click", () => {
      orders.set(id, { title, descending: isSorted ? !order.descending : look === "number" });
      const sorted = table(id, heading, rows, columns, by);
      whole.replaceWith(sorted);
      /** @type {HTMLElement | null} */ (sorted.querySelector("[aria-sort] button"))?.focus();
    });
    const cell = make("th", look, button);
    if (isSorted) cell.ariaSort = order.descending ? "descending" : "ascending";
    return cell;
  });
  const draw = (/** @type {R} */ row) => {
    const cells = columns.map((column) => {
      const plain = column.value(row);
      const shown = column.show?.(row) ?? (typeof plain === "number" ? count(plain) : plain);
      const cell = make("td", plain === 0 ? `${column.look} zero` : column.look, shown);
      // On a phone, each cell is labelled with this.
      cell.dataset.title = column.title;
      return cell;
    });
    return make("tr", "", ...cells);
  };
  const body = make("tbody", "");
  const more = fill(body, rows.length, 8, (wanted) => firstBy(rows, value, order.descending, wanted), draw);
  const whole = section(id, heading, rows.length, make("table", "", make("thead", "", make("tr", "", ...head)), body), more);
  whole.hidden = rows.length === 0;
  return whole;
}
