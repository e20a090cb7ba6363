"""Installs what `.ci/release` left in dist/, and does the main job with each. `.ci/install` runs this."""

import filecmp
import json
import os
import re
import select
import signal
import socket
import ssl
import subprocess
import sys
import tempfile
import tomllib
import unittest
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import trustme
from dnslib.server import DNSLogger, DNSServer
from dnslib.zoneresolver import ZoneResolver

from agent import PATIENCE, Agent, post

ROOT = Path(__file__).resolve().parents[2]
DIST = ROOT / "dist"
BINARY = Path(os.environ["MCP_OUTPOST_BINARY"])
MANIFEST = tomllib.loads((ROOT / "Cargo.toml").read_text())
VERSION = MANIFEST["workspace"]["package"]["version"]
IS_LINUX = sys.platform == "linux"
INTERNAL_TOKEN = "the-token-of-the-application"
TICKET = {"subject": "Login fails", "priority": 3}
EVENT = {"name": "ticket.opened", "id": "t1", "data": TICKET}
FREE_PORTS = {
    "MCP_OUTPOST_SERVER__LISTEN": "127.0.0.1:0",
    "MCP_OUTPOST_INTERNAL__LISTEN": "127.0.0.1:0",
    "MCP_OUTPOST_INTERNAL__TOKEN": INTERNAL_TOKEN,
}


def run(*command: str | Path, **options: Any) -> str:
    return subprocess.check_output(command, text=True, timeout=PATIENCE, **options)


def released(pattern: str) -> Path:
    (file,) = DIST.glob(pattern)
    return file


def innermost(pid: int) -> int:
    """The last in the line of processes that this one started."""
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    children = [child for one in lists for child in one.read_text().split()]
    return innermost(int(children[0])) if children else pid


class Checksums(unittest.TestCase):
    def test_every_file_has_its_checksum(self) -> None:
        lines = run("shasum", "--strict", "--check", "SHA256SUMS", cwd=DIST)
        files = [f"{file.name}: OK" for file in DIST.glob("mcp*")]
        self.assertCountEqual(lines.splitlines(), files)
        self.assertEqual(len(files), 3 if IS_LINUX else 2)


class Installation(unittest.TestCase):
    """Each test has an empty folder outside the checkout, in which `self.command` runs with `self.env` alone."""

    command: list[str | Path]
    env: dict[str, str]

    def setUp(self) -> None:
        self.scratch = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.folder = self.scratch / "folder"
        self.folder.mkdir()

    def use_only(self, directory: Path) -> None:
        """Nothing else is on the path, so neither is Rust."""
        self.assert_is_the_binary(directory / "mcp-outpost")
        self.command = ["mcp-outpost"]
        self.env = {"PATH": str(directory), **FREE_PORTS}

    def assert_is_the_binary(self, file: Path) -> None:
        self.assertTrue(filecmp.cmp(file, BINARY, shallow=False), file)

    def outpost(self, *arguments: str, stdin: str = "") -> str:
        command = [*self.command, *arguments]
        return run(*command, cwd=self.folder, env=self.env, input=stdin)

    def serve(self) -> tuple[subprocess.Popen[bytes], dict[str, str]]:
        server = subprocess.Popen(
            [*self.command, "serve", "--json"],
            cwd=self.folder,
            env=self.env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
        )
        self.enterContext(server)
        self.addCleanup(self.stop, server)
        assert server.stdout
        is_ready = select.select([server.stdout], [], [], PATIENCE)[0]
        line = server.stdout.readline() if is_ready else b""
        self.assertTrue(line, "serve did not start")
        return server, json.loads(line.replace(b"//0.0.0.0:", b"//127.0.0.1:"))

    def stop(self, server: subprocess.Popen[bytes]) -> None:
        if server.poll() is None:
            os.kill(innermost(server.pid), signal.SIGTERM)
        with suppress(subprocess.TimeoutExpired):
            server.wait(PATIENCE)
        server.kill()
        self.assertEqual(server.returncode, 0)

    def do_the_main_job(self, agent: Agent) -> subprocess.Popen[bytes]:
        """Gives the server, which runs until the test ends."""
        self.enterContext(closing(agent))
        banner = rf"^mcp-outpost {re.escape(VERSION)} \(.+\)$"
        self.assertRegex(self.outpost("--version"), banner)
        self.outpost("init", "--sample", "-", stdin=json.dumps(EVENT))
        server, urls = self.serve()
        token = (self.folder / ".mcp-outpost/dev-token").read_text().strip()
        agent.subscribe(urls["mcp_url"], token, "ticket.opened", {"minPriority": 2})
        post(urls["publish_url"], INTERNAL_TOKEN, EVENT, {})
        event = agent.next_event()
        self.assertEqual((event["name"], event["data"]), ("ticket.opened", TICKET))
        return server


