"""The arrangements of servers that every suite is given, as environment variables."""

import json
import secrets

from .servers import HOST, Servers, wait_until

SENTINEL_MASTER = "locks"


def start_topologies(servers: Servers, kind: str) -> dict[str, str]:
    plain = _on_lockyard(servers) if kind == "lockyard" else _on_redis(servers)
    return plain | _behind_tls(servers, kind)


def _behind_tls(servers: Servers, kind: str) -> dict[str, str]:
    """A server that takes only TLS, and only a user who may touch no key but `lock:*`."""
    folder, user, password = servers.make_certificates(), "worker", secrets.token_hex()
    options = [
        *("--tls-cert-file", str(folder / "server.pem")),
        *("--tls-key-file", str(folder / "server.key")),
        *("--tls-auth-clients", "no", "--user", "default", "off"),
        *("--user", user, "on", f">{password}", "~lock:*", "+@all", "-@dangerous"),
    ]
    if kind == "lockyard":
        address = servers.lockyard("tls", "--tls", *options)
    else:
        address = servers.redis("tls", *options, tls=True)
    return {
        "TLS_URL": f"rediss://{user}:{password}@{address}",
        "TLS_CA_FILE": str(folder / "client.pem"),
    }


def _on_lockyard(servers: Servers) -> dict[str, str]:
    with_control = ("--control-port", "0")
    master = servers.lockyard("sentinel", "--sentinel", SENTINEL_MASTER, *with_control)
    redlock = servers.lockyard("redlock", "--nodes", "5", *with_control)
    sentinel_ports = _other_ports(servers, master)
    return {
        "REDIS_ADDRESS": servers.lockyard("standalone"),
        "CLUSTER_ADDRESS": servers.lockyard("cluster", "--cluster"),
        "CLUSTER3_NODES": servers.lockyard("cluster3", "--cluster", "--nodes", "3"),
        "SENTINEL_ADDRESSES": ",".join(sentinel_ports["sentinels"]),
        "SENTINEL_MASTER": SENTINEL_MASTER,
        "SENTINEL_CONTROL": str(sentinel_ports["control"]),
        "REDLOCK_NODES": redlock,
        "REDLOCK_CONTROL": str(_other_ports(servers, redlock)["control"]),
    }


def _other_ports(servers: Servers, nodes: str) -> dict[str, str | list[str]]:
    """The ready line names only the nodes."""
    return dict(json.loads(servers.send(nodes.split(",")[0], "--json", "YARD.ADDRESSES")))


def _on_redis(servers: Servers) -> dict[str, str]:
    return {
        "REDIS_ADDRESS": servers.redis("standalone"),
        "CLUSTER_ADDRESS": _redis_cluster_of_one(servers),
    }


def _redis_cluster_of_one(servers: Servers) -> str:
    # A node that has met no other does not know its own address unless it is told.
    address = servers.redis("cluster", "--cluster-enabled", "yes", "--cluster-announce-ip", HOST)
    servers.send(address, "CLUSTER", "ADDSLOTSRANGE", "0", "16383")
    wait_until(
        lambda: "cluster_state:ok" in servers.send(address, "CLUSTER", "INFO"),
        f"the cluster at {address}",
    )
    return address
