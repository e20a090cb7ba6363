import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { aiSdkCurrent, aiSdkDraft } from "./clients/ai-sdk.js";
import { fastmcp } from "./clients/fastmcp.js";
import { mastra } from "./clients/mastra.js";
import { typescriptSdk } from "./clients/typescript-sdk.js";
import { startReceiver } from "./support/receiver.js";
import { Server } from "./support/server.js";
import { until } from "./support/until.js";

// Short enough to see the clients refresh by their own timers.
const SHORT_GRANTS = { "subscriptions.min_ttl": "1s", "subscriptions.default_ttl": "20s" };

describe("a webhook's whole life", { concurrency: true }, () => {
  for (const client of [typescriptSdk, aiSdkDraft, aiSdkCurrent, mastra, fastmcp]) {
    test(client.name, async (t) => {
      const server = await Server.start(t, SHORT_GRANTS);
      const receiver = await startReceiver(t);
      const agent = await client.connect(t, server.url, { receiver });
      assert.deepEqual(await agent.eventTypes(), ["order.created"]);
      assert.deepEqual(await agent.tools(), ["get_events", "find_event_types"]);

      const large = await agent.follow({ minTotal: 100 }, "webhook");
      const euros = await agent.follow({ currency: "EUR" }, "webhook");
      const granted = await server.subscriptions();
      assert.deepEqual(
        granted.map(({ dialect }) => dialect),
        [client.dialect, client.dialect],
      );
      const arrived = (count) =>
        until(`${count} orders`, () => large.orders.length + euros.orders.length >= count);

      await server.publish("neither", 5, "USD");
      await server.publish("large", 150, "USD");
      await server.publish("euros <&> 🧾", 5, "EUR");
      await server.publish("both", 150, "EUR");
      await arrived(4);

      await Promise.all([large.refresh?.(), euros.refresh?.()]);
      await until("both refreshes", async () => {
        const now = await server.subscriptions();
        return granted.every(
          ({ id, expires_at }, at) => now[at]?.id === id && now[at].expires_at > expires_at,
        );
      });
      await server.publish("refreshed", 150, "EUR");
      await arrived(6);

      await large.stop();
      await server.publish("last", 150, "EUR");
      await arrived(7);
      await euros.stop();

      assert.deepEqual(await server.subscriptions(), []);
      assert.deepEqual(large.orders.toSorted(), ["both", "large", "refreshed"]);
      assert.deepEqual(euros.orders.toSorted(), ["both", "euros <&> 🧾", "last", "refreshed"]);
      assert.deepEqual(receiver.accepted.toSorted(), [...large.orders, ...euros.orders].toSorted());
      assert.deepEqual(receiver.refused, []);
    });
  }
});
