import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdir, readFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { Server } from "./support/server.js";

const RUNNER = join(import.meta.dirname, "node_modules/.bin/conformance");

// Each scenario that applies, with those of its checks that need a feature or a test tool that we lack.
const SCENARIOS = {
  "server-initialize": [],
  ping: [],
  "tools-list": [],
  "dns-rebinding-protection": [],
  "http-header-validation": [],
  "input-required-result-unsupported-methods": [],
  "server-stateless": [
    "sep-2575-server-rejects-undeclared-capability",
    "sep-2575-missing-capability-http-400",
    "sep-2575-http-server-no-independent-requests-on-stream",
    "sep-2575-server-no-log-without-loglevel",
  ],
  caching: [
    "sep-2549-prompts-list-caching-hints",
    "sep-2549-resources-list-caching-hints",
    "sep-2549-resources-templates-list-caching-hints",
  ],
};

// Unless it is strict, the server lets a missing Mcp-Method or Mcp-Name pass.
const TOLERATED = ["sep-2243-server-reject-invalid-headers", "sep-2243-server-reject-error-code"];

async function run(server, scenario) {
  const output = join(dirname(server.config), scenario);
  const args = ["server", "--url", server.url.href, "--scenario", scenario, "-o", output];
  await once(spawn(process.execPath, [RUNNER, ...args], { stdio: "ignore" }), "close");
  const [results] = await readdir(output);
  return JSON.parse(await readFile(join(output, results, "checks.json")));
}

for (const strict of [true, false]) {
  test(`conformance with strict = ${strict}`, async (t) => {
    const server = await Server.start(t, { "server.strict": strict, "auth.dev_principal": "dev" });
    for (const [scenario, inapplicable] of Object.entries(SCENARIOS)) {
      await t.test(scenario, async (t) => {
        const checks = await run(server, scenario);
        const passed = checks.filter(({ status }) => status === "SUCCESS");
        const failed = checks.filter(({ status }) => ["FAILURE", "WARNING"].includes(status));
        const isLenient = !strict && scenario === "http-header-validation";
        const expected = isLenient ? [...TOLERATED, ...TOLERATED] : inapplicable;
        assert.deepEqual(
          failed.map(({ id }) => id),
          expected,
          JSON.stringify(failed, null, 2),
        );
        assert.notEqual(passed.length, 0);
        t.diagnostic(`${passed.length} checks passed`);
      });
    }
  });
}
