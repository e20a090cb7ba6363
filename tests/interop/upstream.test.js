import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { aiSdkCurrent, aiSdkDraft } from "./clients/ai-sdk.js";
import { fastmcp } from "./clients/fastmcp.js";
import { mastra } from "./clients/mastra.js";
import { typescriptSdk } from "./clients/typescript-sdk.js";
import { launch } from "./support/process.js";
import { startReceiver } from "./support/receiver.js";
import { AS_ALICE, Server } from "./support/server.js";
import { until } from "./support/until.js";

const here = (path) => join(import.meta.dirname, path);
const UPSTREAMS = {
  TypeScript: [process.execPath, here("upstreams/typescript.js")],
  Python: [here(".venv/bin/python"), here("upstreams/python.py")],
};
const TOOLS = ["hold", "measure", "release"];
const ERAS = [
  ["2026-07-28", false],
  ["2025-11-25", true],
];

async function startUpstream(t, command, port = 0) {
  const { urls, stop } = await launch(t, [...command, port]);
  // Python prints its URL before it serves.
  await fetch(urls[0]);
  return { url: urls[0], stop };
}

function startWithTool(t, { url }) {
  return Server.start(t, { "server.upstream": url.href, "server.upstream_get_events": "true" });
}

async function call({ client }, name, args = {}, options = {}) {
  const { content } = await client.callTool({ name, arguments: args }, options);
  return content[0].text;
}

async function receivesAnOrder(server, agent, mode) {
  const followed = await agent.follow({}, mode);
  const id = crypto.randomUUID();
  await server.publish(id);
  await until("the order", () => followed.orders.length);
  assert.deepEqual(followed.orders, [id]);
  await followed.stop();
}

async function readsAnOrder(server, agent) {
  const id = crypto.randomUUID();
  await server.publish(id);
  const read = await call(agent, "get_events", { name: "order.created", maxEvents: 1 });
  assert.deepEqual(
    JSON.parse(read).events.map(({ eventId }) => eventId),
    [id],
  );
}

