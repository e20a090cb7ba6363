import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { chromium } from "playwright-core";
import { until } from "./until.js";

const QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"];

/** The Chromium that `CHROMIUM` names, or else the one on the path. */
export function launchBrowser() {
  const onPath = () => execFileSync("sh", ["-c", "command -v chromium"]).toString().trim();
  return chromium.launch({ executablePath: process.env.CHROMIUM ?? onPath(), args: QUIET });
}

/** A page on the server's console. A script's error or a violation of the policy fails the test. */
export async function openConsole(t, browser, server, options = {}) {
  const context = await browser.newContext({ baseURL: server.internal.origin, ...options });
  context.setDefaultTimeout(60_000);
  const page = await context.newPage();
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on(
    "console",
    (line) => /Content.Security.Policy/.test(line.text()) && faults.push(line.text()),
  );
  page.on(
    "request",
    (one) => new URL(one.url()).origin !== server.internal.origin && faults.push(one.url()),
  );
  t.after(async () => {
    await context.close();
    assert.deepEqual(faults, []);
  });
  return page;
}

export const press = (page, name) => page.getByRole("button", { name, exact: true }).click();
export const follow = (page, name) => page.getByRole("link", { name, exact: true }).click();
export const shows = (page, text) => page.getByText(text).first().waitFor();
export const textOf = (page) => page.locator("main").innerText();

export async function signIn(page, token) {
  await page.getByLabel("Token").fill(token);
  await press(page, "Sign in");
}

/** Loads the page until its text matches, and gives that. With `CONSOLE_SHOTS`, it leaves a picture in that folder. */
export async function comesToSay(page, address, pattern) {
  const text = await until(`${address} to say ${pattern}`, async () => {
    await page.goto(address);
    const shown = await textOf(page);
    return pattern.test(shown) && shown;
  });
  if (process.env.CONSOLE_SHOTS) {
    const name = `${address}-${pattern.source}`.replaceAll(/\W+/g, "-").slice(-100);
    await page.screenshot({ path: `${process.env.CONSOLE_SHOTS}/${name}.png`, fullPage: true });
  }
  return text;
}
