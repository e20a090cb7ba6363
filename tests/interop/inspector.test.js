import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { promisify } from "node:util";
import { AS_ALICE, Server } from "./support/server.js";

const INSPECTOR = join(import.meta.dirname, "node_modules/.bin/mcp-inspector");

/** Its command line, with a home of its own and no keychain. */
async function inspect(server, method, ...flags) {
  const { stdout } = await promisify(execFile)(
    process.execPath,
    [
      [INSPECTOR, "--cli", server.url.href, "--protocol-era", "modern", "--stored-auth-only"],
      ["--header", `Authorization: ${AS_ALICE.authorization}`, "--method", method, ...flags],
    ].flat(),
    { env: { HOME: dirname(server.config), MCP_INSPECTOR_SECRET_STORE: "memory" } },
  );
  return JSON.parse(stdout);
}

async function call(server, tool, given) {
  const flags = ["--tool-name", tool, "--tool-args-json", JSON.stringify(given)];
  return (await inspect(server, "tools/call", ...flags)).structuredContent;
}

test("MCP Inspector lists and polls events under server.strict", async (t) => {
  const server = await Server.start(t, { "server.strict": "true" });
  const { events } = await inspect(server, "events/list");
  assert.equal(events[0].name, "order.created");
  const large = ["--event-name", "order.created", "--event-arg", "minTotal=100"];
  const { cursor } = await inspect(server, "events/poll", ...large);
  await server.publish("small", 5);
  await server.publish("large", 150);
  const polled = await inspect(server, "events/poll", ...large, "--cursor", cursor);
  assert.deepEqual(
    polled.events.map(({ eventId }) => eventId),
    ["large"],
  );
});

test("MCP Inspector finds the tools portable, and a type and its events through them", async (t) => {
  const server = await Server.start(t, { "server.strict": "true" });
  await server.publish("o1", 150, "EUR");
  const { tools } = await inspect(server, "tools/list", "--strict");
  assert.deepEqual(
    tools.map(({ name }) => name),
    ["get_events", "find_event_types"],
  );
  const [{ name }] = (await call(server, "find_event_types", { query: "a new order" })).types;
  const { inputSchema } = await call(server, "find_event_types", { name });
  assert.ok("currency" in inputSchema.properties);
  const read = (currency) => call(server, "get_events", { name, arguments: { currency } });
  assert.match((await read("USD")).note, /`currency` stopped .*"EUR"/);
  assert.equal((await read("EUR")).events[0].eventId, "o1");
});
