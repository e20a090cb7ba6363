// The benchmark's baseline: the same event type on the TypeScript SDK, kept in memory only.

import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";

import { toNodeHandler } from "@modelcontextprotocol/node";
import { createMcpHandler, McpServer } from "@modelcontextprotocol/server";
import { EventsExtension } from "@modelcontextprotocol/server/ext/events";
import { z } from "zod";

const item = z.object({ sku: z.string(), title: z.string(), quantity: z.int(), price: z.number() });
const order = z.object({
  orderId: z.string(),
  shop: z.string(),
  total: z.number(),
  currency: z.string(),
  items: z.array(item),
  note: z.string().optional(),
});

interface Published {
  id: string;
  data: z.input<typeof order>;
}

const events = new EventsExtension({ maxSubscriptions: 1_000_000 });
const orders = events.registerEvent("order.created", {
  emitOnly: true,
  inputSchema: z.object({ shop: z.string().optional() }),
  payloadSchema: order,
  match: (_context, event, { shop }) => shop === undefined || shop === event.data.shop,
});

const serveMcp = toNodeHandler(
  createMcpHandler(() => new McpServer({ name: "orders", version: "1" }, { extensions: [events] })),
);

async function publish(request: IncomingMessage, response: ServerResponse): Promise<void> {
  const batch = (await json(request)) as Published[];
  await Promise.all(batch.map(({ id, data }) => orders.emit({ eventId: id, data })));
  const accepted = batch.map(({ id }) => ({ id, duplicate: false }));
  response.writeHead(202).end(JSON.stringify({ events: accepted }));
}

const authorization = `Bearer ${process.env.TOKEN}`;
const server = createServer({ keepAliveTimeout: 100_000 }, async (request, response) => {
  if (request.url === "/v1/events/batch") {
    await publish(request, response);
  } else if (request.headers.authorization === authorization) {
    // A body that is already parsed takes the SDK's quicker path.
    await serveMcp(request, response, await json(request));
  } else {
    response.writeHead(401).end();
  }
});

server.listen(0, "127.0.0.1", () => {
  const origin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  console.log(`${origin}/mcp\n${origin}/v1/events`);
});
