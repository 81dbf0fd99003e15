"""An agent's view of the runner: the installed shim, driven by the official MCP client."""

import asyncio
import json
from contextlib import asynccontextmanager
from hashlib import sha256

from mcp import ClientSession, StdioServerParameters, stdio_client

from agentteamsd import pinned


def base(text):
    return sha256(text.encode()).hexdigest()


class Seat:
    def __init__(self, session):
        self.session = session

    async def tools(self):
        return [tool.name for tool in (await self.session.list_tools()).tools]

    async def call(self, tool, **arguments):
        result = await self.session.call_tool(tool, arguments)
        assert not result.is_error, result.content[0].text
        return json.loads(result.content[0].text)

    async def refused(self, tool, **arguments):
        result = await self.session.call_tool(tool, arguments)
        assert result.is_error, result.content[0].text
        return result.content[0].text

    async def nonce(self, agent):
        return (await self.call("issue_dispatch", agent=agent))["dispatch"]


def change(nonce, path, content="new\n", old=None, **more):
    hashed = "absent" if old is None else base(old)
    fields = {"path": path, "content": content, "base_sha256": hashed, "rationale": "asked to"}
    return {"dispatch": nonce, **fields, **more}


@asynccontextmanager
async def seat(python, root, agent, arguments, environment):
    server = StdioServerParameters(
        command=python,
        args=[*pinned.arguments(pinned.SHIM), "--agent", agent, *arguments],
        cwd=root / "src",
        env=environment,
    )
    async with stdio_client(server) as streams, ClientSession(*streams) as session:
        await session.initialize()
        yield Seat(session)


async def until(condition):
    async with asyncio.timeout(20):
        while not condition():
            await asyncio.sleep(0.01)
