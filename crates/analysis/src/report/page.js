// Folds and searches a page's entries. Without it they are all open.

document.documentElement.classList.add("scripted");

/** A search that finds no more accounts and callers than this opens them. */
const FEW = 3;

/** The callers whose broader grants one search follows. More match only while a name is being typed. */
const MAX_FOLLOWED = 200;

/** Paths that are Google's or Git's, and so name no workload. */
const OTHER_PATH = /^(projects|folders|organizations|roles|refs|attribute\.\w+|subject)\/|@|\s/;

/** @type {(selector: string, within?: ParentNode) => HTMLElement[]} */
const all = (selector, within = document) => [.../** @type {NodeListOf<HTMLElement>} */ (within.querySelectorAll(selector))];

/** @type {(link: Element) => HTMLElement | null} */
const linked = (link) => document.getElementById(link.getAttribute("href")?.slice(1) ?? "");

/**
 * In a long report each body stands in a `noscript`, which a browser that runs this keeps as text.
 * @type {(within: ParentNode) => void}
 */
function parseBodies(within) {
  for (const deferred of all("noscript", within)) deferred.outerHTML = deferred.textContent ?? "";
}

/** @type {(markup: string) => string} */
const withoutTags = (markup) =>
  markup.replace(/<[^>]*>/g, "").replaceAll("&lt;", "<").replaceAll("&gt;", ">").replaceAll("&quot;", '"').replaceAll("&amp;", "&");

/** @type {(entry: Element, isOpen: boolean) => void} */
function setOpen(entry, isOpen) {
  parseBodies(entry);
  entry.classList.toggle("open", isOpen);
  entry.querySelector("h3 a")?.setAttribute("aria-expanded", String(isOpen));
}

/** @type {WeakMap<Element, string>} */
const texts = new WeakMap();

/** @type {(entry: Element) => string} */
function textOf(entry) {
  const read = (/** @type {Node} */ part) => (part.nodeName === "NOSCRIPT" ? withoutTags : String)(part.textContent ?? "");
  const text = texts.get(entry) ?? [...entry.childNodes].map(read).join(" ").toLowerCase();
  texts.set(entry, text);
  return text;
}

/**
 * Whether a caller that stands for many may stand for this `OWNER/NAME` or id.
 * @type {(caller: HTMLElement, name: string) => boolean}
 */
function mayInclude(caller, name) {
  const isPath = name.includes("/") && !OTHER_PATH.test(name);
  const patterns = (caller.dataset.includes ?? "").toLowerCase().split("\n");
  return patterns.some((it) => it === name || (isPath && it.endsWith("*") && name.startsWith(it.slice(0, -1))));
}

/**
 * The entries that have every word, and for a caller all that it reaches by broader grants.
 * @type {(query: string) => {found: Set<HTMLElement>, broader: number}}
 */
function entriesFor(query) {
  const words = query.split(/\s+/);
  const hasWords = (/** @type {string} */ text) => words.every((word) => text.includes(word));
  const found = new Set(all(".entry").filter((entry) => hasWords(textOf(entry))));
  const called = all("#callers .entry").filter((it) => found.has(it) && hasWords(namesOf(it)));
  const named = called.slice(0, MAX_FOLLOWED);
  named.forEach(parseBodies);
  const broader = new Set([
    ...named.flatMap((caller) => all(".broader > a", caller).flatMap((link) => linked(link) ?? [])),
    ...all("[data-includes]").filter((caller) => mayInclude(caller, query)),
  ]);
  for (const caller of [...named, ...broader]) {
    found.add(caller);
    parseBodies(caller);
    for (const target of all(".end a", caller).flatMap((link) => linked(link) ?? [])) found.add(target);
  }
  return { found, broader: broader.size };
}

/** @type {(caller: HTMLElement) => string} */
const namesOf = (caller) => caller.querySelector("h3")?.textContent?.toLowerCase() ?? "";

/** @type {(count: number, one: string, many: string) => string} */
const counted = (count, one, many) => `${count} ${count === 1 ? one : many}`;

const searchBox = () => /** @type {HTMLInputElement} */ (document.getElementById("search"));

/** @type {HTMLElement[]} */
let openedBySearch = [];

function search() {
  const query = searchBox().value.trim().toLowerCase();
  const result = query ? entriesFor(query) : null;
  document.body.classList.toggle("searching", result !== null);
  for (const entry of all(".entry")) entry.classList.toggle("unmatched", result?.found.has(entry) === false);
  for (const list of all(".list")) list.classList.toggle("unmatched", !list.querySelector(".entry:not(.unmatched)"));

  const said = result ? [`${counted(result.found.size, "row matches", "rows match")}.`] : [];
  if (result?.broader) said.push(`They include ${counted(result.broader, "broader grant", "broader grants")} that may take it in.`);
  if (result && document.querySelector("#outside .way")) said.push("What outsiders reach is always shown, below them.");
  for (const status of all("#found")) status.textContent = said.join(" ");
  return result?.found;
}

function searchAnew() {
  for (const entry of openedBySearch) setOpen(entry, false);
  const found = [...(search() ?? [])].filter((entry) => entry.closest("#accounts, #resources, #callers"));
  openedBySearch = found.length <= FEW ? found.filter((entry) => !entry.matches(".open")) : [];
  for (const entry of openedBySearch) setOpen(entry, true);
}

/**
 * Opens what a link leads to, and lifts any filter that would hide it.
 * @type {(target: HTMLElement | null) => void}
 */
function reveal(target) {
  if (!target) return;
  if (target.matches(".unmatched")) {
    searchBox().value = "";
    searchAnew();
  }
  if (target.matches(".entry")) {
    const filter = /** @type {HTMLInputElement} */ (document.getElementById("attention"));
    filter.checked &&= target.matches(".attention");
    setOpen(target, true);
  }
  target.scrollIntoView();
}

const revealAddressed = () => reveal(document.getElementById(location.hash.slice(1)));

document.addEventListener("click", (event) => {
  if (!(event.target instanceof Element) || event.ctrlKey || event.metaKey) return;
  const link = event.target.closest("a");
  const entry = event.target.closest(".entry > header")?.parentElement;
  if (link && linked(link) !== entry) return reveal(linked(link));
  if (!entry || (!link && getSelection()?.isCollapsed === false)) return;
  event.preventDefault();
  setOpen(entry, !entry.matches(".open"));
  history.replaceState(null, "", `#${entry.id}`);
});

document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target === searchBox()) return;
  event.preventDefault();
  searchBox().focus();
});

document.addEventListener("input", (event) => {
  if (event.target !== searchBox()) return;
  searchAnew();
  scrollTo(0, 0);
});

// The live page says so when it has added entries.
document.addEventListener("entries", () => searchBox().value && search());
document.addEventListener("focusin", ({ target }) => {
  if (target instanceof Element && target.matches("h3 a")) target.setAttribute("aria-expanded", String(!!target.closest(".open")));
});
addEventListener("beforeprint", () => parseBodies(document));
addEventListener("hashchange", revealAddressed);
addEventListener("DOMContentLoaded", revealAddressed);
