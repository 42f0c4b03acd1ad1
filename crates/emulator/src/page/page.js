// Everything from the emulator enters the document as text, but for the graph, which comes escaped.

/**
 * @typedef {{name: string, value: string}} Fact
 * @typedef {{stage: string, status: string, summary: string, values: Fact[]}} Step
 * @typedef {{allowed: boolean, cause: string, fix: string, steps: Step[]}} Explanation
 * @typedef {{call: string, outcome: string, subject?: string, service_account?: string,
 *   stage?: string, provider?: string, member?: string, role?: string}} AuditRecord
 * @typedef {{time: string, message: string, severity?: string, record?: AuditRecord,
 *   claims?: object, explanation?: Explanation}} Happening
 * @typedef {{name: string, disabled?: boolean, attributeCondition?: string,
 *   attributeMapping?: Record<string, string>, aws?: {accountId: string},
 *   oidc?: {issuerUri: string, allowedAudiences?: string[]}, saml?: object, x509?: object}} Provider
 * @typedef {{project: string, pool: {name: string, disabled?: boolean}, providers: Provider[]}} Pool
 * @typedef {{role: string, members: string[], condition?: {expression: string}}} Binding
 * @typedef {{name: string, disabled?: boolean, bindings: Binding[]}} Account
 * @typedef {{name: string, plan?: string, apply?: string}} Workspace
 * @typedef {{pools: Pool[], accounts: Account[], workspaces: Workspace[]}} Overview
 * @typedef {Node | string | false | null | undefined} Child
 */

const MAX_EVENTS = 500;
const token = new URLSearchParams(location.search).get("token");

/** @type {(id: string) => HTMLElement} */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @type {(tagAndClasses: string, ...children: Child[]) => HTMLElement} */
function element(tagAndClasses, ...children) {
  const [tag, ...classes] = tagAndClasses.split(".");
  const made = document.createElement(tag);
  made.classList.add(...classes);
  for (const child of children) if (child) made.append(child);
  return made;
}

/** @type {(word: string) => HTMLElement} */
const badge = (word) => element(`span.badge.${word}`, word);

/** @type {(name: string) => string} */
const lastSegment = (name) => name.slice(name.lastIndexOf("/") + 1);

/**
 * Messages quote values in backticks.
 * @type {(text: string) => Child[]}
 */
