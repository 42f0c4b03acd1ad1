// Checks the reports in the working folder. Its argument is the browser.
const assert = require("node:assert/strict");
const fs = require("node:fs");
const { assertHas, inChromium, inFirefox, misplaced, textOfPdf } = require("./browsers.cjs");

const url = (name) => `file://${process.cwd()}/${name}.html`;
const email = (name) => `${name}@acme-prod.iam.gserviceaccount.com`;
const account = (page, name) => page.locator(`[id="account-${email(name)}"]`);
const shownNames = (page, list) => page.locator(`${list} .entry:visible h3 b`).allInnerTexts();

const OPEN = ["behind", "open-one", "open-two", "shared"];

/** What a screen folds away. */
const FOLDED = ["acme/app-3", "assertion.repository_owner_id=='1000001'", "Fix:", "Atokenthatgetsin", "Declaredat"];

async function open(browser, name, options = {}) {
  for (const earlier of browser.contexts().slice(0, -1)) await earlier.close();
  const page = await browser.newPage({ viewport: { width: 1280, height: 800 }, ...options });
  await page.goto(url(name));
  return page;
}

async function noFilterHidesWhatStrangersReach(browser) {
  const page = await open(browser, "awkward");
  await page.getByLabel("Only what has findings").check();
  const shown = await shownNames(page, "#accounts");
  assert.deepEqual(shown.slice(0, 4).sort(), OPEN);
  assert.ok(!shown.includes("switched-off"));
  await page.getByRole("searchbox").fill("no such thing");
  assert.deepEqual(await shownNames(page, "#accounts"), []);
  assert.deepEqual((await page.locator("#outside .tree .node:visible > a b").allInnerTexts()).sort(), OPEN);
}

async function strangersComeFirstAndAreNeverFolded(browser) {
  const page = await open(browser, "awkward");
  assert.equal(await page.locator("h2").first().innerText(), "Strangers reach 4 accounts");
  assertHas(await page.locator("#outside .tree > li").first().innerText(), email("behind"), "roles/editor", email("shared"));
  for (const name of ["shared", "behind"]) {
    assert.ok(await account(page, name).locator(".route").first().getByText("Strangers:").isVisible());
    assertHas(await account(page, name).locator(".badges").innerText(), "strangers", "open-issuer");
  }
  assert.ok(!(await account(page, "shared").locator(".route").last().isVisible()));
}

async function paperHasEverythingWhateverTheFilters(browser) {
  const page = await open(browser, "awkward");
  await page.getByRole("searchbox").fill("no such thing");
  await page.getByLabel("Only what has findings").check();
  assertHas(textOfPdf(await page.pdf()), "Strangersreach4accounts", email("switched-off"), ...FOLDED);
}

async function everythingIsThereWithoutScript(browser) {
  const page = await open(browser, "awkward", { javaScriptEnabled: false });
  assertHas((await page.locator("main").innerText()).replace(/\s/g, ""), ...FOLDED);
}

async function eachAccountAndCallerHasOnePlaceThatASearchFinds(browser) {
  const page = await open(browser, "200");
  assert.equal(await page.locator("#accounts .entry").count(), 200);
  assert.equal(await account(page, "deployer-0").locator(".route").count(), 4);
  assert.equal(await page.locator('[id="caller-acme/billing-api"] .route').count(), 4);
  const searches = {
    "ACME/billing-api": ["deployer-0", "deployer-199"],
    "acme/named-nowhere": ["deployer-199"],
    "other-owner/billing-api": [],
    [email("deployer-17")]: ["deployer-17"],
  };
  for (const [query, expected] of Object.entries(searches)) {
    await page.getByRole("searchbox").fill(query);
    assert.deepEqual((await shownNames(page, "#accounts")).sort(), expected, query);
  }
  await page.goto(`${url("200")}#caller-acme/billing-api`);
  await page.locator(".entry:target .broader").waitFor();
  assertHas(await page.locator(".entry:target").innerText(), "Also as", "any repository of owner 1000001", email("deployer-199"));
}

async function aLargeReportLaysOutOnlyWhatIsInView(browser) {
  const page = await open(browser, "600");
  assert.ok((await page.evaluate(() => document.querySelectorAll("*").length)) < 600 * 40);
  const isLaidOut = () => document.querySelector("#callers .entry:last-child h3").checkVisibility({ contentVisibilityAuto: true });
  assert.equal(await page.evaluate(isLaidOut), false);
  await page.getByRole("searchbox").fill("attribute.repository/acme/service-123");
  assertHas(await page.locator("#accounts .entry:visible").innerText(), email("deployer-123"), "pool-3/github");
  await page.getByRole("searchbox").fill("acme/service-321");
  assert.deepEqual((await shownNames(page, "#accounts")).sort(), ["deployer-321", "deployer-599"]);

  await page.evaluate(() => dispatchEvent(new Event("beforeprint")));
  const plain = await open(browser, "600", { javaScriptEnabled: false });
  for (const whole of [page, plain]) assert.equal(await whole.locator("#accounts .route").count(), 603);
  assert.ok(await plain.locator(".route").first().isVisible());
}

