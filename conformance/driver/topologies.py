"""The arrangements of servers that every suite is given. A new one is a row of `TOPOLOGIES`."""

from collections.abc import Callable
from dataclasses import dataclass

from .servers import HOST, Servers, wait_until


@dataclass(frozen=True)
class Topology:
    # The environment variable that gives the suites its address.
    variable: str
    lockyard_options: tuple[str, ...]
    # Redis needs a process per node, and commands that join them. Returns the address.
    start_redis: Callable[[Servers, str], str]

    def start(self, servers: Servers, kind: str) -> str:
        name = self.variable.lower().removesuffix("_address")
        if kind == "lockyard":
            return servers.lockyard(name, *self.lockyard_options)
        return self.start_redis(servers, name)


def _redis_cluster_of_one(servers: Servers, name: str) -> str:
    # A node that has met no other does not know its own address unless it is told.
    address = servers.redis(name, "--cluster-enabled", "yes", "--cluster-announce-ip", HOST)
    servers.send(address, "CLUSTER", "ADDSLOTSRANGE", "0", "16383")
    wait_until(
        lambda: "cluster_state:ok" in servers.send(address, "CLUSTER", "INFO"),
        f"the cluster at {address}",
    )
    return address


TOPOLOGIES = (
    Topology("REDIS_ADDRESS", (), Servers.redis),
    Topology("CLUSTER_ADDRESS", ("--cluster",), _redis_cluster_of_one),
)
