// Each test brings a state about, and holds what the console says against what the callback got.

import assert from "node:assert/strict";
import { appendFile, readFile, writeFile } from "node:fs/promises";
import { after, test } from "node:test";
import {
  comesToSay,
  follow,
  launchBrowser,
  openConsole,
  press,
  shows,
  textOf,
} from "./support/browser.js";
import { ask, startCallback, subscribe, trySubscribe } from "./support/callback.js";
import { startOutpost } from "./support/outpost.js";
import { Server } from "./support/server.js";
import { until } from "./support/until.js";

const INVOICES = `
[[events]]
name = "invoice.paid"
audience = { field = "org", claim = "org_id" }
payload_schema = { type = "object", properties = { org = { type = "string" } } }
`;

const browser = await launchBrowser();
after(() => browser.close());

const eventPage = (id, name = "order.created") => `/console/event?name=${name}&id=${id}`;
const tokenOfOrg = (org) =>
  `[{ principal = 'alice', token = 'alice-token', claims = { org_id = '${org}' } }]`;

async function setUp(t, settings, statusFor) {
  const server = await Server.start(t, settings);
  const [page, callback] = [
    await openConsole(t, browser, server),
    await startCallback(t, statusFor),
  ];
  return { server, page, callback };
}

async function addToCatalog(server, text) {
  await appendFile(server.config, text);
  await server.post("/v1/catalog/reload");
}

test("a failed delivery that is resent, by a double click, arrives once and is delivered", async (t) => {
  const settings = { "retries.mode": "by-status" };
  const { server, page, callback } = await setUp(t, settings, () => 400);
  const path = await subscribe(server, callback);
  await server.publish("o1");
  await comesToSay(page, "/console", /1 event given up/);
  await follow(page, "1 event given up in the last day");
  await shows(page, "1 given up");
  callback.statusFor = () => 200;
  await comesToSay(page, path, /o1\s+Resend\s+400/);
  const form = await page.locator("tbody form").evaluate((one) => [...new FormData(one)]);
  const click = () =>
    page.request.post(path, { form: { ...Object.fromEntries(form), action: "resend" } });
  const clicks = await Promise.all([click(), click()]);
  assert.deepEqual(
    clicks.map((one) => one.status()),
    [200, 200],
  );
  const text = await comesToSay(page, eventPage("o1"), /delivered/);
  assert.doesNotMatch(text, /has failed/);
  assert.equal(callback.accepted().length, 1);
});

test("an event that a wrong claim held back was not sent, and can be", async (t) => {
  const { server, page, callback } = await setUp(t, { "auth.tokens": tokenOfOrg("acne") });
  await addToCatalog(server, INVOICES);
  await subscribe(server, callback, { name: "invoice.paid" });
  await server.post("/v1/events", { name: "invoice.paid", id: "i1", data: { org: "acme" } }, 202);
  await comesToSay(page, eventPage("i1", "invoice.paid"), /not sent\. It would not match today/);
  await server.restart({ "auth.tokens": tokenOfOrg("acme") });
  await subscribe(server, callback, { name: "invoice.paid" });
  await comesToSay(page, eventPage("i1", "invoice.paid"), /it was not sent\. It would match today/);
  assert.deepEqual(callback.attempts, []);
  await press(page, "Resend");
  await until("the invoice", () => callback.accepted().length === 1);
});

test("restarts change neither what was delivered nor how often it failed", async (t) => {
  const settings = { "retries.schedule": "['200ms', '200ms']" };
  const statusFor = ({ data }) => (data.orderId === "good" ? 200 : 500);
  const { server, page, callback } = await setUp(t, settings, statusFor);
  await subscribe(server, callback);
  await server.publishAll(["a", "b", "c", "d", "e"]);
  await comesToSay(page, "/console", /5 events\s+0 deliveries\s+15 failed attempts/);
  await server.publish("good");
  await until("the good one", () => callback.accepted().length === 1);
  await server.restart();
  await server.restart();
  await comesToSay(page, "/console", /6 events\s+1 delivery\s+15 failed attempts/);
  await shows(page, "5 failed webhooks being tried again");
  assert.equal(callback.attempts.length, 16);
  await page.goto(eventPage("good"));
  assert.match(await textOf(page), /delivered/);
});

