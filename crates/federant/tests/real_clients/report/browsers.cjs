// Starts the browsers, and has the checks that both pages share.
const assert = require("node:assert/strict");
const { execFileSync, spawn } = require("node:child_process");
const { once } = require("node:events");
const fs = require("node:fs");
const net = require("node:net");
const path = require("node:path");
const { setTimeout: sleep } = require("node:timers/promises");
const { chromium } = require("playwright-core");

/** Runs each check in turn, and says "checked" if all pass. */
async function run(checks, argument) {
  for (const check of checks) {
    await check(argument).catch((error) => {
      console.error(`FAILED: ${check.name}:`, error);
      process.exitCode = 1;
    });
  }
  if (!process.exitCode) console.log("checked");
}

async function inChromium(checks) {
  const executablePath = execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
  const args = ["--disable-background-networking", "--disable-component-update", "--no-proxy-server"];
  const browser = await chromium.launch({ executablePath, args });
  await run(checks, browser).finally(() => browser.close());
}

/** Each check gets a function that sends one command of Marionette, Firefox's own WebDriver protocol. */
async function inFirefox(checks) {
  const profile = fs.mkdtempSync(path.resolve("firefox-"));
  fs.writeFileSync(`${profile}/user.js`, 'user_pref("marionette.port", 0);');
  const firefox = spawn("firefox-esr", ["--headless", "--marionette", "--profile", profile], { stdio: "ignore" });
  const ended = once(firefox, "exit");
  try {
    const portFile = `${profile}/MarionetteActivePort`;
    while (!fs.existsSync(portFile) || !fs.statSync(portFile).size) {
      assert.equal(firefox.exitCode, null, "Firefox has stopped");
      await sleep(100);
    }
    const socket = net.connect(Number(fs.readFileSync(portFile, "utf8")), "127.0.0.1");
    const replies = messages(socket);
    await replies.next();
    const send = async (command, parameters = {}) => {
      const message = JSON.stringify([0, 0, `WebDriver:${command}`, parameters]);
      socket.write(`${Buffer.byteLength(message)}:${message}`);
      const [, , error, result] = (await replies.next()).value;
      assert.equal(error, null);
      return result?.value;
    };
    await send("NewSession");
    await run(checks, send);
    socket.destroy();
  } finally {
    firefox.kill();
    await ended;
  }
}

/** Each message is its length, a colon and JSON. */
async function* messages(socket) {
  let pending = Buffer.alloc(0);
  for await (const chunk of socket) {
    pending = Buffer.concat([pending, chunk]);
    const start = pending.indexOf(":") + 1;
    const end = start + Number(pending.subarray(0, start - 1));
    if (start === 0 || pending.length < end) continue;
    yield JSON.parse(pending.subarray(start, end));
    pending = pending.subarray(end);
  }
}

/** Runs in a page. What lies outside the window or its own box, or on top of its neighbour. */
function misplaced() {
  const { clientWidth, scrollWidth } = document.documentElement;
  const overlap = (a, b) => b && a.left < b.right - 1 && b.left < a.right - 1 && a.top < b.bottom - 1 && b.top < a.bottom - 1;
  const isBad = (part) => {
    const box = part.getBoundingClientRect();
    const spills = part.matches("dt, dd, h3") && part.scrollWidth > part.clientWidth + 1;
    return box.right > clientWidth || spills || overlap(box, part.nextElementSibling?.getBoundingClientRect());
  };
  const parts = [...document.querySelectorAll(".node, .entry > header > *, dt, dd")].filter(isBad);
  return [...(scrollWidth > clientWidth ? ["the page"] : []), ...parts.map((part) => part.textContent.slice(0, 80))];
}

/** The text of a PDF, without the white space that its layout adds. */
const textOfPdf = (pdf) => execFileSync("pdftotext", ["-raw", "-", "-"], { input: pdf, encoding: "utf8" }).replace(/\s/g, "");

function assertHas(text, ...parts) {
  for (const part of parts) assert.ok(text.includes(part), `no "${part}" in: ${text.slice(0, 3000)}`);
}

module.exports = { assertHas, inChromium, inFirefox, misplaced, textOfPdf };
