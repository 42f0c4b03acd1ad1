// Runs an emulator on the working folder's setup.yaml, and watches its page. The argument picks the checks.
const assert = require("node:assert/strict");
const { execFileSync, spawn } = require("node:child_process");
const { once } = require("node:events");
const fs = require("node:fs");
const { createServer } = require("node:http");
const { setTimeout: sleep } = require("node:timers/promises");
const { assertHas, inChromium, inFirefox, misplaced, textOfPdf } = require("../report/browsers.cjs");

const POOL = "projects/123456789012/locations/global/workloadIdentityPools/pipelines";
const SCOPE = "https://www.googleapis.com/auth/cloud-platform";
const MARKUP = `<img src=x onerror="document.title='ran'"><b id=injected>`;

const shell = (script) => execFileSync("bash", ["-ec", `. .federant/env\n${script}`], { encoding: "utf8" }).trim();
const mint = (...options) => execFileSync("federant", ["mint", "--as", "github:push", ...options], { encoding: "utf8" });

let emulator;

async function start(...options) {
  const child = spawn("federant", ["emulate", ...options], { stdio: ["ignore", "ignore", fs.openSync("emulator.log", "w")] });
  emulator = { child, ended: once(child, "exit") };
  while (!fs.readFileSync("emulator.log", "utf8").includes("listening on")) {
    assert.equal(child.exitCode, null, fs.readFileSync("emulator.log", "utf8"));
    await sleep(50);
  }
  const [page, token] = shell('echo "$FEDERANT_PAGE $FEDERANT_ADMIN_TOKEN"').split(" ");
  Object.assign(emulator, { page, token, url: new URL(page) });
}

async function stop() {
  emulator.child.kill("SIGKILL");
  await emulator.ended;
}

async function call(method, path, token, body) {
  const headers = { Authorization: `Bearer ${token}`, "Content-Type": "application/json" };
  return (await fetch(`${emulator.url.origin}/v1/${path}`, { method, headers, body: JSON.stringify(body) })).json();
}

async function exchange(subjectToken, provider = `${POOL}/providers/github`) {
  const reply = await call("POST", "token", "", {
    grantType: "urn:ietf:params:oauth:grant-type:token-exchange",
    audience: `//iam.googleapis.com/${provider}`,
    scope: SCOPE,
    requestedTokenType: "urn:ietf:params:oauth:token-type:access_token",
    subjectTokenType: "urn:ietf:params:oauth:token-type:jwt",
    subjectToken,
  });
  return reply.access_token;
}

async function signIn(subjectToken) {
  const token = await exchange(subjectToken);
  const method = "projects/-/serviceAccounts/deployer@acme-prod.iam.gserviceaccount.com:generateAccessToken";
  if (token) await call("POST", method, token, { scope: [SCOPE] });
}

/** A token with values that are hard to show. */
function awkwardToken() {
  const values = [`ref=${MARKUP}`, "workflow=fix`x`y", "actor=a\u200bb\u202ec", `sub=${"s".repeat(5000)}`, `${"n".repeat(200)}=x`];
  const claims = Buffer.from(mint(...values.flatMap((it) => ["--set", it])).split(".")[1], "base64url").toString();
  fs.writeFileSync("claims.json", claims.replace("{", '{"serial": 12345678901234567891,'));
  return execFileSync("federant", ["mint", "--claims", "claims.json"], { encoding: "utf8" });
}

let page;
const errors = [];
const shows = (selector, text) => page.locator(selector).filter({ hasText: text }).first().waitFor();
const connectionIs = (state) => shows("#connection", new RegExp(`^${state}$`));

/** Opens the latest row that has `text` in its head, and gives all its text. */
async function opened(text) {
  const row = page.locator("#events > .entry").filter({ has: page.locator("header", { hasText: text }) }).first();
  await row.locator("h3 a").press("Enter");
  return row.innerText();
}

async function itOpensFromTheFolder(browser) {
  page = await browser.newPage({ viewport: { width: 1400, height: 900 } });
  page.setDefaultTimeout(90_000);
  page.on("pageerror", (error) => errors.push(error));
  await page.goto(`file://${process.cwd()}/.federant/page.html`, { waitUntil: "commit" });
  await connectionIs("live");
  await shows("#setup #accounts", "deployer");
}