test("an Outpost that refuses the key, hangs or is gone is named, and no page waits for it", async (t) => {
  const outpost = await startOutpost(t);
  const { server, page, callback } = await setUp(t, outpost.settings);
  const path = await subscribe(server, callback);
  await subscribe(server, callback, { arguments: { currency: "EUR" } });
  await comesToSay(page, "/console", /all clear/);
  await server.restart({ "outpost.api_key": "wrong" });
  assert.doesNotMatch(await comesToSay(page, "/console", /refuses our key/), /all clear|callback/);
  await server.restart(outpost.settings);
  await comesToSay(page, "/console", /all clear/);

  await outpost.setRules([{ fault: "held" }]);
  await server.publish("o1");
  await comesToSay(page, "/console", /Outpost did not answer in time/);
  const listed = await comesToSay(page, "/console/subscriptions", /behind\s+events wait for it/);
  assert.equal(listed.match(/events wait for it/g).length, 1);
  await comesToSay(page, eventPage("o1"), /waiting\s+it has not been sent/);
  await comesToSay(page, path, /They are unknown/);
  await outpost.stop("SIGKILL");
  await comesToSay(page, "/console", /Outpost cannot be reached/);
  assert.deepEqual(callback.attempts, []);
});

for (const [count, limit] of [
  [400, {}],
  [12, { "outpost.requests_per_minute": "240" }],
]) {
  test(`of ${count} callbacks that fail once, only the one that goes on is failing`, async (t) => {
    const outpost = await startOutpost(t);
    const room = {
      "subscriptions.max_per_principal": "500",
      "limits.subscribes_per_minute": "5000",
    };
    const statusFor = ({ isFirst }) => (isFirst ? 500 : 200);
    const { server, page, callback } = await setUp(t, { ...outpost.settings, ...room }, statusFor);
    const down = await startCallback(t, () => 500);
    for (let minTotal = 0; minTotal < count; minTotal++) {
      await subscribe(server, callback, { arguments: { minTotal } });
    }
    await server.restart(limit);
    await server.publish("o1", 1000);
    await until("every retry", () => callback.accepted().length === count);
    const text = await comesToSay(page, "/console", new RegExp(`all clear[^]*${count} deliveries`));
    assert.match(text, new RegExp(`Woken most[^]*alice\\s+${count}\\s`));
    await subscribe(server, down, { arguments: { currency: "EUR" } });
    await server.publish("o2", -1, "EUR");
    await comesToSay(page, "/console", /1 failing callback/);
    await follow(page, "1 failing callback");
    assert.deepEqual(await page.locator("tbody .origin").allTextContents(), [
      new URL(down.url).origin,
    ]);
    if (count < 400) return;
    await comesToSay(page, "/console/subscriptions", /100 shown, of 401/);
    await follow(page, "More");
    const second = await textOf(page);
    await follow(page, "More");
    await follow(page, "Previous");
    assert.deepEqual((await textOf(page)).match(/minTotal=\d+/g), second.match(/minTotal=\d+/g));
  });
}

test("a failed test gives one answer on every page", async (t) => {
  const { server, page, callback } = await setUp(t, {}, () => 500);
  const path = await subscribe(server, callback);
  await page.goto(path);
  await page.getByLabel("Payload").fill('{"orderId":"made up"}');
  await press(page, "Send a test");
  await comesToSay(page, path, /failing its last attempt failed with 500/);
  for (const address of ["/console/subscriptions", "/console"]) {
    await page.goto(address);
    assert.match(await textOf(page), /failing[^]*its last attempt failed with 500/);
  }
  assert.equal(callback.attempts.length, 1);
});

test("what a lapse dropped is counted, and its subscription has its own page with no Resend", async (t) => {
  const settings = {
    "subscriptions.min_ttl": "1s",
    "subscriptions.sweep": "* * * * * *",
    "retries.schedule": "['200ms']",
    "retries.window": "3s",
  };
  const { server, page, callback } = await setUp(t, settings, () => 503);
  const path = await subscribe(server, callback, { ttlMs: 5000 });
  await server.publishAll(["o1", "o2"]);
  await comesToSay(page, "/console", /2 events given up[^]*lapsed/);
  await subscribe(server, callback);
  await comesToSay(page, eventPage("o1"), /given up/);
  const ended = page.locator("tbody tr", { hasText: "given up" });
  assert.equal(await ended.getByRole("button").count(), 0);
  await ended.getByRole("link").click();
  assert.match(await textOf(page), /ended it lapsed/);
  await comesToSay(page, path, /active[^]*Earlier/);
  assert.deepEqual(callback.accepted(), []);
});