const prose = (text) => text.split(/`([^`]*)`/).map((part, at) => (at % 2 ? element("code", part) : part));

/** @type {(rows: [string, string | undefined][]) => HTMLElement} */
function facts(rows) {
  const known = rows.filter(([, value]) => value !== undefined && value !== null);
  return element("dl", ...known.flatMap(([name, value]) => [element("dt", name), element("dd", element("code", value))]));
}

/** @type {(step: Step) => HTMLElement} */
function showStep({ stage, status, summary, values }) {
  const seen = values.length > 0 && facts(values.map(({ name, value }) => [name, value]));
  return element("li.step", element("b", stage), badge(status), element("div", ...prose(summary), seen));
}

/** @type {(happening: Happening, record: AuditRecord) => Child[]} */
function showTrace({ message, claims, explanation }, { provider, member, role }) {
  const verdict = explanation
    ? [
        element("p", ...prose(explanation.cause)),
        !explanation.allowed && element("p", element("b", "Fix: "), ...prose(explanation.fix)),
      ]
    : [element("p", ...prose(message)), facts([["provider", provider], ["member", member], ["role", role]])];
  return [
    element("div.part", ...verdict),
    explanation && element("ol.part", ...explanation.steps.map(showStep)),
    claims && element("details.part", element("summary", "Claims"), element("pre", JSON.stringify(claims, null, 2))),
  ];
}

/** @type {(happening: Happening) => HTMLElement} */
function showHappening(happening) {
  const { record, severity, message } = happening;
  const time = element("time", new Date(happening.time).toLocaleTimeString("en-GB"));
  if (!record) {
    const kind = severity === "INFO" ? "change" : "warning";
    return element(`li.card.line.${kind}`, time, badge(kind), element("span", ...prose(message)));
  }
  const { call, outcome, subject, service_account: account, stage } = record;
  const title = element(
    "span",
    element("b", call),
    subject && element("span", " for ", element("code", subject)),
    account && element("span", " as ", element("code", account)),
    stage && element("span.quiet", ` at the ${stage} stage`),
  );
  const card = element("details.card", element("summary.line", time, badge(outcome), title), ...showTrace(happening, record));
  card.toggleAttribute("open", outcome !== "granted");
  return element(`li.${outcome}`, card);
}

/** @type {(tag: string, name: string, note: string, disabled?: boolean) => HTMLElement} */
const title = (tag, name, note, disabled) =>
  element(tag, `${name} `, element("span.quiet", `${note} `), disabled && badge("disabled"));

/** @type {(provider: Provider) => HTMLElement} */
function showProvider(provider) {
  const { name, disabled, oidc, aws, attributeMapping, attributeCondition } = provider;
  const kind = ["oidc", "aws", "saml", "x509"].find((key) => key in provider) ?? "terraform_run";
  const rows = facts([
    ["issuer", oidc?.issuerUri],
    ["audiences", oidc?.allowedAudiences?.join(", ")],
    ["AWS account", aws?.accountId],
    ...Object.entries(attributeMapping ?? {}),
    ["condition", attributeCondition],
  ]);
  return element("div.part", title("h4", lastSegment(name), `${kind} provider`, disabled), rows);
}

/** @type {(pool: Pool) => HTMLElement} */
function showPool({ project, pool, providers }) {
  const heading = title("h3", lastSegment(pool.name), `pool in ${project}`, pool.disabled);
  return element("div.card", heading, element("code.quiet", pool.name), ...providers.map(showProvider));
}

/** @type {(account: Account) => HTMLElement} */
function showAccount({ name, disabled, bindings }) {
  const parts = bindings.map(({ role, members, condition }) =>
    element(
      "div.part",
      element("h4", role),
      condition && facts([["only if", condition.expression]]),
      ...members.map((member) => element("p", element("code", member))),
    ),
  );
  return element("div.card", title("h3", name, bindings.length ? "" : "has no bindings", disabled), ...parts);
}

/** @type {(workspace: Workspace) => HTMLElement} */
const showWorkspace = ({ name, plan, apply }) =>
  element("div.card", title("h3", name, "Terraform workspace"), facts([["plan", plan], ["apply", apply]]));

/** @type {(setup: {overview: Overview, text: string}) => void} */
function showSetup({ overview: { pools, accounts, workspaces }, text }) {
  const cards = [...pools.map(showPool), ...accounts.map(showAccount), ...workspaces.map(showWorkspace)];
  const nothing = element("p.card.quiet", "Nothing yet. Create a pool with gcloud or Terraform.");
  byId("setup").replaceChildren(...(cards.length ? cards : [nothing]));
  byId("yaml").textContent = text;
}

/** @type {(state: string) => void} */
function showConnection(state) {
  byId("connection").textContent = state;
  byId("connection").className = `badge ${state}`;
}

/** @param {string} path */
async function get(path) {
  const reply = await fetch(path, { headers: { Authorization: `Bearer ${token}` } });
  if (!reply.ok) throw new Error(`${path} answered ${reply.status}`);
  return reply.json();
}

// In a tree of its own, the graph's style and the page's cannot meet.
const graph = byId("graph").attachShadow({ mode: "open" });

async function showGraph() {
  if (!byId("trust").hasAttribute("open")) return;
  const { html } = await get("/emulator/graph");
  graph.innerHTML = `<link rel="stylesheet" href="/emulator/graph.css">${html}`;
}

byId("trust").addEventListener("toggle", () => showGraph().catch(() => showConnection("stopped")));

const events = byId("events");
let cursor = "";
let shownSetup = "";
for (;;) {
  try {
    /** @type {{cursor: string, setup_version: string, events: Happening[]}} */
    const news = await get(`/emulator/events?after=${cursor}`);
    events.prepend(...news.events.map(showHappening).reverse());
    while (events.children.length > MAX_EVENTS) events.lastElementChild?.remove();
    cursor = news.cursor;
    if (news.setup_version !== shownSetup) {
      showSetup(await get("/emulator/setup"));
      await showGraph();
    }
    shownSetup = news.setup_version;
    showConnection("live");
  } catch {
    showConnection("stopped");
    await new Promise((resume) => setTimeout(resume, 1000));
  }
}