for (const [sdk, program] of Object.entries(UPSTREAMS)) {
  for (const responseMode of ["sse", "json"]) {
    test(`in front of the ${sdk} SDK, answering in ${responseMode}`, async (t) => {
      const command = [...program, responseMode];
      const upstream = await startUpstream(t, command);
      const server = await Server.start(t, { "server.upstream": upstream.url.href });

      for (const [era, legacy] of ERAS) {
        await t.test(`${era}: its tools and its sign-in, with our capability`, async (t) => {
          const headers = { authorization: "Bearer only-for-tools" };
          const direct = await typescriptSdk.connect(t, upstream.url, { legacy, headers });
          const agent = await typescriptSdk.connect(t, server.url, { legacy, headers });
          const theirs = direct.client.getServerCapabilities();
          const ours = agent.client.getServerCapabilities();
          assert.equal(agent.client.getNegotiatedProtocolVersion(), era);
          assert.deepEqual(ours.tools, theirs.tools);
          assert.deepEqual(ours.extensions, {
            ...theirs.extensions,
            "io.modelcontextprotocol/events": {},
          });
          assert.deepEqual(await agent.client.listTools(), await direct.client.listTools());
          const text = "x".repeat(1_000_000);
          assert.equal(await call(agent, "measure", { text }), "1000000 for Bearer only-for-tools");

          if (responseMode === "sse") {
            // The tool ends only after its progress has come through, so a buffer would hang it.
            const progress = Promise.withResolvers();
            const released = progress.promise.then(() => call(agent, "release"));
            assert.equal(
              await call(agent, "hold", {}, { onprogress: progress.resolve }),
              "released",
            );
            await released;
          }
          if (legacy) {
            const session = { ...headers, "mcp-session-id": agent.transport.sessionId };
            await agent.transport.terminateSession();
            const gone = await fetch(server.url, {
              headers: { ...session, accept: "text/event-stream" },
            });
            assert.equal(gone.status, 404);
          } else {
            await assert.rejects(agent.eventTypes(), { status: 401 });
          }
        });

        for (const client of legacy
          ? [aiSdkDraft, aiSdkCurrent]
          : [typescriptSdk, aiSdkDraft, aiSdkCurrent, mastra, fastmcp]) {
          await t.test(
            `${era}: ${client.name} gets events and tools on one connection`,
            async (t) => {
              const agent = await client.connect(t, server.url, {
                legacy,
                receiver: await startReceiver(t),
              });
              await receivesAnOrder(server, agent, "webhook");
              assert.deepEqual((await agent.tools()).toSorted(), TOOLS);
            },
          );
        }
      }

      await t.test("its challenge and its resource metadata come through", async () => {
        for (const path of ["/mcp", "/.well-known/oauth-protected-resource/mcp"]) {
          const [ours, theirs] = await Promise.all(
            [server, upstream].map(({ url }) => fetch(new URL(path, url))),
          );
          assert.equal(ours.status, theirs.status);
          assert.equal(
            ours.headers.get("www-authenticate"),
            theirs.headers.get("www-authenticate"),
          );
          assert.equal(await ours.text(), await theirs.text());
        }
      });

      await t.test("events go on while it is down, and its tools come back with it", async (t) => {
        const earlier = await typescriptSdk.connect(t, server.url);
        await upstream.stop("SIGKILL");
        const later = await typescriptSdk.connect(t, server.url, {
          receiver: await startReceiver(t),
        });
        await assert.rejects(later.tools(), /cannot be reached. Events still work/);
        await receivesAnOrder(server, earlier, "push");
        await receivesAnOrder(server, later, "webhook");
        await startUpstream(t, command, upstream.url.port);
        assert.equal(await call(later, "measure", { text: "" }), `0 for ${AS_ALICE.authorization}`);
      });
    });

    test(`get_events among the tools of the ${sdk} SDK, in ${responseMode}`, async (t) => {
      const upstream = await startUpstream(t, [...program, responseMode]);
      const server = await startWithTool(t, upstream);
      const all = ["find_event_types", "get_events", ...TOOLS];
      const agents = [];
      for (const [era, legacy] of ERAS) {
        const agent = await typescriptSdk.connect(t, server.url, { legacy });
        agents.push(agent);
        await t.test(`${era}: it is listed and answered, beside the upstream's`, async (t) => {
          const direct = await typescriptSdk.connect(t, upstream.url, { legacy });
          const { tools } = await agent.client.listTools();
          assert.match(tools.splice(-2)[0].description, /order\.created/);
          assert.deepEqual(tools, (await direct.client.listTools()).tools);
          await readsAnOrder(server, agent);
          assert.equal(
            await call(agent, "measure", { text: "" }),
            `0 for ${AS_ALICE.authorization}`,
          );
        });
        await t.test(`${era}: a caller whom we do not know gets the upstream's`, async (t) => {
          const headers = { authorization: "Bearer only-for-tools" };
          const stranger = await typescriptSdk.connect(t, server.url, { legacy, headers });
          assert.deepEqual((await stranger.tools()).toSorted(), TOOLS);
        });
      }
      for (const client of [aiSdkDraft, aiSdkCurrent, mastra, fastmcp]) {
        await t.test(`${client.name} lists it`, async (t) => {
          const agent = await client.connect(t, server.url, { receiver: await startReceiver(t) });
          assert.deepEqual((await agent.tools()).toSorted(), all);
        });
      }
      await t.test("it goes on while the upstream is down", async (t) => {
        await upstream.stop("SIGKILL");
        const later = await typescriptSdk.connect(t, server.url);
        assert.deepEqual(await later.tools(), ["get_events", "find_event_types"]);
        for (const agent of [...agents, later]) await readsAnOrder(server, agent);
      });
    });
  }
}

test("get_events in front of a server that has no tools", async (t) => {
  const upstream = await startUpstream(t, [...UPSTREAMS.TypeScript, "no-tools"]);
  const server = await startWithTool(t, upstream);
  for (const [era, legacy] of ERAS) {
    await t.test(era, async (t) => {
      const direct = await typescriptSdk.connect(t, upstream.url, { legacy });
      assert.equal(direct.client.getServerCapabilities().tools, undefined);
      const agent = await typescriptSdk.connect(t, server.url, { legacy });
      assert.deepEqual(await agent.tools(), ["get_events", "find_event_types"]);
      await readsAnOrder(server, agent);
    });
  }
});

test("in front of a server that speaks only 2025-11-25", async (t) => {
  const upstream = await startUpstream(t, [...UPSTREAMS.TypeScript, "2025-only"]);
  const server = await Server.start(t, { "server.upstream": upstream.url.href });
  for (const client of [aiSdkDraft, aiSdkCurrent, mastra]) {
    await t.test(`${client.name} falls back to initialize, and gets events`, async (t) => {
      const agent = await client.connect(t, server.url, { receiver: await startReceiver(t) });
      await receivesAnOrder(server, agent, "webhook");
      assert.deepEqual((await agent.tools()).toSorted(), TOOLS);
    });
  }
  await t.test("the TypeScript SDK keeps the tools, and declines events", async (t) => {
    const agent = await typescriptSdk.connect(t, server.url);
    assert.deepEqual((await agent.tools()).toSorted(), TOOLS);
    await assert.rejects(agent.eventTypes(), { code: "CAPABILITY_NOT_SUPPORTED" });
  });
});
