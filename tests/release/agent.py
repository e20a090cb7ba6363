"""An agent that shares no code with the server: it subscribes over MCP, and verifies its webhooks."""

import base64
import json
import queue
import secrets
import ssl
import threading
import urllib.request
from http.server import BaseHTTPRequestHandler
from socketserver import TCPServer
from typing import Any

from standardwebhooks import Webhook

PROTOCOL = "2026-07-28"
PATIENCE = 60
LOOPBACK = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def post(url: str, token: str, body: object, headers: dict[str, str]) -> Any:
    usual = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
    request = urllib.request.Request(url, json.dumps(body).encode(), usual | headers)
    with LOOPBACK.open(request, timeout=PATIENCE) as response:
        return json.load(response)


class Agent:
    """Listens on loopback, which the server is to reach as `host`."""

    def __init__(self, host: str = "127.0.0.1", tls: ssl.SSLContext | None = None):
        self.secret = "whsec_" + base64.b64encode(secrets.token_bytes(32)).decode()
        self.verified: queue.Queue[Any] = queue.Queue()
        webhook, verified = Webhook(self.secret), self.verified

        class Callback(BaseHTTPRequestHandler):
            def do_POST(self) -> None:
                body = self.rfile.read(int(self.headers["Content-Length"]))
                message = webhook.verify(body, dict(self.headers))
                answer = json.dumps({"challenge": message.get("challenge")}).encode()
                self.send_response_only(200)
                self.send_header("Content-Type", "application/json")
                self.send_header("Content-Length", str(len(answer)))
                self.end_headers()
                self.wfile.write(answer)
                if "challenge" not in message:
                    verified.put(message)

        self.server = TCPServer(("127.0.0.1", 0), Callback)
        if tls:
            self.server.socket = tls.wrap_socket(self.server.socket, server_side=True)
        scheme = "https" if tls else "http"
        self.url = f"{scheme}://{host}:{self.server.server_address[1]}/events"
        threading.Thread(target=self.server.serve_forever, daemon=True).start()

    def subscribe(self, url: str, token: str, name: str, arguments: object) -> None:
        method = "events/subscribe"
        params = {
            "name": name,
            "arguments": arguments,
            "delivery": {"mode": "webhook", "url": self.url, "secret": self.secret},
            "_meta": {
                "io.modelcontextprotocol/protocolVersion": PROTOCOL,
                "io.modelcontextprotocol/clientInfo": {"name": "agent", "version": "1"},
                "io.modelcontextprotocol/clientCapabilities": {},
            },
        }
        headers = {
            "Accept": "application/json, text/event-stream",
            "Mcp-Protocol-Version": PROTOCOL,
            "Mcp-Method": method,
        }
        message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        reply = post(url, token, message, headers)
        if "result" not in reply:
            raise AssertionError(f"the subscribe was refused: {reply}")

    def next_event(self) -> Any:
        return self.verified.get(timeout=PATIENCE)

    def close(self) -> None:
        self.server.shutdown()
        self.server.server_close()
