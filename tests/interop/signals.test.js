import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { z } from "zod";
import { typescriptSdk } from "./clients/typescript-sdk.js";
import { startReceiver } from "./support/receiver.js";
import { AS_ALICE, Server } from "./support/server.js";
import { until } from "./support/until.js";

const METHODS = { webhook: "events/subscribe", push: "events/stream", poll: "events/poll" };

/** Spends alice's allowance for a method, on requests that set nothing up. */
function exhaust(server, method) {
  const headers = { ...AS_ALICE, "content-type": "application/json" };
  const body = JSON.stringify({ jsonrpc: "2.0", id: 1, method, params: {} });
  return until("a 429", async () => {
    const response = await fetch(server.url, { method: "POST", headers, body });
    await response.text();
    return response.status === 429;
  });
}

describe("the TypeScript SDK", { concurrency: true }, () => {
  for (const [mode, method] of Object.entries(METHODS)) {
    test(`waits out a 429 on ${method}`, async (t) => {
      const limits = { "limits.subscribes_per_minute": "6", "limits.polls_per_minute": "6" };
      const server = await Server.start(t, limits);
      const statuses = [];
      const watchedFetch = async (url, init) => {
        const isWatched = new Headers(init.headers).get("mcp-method") === method;
        if (isWatched && statuses.length === 0) await exhaust(server, method);
        const response = await fetch(url, init);
        if (isWatched) statuses.push(response.status);
        return response;
      };
      const receiver = await startReceiver(t);
      const agent = await typescriptSdk.connect(t, server.url, { receiver, fetch: watchedFetch });
      const followed = await agent.follow({}, mode);
      await until("a request to pass", () => statuses.includes(200));
      assert.equal(statuses[0], 429);

      await server.publish("ord_1");
      await until("the order", () => followed.error ?? followed.orders.length);
      assert.ifError(followed.error);
      assert.deepEqual(followed.orders, ["ord_1"]);
    });
  }

  for (const mode of ["webhook", "push"]) {
    test(`hears terminated by ${mode} after a revocation`, async (t) => {
      const server = await Server.start(t);
      const agent = await typescriptSdk.connect(t, server.url, {
        receiver: await startReceiver(t),
      });
      const followed = await agent.follow({}, mode);
      await server.post("/v1/revocations", { principal: "alice", reason: "Left the company" });
      const error = await until("the end", () => followed.error);
      assert.deepEqual([error.kind, error.data], ["forbidden", { reason: "Left the company" }]);
    });
  }

  test("hears list_changed after a reload", async (t) => {
    const server = await Server.start(t);
    const { client, eventTypes } = await typescriptSdk.connect(t, server.url);
    let heard = false;
    const schemas = { params: z.looseObject({}) };
    client.setNotificationHandler("notifications/events/list_changed", schemas, () => {
      heard = true;
    });
    await client.listen({ eventsListChanged: true });
    await server.addEventType("refund.issued");
    await until("list_changed", () => heard);
    assert.deepEqual(await eventTypes(), ["order.created", "refund.issued"]);
  });
});
