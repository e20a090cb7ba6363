import { spawn } from "node:child_process";
import { once } from "node:events";
import { until } from "./until.js";

/** Starts a server that prints `count` URLs when it is ready. It is killed when the test ends. */
export async function launch(t, [program, ...args], { env, count = 1 } = {}) {
  const child = spawn(program, args, { env: { ...process.env, ...env } });
  await once(child, "spawn");
  const closed = once(child, "close");
  const stop = (signal) => {
    child.kill(signal);
    return closed;
  };
  t.after(() => stop("SIGKILL"));
  let [out, log] = ["", ""];
  child.stdout.on("data", (chunk) => (out += chunk));
  child.stderr.on("data", (chunk) => (log += chunk));
  const urls = await until(`${program} to listen`, () => {
    if (child.exitCode !== null) throw new Error(`${program} exited: ${log}`);
    const printed = out.match(/http:\S+(?=\n)/g) ?? [];
    return printed.length >= count && printed.map((url) => new URL(url));
  });
  return { urls, stop };
}
