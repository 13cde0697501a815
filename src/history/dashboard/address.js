// @ts-check
// The view, the filters and the theme are all in the address, so that reload, Back and a copied link keep them.

/** @returns {Place} */
const here = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

/** The present address with these changes. An empty value is left out. @param {Place} changes */
function address(changes) {
  const given = Object.entries({ ...here(), ...changes }).filter(([, value]) => value);
  return `#${new URLSearchParams(given)}`;
}

/** @param {Node | string} text @param {Place} changes */
const link = (text, changes) => Object.assign(make("a", "", text), { href: address(changes) });

/** The changes that lead to the overview. Links clear the search, so that it does not filter the next view. */
const OVERVIEW = { q: "", skill: "", session: "", row: "" };

/** @param {string} skill */
const skillLink = (skill) => link(skill, { ...OVERVIEW, skill });

/** @param {Session} session @param {number} [row] The row to scroll to. */
function sessionLink({ id, short }, row, text = short) {
  const anchor = link(text, { q: "", session: id, row: row === undefined ? "" : String(row) });
  if (text === short) anchor.className = "id";
  return anchor;
}

/** For an id that a report or a damaged log names, whose session the page may not have. @param {string} id */
function sessionNamed(id) {
  const session = data.sessions.find((each) => each.id === id);
  return session ? sessionLink(session) : make("span", "id", id);
}
