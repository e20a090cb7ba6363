// Runs the blocks of docs/walkthrough.md in order, with loopback addresses in place of the page's.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { setDefaultCACertificates } from "node:tls";
import { promisify } from "node:util";
import { StreamableHTTPClientTransport, UnauthorizedError } from "@modelcontextprotocol/client";
import { typescriptSdk } from "./clients/typescript-sdk.js";
import { launch } from "./support/process.js";
import { newClient, signIn, startProvider } from "./support/provider.js";
import { startReceiver } from "./support/receiver.js";
import { BINARY } from "./support/server.js";
import { freePort, makeCertificate, startNginx, startPostgres } from "./support/services.js";
import { until } from "./support/until.js";
import { startDesk } from "./upstreams/desk.js";

const read = (path) => readFile(join(import.meta.dirname, "../..", path), "utf8");
const PAGE = await read("docs/walkthrough.md");
const SITE = await read("config/nginx/mcp-outpost.conf");
const ORGANISATIONS = { alice: 1, bob: 2 };
const MODES = ["webhook", "push", "poll"];

/** All that Desk has before the page begins, and a shell in an empty folder. */
async function startWorld(t) {
  const directory = await mkdtemp(join(tmpdir(), "mcp-outpost-walkthrough-"));
  const [tlsPort, agents] = [await freePort(), `127.0.0.1:${await freePort()}`];
  const url = new URL(`https://127.0.0.1:${tlsPort}/mcp`);
  const certificate = await makeCertificate(directory);
  setDefaultCACertificates([await readFile(certificate, "utf8")]);
  await writeFile(join(directory, ".curlrc"), `noproxy = *\ncacert = ${certificate}\n`);
  const postgres = await startPostgres(t, "desk");
  const issuer = await startProvider(t, url.href, "jwt", (user) => ({
    org_id: ORGANISATIONS[user],
  }));
  const outpostKey = crypto.randomUUID();
  const outpost = await launch(t, [
    join(dirname(BINARY), "mock-outpost"),
    ...`--listen 127.0.0.1:0 --managed --api-key ${outpostKey}`.split(" "),
  ]);
  const replacements = Object.entries({
    "https://mcp.example.com/mcp": url.href,
    "https://id.example.com": issuer,
    "https://api.outpost.hookdeck.com/2025-07-01": outpost.urls[0].href,
    "db.internal:5432": postgres.address,
    "127.0.0.1:3000": await startDesk(t, url.href, issuer),
    "127.0.0.1:8080": agents,
    "listen 443": `listen 127.0.0.1:${tlsPort}`,
    "/etc/ssl/mcp-outpost": directory,
  });
  const [page, site] = [PAGE, SITE].map((original) =>
    replacements.reduce((text, [from, to]) => text.replaceAll(from, to), original),
  );
  const blocks = [...page.matchAll(/```(\w+)\n(.*?)```/gs)];
  const env = {
    PATH: `${dirname(BINARY)}:${process.env.PATH}`,
    CURL_HOME: directory,
    DATABASE_URL: postgres.url,
    OUTPOST_API_KEY: outpostKey,
    MCP_OUTPOST_SERVER__LISTEN: agents,
    MCP_OUTPOST_INTERNAL__LISTEN: `127.0.0.1:${await freePort()}`,
  };
  return {
    url,
    agents,
    directory,
    env,
    blocks,
    site,
    /** The page's next block, which must be in this language. */
    next(language) {
      const [, found, text] = blocks.shift();
      assert.equal(found, language, text);
      return text;
    },
    async run(script) {
      const shell = promisify(execFile)("bash", ["-eo", "pipefail", "-c", script], {
        cwd: directory,
        env,
      });
      return (await shell.catch((error) => assert.fail(`${error}${error.stdout}`))).stdout;
    },
    background: (command, count, more) =>
      launch(t, ["bash", "-c", `cd '${directory}' && exec ${command}`], {
        env: { ...env, ...more },
        count,
      }),
  };
}

async function tryTheDraft(world) {
  await world.run(world.next("sh"));
  const [serve, listen, publish] = world.next("sh").trim().split("\n");
  const server = await world.background(serve, 2);
  const listener = await world.background(`${listen} --url http://${world.agents}/mcp > heard`, 0);
  await until("the subscription", async () =>
    (await world.run("mcp-outpost subscriptions")).includes("ticket.created"),
  );
  await world.run(publish);
  await until("the sample", async () => (await world.run("cat heard")).includes("Login fails"));
  await listener.stop("SIGINT");
  await server.stop("SIGINT");
}

