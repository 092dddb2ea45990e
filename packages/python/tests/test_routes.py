"""Where a connection goes."""

import asyncio
import socket
from unittest.mock import create_autospec

import pytest
import redis
import redis.asyncio

from lines import site
from lockyard import LockyardError, _redis_py
from lockyard._routes import Routes
from runs import run


def test_redis_s_usual_address_is_redirected_by_default(yard):
    for address in "localhost:6379", "127.0.0.1:6379", "::1:6379":
        assert _redis_py._routes.redirect(address) == (yard.host, yard.port)


def test_a_wildcard_takes_every_address_but_lockyard_s_own():
    routes = Routes(["127.0.0.1:1", "127.0.0.1:2"], ["127.0.0.1:3"], [("*", "127.0.0.1:1")])
    assert routes.redirect("cache:6380") == routes.redirect("/run/a.sock") == ("127.0.0.1", 1)
    assert routes.redirect("localhost:2") is routes.redirect("localhost:3") is None
    assert routes.is_node("localhost:2") and not routes.is_node("localhost:3")
    assert not routes.unaudited


@pytest.fixture
def own_port():
    """Stands for a real Redis's. It refuses connections."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield reserved.getsockname()[1]


def test_a_client_with_tls_is_stopped_at_an_address_that_should_be_redirected(
    own_port, monkeypatch
):
    routes = Routes([], [], [(f"localhost:{own_port}", "127.0.0.1:1")])
    monkeypatch.setattr(_redis_py, "_routes", routes)
    with pytest.raises(LockyardError, match="uses TLS"):
        redis.Redis(port=own_port, ssl=True).ping()


def test_a_mock_of_an_asyncio_connection_can_be_awaited():
    connection = create_autospec(redis.asyncio.Connection, instance=True)
    asyncio.run(connection.send_packed_command(b""))
    connection.send_packed_command.assert_awaited_once()


def test_an_address_in_code_is_redirected_and_another_server_is_left_alone(project, own_port):
    redirect = f"lockyard_redirect = LocalHost:{own_port} */absent.sock"
    project.makeini(f"[pytest]\nlockyard = true\n{redirect}")
    project.makepyfile(
        test_addresses=f"""
        import asyncio, socket, redis, redis.asyncio, shop

        def test_redirected():
            shop.client.set("a", 1)
            assert redis.Redis("127.0.0.1", {own_port}).get("a") == b"1"

        def test_unix_socket(tmp_path):
            async def read():
                async with redis.asyncio.from_url(f"unix://{{tmp_path}}/absent.sock") as client:
                    return await client.get("a")

            assert asyncio.run(read()) == b"1"
            redis.from_url(f"unix://{{tmp_path}}/absent.sock").lock("lock:a").acquire()

        def test_left_alone():
            with socket.create_server(("127.0.0.1", 0)) as server:
                other = redis.Connection(port=server.getsockname()[1], protocol=2, driver_info=None)
                other.send_command("GET", "a")
                assert server.accept()[0].recv(99) == b"*2\\r\\n$3\\r\\nGET\\r\\n$1\\r\\na\\r\\n"
        """
    )
    result = run(project, "test_addresses.py")
    result.assert_outcomes(passed=2, failed=1)
    result.stdout.fnmatch_lines(["*_ test_unix_socket _*", "*no-expiry*", "*test_addresses.py:13*"])
    result.stdout.fnmatch_lines(["redis-py also connected to localhost:*lockyard_redirect."])


def test_a_cluster_has_lines_and_a_password(project):
    options = "lockyard_options = --nodes 3 --cluster --requirepass 'two words'"
    guard = "--audit-guard lock:stock:{sku}=stock:{sku}"
    project.makeini(f"[pytest]\nlockyard = true\n{options} {guard}")
    shop = project.path / "shop.py"
    shop.write_text(shop.read_text().replace("redis.from_url", "redis.RedisCluster.from_url"))
    project.makepyfile(
        test_pipeline="""
        import asyncio, redis.asyncio

        async def take_for_ever(url):
            async with redis.asyncio.RedisCluster.from_url(url) as cluster:
                await cluster.pipeline().get("a").set("lock:b", "9f2c41d8", nx=True).execute()

        def test_async_pipeline(yard):
            asyncio.run(take_for_ever(yard.url))
        """
    )
    result = run(project)
    result.assert_outcomes(passed=2, failed=2)
    result.stdout.fnmatch_lines(["*no-expiry*", "*test_pipeline.py:5*"])
    result.stdout.fnmatch_lines([f"*{site('shop.py', 'left - 1')}*"])


def test_behind_sentinels_a_failover_keeps_its_lines_and_is_undone(project):
    project.makeini("[pytest]\nlockyard = true\nlockyard_options = --sentinel main")
    project.makepyfile(
        test_failover="""
        import redis

        def test_failover(yard):
            yard.nodes[0].failover()
            redis.Sentinel(yard.sentinels).master_for("main").lock("lock:a").acquire()
        """
    )
    result = run(project, "test_failover.py", "test_shop.py::test_restocks")
    result.assert_outcomes(passed=1, failed=1)
    result.stdout.fnmatch_lines(["*no-expiry*", "*test_failover.py:5*"])


def test_under_watch_nothing_is_redirected_or_added(project, monkeypatch):
    monkeypatch.setenv("LOCKYARD_WATCH", "1")
    monkeypatch.setenv("REDIS_URL", "as it was")
    project.makepyfile(
        test_watched="""
        import os, redis

        def test_as_it_was():
            assert os.environ["REDIS_URL"] == "as it was"
            assert "LOCKYARD_PYTHON" not in os.environ
            assert not hasattr(redis.Connection._connect, "__wrapped__")
            assert not hasattr(redis.Connection.send_packed_command, "__wrapped__")

        def test_staged(yard):
            pass
        """
    )
    result = run(project, "--lockyard", "-rs", "test_watched.py")
    result.assert_outcomes(passed=1, skipped=1)
    result.stdout.fnmatch_lines(["*a real Redis, which has no yard"])
