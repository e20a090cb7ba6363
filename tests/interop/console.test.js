import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { after, test } from "node:test";
import { typescriptSdk } from "./clients/typescript-sdk.js";
import {
  comesToSay,
  follow,
  launchBrowser,
  openConsole,
  press,
  shows,
  signIn,
} from "./support/browser.js";
import { startReceiver } from "./support/receiver.js";
import { Server } from "./support/server.js";
import { until } from "./support/until.js";

const MARKUP = '<img src=x onerror="document.title=1"></td>';
const TOKENS = { "internal.token": "all", "internal.read_token": "look" };

const browser = await launchBrowser();
after(() => browser.close());

/** A server, and a real client that wants orders of 100 or more. */
async function withAgent(t, settings) {
  const server = await Server.start(t, settings);
  const receiver = await startReceiver(t);
  const agent = await typescriptSdk.connect(t, server.url, { receiver });
  const { orders } = await agent.follow({ minTotal: 100 }, "webhook");
  const [{ id }] = await server.subscriptions();
  return { server, orders, path: `/console/subscriptions/${id}` };
}

test("by keyboard, from an order that woke nobody to the reason", async (t) => {
  const { server } = await withAgent(t);
  await server.publish("small", 5, "EUR");
  await server.publish("large", 150, "USD");
  const page = await openConsole(t, browser, server);
  await page.goto("/console/events");
  await page.keyboard.press("/");
  await page.keyboard.type("currency=EUR\n");
  await page.waitForURL(/where=currency%3DEUR/);
  assert.equal(await page.locator("tbody tr").count(), 1);
  await page.keyboard.press("j");
  await page.keyboard.press("Enter");
  await shows(page, /the argument minTotal requires that .*, and the event has 5/);
  await shows(page, '"currency": "EUR"');
});

test("test, resend and revoke reach a real client", async (t) => {
  const { server, orders, path } = await withAgent(t);
  await server.publish("o1");
  await until("the order", () => orders.length === 1);
  const page = await openConsole(t, browser, server);
  await page.goto(path);
  await page.getByLabel("Payload").fill('{"orderId":"made up","total":1}');
  await press(page, "Send a test");
  await shows(page, "may not receive this event");
  await page.getByLabel("Payload").fill('{"orderId":"made up","total":100}');
  await press(page, "Send a test");
  await until("the test", () => orders.includes("made up"));

  await page.goto("/console/event?name=order.created&id=o1");
  await press(page, "Resend");
  await shows(page, "Outpost took the event");
  await until("its attempt", async () => {
    await page.reload();
    return page
      .locator("tr", { hasText: "msg_resend_" })
      .getByText("200", { exact: true })
      .isVisible();
  });
  await page.getByLabel("End this subscription now").check();
  await press(page, "Revoke");
  await shows(page, "it was revoked");
  assert.deepEqual(await server.subscriptions(), []);
});

test("the live tail adds what matches, as text", async (t) => {
  const server = await Server.start(t);
  const page = await openConsole(t, browser, server);
  await page.goto("/console/events?where=currency%3DUSD");
  await shows(page, "No event matches");
  await press(page, "Live");
  await server.publish("first");
  await shows(page, "first");
  await server.publish("other", 1, "EUR");
  await server.publish(MARKUP);
  await shows(page, MARKUP);
  assert.deepEqual(await page.locator("tbody a").allTextContents(), [MARKUP, "first"]);
  assert.equal(await page.locator("main img, .empty").count(), 0);
  await follow(page, MARKUP);
  assert.equal(await page.locator("h1").textContent(), MARKUP);
});

