"""Redis and Valkey, started as the driver starts Redis."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path

from driver.processes import Processes
from driver.servers import Servers
from driver.tools import Tools, fetch_tools, fetch_valkey

KINDS = ("redis", "valkey")


@cache
def fetch_servers() -> dict[str, Tools]:
    """For each kind, the driver's tools with that server in Redis's place."""
    tools = fetch_tools(Processes(), with_lockyard=True)
    valkey = replace(tools, servers={**tools.servers, "redis": fetch_valkey(Processes())})
    return {"redis": tools, "valkey": valkey}


def servers_of(kind: str, folder: Path, env: Mapping[str, str] | None = None) -> Servers:
    return Servers(Processes(), fetch_servers()[kind], folder, env)


def lockyard() -> Path:
    return fetch_servers()["redis"].servers["lockyard"]
