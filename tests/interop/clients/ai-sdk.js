import * as current from "@ai-sdk/mcp";
import * as draft from "ai-sdk-mcp-draft";
import { AS_ALICE } from "../support/server.js";

export const aiSdkDraft = aiSdk(draft, "@ai-sdk/mcp 2.0.74", "draft");
export const aiSdkCurrent = aiSdk(current, "@ai-sdk/mcp 2.0.108", "final");

// On the 2025 revisions this client races a GET against `initialize`. The Python SDK refuses the
// GET under the id of a session that it discards, and the client takes that id if it comes last.
async function keepingItsSession(url, request) {
  const response = await fetch(url, request);
  if (response.ok || request.method !== "GET") return response;
  const headers = new Headers(response.headers);
  headers.delete("mcp-session-id");
  return new Response(response.body, { status: response.status, headers });
}

function aiSdk(sdk, name, dialect) {
  async function connect(t, url, { receiver, legacy }) {
    const store = memoryStore();
    const orders = new Map();
    const ordersOf = (id) => orders.get(id) ?? orders.set(id, []).get(id);
    receiver.handle = sdk.experimental_createMCPEventWebhook({
      store,
      onEvent: async ({ subscription, event }) =>
        ordersOf(subscription.id).push(event.data.orderId),
    });
    const client = await sdk.createMCPClient({
      transport: { type: "http", url: url.href, headers: AS_ALICE, fetch: keepingItsSession },
      protocolVersionDiscovery: !legacy,
      experimental_events: { store },
    });
    t.after(() => client.close());
    const events = client.experimental_events;
    return {
      eventTypes: async () => (await events.list()).events.map((type) => type.name),
      tools: async () => (await client.listTools()).tools.map((tool) => tool.name),
      async follow(args) {
        const delivery = { mode: "webhook", url: receiver.url, allowInsecureLocalhost: true };
        const { id } = await events.subscribe({ name: "order.created", arguments: args, delivery });
        return {
          orders: ordersOf(id),
          // This client leaves it to the application to say when.
          refresh: () => events.refresh({ id }),
          stop: () => events.unsubscribe({ id }),
        };
      },
    };
  }
  return { name, dialect, connect };
}

function memoryStore() {
  const byKey = new Map();
  return {
    get: async (key) => byKey.get(key),
    getById: async (id) => byKey.values().find((subscription) => subscription.id === id),
    set: async (subscription) => byKey.set(subscription.key, subscription),
    update: async (key, patch) => Object.assign(byKey.get(key), patch),
    delete: async (key) => byKey.delete(key),
  };
}