test("Live takes a filter that was only typed, outlasts a search, and shows a whole batch", async (t) => {
  const server = await Server.start(t);
  const page = await openConsole(t, browser, server);
  await page.goto("/console/events");
  await page.getByLabel("Where").fill("currency=EUR");
  await press(page, "Live");
  await page.waitForURL(/currency%3DEUR.*#live/);
  await page.getByLabel("Where").first().fill("currency=USD");
  await press(page, "Search");
  await page.waitForURL(/currency%3DUSD.*#live/);
  await server.publish("other", 1, "EUR");
  const ids = Array.from({ length: 300 }, (_, number) => `${"a-long-prefix-".repeat(3)}${number}`);
  await server.publishAll(ids);
  await shows(page, ids.at(-1));
  assert.deepEqual(await page.locator("tbody a").allTextContents(), ids.toReversed());
  const cell = page.locator("tbody td > div").first();
  assert.ok(await cell.evaluate((one) => one.scrollWidth <= one.clientWidth), "the id is cut");
  await comesToSay(page, "/console/events?where=currency%3DEUR", /currency="EUR"/);
});

test("Live says when the server is frozen, and when it is signed out", async (t) => {
  const server = await Server.start(t, TOKENS);
  const page = await openConsole(t, browser, server);
  await page.goto("/console/events");
  await signIn(page, "look");
  await press(page, "Live");
  const says = (name) => page.getByRole("button", { name, exact: true }).waitFor();
  server.stop("SIGSTOP");
  await says("Reconnecting");
  server.stop("SIGCONT");
  await says("Live");
  await page.request.post("/console/sign-out");
  await says("Signed out");
});

test("two consoles on one host keep their sessions, and a copied cookie ends with its own", async (t) => {
  const [one, other] = [await Server.start(t, TOKENS), await Server.start(t, TOKENS)];
  const page = await browser.newPage();
  t.after(() => page.close());
  for (const server of [one, other]) {
    await page.goto(new URL("/console/sign-in", server.internal).href);
    await signIn(page, "all");
  }
  const copied = await page.context().cookies();
  await press(page, "Sign out");
  await page.context().addCookies(copied);
  const status = async ({ internal }) =>
    (await page.goto(new URL("/console", internal).href)).status();
  assert.deepEqual([await status(one), await status(other)], [200, 401]);
});

test("no width breaks a word of the list of subscriptions", async (t) => {
  const { server } = await withAgent(t);
  const page = await openConsole(t, browser, server);
  await page.goto("/console/subscriptions");
  for (let width = 400; width <= 1400; width += 50) {
    await page.setViewportSize({ width, height: 800 });
    const lines = (words) => words.map((word) => word.getClientRects().length);
    assert.deepEqual(
      await page.locator("tbody :is(a, .chip)").evaluateAll(lines),
      [1, 1, 1],
      `${width}`,
    );
  }
});

test("the catalog says what a subscription would have got", async (t) => {
  const server = await Server.start(t);
  await Promise.all([5, 50, 500].map((total) => server.publish(`o${total}`, total)));
  const page = await openConsole(t, browser, server, { javaScriptEnabled: false });
  await page.goto("/console/catalog");
  await follow(page, "order.created");
  await page.getByLabel("Arguments").fill('{"minTotal": 100}');
  await press(page, "Try");
  await shows(page, "1 of the last 3 events would have matched");
  await shows(page, "2 stopped by the argument minTotal");
  assert.deepEqual(await page.locator("tbody a").allTextContents(), ["o500"]);
});

test("every page fits a narrow window, in light and in dark", async (t) => {
  const { server, path } = await withAgent(t);
  const id = "long".repeat(60);
  await server.publish(id);
  await server.post("/v1/events", { name: "unknown".repeat(15), data: {} }, 422);
  await server.post("/v1/blocks", { principal: "long".repeat(60) });
  const pages = [
    "",
    "/events",
    `/event?name=order.created&id=${id}`,
    "/subscriptions",
    "/catalog",
    "/catalog/order.created?arguments={}",
    "/refusals",
    "/usage",
    "/blocks",
    "/erasure",
    "/audit",
  ];
  const backgrounds = new Set();
  for (const colorScheme of ["light", "dark"]) {
    const page = await openConsole(t, browser, server, {
      colorScheme,
      viewport: { width: 360, height: 740 },
    });
    for (const address of [path, ...pages.map((one) => `/console${one}`)]) {
      assert.equal((await page.goto(address)).status(), 200);
      assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360, address);
      backgrounds.add(await page.evaluate(() => getComputedStyle(document.body).backgroundColor));
    }
  }
  assert.equal(backgrounds.size, 2);
});

test("a shared link asks for the token, and the read token cannot act", async (t) => {
  const { server, path } = await withAgent(t, TOKENS);
  const page = await openConsole(t, browser, server);
  await page.goto(path);
  await signIn(page, "wrong");
  await shows(page, "That is neither");
  await signIn(page, "look");
  await shows(page, "read only");
  assert.equal(new URL(page.url()).pathname, path);
  assert.equal(await page.locator("main form").count(), 0);
  await press(page, "Sign out");
  await page.getByLabel("Token").waitFor();
  await page.goto(path);
  await signIn(page, "all");
  await shows(page, "Send a test");
});

for (const [name, settings] of Object.entries({ "without a token": {}, "signed in": TOKENS })) {
  test(`a page on another port can neither read nor act, ${name}`, async (t) => {
    const { server, path } = await withAgent(t, settings);
    const target = new URL(path, server.internal).href;
    const html = `<iframe src="${target}"></iframe><a href="${target}">link</a>
      <form method="post" action="${target}"><button name="action" value="revoke">post</button></form>`;
    const site = createServer((_, response) =>
      response.setHeader("content-type", "text/html").end(html),
    );
    await once(site.listen(0, "127.0.0.1"), "listening");
    t.after(() => site.close().closeAllConnections());
    const page = await browser.newPage();
    t.after(() => page.close());
    await page.goto(target);
    if (settings === TOKENS) await signIn(page, "all");
    await shows(page, "Send a test");

    const elsewhere = `http://127.0.0.1:${site.address().port}/`;
    await page.goto(elsewhere);
    assert.doesNotMatch(await page.frames()[1].content(), /alice/);
    const read = await page.evaluate(async (url) => {
      const blind = { method: "POST", mode: "no-cors", credentials: "include" };
      await Promise.allSettled([
        fetch(url, { ...blind, body: new URLSearchParams({ action: "revoke" }) }),
        fetch(`${url.replace("console", "v1")}/revoke`, blind),
      ]);
      return fetch(url, { credentials: "include" }).then(
        (response) => response.text(),
        () => "blocked",
      );
    }, target);
    assert.equal(read, "blocked");
    await press(page, "post");
    await shows(page, "may only link");
    assert.equal((await server.subscriptions()).length, 1);
    await page.goto(elsewhere);
    await follow(page, "link");
    await shows(page, "Send a test");
  });
}
