"""The fixture around every test, and waiting that tolerates a busy machine."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack

import pytest
import redis

from .yard import ON_LOCKYARD, Yard

# Bounds every wait for something that should happen. Only a failing test waits this long.
PATIENCE_SECONDS = 60
# The variables that say where each arrangement of servers takes its controls.
TOPOLOGIES = ["REDIS_ADDRESS", "CLUSTER_ADDRESS"]
if ON_LOCKYARD:
    TOPOLOGIES += ["CLUSTER3_NODES", "SENTINEL_CONTROL", "REDLOCK_CONTROL"]


def urls(variable: str) -> list[str]:
    timeouts = f"socket_timeout={PATIENCE_SECONDS}&socket_connect_timeout={PATIENCE_SECONDS}"
    return [f"redis://{address}?{timeouts}" for address in os.environ[variable].split(",")]


def url(variable: str = "REDIS_ADDRESS") -> str:
    return urls(variable)[0]


@pytest.fixture(autouse=True)
def yards(request: pytest.FixtureRequest) -> Iterator[dict[str, Yard]]:
    """Each test starts on empty servers, and must leave them answering and the auditor content."""
    with ExitStack() as stack:
        yards = {name: Yard(stack.enter_context(redis.from_url(url(name)))) for name in TOPOLOGIES}
        for yard in yards.values():
            yard.reset(request.node.nodeid)
        yield yards
        for yard in yards.values():
            yard.check()


@pytest.fixture
def yard(yards: dict[str, Yard]) -> Yard:
    return yards["REDIS_ADDRESS"]


def eventually(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline, f"still not so after {PATIENCE_SECONDS} s"
        time.sleep(0.02)
