// Drives the live page while requests are made. Arguments: Chromium, and a folder for screenshots.
const assert = require("node:assert/strict");
const { execFileSync } = require("node:child_process");
const { once } = require("node:events");
const { createServer } = require("node:http");
const { chromium } = require("playwright-core");

const [executablePath, screenshots] = process.argv.slice(2);
const { FEDERANT_URL, FEDERANT_DIR, FEDERANT_PAGE, FEDERANT_ADMIN_TOKEN } = process.env;
const POOL = "projects/123456789012/locations/global/workloadIdentityPools/pipelines";
const SCOPE = "https://www.googleapis.com/auth/cloud-platform";
const MARKUP = `<img src=x onerror="document.title='ran'"><b id=injected>`;

async function call(method, path, token, body) {
  const headers = { Authorization: `Bearer ${token}`, "Content-Type": "application/json" };
  return (await fetch(`${FEDERANT_URL}/v1/${path}`, { method, headers, body: JSON.stringify(body) })).json();
}

async function signIn(...minting) {
  const { access_token } = await call("POST", "token", "", {
    grantType: "urn:ietf:params:oauth:grant-type:token-exchange",
    audience: `//iam.googleapis.com/${POOL}/providers/github`,
    scope: SCOPE,
    requestedTokenType: "urn:ietf:params:oauth:token-type:access_token",
    subjectTokenType: "urn:ietf:params:oauth:token-type:jwt",
    subjectToken: execFileSync("federant", ["mint", ...minting], { encoding: "utf8" }),
  });
  const method = "projects/-/serviceAccounts/deployer@acme-prod.iam.gserviceaccount.com:generateAccessToken";
  if (access_token) await call("POST", method, access_token, { scope: [SCOPE] });
}

async function check(page) {
  const errors = [];
  page.on("pageerror", (error) => errors.push(error));
  page.on("console", (message) => message.type() === "error" && errors.push(message.text()));
  const shows = (selector, text) => page.locator(selector).filter({ hasText: text }).first().waitFor();

  await page.goto(`file://${FEDERANT_DIR}/page.html`, { waitUntil: "commit" });
  await shows("#connection", "live");
  await shows("#setup", "assertion.repository_owner_id == '1000001'");

  await page.getByText("Trust graph").click();
  await shows(".trust", "deployer");

  await signIn("--as", "github:push");
  await shows("li.granted", "generateAccessToken");
  await signIn("--as", "github:push", "--set", "repository=acme/other");
  await shows("li.refused .step", "binding");
  await signIn("--as", "github:push", "--set", `ref=${MARKUP}`);
  await shows("li.refused .step", "condition");
  await shows("li.refused", MARKUP);
  await call("PATCH", `${POOL}/providers/github?updateMask=attributeCondition`, FEDERANT_ADMIN_TOKEN, {
    attributeCondition: `assertion.repository_owner_id == '1000001' && assertion.workflow == '<i id=injected>'`,
  });
  await shows("#setup", "<i id=injected>");
  await shows(".trust", "<i id=injected>");
  await shows("li.change", "PATCH");

  assert.equal(await page.locator("#injected, img").count(), 0);
  assert.equal(await page.title(), "Federant emulator");
  assert.deepEqual(errors, []);
  await page.screenshot({ path: `${screenshots}/page.png`, fullPage: true });

  await page.getByLabel("Only refusals").check();
  assert.equal(await page.locator("#events > li:visible").count(), 2);
  await page.emulateMedia({ colorScheme: "dark" });
  await page.setViewportSize({ width: 480, height: 900 });
  assert.equal(await page.evaluate("document.documentElement.scrollWidth"), 480);
  await page.screenshot({ path: `${screenshots}/page-narrow.png` });
}

async function checkOtherSite(page) {
  const site = createServer((_, reply) => reply.end("another site")).listen(0, "127.0.0.1").unref();
  await once(site, "listening");
  await page.goto(`http://localhost:${site.address().port}`);
  const url = `${new URL(FEDERANT_PAGE).origin}/emulator/setup?token=${FEDERANT_ADMIN_TOKEN}`;
  assert.equal(await page.evaluate((it) => fetch(it).then(() => "read", () => "refused"), url), "refused");
}

async function main() {
  const args = ["--disable-background-networking", "--disable-component-update", "--no-proxy-server"];
  const browser = await chromium.launch({ executablePath, args });
  try {
    await check(await browser.newPage({ viewport: { width: 1400, height: 900 } }));
    await checkOtherSite(await browser.newPage());
    console.log("checked");
  } finally {
    await browser.close();
  }
}

main();
