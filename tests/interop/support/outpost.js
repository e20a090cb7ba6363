import assert from "node:assert/strict";
import { dirname, join } from "node:path";
import { launch } from "./process.js";
import { BINARY } from "./server.js";

const KEY = "outpost-key";

/** The stand-in as a process of its own, with the settings that point a server at it. */
export async function startOutpost(t, retrySchedule = "0.2,0.2") {
  const flags = ["--api-key", KEY, "--retry-schedule", retrySchedule, "--max-destinations", "1000"];
  const command = [join(dirname(BINARY), "mock-outpost"), "--listen", "127.0.0.1:0", ...flags];
  const { urls, stop } = await launch(t, command);
  const call = async (method, path, body) => {
    const headers = { authorization: `Bearer ${KEY}`, "content-type": "application/json" };
    const response = await fetch(new URL(path, urls[0]), { method, headers, body });
    assert.ok(response.ok, await response.text());
  };
  return {
    settings: {
      "outpost.url": urls[0].href,
      "outpost.api_key": KEY,
      "outpost.test_delivery": "false",
    },
    setRules: (rules) => call("PUT", "/mock/faults", JSON.stringify({ rules })),
    loseData: () => call("POST", "/mock/lose-data"),
    stop,
  };
}
