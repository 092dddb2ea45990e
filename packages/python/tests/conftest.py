import os

import pytest
import redis

from lockyard import _redis_py
from lockyard._caller import Caller

# The suite that the tests copy into their projects has a bug.
collect_ignore = ["shop"]


@pytest.fixture
def client():
    with redis.from_url(os.environ["REDIS_URL"], socket_timeout=30) as client:
        client.flushall()
        yield client


@pytest.fixture
def callers(client, monkeypatch):
    """What each YARD.FROM says, from now on."""
    said, encode = [], _redis_py.encode

    def record(words):
        said.append(Caller(*words[1:]))
        return encode(words)

    monkeypatch.setattr(_redis_py, "encode", record)
    return said


@pytest.fixture
def project(pytester, monkeypatch, pytestconfig):
    """A copy of the shop, which knows nothing of this run's own server."""
    for name in list(os.environ):
        if name.startswith(("LOCKYARD", "REDIS_", "PYTEST_XDIST")):
            monkeypatch.delenv(name)
    for file in (pytestconfig.rootpath / "shop").glob("*.py"):
        (pytester.path / file.name).write_bytes(file.read_bytes())
    return pytester
