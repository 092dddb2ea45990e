"""The plugin starts a server of its own from `--redis-exec`, and talks to it over a Unix socket."""

import os

import pytest
from stories import RedisPyStories

from support.yard import Yard


class TestLockOnThePluginsServer(RedisPyStories):
    @pytest.fixture
    def client(self, redisdb):
        return redisdb

    @pytest.fixture
    def yard(self, redisdb):
        return Yard(redisdb, audited=False)


def test_the_plugin_runs_the_server_under_test(redis_proc, redisdb):
    assert redis_proc.executable == os.environ["SERVER_BINARY"]
    assert redisdb.info("server")["tcp_port"] == redis_proc.port


@pytest.mark.parametrize("turn", [1, 2])
def test_the_plugin_empties_the_server_between_tests(redisdb, turn):
    assert redisdb.dbsize() == 0
    redisdb.set("left-behind", turn)