test("a parked publish links to its subscription", async (t) => {
  const outpost = await startOutpost(t);
  const { server, page, callback } = await setUp(t, outpost.settings);
  await subscribe(server, callback);
  await outpost.setRules([{ fault: { status: 422 }, path_contains: "/publish" }]);
  await server.publish("o1");
  await comesToSay(page, "/console", /1 parked publish/);
  await outpost.setRules([]);
  await outpost.loseData();
  await server.post("/v1/parked/resend");
  await comesToSay(page, "/console", /1 suspended subscription/);
  await follow(page, "1 parked publish");
  assert.match(await textOf(page), /alice[^]*suspended[^]*1 parked/);
  assert.deepEqual(callback.attempts, []);
});

test("a derived event links every source, and a new rule is not blamed for the old one's work", async (t) => {
  const { server, page, callback } = await setUp(t);
  const derived = (name, rule) =>
    `\n[[events]]\nname = "${name}"\nfrom = "order.created"\n${rule}\n`;
  await addToCatalog(server, derived("calm", 'cooldown = "1h"') + derived("sum", 'digest = "1s"'));
  await subscribe(server, callback, { name: "sum" });
  await server.publishAll(["o1", "o2", "o3"]);
  await until("the digest", () => callback.accepted()[0]?.data.count === 3);
  await comesToSay(page, eventPage("o2"), /less than 1h before it/);
  await page.getByRole("link", { name: /one of 3 events/ }).click();
  assert.deepEqual(await page.locator(".sources a").allTextContents(), ["o1", "o2", "o3"]);
  const catalog = await readFile(server.config, "utf8");
  await writeFile(server.config, catalog.replace('cooldown = "1h"', 'changed = "currency"'));
  await server.post("/v1/catalog/reload");
  await server.publishAll(["o4", "o5"]);
  await comesToSay(page, eventPage("o5"), /its currency is that of the event before it/);
  await page.goto(eventPage("o2"));
  assert.match(await textOf(page), /an earlier rule/);
});

test("a revocation's banner shows once, and its block can be lifted", async (t) => {
  const { server, page, callback } = await setUp(t);
  const path = await subscribe(server, callback);
  await page.goto(path);
  await page.getByLabel("End this subscription now").check();
  await press(page, "Revoke");
  await shows(page, "The subscription was revoked");
  assert.match((await trySubscribe(server, callback)).error.data.reason, /Access revoked/);
  await comesToSay(page, "/console/blocks", /Access revoked/);
  await press(page, "Lift");
  await shows(page, "Nobody is blocked");
  await subscribe(server, callback);
  assert.doesNotMatch(await comesToSay(page, path, /active/), /subscription was revoked|lifted/);
});

test("a publish with a wrong token and a tool call without the claim are both listed", async (t) => {
  const { server, page } = await setUp(t);
  await addToCatalog(server, INVOICES);
  await server.restart({ "internal.token": "all" });
  await server.post("/v1/events", {}, 401);
  await ask(server, "tools/call", { name: "get_events", arguments: { name: "invoice.paid" } });
  await page.setExtraHTTPHeaders({ authorization: "Bearer all" });
  await comesToSay(page, "/console/refusals", /needs the claim org_id[^]*Send internal\.token/);
});

test("an account is found by its usage, blocked and erased, and the audit log says so", async (t) => {
  const { server, page, callback } = await setUp(t, { "auth.tokens": tokenOfOrg("acme") });
  await addToCatalog(server, INVOICES);
  await subscribe(server, callback);
  await server.publishAll(["o1", "o2"]);
  await comesToSay(page, "/console/usage?by=claim:org_id", /acme\s+2\s/);
  assert.equal(callback.accepted().length, 2);
  await comesToSay(page, "/console/subscriptions?claim=org_id%3Dacme", /alice/);
  await follow(page, "Block…");
  await page.getByLabel("Reason").fill("The account is closed");
  await press(page, "Block");
  await shows(page, "The block is in force");
  assert.equal((await trySubscribe(server, callback)).error.data.reason, "The account is closed");
  await page.goto("/console/usage?by=claim:org_id");
  await follow(page, "acme");
  await follow(page, "Erase…");
  await comesToSay(page, page.url(), /cannot be undone/);
  await page.getByLabel("It cannot be undone").check();
  await press(page, "Erase");
  await shows(page, "Erased 1 principal");
  await comesToSay(page, "/console/audit", /erase[^]*org_id[^]*block[^]*reload/);
  await comesToSay(page, "/console/usage", /Nothing was counted/);
});
