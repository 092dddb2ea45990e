from contextlib import ExitStack

import pytest
import redis

from support.fixtures import urls, yard, yards  # noqa: F401
from support.yard import ON_LOCKYARD

pytest.register_assert_rewrite("stories")

collect_ignore = ["recipes"] if ON_LOCKYARD else ["recipes", "on_lockyard"]


@pytest.fixture
def connect():
    """Opens a client of its own for each node that a variable names."""
    with ExitStack() as opened:
        yield lambda variable="REDIS_ADDRESS", **options: [
            opened.enter_context(redis.from_url(node, **options)) for node in urls(variable)
        ]


@pytest.fixture
def client(connect):
    return connect()[0]
