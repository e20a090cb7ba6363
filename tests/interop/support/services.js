// A private Postgres and a private nginx, on loopback.

import { execFile } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { connect, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { launch } from "./process.js";
import { until } from "./until.js";

const run = promisify(execFile);

/** For a program that cannot tell us which port it took. */
export async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

/** With an empty database of this name. Gives its address, and the URL of its owner. */
export async function startPostgres(t, database) {
  const directory = await mkdtemp(join(tmpdir(), "mcp-outpost-postgres-"));
  const programs = (await run("pg_config", ["--bindir"])).stdout.trim();
  // Postgres refuses to run as root.
  const isRoot = process.getuid() === 0;
  if (isRoot) await run("chown", ["nobody", directory]);
  const postgres = (program, ...args) => {
    const command = [...(isRoot ? ["-u", "nobody", "--"] : []), join(programs, program), ...args];
    return run(isRoot ? "runuser" : "env", command, { cwd: directory });
  };
  const [port, password] = [await freePort(), crypto.randomUUID()];
  await writeFile(join(directory, "password"), password, { mode: 0o644 });
  const options = "-D data -U owner -A password --pwfile password -E UTF8 --no-locale --no-sync";
  await postgres("initdb", ...options.split(" "));
  await postgres(
    "pg_ctl",
    "-D",
    "data",
    "-l",
    "log",
    "-o",
    `-h 127.0.0.1 -p ${port} -k ''`,
    "start",
  );
  t.after(async () => {
    await postgres("pg_ctl", "-D", "data", "-m", "immediate", "stop");
    await rm(directory, { recursive: true });
  });
  const address = `127.0.0.1:${port}`;
  const urlOf = (name) => `postgres://owner:${password}@${address}/${name}`;
  await run("psql", [urlOf("postgres"), "-c", `CREATE DATABASE ${database}`]);
  return { address, url: urlOf(database) };
}

/** Writes `fullchain.pem` and `key.pem` for 127.0.0.1. Gives the path of the first. */
export async function makeCertificate(directory) {
  const request =
    "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN=desk " +
    "-addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out fullchain.pem";
  await run("openssl", request.split(" "), { cwd: directory });
  return join(directory, "fullchain.pem");
}

/** Serves one `server` block, which listens on `port`. */
export async function startNginx(t, directory, block, port) {
  const kinds = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"];
  const paths = kinds.map((kind) => `${kind}_temp_path nginx-${kind};`).join(" ");
  const configuration = join(directory, "nginx.conf");
  await writeFile(
    configuration,
    `daemon off; master_process off; pid nginx.pid; events {}
    http { access_log off; ${paths} ${block} }`,
  );
  const options = ["-p", directory, "-e", "stderr", "-c", configuration];
  const env = { PATH: `${process.env.PATH}:/usr/sbin` };
  await run("nginx", ["-t", ...options], { env });
  await launch(t, ["nginx", ...options], { env, count: 0 });
  await until("nginx to listen", () => {
    const socket = connect(port, "127.0.0.1");
    return once(socket, "connect").then(
      () => socket.destroy(),
      () => false,
    );
  });
}
