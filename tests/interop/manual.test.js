// Types the manual's walk-throughs into a shell, with our own ports in place of the usual ones.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { cp, mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { promisify } from "node:util";
import { launch } from "./support/process.js";
import { BINARY } from "./support/server.js";
import { until } from "./support/until.js";

/** The commands in the `sh` blocks of a page, or of one of its sections. */
async function commandsOf(page, heading) {
  const text = await readFile(join(import.meta.dirname, "../..", page), "utf8");
  const part = heading ? text.split(`\n## ${heading}\n`)[1].split("\n## ")[0] : text;
  const blocks = [...part.matchAll(/```sh\n(.*?)```/gs)].map(([, block]) => block);
  return blocks.join("").replaceAll("\\\n", "").split("\n").filter(Boolean);
}

class Terminal {
  static async open(t) {
    const directory = await mkdtemp(join(tmpdir(), "mcp-outpost-manual-"));
    t.after(() => rm(directory, { recursive: true, maxRetries: 5 }));
    await writeFile(join(directory, ".curlrc"), "fail-with-body\nsilent\nnoproxy = *\n");
    const env = {
      PATH: `${dirname(BINARY)}:${process.env.PATH}`,
      CURL_HOME: directory,
      MCP_OUTPOST_SERVER__LISTEN: "127.0.0.1:0",
      MCP_OUTPOST_INTERNAL__LISTEN: "127.0.0.1:0",
    };
    return Object.assign(new Terminal(), { t, directory, env });
  }

  /** Gives what it printed. `serve` and `listen` are left running. */
  async type(line) {
    const { t, directory, env } = this;
    const command = line.replace(/\s+# .*/, "");
    const inBackground = (words, count) =>
      launch(t, ["bash", "-c", `cd '${directory}' && exec ${words}`], { env, count });
    if (command === "mcp-outpost serve") {
      const [mcp, internal] = (await inBackground(command, 2)).urls;
      this.mcp = mcp;
      env.MCP_OUTPOST_INTERNAL__LISTEN = internal.host;
    } else if (command.startsWith("mcp-outpost listen")) {
      await inBackground(`${command} --url ${this.mcp} > heard`, 0);
      await until("the subscription", () => this.subscription());
    } else {
      const script = command.replaceAll("127.0.0.1:8081", env.MCP_OUTPOST_INTERNAL__LISTEN);
      const options = { cwd: directory, env: { ...process.env, ...env } };
      return (await promisify(execFile)("bash", ["-eo", "pipefail", "-c", script], options)).stdout;
    }
    return "";
  }

  async subscription() {
    return JSON.parse(await this.type("mcp-outpost subscriptions --json")).subscriptions[0];
  }

  hears(text, times = 1) {
    const heard = () => readFile(join(this.directory, "heard"), "utf8");
    const lines = async () => (await heard()).split("\n").filter((line) => line.includes(text));
    return until(`${text} to be heard`, async () => (await lines()).length >= times);
  }

  /** With the orders example, and an agent that listens to it. */
  static async withOrders(t) {
    const terminal = await Terminal.open(t);
    for (const command of ["init", "serve", "listen order.created"]) {
      await terminal.type(`mcp-outpost ${command}`);
    }
    return terminal;
  }
}

test("the README's own event reaches the agent", async (t) => {
  const [terminal, printed] = [await Terminal.open(t), []];
  const commands = await commandsOf("README.md", "Your own event");
  for (const command of commands.filter((one) => !one.startsWith("cargo "))) {
    printed.push(await terminal.type(command));
    if (command.startsWith("curl")) await terminal.hears("Login fails");
  }
  assert.match(printed.at(-1), /dev/);
});

test("every way of publishing in the manual is accepted", async (t) => {
  const terminal = await Terminal.withOrders(t);
  const data = { orderId: "from_a_file", total: 1, currency: "USD" };
  await writeFile(join(terminal.directory, "payloads.json"), JSON.stringify([data]));
  const event = { name: "order.created", data };
  await writeFile(join(terminal.directory, "events.jsonl"), JSON.stringify(event));
  for (const command of await commandsOf("docs/publishing.md")) await terminal.type(command);
  for (const id of ["ord_1", "ord_2", "ord_3", "ord_4"]) await terminal.hears(id);
  await terminal.hears("from_a_file", 2);
});

test("the support page finds, resends and erases an event", async (t) => {
  const terminal = await Terminal.withOrders(t);
  const data = { orderId: "ord_1", total: 150, currency: "USD", customerEmail: "ada@example.com" };
  await terminal.type(
    `mcp-outpost publish order.created --id ord_1 --data '${JSON.stringify(data)}'`,
  );
  terminal.env.SUBSCRIPTION = (await terminal.subscription()).id;
  const printed = [];
  for (const command of await commandsOf("docs/support.md")) {
    printed.push(await terminal.type(command));
    if (command.includes("subscriptions test")) await terminal.hears("msg_test_");
  }
  assert.match(printed[0], /ord_1/);
  assert.doesNotMatch(await terminal.type("mcp-outpost events --json"), /ada@example/);
});

test("the page on testing passes, and fails for an event of the wrong organisation", async (t) => {
  const root = join(import.meta.dirname, "../..");
  const page = await readFile(join(root, "docs/testing.md"), "utf8");
  const { directory, env } = await Terminal.open(t);
  await cp(join(root, "tests/it/manual/files/events"), join(directory, "events"), {
    recursive: true,
  });
  await writeFile(join(directory, "test.toml"), page.match(/```toml\n(.*?)```/s)[1]);
  const script = (await commandsOf("docs/testing.md")).join("\n");
  const options = { cwd: directory, env: { PATH: env.PATH, CURL_HOME: directory } };
  const run = (text) => promisify(execFile)("bash", ["-c", text], options);
  assert.equal((await run(script)).stdout.match(/true$/gm).length, 3);
  const misdirected = script.replace('"organizationId":1', '"organizationId":2');
  await assert.rejects(run(misdirected), { code: 1, stdout: /false$/m });
});
