// The walk-through's own MCP server. It checks OAuth tokens, and knows nothing of events or their scope.

import { createPublicKey, verify } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { toNodeHandler } from "@modelcontextprotocol/node";
import { createMcpHandler, McpServer } from "@modelcontextprotocol/server";

const METADATA = "/.well-known/oauth-protected-resource/mcp";

function desk() {
  const server = new McpServer({ name: "desk", version: "1" });
  server.registerTool("list_tickets", {}, () => ({ content: [{ type: "text", text: "none" }] }));
  return server;
}

/** Gives its address. */
export async function startDesk(t, resource, issuer) {
  const { keys } = await (await fetch(`${issuer}/jwks`)).json();
  const key = createPublicKey({ key: keys[0], format: "jwk" });
  const isSignedIn = (request) => {
    const token = request.headers.get("authorization")?.replace("Bearer ", "") ?? "";
    const [header, claims, signature = ""] = token.split(".");
    const signed = Buffer.from(`${header}.${claims}`);
    if (!verify("sha256", signed, key, Buffer.from(signature, "base64url"))) return false;
    return JSON.parse(Buffer.from(claims, "base64url")).aud === resource;
  };
  const mcp = createMcpHandler(desk);
  const answer = (request) => {
    const { pathname } = new URL(request.url);
    if (pathname === METADATA) {
      const scopes_supported = ["tickets"];
      return Response.json({ resource, authorization_servers: [issuer], scopes_supported });
    }
    if (pathname !== "/mcp") return new Response(null, { status: 404 });
    if (isSignedIn(request)) return mcp.fetch(request);
    const challenge = `Bearer resource_metadata="${new URL(METADATA, resource)}", scope="tickets"`;
    return new Response(null, { status: 401, headers: { "www-authenticate": challenge } });
  };
  const server = createServer(toNodeHandler({ fetch: answer })).listen(0, "127.0.0.1");
  await once(server, "listening");
  t.after(() => server.close().closeAllConnections());
  return `127.0.0.1:${server.address().port}`;
}
