"""What the package tells the server about who sent a command."""

import asyncio
import os
import sys
import threading
import unittest
import weakref
from concurrent.futures import ThreadPoolExecutor

import pottery
import pytest
import redis
import redis.asyncio
import redis_lock
import valkey
import valkey.asyncio
from django.core.cache.backends.redis import RedisCache

import application
from lines import said_by, site
from lockyard._source import Project


def lines(callers):
    return {said_by(caller) for caller in callers}


def entries(callers):
    return list(dict.fromkeys(caller.methods.split()[0] for caller in callers))


def test_the_line_is_the_innermost_of_the_application(client, callers):
    application.read_and_write(client)
    read, write = callers
    assert (read.file, said_by(read)) == ("application.py", 'return client.get("stock")')
    assert (write.function, said_by(write)) == ("write", 'client.set("stock", 1)')
    assert write.methods == "BasicKeyCommands.set write read_and_write"
    assert f"{write.outer_file}:{write.outer_line}" == site("application.py", "    write(client)")
    assert read.origin == write.origin == "app"
    assert read.called == write.called == "read_and_write"
    assert read.call == write.call != ""


def test_a_subclass_that_passes_commands_on_is_not_their_sender(callers):
    with application.CountingRedis.from_url(os.environ["REDIS_URL"]) as client:
        application.execute_command(client)
        client.delete("stock")
    assert [(caller.origin, caller.function) for caller in callers] == [
        ("app", "read"),
        ("test", "test_a_subclass_that_passes_commands_on_is_not_their_sender"),
    ]


def test_a_librarys_line_is_told_but_not_the_clients(client, callers):
    client.lock("lock:own", timeout=5).locked()
    RedisCache(os.environ["REDIS_URL"], {}).get("price")
    assert callers[0].library == ""
    assert callers[-1].library.startswith("django/core/cache/backends/redis.py:")


def test_calls_from_one_line_of_a_test_are_told_apart(client, callers):
    for _ in range(3):
        application.read(client)
    assert len({caller.call for caller in callers}) == 3
    assert {caller.outer_file for caller in callers} == {""}


def test_a_name_outside_ascii_arrives_whole(client, callers, monkeypatch):
    monkeypatch.setattr(threading.current_thread(), "name", "caissière 一")
    client.set("stock", 5)
    assert application.read(client) == b"5"
    assert {caller.thread_name for caller in callers} == {"caissière 一"}


def test_a_tracer_still_sees_every_line(client):
    seen = []

    def trace(frame, event, argument):
        if event == "line" and frame.f_code is application.read_and_write.__code__:
            seen.append(frame.f_lineno)
        return trace

    before = sys.gettrace()
    sys.settrace(trace)
    try:
        application.read_and_write(client)
    finally:
        sys.settrace(before)
    assert len(seen) == 2


def test_a_caller_s_locals_are_not_kept_alive(client):
    def use_and_drop():
        local = threading.Event()
        client.get("stock")
        return weakref.ref(local)

    assert use_and_drop()() is None


@pytest.fixture
def seeded(client, callers):
    client.set("stock", 5)
    application.write(client)


def test_set_up_the_test_and_the_application_are_told_apart(client, callers, seeded):
    client.get("stock")
    (lambda: client.get("stock"))()
    assert [caller.origin for caller in callers] == ["setup", "app", "test", "test"]


@pytest.fixture
def gathering_tear_down(callers):
    async def delete():
        async with redis.asyncio.from_url(os.environ["REDIS_URL"]) as client:
            await asyncio.gather(client.delete("a"), client.delete("b"))

    yield
    callers.clear()
    asyncio.run(delete())
    assert [caller.origin for caller in callers] == ["setup", "setup"]


def test_a_task_that_a_tear_down_starts_is_tear_down(gathering_tear_down):
    pass


class TestUnittest(unittest.TestCase):
    @pytest.fixture(autouse=True)
    def use(self, client, callers):
        self.client, self.callers = client, callers

    def setUp(self):
        self.client.set("stock", 5)

    def test_set_up_is_set_up(self):
        self.client.get("stock")
        assert [caller.origin for caller in self.callers] == ["setup", "test"]
        assert self.callers[0].function == "TestUnittest.setUp"


def test_each_thread_has_its_own_id_and_a_library_s_has_none(client, callers):
    for target in [lambda: application.read(client)] * 2 + [client.dbsize]:
        thread = threading.Thread(target=target, name="worker")
        thread.start()
        thread.join()
    first, second, library = callers
    assert first.thread != second.thread
    assert first.thread.startswith(f"{os.getpid()}:")
    assert first.thread_name == "worker"
    assert (library.thread, library.origin, library.file, library.line) == ("", "library", "", 0)


