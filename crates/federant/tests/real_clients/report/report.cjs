// Checks the working folder's report.html. Arguments: Chromium, and a folder for screenshots.
const assert = require("node:assert/strict");
const { chromium } = require("playwright-core");

const [executablePath, screenshots] = process.argv.slice(2);
const WIDTH = 1280;

// The boxes and words that overlap another, or that do not hold their text.
function unreadable() {
  const parts = [...document.querySelectorAll(".node, .who")];
  const boxes = parts.map((part) => part.getBoundingClientRect());
  const overlap = (a, b) => a !== b && a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
  const isBad = (part, at) => part.scrollHeight > part.clientHeight || boxes.some((box) => overlap(boxes[at], box));
  return parts.filter(isBad).map((part) => part.textContent);
}

async function check(page) {
  const requests = [];
  page.on("request", (request) => requests.push(request.url()));
  const url = `file://${process.cwd()}/report.html`;
  await page.goto(url);
  await page.screenshot({ path: `${screenshots}/report.png` });

  assert.equal(await page.locator(".target:visible").count(), 200);
  assert.deepEqual(await page.locator(".pool b").allInnerTexts(), ["apps", "partners", "data"]);
  assert.deepEqual(await page.evaluate(unreadable), []);
  assert.equal(await page.evaluate("document.documentElement.scrollWidth"), WIDTH);
  assert.equal(await page.locator("#injected").count(), 0);
  assert.match(await page.locator(".trust").innerText(), /<b id=injected>/);

  await page.getByLabel("Only what has findings").check();
  assert.deepEqual(await page.locator(".target:visible b").allInnerTexts(), [
    "deployer-for-service-7",
    "deployer-for-service-199",
  ]);
  await page.locator(".provider").getByText("open-issuer").click();
  assert.match(await page.locator("article:target").innerText(), /a stranger reaches deployer-for-service-199@/);
  await page.screenshot({ path: `${screenshots}/report-findings.png`, fullPage: true });
  assert.deepEqual(requests, [url]);
}

async function main() {
  const args = ["--disable-background-networking", "--disable-component-update", "--no-proxy-server"];
  const browser = await chromium.launch({ executablePath, args });
  try {
    await check(await browser.newPage({ viewport: { width: WIDTH, height: 800 } }));
    console.log("checked");
  } finally {
    await browser.close();
  }
}

main();
