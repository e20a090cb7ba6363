import assert from "node:assert/strict";
import { readFile, writeFile } from "node:fs/promises";
import { describe, test } from "node:test";
import { StreamableHTTPClientTransport, UnauthorizedError } from "@modelcontextprotocol/client";
import { typescriptSdk } from "./clients/typescript-sdk.js";
import { newClient, RESOURCE_CLIENT, signIn, startProvider } from "./support/provider.js";
import { startReceiver } from "./support/receiver.js";
import { Server } from "./support/server.js";
import { until } from "./support/until.js";

/** A server whose orders go to the organisation in their `shop`. It restarts once its URL is known. */
async function startTrusting(t, format) {
  const server = await Server.start(t);
  const issuer = await startProvider(t, server.url.href, format);
  await server.stop("SIGTERM");
  const catalog = (await readFile(server.config, "utf8"))
    .replace('"authenticated"', '{ field = "shop", claim = "o.id" }')
    .replace("properties = {", 'properties = { shop = { type = "string" },');
  await writeFile(server.config, catalog);
  server.settings = {
    "server.public_url": server.url.href,
    "auth.oauth.issuer": issuer,
    "auth.oauth.scopes": "['events']",
    ...(format === "opaque" && {
      "auth.oauth.introspection.url": `${issuer}/token/introspection`,
      "auth.oauth.introspection.client_id": RESOURCE_CLIENT.client_id,
      "auth.oauth.introspection.client_secret": RESOURCE_CLIENT.client_secret,
    }),
  };
  await server.listen(server.url.host);
  await server.post("/v1/catalog/reload");
  return server;
}

describe("from a 401 to a delivered event, through oidc-provider", () => {
  for (const [format, parts] of Object.entries({ jwt: 3, opaque: 1 })) {
    test(format, async (t) => {
      const server = await startTrusting(t, format);
      const [authProvider, receiver] = [newClient(), await startReceiver(t)];
      const connect = () =>
        typescriptSdk.connect(t, server.url, { receiver, authProvider, headers: {} });

      await assert.rejects(connect, UnauthorizedError);
      const { authorizationUrl, registration } = authProvider.kept;
      const asked = Object.fromEntries(authorizationUrl.searchParams);
      assert.equal(asked.client_id, registration.client_id);
      assert.equal(asked.code_challenge_method, "S256");
      assert.equal(asked.resource, server.url.href);
      const callback = await signIn(authorizationUrl, "alice@acme");
      await new StreamableHTTPClientTransport(server.url, { authProvider }).finishAuth(callback);
      assert.equal(authProvider.kept.tokens.access_token.split(".").length, parts);

      const orders = await (await connect()).follow({}, "webhook");
      const [subscription] = await server.subscriptions();
      assert.equal(subscription.principal, "alice@acme");
      for (const shop of ["globex", "acme"]) {
        const order = { name: "order.created", data: { orderId: `of ${shop}`, shop } };
        await server.post("/v1/events", order, 202);
      }
      await until("an order", () => orders.orders.length);
      assert.deepEqual(orders.orders, ["of acme"]);
      assert.deepEqual(receiver.refused, []);
    });
  }
});