async function itFitsAPhoneAndADesk(browser) {
  for (const [width, colorScheme] of [[390, "dark"], [800, "light"], [1280, "light"]]) {
    for (const javaScriptEnabled of [true, false]) {
      const page = await open(browser, "awkward", { viewport: { width, height: 800 }, colorScheme, javaScriptEnabled });
      assert.deepEqual(await page.evaluate(misplaced), [], `at ${width}`);
    }
  }
}

async function aKeyboardReachesTheProjectConditionAndMember(browser) {
  const page = await open(browser, "awkward");
  assert.equal(await page.locator("[title]").count(), 0);
  await page.keyboard.press("/");
  await page.keyboard.type("acme/app-2");
  await page.locator("#accounts .entry:visible h3 a", { hasText: "shared" }).focus();
  await page.keyboard.press("Enter");
  assert.ok(page.url().endsWith(`#account-${email("shared")}`));
  assertHas(
    await account(page, "shared").innerText(),
    ...["provider in acme-labs", "provider in acme-prod", "assertion.repository_owner_id == '1000001'"],
    ...["attribute.repository/acme/app-2", "main.tf:"],
  );
}

async function itSaysWhatIsMissingDisabledAndAssumed(browser) {
  const page = await open(browser, "awkward");
  assertHas(await page.locator("#outside").innerText(), "no condition", "roles/editor", "basic role");
  assertHas(await account(page, "switched-off").innerText(), "disabled");
  assertHas(await page.locator('[id="pool-acme-prod/retired"]').innerText(), "pool disabled");
  assertHas(await page.locator("#inputs").innerText(), "Read", "infra", "Assumed");
  assert.match(await page.locator(".top").innerText(), /Federant \d+\.\d+\.\d+, \d{4}-\d\d-\d\d \d\d:\d\d UTC/);
}

async function jobsHaveTheirVerdicts(browser) {
  const page = await open(browser, "jobs");
  assert.deepEqual(await page.locator("#jobs .badge").allInnerTexts(), ["refused at the condition stage", "allowed"]);
}

async function valuesAppearExactly(browser) {
  const page = await open(browser, "awkward", { javaScriptEnabled: false });
  const text = await page.locator("main").innerText();
  assertHas(text, "environment/fix`x`y", String.raw`a\u{200b}b\u{202e}c`, "<b id=injected>");
  assert.doesNotMatch(text, /fixxy|[\u200b\u202e]/);
  assert.equal(await page.locator("#injected").count(), 0);
}

async function itLoadsNothingAndEveryLinkLeadsSomewhere(browser) {
  const page = await browser.newPage();
  const seen = [];
  page.on("request", (request) => seen.push(request.url()));
  page.on("pageerror", (error) => seen.push(error));
  const names = ["awkward", "jobs"];
  for (const name of names) {
    await page.goto(url(name));
    const leadsNowhere = (links) => links.map((link) => link.getAttribute("href")).filter((it) => !document.getElementById(it.slice(1)));
    assert.deepEqual(await page.locator("a").evaluateAll(leadsNowhere), []);
  }
  assert.deepEqual(seen, names.map(url));
}

async function firefoxFitsItToAPhoneAndADesk(send) {
  for (const width of [390, 1280]) {
    // Its window cannot be as narrow as a phone.
    fs.writeFileSync("frame.html", `<iframe src="awkward.html" width="${width}" height="800"></iframe>`);
    await send("Navigate", { url: `${url("frame")}?${width}` });
    await send("SwitchToFrame", { id: 0 });
    const openAll = 'document.querySelectorAll(".entry > header").forEach((it) => it.click());';
    const script = `${openAll} return [innerWidth, !!document.querySelector(".open"), (${misplaced})()]`;
    assert.deepEqual(await send("ExecuteScript", { script, args: [] }), [width, true, []]);
  }
}

async function firefoxPrintsEverything(send) {
  await send("Navigate", { url: url("awkward") });
  assertHas(textOfPdf(Buffer.from(await send("Print"), "base64")), "Strangersreach4accounts", ...FOLDED);
}

if (process.argv[2] === "firefox") {
  inFirefox([firefoxFitsItToAPhoneAndADesk, firefoxPrintsEverything]);
} else {
  inChromium([
    noFilterHidesWhatStrangersReach,
    strangersComeFirstAndAreNeverFolded,
    paperHasEverythingWhateverTheFilters,
    everythingIsThereWithoutScript,
    eachAccountAndCallerHasOnePlaceThatASearchFinds,
    aLargeReportLaysOutOnlyWhatIsInView,
    itFitsAPhoneAndADesk,
    aKeyboardReachesTheProjectConditionAndMember,
    itSaysWhatIsMissingDisabledAndAssumed,
    jobsHaveTheirVerdicts,
    valuesAppearExactly,
    itLoadsNothingAndEveryLinkLeadsSomewhere,
  ]);
}
