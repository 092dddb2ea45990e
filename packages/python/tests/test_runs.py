"""Whole runs of pytest, in a project that has only added the package."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

from lines import site


def run(project, *arguments):
    return project.runpytest_subprocess(*arguments, timeout=120)


def findings(project, report="build/lockyard/audit.json"):
    return json.loads((project.path / report).read_text())["findings"]


def assert_only_the_sale_failed(result):
    result.assert_outcomes(passed=2, failed=1)
    result.stdout.fnmatch_lines(
        [
            "*_ test_sells_one _*",
            "hazard unguarded-write on stock:103*",
            f"*{site('shop.py', 'left - 1')}*",
            "FAILED test_shop.py::test_sells_one*",
        ]
    )


def test_a_green_suite_with_a_bug_fails_at_its_line_until_it_is_mended(project):
    assert_only_the_sale_failed(run(project, "--lockyard"))
    assert "stock:103" in (project.path / "build/lockyard/audit.html").read_text()

    shop = project.path / "shop.py"
    shop.write_text(shop.read_text().replace("))\n    client.set", "))\n        client.set"))
    mended = run(project, "--lockyard")
    mended.assert_outcomes(passed=3)
    assert mended.ret == 0


def test_xdist_s_workers_have_a_yard_each_and_one_report(project):
    project.makeini("[pytest]\nlockyard = true\nfilterwarnings = error")
    # The controller imports this too.
    project.makeconftest("import shop\nassert shop.client.set('mine', 1, nx=True)")
    assert_only_the_sale_failed(run(project, "-n", "2"))
    assert [found["tests"] for found in findings(project)] == [["test_shop.py::test_sells_one"]]


def test_under_lockyard_run_there_is_one_report(project):
    command = ["lockyard", "run", "--report", "all.json", "--", "pytest", "--lockyard"]
    assert_only_the_sale_failed(project.run(*command, timeout=120))
    assert [found["rule"] for found in findings(project, "all.json")] == ["unguarded-write"]


@pytest.mark.parametrize("workers", ["0", "2"])
def test_a_finding_outside_any_test_fails_the_run(project, workers):
    project.makeconftest("import shop\nshop.client.lock('lock:boot').acquire()")
    result = run(project, "--lockyard", "-k", "restocks", "-n", workers)
    result.assert_outcomes(passed=2)
    result.stdout.fnmatch_lines(["*the audit fails this run*", "*no-expiry on lock:boot*"])
    assert result.ret == pytest.ExitCode.TESTS_FAILED


def test_each_way_that_a_test_can_end(project):
    project.makepyfile(
        test_ends="""
        import time, pytest, redis, shop

        @pytest.fixture
        def late():
            yield
            shop.sell(7)

        @pytest.fixture
        def flushing():
            yield
            shop.client.flushall()

        def test_bug_in_tear_down(late):
            shop.restock(7, 5)

        def test_own_failure():
            shop.sell(7)
            assert 1 == 2

        @pytest.mark.xfail
        def test_known_bug():
            shop.sell(7)

        def test_unmet(yard):
            yard.expect("double-hold")

        def test_unfired(yard):
            yard.before("GETDEL").disconnect()

        def test_rough(yard, flushing):
            yard.freeze()
            yard.before("*", times=0).error("broken")
            pytest.raises(redis.ResponseError, shop.client.ping)
            yard.nodes[0].kill()

        def test_calm_again():
            before = shop.client.time()
            time.sleep(0.005)
            assert shop.client.time() > before
        """
    )
    result = run(project, "--lockyard", "test_ends.py")
    result.assert_outcomes(passed=2, failed=4, xfailed=1)
    result.stdout.fnmatch_lines(
        [
            "*_ test_bug_in_tear_down _*",
            "*unguarded-write*",
            "*_ test_own_failure _*",
            "E*assert 1 == 2",
            "*unguarded-write*",
            "*_ test_unmet _*",
            "*double-hold*",
            "*_ test_unfired _*",
            "The fault `BEFORE GETDEL DISCONNECT*` never fired.",
        ]
    )


def test_a_worker_process_contends_with_its_test_and_has_lines(project):
    project.makepyfile(
        test_workers="""
        import multiprocessing, subprocess, sys, pytest, shop

        def start(how, function, *arguments):
            if how == "subprocess":
                code = f"import shop; shop.{function}{arguments}"
                return subprocess.Popen([sys.executable, "-c", code]).wait
            context = multiprocessing.get_context(how)
            worker = context.Process(target=getattr(shop, function), args=arguments)
            worker.start()
            return worker.join

        @pytest.mark.parametrize("how", ["subprocess", "fork", "spawn"])
        def test_waits_its_turn(yard, how):
            with shop.client.lock(f"lock:stock:{len(how)}", timeout=60):
                refused = yard.after("SET", key="lock:*").delay(0)
                join = start(how, "restock", len(how), 1)
                refused.wait(60)
                assert shop.client.get(f"stock:{len(how)}") is None
            join()
            assert shop.client.get(f"stock:{len(how)}") == b"1"

        def test_sells():
            shop.restock(1, 1)
            start("subprocess", "sell", 1)()
        """
    )
    result = run(project, "--lockyard", "test_workers.py")
    result.assert_outcomes(passed=3, failed=1)
    result.stdout.fnmatch_lines(["*_ test_sells _*", f"*{site('shop.py', 'left - 1')}*"])


def test_the_server_dies_with_its_process_though_a_fork_lives_on(project):
    project.makepyfile(
        test_dies="""
        import os, pathlib, time

        def test_dies(yard):
            orphan = os.fork()
            if not orphan:
                time.sleep(120)
                os._exit(0)
            pathlib.Path("left").write_text(f"{orphan} {yard.port}")
            os.kill(os.getpid(), 9)
        """
    )
    assert run(project, "--lockyard", "test_dies.py").ret == -signal.SIGKILL
    orphan, port = map(int, (project.path / "left").read_text().split())
    try:
        with pytest.raises(ConnectionError):
            for _ in range(6000):
                socket.create_connection(("127.0.0.1", port)).close()
                time.sleep(0.01)
    finally:
        os.kill(orphan, signal.SIGKILL)


@pytest.mark.parametrize("version", ["3.5.3", "4.6.0"])
def test_old_versions_of_redis_py_have_lines_too(project, monkeypatch, version):
    monkeypatch.setenv("PYTHONPATH", str(Path(os.environ["OLD_REDIS"], version)))
    project.makeconftest(f"import redis\nassert redis.__version__ == '{version}'")
    assert_only_the_sale_failed(run(project, "--lockyard"))


@pytest.fixture
def own_port():
    """Stands for a real Redis's. It refuses connections."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield reserved.getsockname()[1]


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
    project.makeini(f"[pytest]\nlockyard = true\n{options}")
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


def test_it_does_nothing_until_asked(project):
    project.makeini("[pytest]\nlockyard = true")
    project.makepyfile(
        test_off="""
        import os

        def test_not_redirected():
            assert "REDIS_URL" not in os.environ

        def test_no_yard(yard):
            pass
        """
    )
    result = run(project, "--no-lockyard", "test_off.py")
    result.assert_outcomes(passed=1, errors=1)
    result.stdout.fnmatch_lines(["*needs `pytest --lockyard`*"])


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("lockyard_options=--nodez 3", "*lockyard:*nodez*"),
        ("lockyard_redirect=redis://cache", "*'redis://cache', which is neither HOST:PORT nor*"),
    ],
)
def test_a_bad_setting_stops_the_run_before_it_starts(project, setting, message):
    project.makeini(f"[pytest]\n{setting}")
    result = run(project, "--lockyard")
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    result.stderr.fnmatch_lines([message])


def test_the_command_is_the_binary():
    for command in (["lockyard"], [sys.executable, "-m", "lockyard"]):
        assert b"(lockyard " in subprocess.check_output([*command, "--version"])
