import os
import re
from collections import namedtuple

import pytest
import redis

from lockyard import _redis_py

# The suite that the tests copy into their projects has a bug.
collect_ignore = ["shop"]

Caller = namedtuple(
    "Caller",
    "library thread thread_name origin call file line function methods"
    " called outer_line outer_file",
    defaults=["", "0", ""],
)


@pytest.fixture
def client():
    with redis.from_url(os.environ["REDIS_URL"], socket_timeout=30) as client:
        client.flushall()
        yield client


@pytest.fixture
def callers(client, monkeypatch):
    """What each YARD.FROM says, from now on."""
    said, with_caller = [], _redis_py._with_caller

    def record(*arguments):
        requests = with_caller(*arguments)
        if start := re.search(rb"\*(\d+)\r\n\$9\r\nYARD.FROM\r\n", requests):
            words = requests[start.end() :].split(b"\r\n")[1::2][: int(start[1]) - 1]
            further, _, library = words.pop().partition(b"\n")
            caller = Caller(*map(bytes.decode, [library, *words, *further.split(b" ", 2)]))
            said.append(caller._replace(line=int(caller.line)))
        return requests

    monkeypatch.setattr(_redis_py, "_with_caller", record)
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
