import { randomUUID } from "node:crypto";
import { MCPClient } from "@mastra/mcp";
import { AS_ALICE } from "../support/server.js";
import { following } from "./following.js";

const PACE = {
  minPollIntervalMs: 100,
  retry: { initialDelayMs: 100, maxDelayMs: 1000 },
  // Mastra notices a stream that was cut only by its silence, which by default takes a minute.
  heartbeatTimeoutMs: 10_000,
};

export const mastra = {
  name: "@mastra/mcp",
  dialect: "draft",

  async connect(t, url, { receiver } = {}) {
    const client = new MCPClient({
      id: randomUUID(),
      servers: { shop: { url, requestInit: { headers: AS_ALICE } } },
      webhook: receiver && { url: receiver.url },
    });
    if (receiver) receiver.handle = client.events.handleWebhook;
    t.after(() => client.disconnect());
    return {
      eventTypes: async () => (await client.events.list("shop")).map(({ name }) => name),
      tools: async () => Object.keys((await client.listToolsets()).shop),
      follow: async (args, delivery) =>
        following(
          await client.events.subscribe("shop", "order.created", args, { delivery, ...PACE }),
        ),
    };
  },
};
