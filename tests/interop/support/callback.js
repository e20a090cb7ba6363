import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

const SECRET = `whsec_${Buffer.alloc(32, 7).toString("base64")}`;
const VERSION = "2026-07-28";

/** A callback that answers as `statusFor` says, and keeps each attempt with the status that it gave. */
export async function startCallback(t, statusFor = () => 200) {
  const callback = { statusFor, attempts: [] };
  callback.accepted = () => callback.attempts.filter(({ status }) => status === 200);
  const server = createServer(async (request, response) => {
    const body = await json(request);
    if (body.challenge) return response.end(JSON.stringify({ challenge: body.challenge }));
    const [id, subscription] = ["webhook-id", "x-mcp-subscription-id"].map(
      (name) => request.headers[name],
    );
    const isFirst = !callback.attempts.some((earlier) => earlier.id === id);
    const attempt = { id, subscription, isFirst, data: body.data };
    attempt.status = callback.statusFor(attempt);
    callback.attempts.push(attempt);
    response.writeHead(attempt.status).end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  callback.url = `http://127.0.0.1:${server.address().port}/hook`;
  return callback;
}

/** One request to `/mcp`, in the `draft` dialect. */
export async function ask(server, method, params, principal = "alice") {
  const meta = {
    "io.modelcontextprotocol/protocolVersion": VERSION,
    "io.modelcontextprotocol/clientCapabilities": {},
  };
  const response = await fetch(server.url, {
    method: "POST",
    headers: {
      authorization: `Bearer ${principal}-token`,
      accept: "application/json, text/event-stream",
      "content-type": "application/json",
      "mcp-protocol-version": VERSION,
      "mcp-method": method,
      ...(method === "tools/call" && { "mcp-name": params.name }),
    },
    body: JSON.stringify({ jsonrpc: "2.0", id: 1, method, params: { ...params, _meta: meta } }),
  });
  return response.json();
}

export function trySubscribe(server, callback, { principal, ...params } = {}) {
  const delivery = { mode: "webhook", url: callback.url, secret: SECRET };
  return ask(server, "events/subscribe", { name: "order.created", delivery, ...params }, principal);
}

/** Gives the address of its page in the console. */
export async function subscribe(server, callback, params) {
  const { result, error } = await trySubscribe(server, callback, params);
  assert.equal(error, undefined);
  return `/console/subscriptions/${result.id}`;
}
