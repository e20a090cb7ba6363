import assert from "node:assert/strict";
import { appendFile, copyFile, mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { launch } from "./process.js";

export const BINARY =
  process.env.INTEROP_BINARY ?? join(import.meta.dirname, "../../../target/debug/mcp-outpost");

export const AS_ALICE = { authorization: "Bearer alice-token" };

const DEFAULTS = {
  "internal.listen": "127.0.0.1:0",
  "callbacks.allow_local": "true",
  "auth.tokens": "[{ principal = 'alice', token = 'alice-token' }]",
  "retries.schedule": "['200ms', '1s', '2s', '5s', '10s']",
  "limits.poll_interval": "100ms",
};

function order(id, total = 150, currency = "USD") {
  return { name: "order.created", id, data: { orderId: id, total, currency } };
}

/** The real binary, with its stand-in for Outpost and a store of its own. */
export class Server {
  /** `settings` go by their dotted names. */
  static async start(t, settings = {}) {
    const directory = await mkdtemp(join(tmpdir(), "mcp-outpost-interop-"));
    const server = Object.assign(new Server(), { t, settings, config: join(directory, "c.toml") });
    await copyFile(join(import.meta.dirname, "../catalog.toml"), server.config);
    await server.listen();
    t.after(async () => {
      await server.stop("SIGKILL");
      await rm(directory, { recursive: true });
    });
    return server;
  }

  async listen(address = "127.0.0.1:0") {
    const settings = Object.entries({ ...DEFAULTS, ...this.settings, "server.listen": address });
    const variable = (key) => `MCP_OUTPOST_${key.replaceAll(".", "__").toUpperCase()}`;
    const env = Object.fromEntries(settings.map(([key, value]) => [variable(key), value]));
    const command = [BINARY, "serve", "--config", this.config];
    const { urls, stop } = await launch(this.t, command, { env, count: 2 });
    [this.url, this.internal] = urls;
    this.stop = stop;
  }

  /** On the same ports, with these settings changed. */
  async restart(settings = {}) {
    await this.stop("SIGTERM");
    this.settings = { ...this.settings, ...settings, "internal.listen": this.internal.host };
    await this.listen(this.url.host);
  }

  async post(path, body, status = 200) {
    const response = await fetch(new URL(path, this.internal), {
      method: "POST",
      body: JSON.stringify(body),
    });
    const text = await response.text();
    assert.equal(response.status, status, text);
    return JSON.parse(text);
  }

  publish(id, total, currency) {
    return this.post("/v1/events", order(id, total, currency), 202);
  }

  publishAll(ids) {
    return this.post(
      "/v1/events/batch",
      ids.map((id) => order(id)),
      202,
    );
  }

  async subscriptions() {
    const headers = { authorization: `Bearer ${this.settings["internal.token"]}` };
    const response = await fetch(new URL("/v1/subscriptions", this.internal), { headers });
    return (await response.json()).subscriptions;
  }

  async addEventType(name) {
    const declaration = `name = "${name}"\naudience = "authenticated"\npayload_schema = { type = "object" }`;
    await appendFile(this.config, `\n[[events]]\n${declaration}\n`);
    await this.post("/v1/catalog/reload");
  }
}