async function rowsAreCompactNameTheCallerAndCanBeSearched() {
  const tokens = [mint(), mint("--set", "repository=acme/other", "--set", "repository_id=7")];
  for (let count = 0; count < 30; count++) for (const token of tokens) await signIn(token);
  await shows("#counts", "90 granted, 30 refused");
  assert.ok((await page.locator("#events").boundingBox()).height < 120 * 60);
  assertHas(await page.locator("#events > .entry").first().innerText(), "refused", "acme/other", "binding");
  await page.getByRole("searchbox").fill("acme/other refused");
  assert.equal(await page.locator("#events > .entry:visible").count(), 30);
  await page.getByRole("searchbox").fill("");
}

async function aRefusedProviderHasCauseFixStepsAndClaims() {
  await exchange(mint(), `${POOL}/providers/githbu`);
  await exchange(mint(), `${POOL}z/providers/github`);
  await call("PATCH", `${POOL}?updateMask=disabled`, emulator.token, { disabled: true });
  await exchange(mint());
  await shows("#setup #providers", "pool disabled");
  await call("PATCH", `${POOL}?updateMask=disabled`, emulator.token, { disabled: false });
  for (const cause of ["has no provider", "has no pool", "is disabled"]) {
    assertHas(await opened(cause), "acme/octo-app", "Fix:", "mapping", "Unverified claims", "repository_owner_id");
  }
}

async function anExpiredTokenGetsAFixThatSuitsThePage() {
  const now = Math.floor(Date.now() / 1000);
  await exchange(mint("--set", `iat=${now - 7200}`, "--set", `exp=${now - 3600}`));
  const text = await opened("expired");
  assertHas(text, "fetch a new token");
  assert.ok(!text.includes("--at"), text);
}

async function valuesAppearExactlyAndFitAnyWidth() {
  await exchange(awkwardToken());
  const text = await opened("<img");
  assertHas(text, MARKUP, "fix`x`y", String.raw`a\u{200b}b\u{202e}c`, "12345678901234567891", "s".repeat(5000));
  assert.equal(await page.locator("#injected, img").count(), 0);
  for (const width of [390, 1400]) {
    await page.setViewportSize({ width, height: 900 });
    assert.deepEqual(await page.evaluate(misplaced), [], `at ${width}`);
  }
}

async function grantsDoNotPushRefusalsOut() {
  const refusals = await page.locator("#events > .attention").count();
  const token = mint();
  for (let count = 0; count < 510; count++) await exchange(token);
  await shows("#counts", "600 granted");
  assert.equal(await page.locator("#events > :not(.attention)").count(), 500);
  await page.reload();
  await shows("#dropped", /the last 500 are kept and \d+ dropped/);
  await page.getByLabel("Only refusals").check();
  assert.equal(await page.locator("#events > .entry:visible").count(), refusals);
  await page.getByLabel("Only refusals").uncheck();
}

async function withoutItsTokenItSaysSoInASentence(browser) {
  const locked = await browser.newPage();
  assert.equal((await locked.goto(emulator.url.origin)).status(), 401);
  assertHas(await locked.locator("#advice").innerText(), "needs the emulator's token", "page.html");
}

async function anotherSiteReadsNothing(browser) {
  const site = createServer((_, reply) => reply.end("another site")).listen(0, "127.0.0.1").unref();
  await once(site, "listening");
  const other = await browser.newPage();
  await other.goto(`http://localhost:${site.address().port}`);
  const url = `${emulator.url.origin}/emulator/setup?token=${emulator.token}`;
  assert.equal(await other.evaluate((it) => fetch(it).then(() => "read", () => "refused"), url), "refused");
}

async function aSuspendedEmulatorIsNotLive() {
  emulator.child.kill("SIGSTOP");
  await connectionIs("not answering").finally(() => emulator.child.kill("SIGCONT"));
  await connectionIs("live");
}