@pytest.mark.parametrize("transaction", [False, True])
def test_a_pipeline_keeps_its_replies_and_its_values(client, callers, transaction):
    assert application.run_pipeline(client, transaction) == [True, None]
    assert [caller.function for caller in callers] == ["run_pipeline"]
    assert client.get("a") == b"*1\r\n$4\r\nPING\r\n" * 9000


@pytest.mark.parametrize(
    ("make", "owner"),
    [
        (lambda client: client.lock("lock:job", timeout=10), "Lock"),
        (lambda client: redis_lock.Lock(client, "job", expire=10), "Lock"),
        (lambda client: pottery.Redlock(key="job", masters={client}), "Redlock"),
    ],
    ids=["redis-py", "python-redis-lock", "pottery"],
)
def test_a_lock_library_s_frames_are_passed_over(client, callers, make, owner):
    lock = make(client)
    callers.clear()
    application.work_under(lock)
    assert {caller.function for caller in callers} == {"work_under"}
    assert len({(caller.thread, caller.call) for caller in callers}) == 1
    assert entries(callers) == [f"{owner}.acquire", f"{owner}.release"]


def test_an_acquire_that_does_not_wait_says_so(client, callers):
    application.try_once(client.lock("lock:job", timeout=10))
    assert entries(callers) == ["Lock.try_acquire", "Lock.release"]


def test_django_s_cache_is_a_library(yard, callers):
    application.add_to_cache(RedisCache(yard.url, {}))
    assert lines(callers) == {'cache.add("greeting", "hello", 10)'}
    assert entries(callers) == ["RedisCache.add"]


def test_valkey_py_has_lines_too(yard, callers):
    async def main():
        async with valkey.asyncio.from_url(yard.url) as client:
            await application.read_async(client)

    with valkey.from_url(yard.url) as client:
        application.read(client)
    asyncio.run(main())
    assert [caller.function for caller in callers] == ["read", "read_async"]


def test_each_task_is_a_thread_of_its_own(yard, callers):
    async def main():
        async with redis.asyncio.from_url(yard.url, socket_timeout=30) as client:
            await asyncio.gather(application.read_async(client), application.read_async(client))
            # The line that runs the event loop did not ask for this.
            await asyncio.create_task(client.dbsize())

    asyncio.run(main())
    first, second, library = callers
    assert lines([first, second]) == {'return await client.get("stock")'}
    assert first.thread != second.thread
    assert (library.origin, library.line) == ("library", 0)


@pytest.mark.parametrize("library", ["redis-py", "pottery"])
def test_an_async_lock_names_the_task_that_awaits_it(yard, callers, library):
    async def main():
        async with redis.asyncio.from_url(yard.url) as client:
            redlock = pottery.AIORedlock(key="job", masters={client})
            lock = redlock if library == "pottery" else client.lock("lock:job", timeout=10)
            await application.work_under_async(lock)

    asyncio.run(main())
    assert {caller.function for caller in callers} == {"work_under_async"}
    assert len({caller.thread for caller in callers}) == 1
    assert [entry.split(".")[1] for entry in entries(callers)] == ["acquire", "release"]


def test_twenty_threads_on_a_pool_each_name_their_own_line(client, callers):
    def work(number):
        threading.current_thread().name = "read" if number % 2 else "write"
        start.wait()
        for _ in range(25):
            (application.read if number % 2 else application.write)(client)

    start = threading.Barrier(20)
    with ThreadPoolExecutor(20) as pool:
        list(pool.map(work, range(20)))
    assert len(callers) == len({caller.call for caller in callers}) == 500
    assert len({caller.thread for caller in callers}) == 20
    assert all(caller.function == caller.thread_name for caller in callers)


def test_the_project_is_the_user_s_even_where_it_is_installed(tmp_path, monkeypatch):
    (tmp_path / "src/shop").mkdir(parents=True)
    (tmp_path / "src/shop/orders.py").touch()
    (tmp_path / "vendor/huey-3.5.5.dist-info").mkdir(parents=True)
    monkeypatch.syspath_prepend(tmp_path / "vendor")
    project = Project(tmp_path)
    assert project[f"{tmp_path}/vendor/huey/api.py"] is None
    assert project[f"{tmp_path}/.tox/lib/site-packages/shop/orders.py"].shown == "shop/orders.py"
    assert project[f"{tmp_path}/.tox/lib/site-packages/celery/app.py"] is None
    assert project[threading.__file__] is None
    assert project["<string>"] is None
