"""Makes the tool calls on standard input with the official client, and prints JSON.

Usage: client.py SERVER legacy|auto
"""

import asyncio
import json
import sys

from mcp import Client, StdioServerParameters


async def converse(server: str, mode: str) -> dict[str, object]:
    calls: list[tuple[str, dict[str, object]]] = json.load(sys.stdin)
    async with Client(StdioServerParameters(command=server), mode=mode) as client:
        listed = await client.list_tools()
        results = [await client.call_tool(name, arguments) for name, arguments in calls]
        return {
            "version": client.protocol_version,
            "tools": [tool.name for tool in listed.tools],
            "results": [result.model_dump(mode="json", by_alias=True) for result in results],
        }


if __name__ == "__main__":
    print(json.dumps(asyncio.run(converse(sys.argv[1], sys.argv[2]))))
