"""GitHub's webhooks: its OpenAPI document is imported, and its examples are sent as signed webhooks to the unedited draft."""

import hmac
import json
import os
import socket
import sqlite3
import statistics
import subprocess
import tarfile
import tempfile
import time
import tomllib
import unittest
import urllib.error
import urllib.request
import uuid
from contextlib import closing
from pathlib import Path

BINARY = os.environ["MCP_OUTPOST_BINARY"]
DOCUMENT = ("@octokit/openapi-webhooks@12.1.0", "generated/api.github.com.json")
EXAMPLES = ("@octokit/webhooks-examples@7.6.1", "api.github.com/index.json")
LOOPBACK = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def deliver(url, secret, event, payload):
    body = json.dumps(payload).encode()
    signature = hmac.digest(secret.encode(), body, "sha256").hex()
    headers = {
        "Content-Type": "application/json",
        "X-GitHub-Event": event,
        "X-GitHub-Delivery": str(uuid.uuid4()),
        "X-Hub-Signature-256": f"sha256={signature}",
    }
    request = urllib.request.Request(url, body, headers)
    try:
        with LOOPBACK.open(request, timeout=60) as response:
            return response.status, json.load(response)
    except urllib.error.HTTPError as error:
        return error.code, json.load(error)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class GitHub(unittest.TestCase):
    def setUp(self):
        self.directory = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def run_here(self, *words):
        return subprocess.check_output(words, cwd=self.directory, text=True)

    def fetch(self, package, member):
        archive = self.run_here("npm", "pack", "--silent", package).strip()
        with tarfile.open(self.directory / archive) as files:
            return files.extractfile(f"package/{member}").read()

    def serve(self):
        agents, internal = free_port(), free_port()
        environment = {
            "MCP_OUTPOST_SERVER__LISTEN": f"127.0.0.1:{agents}",
            "MCP_OUTPOST_INTERNAL__LISTEN": f"127.0.0.1:{internal}",
            "MCP_OUTPOST_LOG__LEVEL": "error",
        }
        server = subprocess.Popen(
            [BINARY, "serve"], cwd=self.directory, env=environment
        )
        self.addCleanup(server.wait)
        self.addCleanup(server.terminate)
        while server.poll() is None:
            try:
                LOOPBACK.open(
                    f"http://127.0.0.1:{internal}/healthz", timeout=120
                ).close()
                return f"http://127.0.0.1:{agents}/sources/github"
            except OSError:
                time.sleep(0.1)
        self.fail("the server stopped")

    def stored_sizes(self):
        with closing(sqlite3.connect(next(self.directory.glob("*.db")))) as store:
            return [
                size
                for (size,) in store.execute(
                    "SELECT length(CAST(data AS BLOB)) FROM events"
                )
            ]

    def test_the_draft_is_small_and_takes_the_examples(self):
        (self.directory / "github.json").write_bytes(self.fetch(*DOCUMENT))
        self.run_here(BINARY, "init", "--from", "github.json")
        report = json.loads(self.run_here(BINARY, "check", "--json"))
        listed = report["listed_bytes"]
        self.assertEqual(len(listed), 261)
        opened = next(one for one in report["events"] if one["name"] == "issues.opened")
        self.assertLessEqual(
            {"repository", "author", "label"}, set(opened["inputSchema"]["properties"])
        )

        draft = tomllib.loads((self.directory / "mcp-outpost.toml").read_text())
        secret_file = self.directory / draft["sources"]["github"]["secret_file"]
        secret = secret_file.read_text().strip()
        url, statuses = self.serve(), []
        for group in json.loads(self.fetch(*EXAMPLES)):
            for data in group["examples"]:
                status, answer = deliver(url, secret, group["name"], data)
                statuses.append(status)
                if status != 202:
                    print(group["name"], status, answer)

        mean, median = (
            statistics.mean(listed.values()),
            statistics.median(self.stored_sizes()),
        )
        print(
            f"{mean:.0f} bytes a type; {statuses.count(202)} of {len(statuses)} accepted; median {median} bytes"
        )
        self.assertLessEqual(mean, 2.5 * 1024)
        self.assertGreaterEqual(statuses.count(202), 325)
        self.assertLessEqual(median, 1024)
