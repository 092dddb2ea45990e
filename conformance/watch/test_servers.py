"""The ways of reaching a real server, and what can go wrong with them."""

import secrets
import subprocess
from collections.abc import Iterator
from pathlib import Path

import pytest
import redis

from driver.processes import Processes, read_log
from driver.servers import HOST, READY_SECONDS_MAX, Servers, wait_until

from .audits import audited
from .real_servers import KINDS, fetch_servers, lockyard, servers_of

PASSWORD = "hunter2-of-staging"
BLIND = [("blind-release", "lock:1")]
# As docs/watch.md has it.
LEAST_RIGHTS = "+monitor +ping +info +scan +select +time +client|list +cluster|nodes".split()


@pytest.fixture(params=KINDS)
def kind(request: pytest.FixtureRequest) -> str:
    return str(request.param)


@pytest.fixture
def servers(kind: str, tmp_path: Path) -> Iterator[Servers]:
    with servers_of(kind, tmp_path) as servers:
        yield servers


def take(client: redis.Redis, key: str, token: str = "") -> None:
    assert client.set(key, token or secrets.token_hex(16), nx=True, px=600_000)


def take_and_delete(url: str, key: str = "lock:1") -> None:
    with redis.Redis.from_url(url) as client:
        take(client, key)
        client.delete(key)


def watch_once(*arguments: str | Path) -> subprocess.CompletedProcess[str]:
    command = [lockyard(), "watch", *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=READY_SECONDS_MAX)


def test_a_user_who_cannot_write_sees_all_and_is_refused_nothing(servers: Servers) -> None:
    user = ("--user", "lockyard", "on", f">{PASSWORD}", *LEAST_RIGHTS)
    address = servers.redis("acl", *user)
    servers.send(f"{address}/3", "SET", "lock:1", "earlier")
    with audited("watch", f"redis://lockyard:{PASSWORD}@{address}") as audit:
        take_and_delete(f"redis://{address}")
        servers.send(f"{address}/3", "SETNX", "lock:1", "refused")
    assert audit.drawn("rule", "key") == BLIND
    assert audit.report["unseen"]["unknown_steps"] == 1
    assert servers.send(address, "--json", "ACL", "LOG").strip() == "[]"


def test_no_report_has_a_password_or_a_value_of_data(servers: Servers) -> None:
    url = f"redis://:{PASSWORD}@{servers.redis('password', '--requirepass', PASSWORD)}"
    with audited("watch", url, "--audit-guard=lock:{id}=card:{id}") as audit:
        with redis.Redis.from_url(url) as client:
            client.hset("card:1", "number", "4111-private")
            take(client, "lock:1")
            client.hget("card:1", "number")
            client.delete("lock:1")
            client.hset("card:1", "number", "4222-private")
    assert audit.drawn("rule", "key") == [*BLIND, ("unguarded-write", "card:1")]
    assert "HSET card:1 (hidden) (hidden)" in audit.text
    assert PASSWORD not in audit.text and "-private" not in audit.text


def test_tls(servers: Servers) -> None:
    folder = servers.make_certificates()
    address = servers.redis(
        "tls",
        *("--tls-cert-file", str(folder / "server.pem")),
        *("--tls-key-file", str(folder / "server.key"), "--tls-auth-clients", "no"),
        tls=True,
    )
    with audited("watch", f"rediss://{address}", f"--cacert={folder}/client.pem") as audit:
        take_and_delete(f"rediss://{address}?ssl_ca_certs={folder}/client.pem")
    assert audit.drawn("rule", "key") == BLIND
    distrustful = watch_once(f"rediss://{address}")
    assert distrustful.returncode == 125 and "certificate" in distrustful.stderr


def test_a_unix_socket(servers: Servers, tmp_path_factory: pytest.TempPathFactory) -> None:
    # A socket's path must be short.
    socket = tmp_path_factory.mktemp("unix") / "s"
    servers.redis("unix", "--unixsocket", str(socket))
    with audited("watch", f"unix://{socket}") as audit:
        take_and_delete(f"unix://{socket}")
        with redis.Redis.from_url(f"unix://{socket}") as client:
            take(client, "lock:2")
    assert audit.drawn("rule", "key") == [*BLIND, ("leaked-lock", "lock:2")]