class Archive(Installation):
    def setUp(self) -> None:
        super().setUp()
        archive = released(f"mcp-outpost-{VERSION}-*.tar.gz")
        run("tar", "xf", archive, cwd=self.scratch)
        self.home = self.scratch / archive.name.removesuffix(".tar.gz")
        self.use_only(self.home)

    def test_it_does_the_main_job(self) -> None:
        self.do_the_main_job(Agent())

    def test_the_demo_and_the_built_in_example_need_no_file(self) -> None:
        self.assertIn("signature verified", self.outpost("demo"))
        _, urls = self.serve()
        order = json.dumps({"orderId": "ord_1", "total": 150, "currency": "USD"})
        server = urls["internal_url"]
        self.outpost("publish", "order.created", "--server", server, "--data", order)

    def test_it_has_completions_the_schema_and_the_manual(self) -> None:
        printed = {
            "completions/mcp-outpost.bash": ["completions", "bash"],
            "completions/_mcp-outpost": ["completions", "zsh"],
            "completions/mcp-outpost.fish": ["completions", "fish"],
            "config/mcp-outpost.schema.json": ["config-schema"],
        }
        for file, arguments in printed.items():
            self.assertEqual((self.home / file).read_text(), self.outpost(*arguments))
        for file in ["LICENSE", "README.md", "docs/deploying.md"]:
            self.assertTrue((self.home / file).is_file(), file)


class Wheel(Installation):
    def test_it_does_the_main_job(self) -> None:
        venv = self.scratch / "venv"
        run(sys.executable, "-m", "venv", "--without-pip", venv)
        pip = [sys.executable, "-m", "pip", "--isolated", "--python", venv]
        run(*pip, "install", "--no-index", released("*.whl"), env={"PATH": ""})
        self.use_only(venv / "bin")
        self.do_the_main_job(Agent())

    @unittest.skipUnless(IS_LINUX, "auditwheel is for Linux")
    def test_its_tag_is_what_auditwheel_finds(self) -> None:
        wheel = released("*.whl")
        report = run(sys.executable, "-m", "auditwheel", "show", wheel)
        tag = wheel.stem.split("-")[-1]
        verdict = f'is consistent with the following platform tag: "{tag}"'
        self.assertIn(verdict, " ".join(report.split()))


@unittest.skipUnless(IS_LINUX, "the image is made on Linux")
class Image(Installation):
    def test_it_does_the_main_job_as_its_own_user_with_dns_and_tls(self) -> None:
        interfaces = [name for _, name in socket.if_nameindex()]
        self.assertEqual(interfaces, ["lo"], "the image binds every interface")
        buildah: list[str | Path] = ["buildah", "--storage-driver", "vfs"]
        buildah += ["--root", self.scratch / "root", "--runroot", self.scratch / "run"]
        archive = f"docker-archive:{released('*.image.tar')}"
        container = run(*buildah, "from", "-q", "--dns", "127.0.0.1", archive).strip()
        self.addCleanup(run, *buildah, "rm", container)

        image = json.loads(run(*buildah, "inspect", container))
        compose = (ROOT / "compose.yaml").read_text()
        self.assertIn(f"image: {image['FromImage']}\n", compose)
        config = image["OCIv1"]["config"]
        self.assertEqual(config["Cmd"], ["serve"])
        (entrypoint,) = config["Entrypoint"]
        files = Path(run(*buildah, "mount", container).strip())
        self.assert_is_the_binary(files / entrypoint.lstrip("/"))

        # The agent's authority joins the image's own, so that TLS works only if that file is read.
        bundle = files / "etc/ssl/certs/ca-certificates.crt"
        trusted = ssl.create_default_context(cafile=bundle).get_ca_certs()
        self.assertIn("ISRG Root X1", str(trusted))
        authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        authority.issue_cert("agent.test").configure_cert(tls)
        bundle.write_bytes(bundle.read_bytes() + authority.cert_pem.bytes())

        zone = ZoneResolver("agent.test. 60 IN A 127.0.0.1")
        dns = DNSServer(zone, "127.0.0.1", logger=DNSLogger("error"))
        dns.start_thread()
        self.addCleanup(dns.server.server_close)
        self.addCleanup(dns.stop)

        os.chown(self.folder, 65532, 65532)
        self.env = {"PATH": os.environ["PATH"]}
        self.command = [*buildah, "run", "--isolation", "chroot"]
        self.command += ["--volume", f"{self.folder}:/etc/mcp-outpost"]
        self.command += ["--env", f"MCP_OUTPOST_INTERNAL__TOKEN={INTERNAL_TOKEN}"]
        self.command += ["--env", "MCP_OUTPOST_STORE__URL=/data/mcp-outpost.db"]
        # Otherwise a name that leads to loopback is refused.
        self.command += ["--env", "MCP_OUTPOST_CALLBACKS__ALLOW_LOCAL=true"]
        self.command += [container, "--", entrypoint]
        server = self.do_the_main_job(Agent("agent.test", tls))

        process = Path(f"/proc/{innermost(server.pid)}")
        self.assertRegex((process / "status").read_text(), r"Uid:(\t65532){4}\n")
        self.assertEqual((process / "root/data/mcp-outpost.db").stat().st_uid, 65532)
