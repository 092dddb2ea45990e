"""Whole runs of pytest, in a project that has only added the package."""

import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

from lines import site
from runs import assert_only_the_sale_failed, findings, run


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


def test_each_late_del_behind_a_pool_is_a_theft_at_its_own_line(project):
    project.makepyfile(
        locks="""
        import uuid

        def take_first(client, key):
            assert client.set(key, uuid.uuid4().hex, nx=True, px=600_000)

        def take_second(client, key):
            assert client.set(key, uuid.uuid4().hex, nx=True, px=600_000)

        def release_late(client, key):
            client.delete(key)
        """,
        test_thefts="""
        import threading, redis, locks
        from concurrent.futures import ThreadPoolExecutor

        def test_thefts(yard):
            connections = redis.BlockingConnectionPool.from_url(yard.url, max_connections=4)
            client, step = redis.Redis(connection_pool=connections), threading.Barrier(20)

            def work(number):
                key, is_first = f"lock:job:{number // 2}", number % 2
                if is_first:
                    locks.take_first(client, key)
                    yard.expire(key)
                step.wait()
                if not is_first:
                    locks.take_second(client, key)
                step.wait()
                if is_first:
                    locks.release_late(client, key)

            with ThreadPoolExecutor(20) as pool:
                list(pool.map(work, range(20)))
        """,
    )
    run(project, "--lockyard", "test_thefts.py").assert_outcomes(failed=1)
    found = findings(project)
    assert [each["count"] for each in found if each["rule"] == "stolen-release"] == [10]
    sites = {(at["function"], at["line"]) for each in found for at in each["sites"]}
    assert sites == {("take_first", 4), ("take_second", 7), ("release_late", 10)}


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


def test_what_a_skipped_test_expected_is_not_the_next_test_s(project):
    project.makepyfile(
        test_skips="""
        import pytest, shop

        def test_skipped(yard):
            yard.expect("unguarded-write")
            pytest.skip()

        def test_sells():
            shop.restock(7, 5)
            shop.sell(7)
        """
    )
    run(project, "--lockyard", "test_skips.py").assert_outcomes(skipped=1, failed=1)


def test_the_failure_that_stops_the_run_tears_the_session_s_fixtures_down(project):
    project.makepyfile(
        test_stops="""
        import pytest

        @pytest.fixture(scope="session")
        def broken():
            yield
            raise OSError

        def test_fails(broken):
            assert False

        def test_never_runs(broken):
            pass
        """
    )
    run(project, "--lockyard", "-x", "test_stops.py").assert_outcomes(failed=1, errors=1)


def test_a_plugin_reads_our_address_though_another_has_set_its_own(project):
    project.makepyfile(
        setter="""
        import os, pytest

        @pytest.hookimpl(tryfirst=True)
        def pytest_load_initial_conftests():
            os.environ["REDIS_URL"] = "the team's"
        """,
        reader="""
        import os

        def pytest_load_initial_conftests():
            os.environ["SEEN"] = os.environ["REDIS_URL"]
        """,
        test_seen="def test_seen(yard): assert __import__('os').environ['SEEN'] == yard.url",
    )
    plugins = ["-p", "setter", "-p", "lockyard", "-p", "reader"]
    run(project, *plugins, "--lockyard", "test_seen.py").assert_outcomes(passed=1)