async function aRestartSetsOldRequestsApart() {
  const accounts = Array.from({ length: 200 }, (_, at) => `  another-${at}@acme-prod.iam.gserviceaccount.com: {}\n`);
  fs.writeFileSync("large.yaml", fs.readFileSync("setup.yaml", "utf8") + accounts.join(""));
  await stop();
  await connectionIs("disconnected");
  await start("large.yaml", "--reset");
  await shows("#earlier", "Before the restart");
  assert.equal(await page.locator("#events > .entry header").count(), 0);
  assertHas(await page.locator("#earlier").innerText(), "acme/other");
}

async function requestsStayInViewBesideALargeSetUp() {
  await shows("#setup #accounts", "another-199");
  await signIn(mint());
  await shows("#events", "deployer");
  for (const width of [390, 1400]) {
    await page.setViewportSize({ width, height: 900 });
    assert.ok((await page.locator("#events").evaluate((list) => list.getBoundingClientRect().top + scrollY)) < 400);
  }
}

async function aRestartOnAnotherPortGetsAdvice() {
  await stop();
  fs.rmSync(".federant/ports.json");
  await start();
  await connectionIs("disconnected");
  assertHas(await page.locator("#advice").innerText(), "another port", "page.html");
  assert.deepEqual(errors, []);
}

async function itFollowsTerraformAndGcloud() {
  shell("terraform init && terraform apply -auto-approve");
  await shows("#events .notice", "setIamPolicy");
  await shows("#setup #accounts .entry:has(h3:has-text('reader'))", "any repository of owner 1000001");

  const signInAs = (account) => `
    gcloud iam workload-identity-pools create-cred-config ${POOL}/providers/github --output-file=${account}.json \
      --service-account=${account}@acme-prod.iam.gserviceaccount.com --credential-source-file=token
    GOOGLE_APPLICATION_CREDENTIALS=${account}.json gcloud auth application-default print-access-token`;
  fs.writeFileSync("token", mint("--set", "repository=acme/docs", "--set", "repository_id=7"));
  shell(signInAs("reader"));
  assertHas(await opened("as reader@"), "granted", "acme/docs");
  assert.throws(() => shell(`exec 2>&1\n${signInAs("deployer")}`));
  assertHas(await opened("binding:"), "refused", "acme/docs", "deployer@", "Fix:");
}

async function firefoxLaysItOutAndPrintsIt(send) {
  const evaluate = (script) => send("ExecuteScript", { script, args: [] });
  await signIn(mint());
  await exchange(awkwardToken());
  await send("Navigate", { url: emulator.page });
  await send("SetTimeouts", { implicit: 90_000 });
  for (const value of ["#events .attention", "#accounts"]) await send("FindElement", { using: "css selector", value });
  assertHas(textOfPdf(Buffer.from(await send("Print"), "base64")), "12345678901234567891", "deployer@acme-prod");
  await evaluate('document.querySelectorAll(".entry > header").forEach((it) => it.click())');
  for (const width of [500, 1300]) {
    await send("SetWindowRect", { width, height: 700 });
    assert.deepEqual(await evaluate(`return (${misplaced})()`), [], `at ${width}`);
  }
}

const PARTS = {
  chromium: () =>
    inChromium([
      itOpensFromTheFolder,
      rowsAreCompactNameTheCallerAndCanBeSearched,
      aRefusedProviderHasCauseFixStepsAndClaims,
      anExpiredTokenGetsAFixThatSuitsThePage,
      valuesAppearExactlyAndFitAnyWidth,
      grantsDoNotPushRefusalsOut,
      withoutItsTokenItSaysSoInASentence,
      anotherSiteReadsNothing,
      aSuspendedEmulatorIsNotLive,
      aRestartSetsOldRequestsApart,
      requestsStayInViewBesideALargeSetUp,
      aRestartOnAnotherPortGetsAdvice,
    ]),
  firefox: () => inFirefox([firefoxLaysItOutAndPrintsIt]),
  clients: () => inChromium([itOpensFromTheFolder, itFollowsTerraformAndGcloud]),
};

start("setup.yaml").then(PARTS[process.argv[2]]).finally(stop);
