import { once } from "node:events";
import { createServer } from "node:http";
import { toNodeHandler } from "@modelcontextprotocol/node";

/**
 * A callback URL for a client's own webhook handler, which the client sets as `handle`.
 *
 * It records what that handler answered, since a client hides both repeats and refusals.
 */
export async function startReceiver(t) {
  const receiver = { accepted: [], refused: [] };
  const fetch = async (request) => {
    const body = await request.clone().json();
    const response = await receiver.handle(request);
    // 503 asks for a retry, and is ordinary while a subscribe or a refresh is under way.
    if (!response.ok && response.status !== 503) receiver.refused.push([response.status, body]);
    if (response.ok && body.data) receiver.accepted.push(body.data.orderId);
    return response;
  };
  const server = createServer(toNodeHandler({ fetch })).listen(0, "127.0.0.1");
  await once(server, "listening");
  t.after(() => server.close().closeAllConnections());
  receiver.url = `http://127.0.0.1:${server.address().port}/hook`;
  return receiver;
}