def test_every_master_of_a_cluster_is_followed(servers: Servers) -> None:
    options = ("--cluster-enabled", "yes", "--cluster-announce-ip", HOST)
    nodes = [servers.redis(f"node-{number}", *options) for number in range(3)]
    servers.send(nodes[0], "--cluster", "create", *nodes, "--cluster-yes")
    wait_until(
        lambda: all("cluster_state:ok" in servers.send(node, "CLUSTER", "INFO") for node in nodes),
        "the cluster",
    )
    with audited("watch", f"redis://{nodes[1]}") as audit:
        # Each tag's slot is on that node.
        for node, tag in zip(nodes, "bca", strict=True):
            take_and_delete(f"redis://{node}", f"lock:{{{tag}}}")
    assert audit.drawn("rule", "key") == [("blind-release", f"lock:{{{tag}}}") for tag in "abc"]


def test_several_urls_are_redlocks_nodes(servers: Servers) -> None:
    urls = [f"redis://{servers.redis(f'node-{number}')}" for number in range(3)]
    token = secrets.token_hex(16)
    with audited("watch", *urls) as audit:
        clients = [redis.Redis.from_url(url) for url in urls]
        for client in clients:
            take(client, "lock:1", token)
        for client in clients:
            client.delete("lock:1")
            client.close()
    assert audit.drawn("rule", "key", "count") == [("blind-release", "lock:1", 1)]


@pytest.mark.parametrize(
    "options",
    [
        ("--rename-command", "MONITOR", ""),
        ("--user", "default", "on", "nopass", "+@all", "-@admin"),
    ],
)
def test_a_forbidden_monitor_is_named(servers: Servers, options: tuple[str, ...]) -> None:
    done = watch_once(f"redis://{servers.redis('strict', *options)}", "--", "echo", "ran")
    assert (done.returncode, done.stdout) == (125, "")
    assert "does not allow MONITOR" in done.stderr


def test_a_replica_is_refused(servers: Servers) -> None:
    replica = servers.redis("replica", "--replicaof", *servers.redis("master").split(":"))
    done = watch_once(f"redis://{replica}")
    assert done.returncode == 125 and "watch its master" in done.stderr


def test_a_release_in_a_gap_is_no_leak(servers: Servers) -> None:
    address = servers.redis("standalone")
    with audited("watch", f"redis://{address}") as audit:
        with redis.Redis.from_url(f"redis://{address}") as client:
            take(client, "lock:2")
            take_and_delete(f"redis://{address}")
            audit.await_line("hazard blind-release on lock:1")
            client.pipeline(transaction=False).client_kill_filter(
                _type="normal", skipme=True
            ).delete("lock:2").execute()
        audit.await_line(f"watching {address} again")
        take_and_delete(f"redis://{address}", "mutex")
    assert audit.drawn("rule", "key") == [*BLIND, ("blind-release", "mutex")]
    assert (audit.report["unseen"]["gaps"], audit.report["unseen"]["holders"]) == (1, 1)


def test_a_capture_by_the_servers_own_cli(kind: str, servers: Servers, tmp_path: Path) -> None:
    address, capture = servers.redis("standalone"), tmp_path / "capture.log"
    cli = fetch_servers()[kind].redis_tools / "redis-cli"
    with Processes().start([cli, "-u", f"redis://{address}", "monitor"], capture, tmp_path):
        wait_until(lambda: "OK" in read_log(capture), "MONITOR")
        take_and_delete(f"redis://{address}", 'lock:"café"\n')
        wait_until(lambda: '"DEL"' in read_log(capture), "the last line")
    done = watch_once("--assume-empty", capture)
    assert done.returncode == 66
    assert 'hazard blind-release on lock:"café"\\n' in done.stderr
