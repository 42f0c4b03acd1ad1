// Keeps the page up to date. The emulator sends all markup ready-made, with its values escaped.

/**
 * @typedef {{run: string, cursor: string, setup_version: string, outcomes: Record<string, number>,
 *   kept: number, dropped: {faults: number, others: number}}} State
 */

/** The emulator answers every two seconds, even with no news. */
const PATIENCE_MS = 6000;
const RETRY_MS = 1000;

const REOPEN = "open page.html in its folder again, or the address in $FEDERANT_PAGE.";
const CONNECTIONS = {
  live: ["good", ""],
  "not answering": ["warn", "The emulator is not answering. It may be suspended or busy, so this page may be out of date."],
  disconnected: [
    "bad",
    `Nothing answers at this address, so this page is out of date. It resumes if the emulator starts here again. If it has started on another port, ${REOPEN}`,
  ],
  "locked out": ["bad", `The emulator at this address does not take this page's token, so this page is out of date. To see it, ${REOPEN}`],
};

const token = new URLSearchParams(location.search).get("token");

/** @type {(id: string) => HTMLElement} */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

const events = byId("events");

/** @type {(connection: keyof CONNECTIONS) => void} */
function showConnection(connection) {
  // A screen reader announces each change.
  if (byId("connection").textContent === connection) return;
  const [tone, advice] = CONNECTIONS[connection];
  byId("connection").textContent = connection;
  byId("connection").className = `badge ${tone}`;
  byId("advice").textContent = advice;
}

class Refused extends Error {}

/** @param {string} path */
async function get(path) {
  const reply = await fetch(path, { headers: { Authorization: `Bearer ${token}` } });
  if (!reply.ok) throw new Refused(`${path} answered ${reply.status}`);
  return reply.json();
}

/** @type {(html: string) => DocumentFragment} */
function parsed(html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  return template.content;
}

/** @type {(html: string, state: State) => void} */
function addRows(html, { kept }) {
  const rows = parsed(html);
  for (const time of rows.querySelectorAll("time")) time.textContent = new Date(time.dateTime).toLocaleTimeString("en-GB");
  events.prepend(rows);
  for (const kind of [".attention", ":not(.attention)"]) {
    for (const row of [...events.querySelectorAll(`:scope > ${kind}`)].slice(kept)) row.remove();
  }
  document.dispatchEvent(new Event("entries"));
}

/** @type {(state: State) => void} */
function showCounts({ outcomes, kept, dropped }) {
  const counts = Object.entries(outcomes).map(([outcome, count]) => `${count} ${outcome}`);
  byId("counts").textContent = counts.join(", ");
  const losses = [
    dropped.others && `Of the grants and changes, the last ${kept} are kept and ${dropped.others} dropped.`,
    dropped.faults && `Of the refusals and warnings, the last ${kept} are kept and ${dropped.faults} dropped.`,
  ];
  byId("dropped").textContent = losses.filter(Boolean).join(" ");
}

function setRowsApart() {
  if (events.children.length === 0) return;
  byId("earlier-events").replaceChildren(...events.children);
  events.replaceChildren();
  byId("earlier").hidden = false;
}

/** The version of the set-up that is shown, and the latest. */
const setup = { shown: "", latest: "", isLoading: false };

// It takes a proof, so requests do not wait for it.
async function refreshSetup() {
  if (setup.isLoading || setup.shown === setup.latest) return;
  setup.isLoading = true;
  try {
    const version = setup.latest;
    const sections = parsed((await get("/emulator/setup")).html);
    for (const open of byId("setup").querySelectorAll(".open")) sections.getElementById(open.id)?.classList.add("open");
    byId("setup").replaceChildren(sections);
    document.dispatchEvent(new Event("entries"));
    setup.shown = version;
  } finally {
    setup.isLoading = false;
  }
  await refreshSetup();
}

/** @type {(error: unknown) => void} */
const showFailure = (error) => showConnection(error instanceof Refused ? "locked out" : "disconnected");

/** @type {State | undefined} */
let last;
for (;;) {
  const watchdog = setTimeout(() => showConnection("not answering"), PATIENCE_MS);
  try {
    /** @type {{state: State, html: string}} */
    const { state, html } = await get(`/emulator/events?after=${last?.cursor ?? ""}`);
    if (state.run !== last?.run) setRowsApart();
    if (html) addRows(html, state);
    showCounts(state);
    showConnection("live");
    last = state;
    setup.latest = state.setup_version;
    refreshSetup().catch(showFailure);
  } catch (error) {
    showFailure(error);
    await new Promise((resume) => setTimeout(resume, RETRY_MS));
  }
  clearTimeout(watchdog);
}
