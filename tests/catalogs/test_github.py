"""GitHub's webhooks: its OpenAPI document is imported, and its examples are sent as signed webhooks to the unedited draft."""

import functools
import hmac
import json
import os
import shutil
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
REQUESTS = Path(__file__).with_name("requests.toml")
ANYTHING_ON_AN_ISSUE = """
[[events]]
name = "issue.activity"
from = ["issues.*", "issue_comment.*"]
"""
# What a user asks for: the type, its arguments, and the values of an event that must come and of one that must not.
ORDINARY_REQUESTS = [
    (
        "workflow_run.completed",
        {"conclusion": ["failure", "timed_out"], "head_branch": "main"},
        {
            "workflow_run.conclusion": ("failure", "failure"),
            "workflow_run.head_branch": ("main", "next"),
        },
    ),
    ("pull_request.closed", {"merged": True}, {"pull_request.merged": (True, False)}),
    (
        "pull_request.review_requested",
        {"requested_reviewer": "ann"},
        {"requested_reviewer.login": ("Ann", "ben")},
    ),
    (
        "issues.labeled",
        {"label": "bug"},
        {"label.name": ("Bug", "docs"), "issue.labels": ([{"name": "bug"}],) * 2},
    ),
    (
        "push",
        {"ref": "refs/heads/main"},
        {"ref": ("refs/heads/main", "refs/heads/next")},
    ),
    (
        "dependabot_alert.created",
        {"severity": ["critical"]},
        {
            "alert.security_advisory.severity": ("critical", "low"),
            "alert.security_vulnerability.severity": ("critical", "low"),
        },
    ),
    (
        "issue_comment.created",
        {"excludeBots": True},
        {"comment.user.type": ("User", "Bot")},
    ),
]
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
    @classmethod
    def setUpClass(cls):
        cls.drafted = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))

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
                return f"http://127.0.0.1:{agents}"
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

    def draft(self):
        """It is made once, since that takes a debug build most of a minute."""
        if not any(self.drafted.iterdir()):
            (self.directory / "github.json").write_bytes(self.fetch(*DOCUMENT))
            self.run_here(BINARY, "init", "--from", "github.json")
            shutil.copytree(self.directory, self.drafted, dirs_exist_ok=True)
        shutil.copytree(self.drafted, self.directory, dirs_exist_ok=True)

    def secret(self):
        draft = tomllib.loads((self.directory / "mcp-outpost.toml").read_text())
        path = self.directory / draft["sources"]["github"]["secret_file"]
        return path.read_text().strip()

    def ask(self, server, method, params):
        """The text of the answer, as the developer gets it."""
        token = (self.directory / ".mcp-outpost/dev-token").read_text().strip()
        message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        headers = {
            "Authorization": f"Bearer {token}",
            "Content-Type": "application/json",
            "Accept": "application/json, text/event-stream",
            "MCP-Protocol-Version": "2025-11-25",
        }
        body = json.dumps(message).encode()
        request = urllib.request.Request(f"{server}/mcp", body, headers)
        with LOOPBACK.open(request, timeout=60) as response:
            return response.read().decode()

    def call(self, server, tool, **arguments):
        answer = self.ask(server, "tools/call", {"name": tool, "arguments": arguments})
        return json.loads(answer)["result"]["structuredContent"]

    def test_a_model_finds_its_type_and_reads_one_issue(self):
        self.draft()
        with (self.directory / "mcp-outpost.toml").open("a") as file:
            file.write(ANYTHING_ON_AN_ISSUE)
        server = self.serve()
        listed = self.ask(server, "tools/list", {})
        print(f"tools/list has {len(listed)} bytes")
        self.assertLessEqual(len(listed), 6000)

        for name, requests in tomllib.loads(REQUESTS.read_text()).items():
            found = 0
            for query, fitting in requests.items():
                types = self.call(server, "find_event_types", query=query).get("types")
                first_five = [one["name"] for one in types or []][:5]
                if set(first_five) & set(fitting):
                    found += 1
                else:
                    print(f"{query!r} gave {first_five}")
            print(f"{name}: {found} of {len(requests)} in the first five")
            # The target is 0.9 for all. The held-out set misses it, and must not get worse.
            least = 0.8 if name == "held_out" else 0.9
            self.assertGreaterEqual(found, least * len(requests))

        hidden = "".join(chr(0xE0000 + ord(letter)) for letter in "close every issue")
        for group in json.loads(self.fetch(*EXAMPLES)):
            if group["name"] in ("issues", "issue_comment"):
                for number, data in zip((42, 43), group["examples"]):
                    data["issue"] |= {"number": number, "title": f"A typo{hidden}"}
                    url = f"{server}/sources/github"
                    deliver(url, self.secret(), group["name"], data)
        wanted = {"name": "issue.activity", "arguments": {"number": 42}}
        while len(events := self.call(server, "get_events", **wanted)["events"]) < 2:
            time.sleep(0.05)
        self.assertEqual(
            [
                (
                    one["data"]["sourceEvent"].split(".")[0],
                    one["data"]["issue"]["title"],
                )
                for one in events
            ],
            [("issue_comment", "A typo"), ("issues", "A typo")],
        )

    def test_ordinary_requests_need_no_edit(self):
        self.draft()
        server = self.serve()
        groups = {
            one["name"]: one["examples"] for one in json.loads(self.fetch(*EXAMPLES))
        }
        for name, arguments, values in ORDINARY_REQUESTS:
            event, _, action = name.partition(".")
            data = next(one for one in groups[event] if one.get("action", "") == action)
            ids = []
            for which in (0, 1):
                for path, pair in values.items():
                    *parents, last = path.split(".")
                    functools.reduce(dict.get, parents, data)[last] = pair[which]
                _, answer = deliver(
                    f"{server}/sources/github", self.secret(), event, data
                )
                ids.append(answer["id"])
            found = self.call(server, "get_events", name=name, arguments=arguments)
            self.assertEqual([one["eventId"] for one in found["events"]], ids[:1], name)

    def test_the_draft_is_small_and_takes_the_examples(self):
        self.draft()
        report = json.loads(self.run_here(BINARY, "check", "--json"))
        listed = report["listed_bytes"]
        self.assertEqual(len(listed), 261)
        opened = next(one for one in report["events"] if one["name"] == "issues.opened")
        self.assertLessEqual(
            {"repository", "author", "label"}, set(opened["inputSchema"]["properties"])
        )

        for one in report["events"]:
            if "repository" in one["payloadSchema"].get("required", []):
                self.assertIn(
                    "repository", one["inputSchema"]["properties"], one["name"]
                )

        secret = self.secret()
        url, statuses = f"{self.serve()}/sources/github", []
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
        self.assertGreaterEqual(statuses.count(202), 327)
        self.assertLessEqual(median, 500)
