import pytest
import redis

from support.fixtures import around_each_test, url  # noqa: F401

pytest.register_assert_rewrite("stories")


@pytest.fixture
def client():
    with redis.from_url(url()) as client:
        yield client
