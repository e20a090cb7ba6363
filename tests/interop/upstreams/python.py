"""An ordinary server on the official Python SDK, for both eras. It knows nothing of events."""

import asyncio
import socket
import sys

import uvicorn
from mcp.server.auth.provider import AccessToken
from mcp.server.auth.settings import AuthSettings
from mcp.server.mcpserver import Context, MCPServer


class AnyToken:
    async def verify_token(self, token):
        return AccessToken(token=token, client_id="interop", scopes=[])


response_mode, port = sys.argv[1:]
listener = socket.create_server(("127.0.0.1", int(port)))
url = f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
auth = AuthSettings(issuer_url=url.replace("/mcp", "/issuer"), resource_server_url=url)
shop = MCPServer("shop", token_verifier=AnyToken(), auth=auth)
releases = asyncio.Queue()


@shop.tool()
def measure(text: str, context: Context) -> str:
    return f"{len(text)} for {context.request_context.request.headers['authorization']}"


@shop.tool()
async def hold(context: Context) -> str:
    await context.report_progress(1)
    return await releases.get()


@shop.tool()
async def release() -> str:
    await releases.put("released")
    return "done"


app = shop.streamable_http_app(json_response=response_mode == "json")
print(url, flush=True)
uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])
