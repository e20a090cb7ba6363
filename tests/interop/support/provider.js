import { generateKeyPairSync } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import Provider, { errors } from "oidc-provider";

/** Our client at the provider, for introspection. The secret has what must be encoded. */
export const RESOURCE_CLIENT = { client_id: "mcp-outpost", client_secret: "s3cret:with &+%" };

/** `USER@ORGANISATION` has the organisation at `o.id`. */
const organisationOf = (login) => ({ o: { id: login.split("@")[1] } });

/**
 * A real OAuth provider, which issues tokens in `format` for `resource`. Gives its issuer.
 *
 * Anyone may sign in under any login, and the token then has `claimsOf(login)`.
 */
export async function startProvider(t, resource, format, claimsOf = organisationOf) {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  t.after(() => server.close().closeAllConnections());
  const issuer = `http://127.0.0.1:${server.address().port}`;
  const { privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
  const provider = new Provider(issuer, {
    jwks: { keys: [privateKey.export({ format: "jwk" })] },
    clients: [{ ...RESOURCE_CLIENT, grant_types: [], response_types: [], redirect_uris: [] }],
    scopes: ["openid", "offline_access", "events", "tickets"],
    pkce: { required: () => true },
    extraTokenClaims: (_, token) => claimsOf(token.accountId),
    features: {
      registration: { enabled: true },
      introspection: {
        enabled: true,
        allowedPolicy: (_, client) => client.clientId === RESOURCE_CLIENT.client_id,
      },
      resourceIndicators: {
        getResourceServerInfo(_, indicator) {
          if (indicator !== resource) throw new errors.InvalidTarget();
          return { scope: "events tickets", accessTokenFormat: format };
        },
      },
    },
  });
  server.on("request", provider.callback());
  return issuer;
}

/** Does what a user does in a browser: signs in and consents. Gives the query of the last redirect. */
export async function signIn(authorizationUrl, login) {
  const cookies = new Map();
  let [url, form] = [authorizationUrl, undefined];
  while (url.origin === authorizationUrl.origin) {
    const response = await fetch(url, {
      method: form ? "POST" : "GET",
      body: form,
      headers: { cookie: [...cookies.values()].join("; ") },
      redirect: "manual",
    });
    for (const header of response.headers.getSetCookie()) {
      cookies.set(header.split("=")[0], header.split(";")[0]);
    }
    const page = await response.text();
    if (response.status >= 400) throw new Error(`${url.pathname} answered ${page}`);
    const prompt = page.match(/name="prompt" value="(\w+)"/)?.[1];
    form = prompt && new URLSearchParams({ prompt, login, password: "any" });
    url = new URL(response.headers.get("location") ?? url, url);
  }
  return url.searchParams;
}

// Nothing listens there: `signIn` stops at the redirect.
const REDIRECT_URL = "http://127.0.0.1/callback";

/** The SDK's storage, for a client that knows nothing but our URL. */
export function newClient() {
  const kept = {};
  return {
    kept,
    redirectUrl: REDIRECT_URL,
    clientMetadata: { redirect_uris: [REDIRECT_URL], token_endpoint_auth_method: "none" },
    clientInformation: () => kept.registration,
    saveClientInformation: (registration) => void (kept.registration = registration),
    discoveryState: () => kept.discovery,
    saveDiscoveryState: (discovery) => void (kept.discovery = discovery),
    tokens: () => kept.tokens,
    saveTokens: (tokens) => void (kept.tokens = tokens),
    codeVerifier: () => kept.verifier,
    saveCodeVerifier: (verifier) => void (kept.verifier = verifier),
    redirectToAuthorization: (url) => void (kept.authorizationUrl = url),
  };
}