/** As an MCP client does it, from the first 401. */
async function signInAs(t, url, user) {
  const authProvider = newClient();
  const connect = (receiver) =>
    typescriptSdk.connect(t, url, { receiver, authProvider, headers: {} });
  await assert.rejects(connect(), UnauthorizedError);
  const callback = await signIn(authProvider.kept.authorizationUrl, user);
  await new StreamableHTTPClientTransport(url, { authProvider }).finishAuth(callback);
  const agent = await connect(await startReceiver(t));
  return { ...agent, token: authProvider.kept.tokens.access_token };
}

/** The ids of the tickets that arrive, by each mode. */
async function followTickets({ events }) {
  const arrived = Object.fromEntries(MODES.map((mode) => [mode, []]));
  for (const delivery of MODES) {
    const subscription = await events.subscribe({ name: "ticket.created", delivery });
    const drain = async () => {
      for await (const event of subscription) arrived[delivery].push(event.data.ticketId);
    };
    drain().catch((error) => arrived[delivery].push(error));
  }
  return arrived;
}

test("a help desk goes from samples to production, and only its own organisation gets a ticket", async (t) => {
  const world = await startWorld(t);
  const { url, env, directory } = world;
  const configuration = join(directory, "mcp-outpost.toml");
  const typesIn = (text) => text.slice(text.indexOf("\n[[events]]"));
  world.next("text");
  await tryTheDraft(world);
  const undecided = typesIn(await readFile(configuration, "utf8"));
  await world.run(world.next("sh"));
  const decided = typesIn(await readFile(configuration, "utf8"));

  await world.run(world.next("sh"));
  const insert = world.next("sql");
  const emit = (sql) => world.run(`psql -v ON_ERROR_STOP=1 "$DATABASE_URL" <<'SQL'\n${sql}SQL`);
  await emit(insert);

  const settings = world.next("toml");
  await writeFile(configuration, settings + undecided);
  await assert.rejects(world.run("mcp-outpost check"), /undecided.*organizationId/s);
  await writeFile(configuration, settings + decided);
  const commands = world.next("sh").trim().split("\n");
  const serve = commands.pop();
  assert.doesNotMatch(await world.run(commands.join("\n")), /warning|FAILED/i);
  await world.background(serve, 2, { MCP_OUTPOST_CALLBACKS__ALLOW_LOCAL: "true" });
  const site = world.site.replace(/location \/ \{.*?\}/s, world.next("nginx"));
  assert.notEqual(site, world.site);
  await startNginx(t, directory, site, url.port);
  t.after(() => rm(directory, { recursive: true, maxRetries: 5 }));

  const alice = await signInAs(t, url, "alice");
  const bob = await signInAs(t, url, "bob");
  const carol = await signInAs(t, url, "carol");
  Object.assign(env, { ALICE: alice.token, BOB: bob.token, CAROL: carol.token });
  assert.deepEqual(await alice.tools(), ["list_tickets", "get_events", "find_event_types"]);
  assert.match(await world.run(world.next("sh")), /org_id is 1\n.*ticket\.created/s);
  await until("the outbox to be drained", async () =>
    (await world.run("mcp-outpost events")).includes("ticket.created"),
  );
  assert.equal(await world.run(world.next("sh")), world.next("text"));
  assert.deepEqual(world.blocks, []);

  // Each one's last ticket follows one of the other's, which would have arrived before it.
  const [hers, his] = [await followTickets(alice), await followTickets(bob)];
  assert.deepEqual(await carol.eventTypes(), []);
  for (const [id, organisation] of Object.entries({ 201: 1, 202: 2, 203: 1, 204: 2 })) {
    const ticket = `"ticketId":${id},"organizationId":${organisation}`;
    await emit(insert.replace('"ticketId":102,"organizationId":1', ticket));
  }
  for (const mode of MODES) {
    await until(`tickets by ${mode}`, () => hers[mode].includes(203) && his[mode].includes(204));
    assert.deepEqual(hers[mode].toSorted(), [201, 203]);
    assert.deepEqual(his[mode].toSorted(), [202, 204]);
  }

  const devToken = (await world.run("cat .mcp-outpost/dev-token")).trim();
  const secret = `whsec_${btoa(crypto.randomUUID())}`;
  const delivery = { mode: "webhook", url: (await startReceiver(t)).url, secret };
  for (const method of ["events/poll", "events/stream", "events/subscribe"]) {
    const params = { name: "ticket.created", delivery };
    const ask = (token) =>
      fetch(url, {
        method: "POST",
        headers: {
          "content-type": "application/json",
          ...(token && { authorization: `Bearer ${token}` }),
        },
        body: JSON.stringify({ jsonrpc: "2.0", id: 1, method, params }),
      });
    assert.match(await (await ask(carol.token)).text(), /needs the claim org_id/, method);
    for (const token of [undefined, devToken]) assert.equal((await ask(token)).status, 401, method);
  }
  assert.equal((await fetch(new URL("/v1/events", url))).status, 404);
});
