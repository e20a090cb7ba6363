import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { EventsClientExtension } from "@modelcontextprotocol/client/ext/events";
import { AS_ALICE } from "../support/server.js";
import { following } from "./following.js";

export const typescriptSdk = {
  name: "@modelcontextprotocol/client",
  dialect: "final",

  async connect(t, url, { receiver, legacy, headers = AS_ALICE, ...options } = {}) {
    const webhook = receiver && { url: receiver.url };
    const events = new EventsClientExtension({ webhook, pollIntervalFloorMs: 100 });
    if (receiver) receiver.handle = events.createWebhookHandler();
    const client = new Client(
      { name: "interop", version: "1" },
      { versionNegotiation: { mode: legacy ? "legacy" : "auto" }, extensions: [events] },
    );
    const transport = new StreamableHTTPClientTransport(url, {
      requestInit: { headers },
      ...options,
    });
    t.after(() => client.close());
    await client.connect(transport);
    return {
      client,
      transport,
      events,
      eventTypes: async () => (await events.list()).events.map(({ name }) => name),
      tools: async () => (await client.listTools()).tools.map(({ name }) => name),
      follow: async (args, delivery) =>
        following(await events.subscribe({ name: "order.created", arguments: args, delivery })),
    };
  },
};
