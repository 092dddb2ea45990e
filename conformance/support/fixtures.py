"""The fixture around every test, and waiting that tolerates a busy machine."""

import os
import time
from collections.abc import Callable, Iterator

import pytest
import redis

# Bounds every wait for something that should happen. Only a failing test waits this long.
PATIENCE_SECONDS = 60


def url(variable: str = "REDIS_ADDRESS") -> str:
    timeouts = f"socket_timeout={PATIENCE_SECONDS}&socket_connect_timeout={PATIENCE_SECONDS}"
    return f"redis://{os.environ[variable]}?{timeouts}"


@pytest.fixture(autouse=True)
def around_each_test() -> Iterator[None]:
    """Each test starts on empty servers, and must leave them answering."""
    with redis.from_url(url()) as standalone, redis.from_url(url("CLUSTER_ADDRESS")) as cluster:
        for server in (standalone, cluster):
            server.flushall()
        yield
        for server in (standalone, cluster):
            server.ping()


def eventually(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline, f"still not so after {PATIENCE_SECONDS} s"
        time.sleep(0.02)
