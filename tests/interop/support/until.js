import { setTimeout as sleep } from "node:timers/promises";

// Only ever reached by a test that is about to fail.
const PATIENCE_MS = 90_000;

/** Waits until `probe` gives something truthy, and returns that. */
export async function until(what, probe) {
  for (const deadline = Date.now() + PATIENCE_MS; Date.now() < deadline; await sleep(25)) {
    const found = await probe();
    if (found) return found;
  }
  throw new Error(`gave up waiting for ${what}`);
}
