import os
import socket
import subprocess

import pytest
from redis_tools import RELEASE, run_tool, type_in

from support.fixtures import PATIENCE_SECONDS, eventually

ADDRESS = os.environ["REDIS_ADDRESS"]


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    """The address of a server started with `--requirepass 123456`."""
    # Another program may take the port before the server does.
    for _ in range(5):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        options = ["--bind", "127.0.0.1", "--port", str(port), "--requirepass", "123456"]
        with subprocess.Popen(
            [os.environ["SERVER_BINARY"], *options],
            cwd=tmp_path_factory.mktemp("server"),
            stdout=subprocess.PIPE,
            text=True,
        ) as server:
            try:
                if any("Ready to accept connections" in line for line in server.stdout):
                    yield f"127.0.0.1:{port}"
                    return
            finally:
                server.terminate()
                server.wait(PATIENCE_SECONDS)
    pytest.fail("the server did not start")


def test_nothing_is_served_before_the_right_password(guarded):
    assert type_in(guarded, "get job", "auth 654321", "get job", "auth 123456", "get job") == [
        "(error) NOAUTH Authentication required.",
        "(error) WRONGPASS invalid username-password pair or user is disabled.",
        "(error) NOAUTH Authentication required.",
        "OK",
        "(nil)",
    ]


def test_a_lock_is_taken_and_read_and_its_ttl_falls_to_minus_two(guarded):
    *replies, ttl = type_in(
        guarded,
        "auth 123456",
        "set lock 111 nx ex 20",
        "set lock 222 nx ex 20",
        "get lock",
        "ttl lock",
    )
    assert replies == ["OK", "OK", "(nil)", '"111"']
    ttls = [int(ttl.removeprefix("(integer) "))]
    assert 0 < ttls[0] <= 20

    def ttl_is(wanted):
        _, reply = type_in(guarded, "auth 123456", "ttl lock")
        ttls.append(int(reply.removeprefix("(integer) ")))
        return wanted(ttls[-1])

    eventually(lambda: ttl_is(lambda ttl: ttl < ttls[0]))
    # Having seen it fall, cut the lease short instead of waiting out the rest.
    assert type_in(guarded, "auth 123456", "expire lock 1") == ["OK", "(integer) 1"]
    eventually(lambda: ttl_is(lambda ttl: ttl == -2))
    assert ttls == sorted(ttls, reverse=True)
    assert -1 not in ttls
    assert type_in(guarded, "auth 123456", "get lock") == ["OK", "(nil)"]


@pytest.mark.parametrize("protocol", ["-2", "-3"])
def test_a_script_releases_the_lock_only_for_its_holder(protocol):
    assert type_in(
        ADDRESS,
        "SET lock ada NX PX 600000",
        f'EVAL "{RELEASE}" 1 lock bob',
        "GET lock",
        f'EVAL "{RELEASE}" 1 lock ada',
        "EXISTS lock",
        options=[protocol],
    ) == ["OK", "(integer) 0", '"ada"', "(integer) 1", "(integer) 0"]


def test_eval_runs_a_script_from_a_file(tmp_path):
    script = tmp_path / "release.lua"
    script.write_text(RELEASE)
    assert run_tool("redis-cli", ADDRESS, "set", "lock", "ada", "nx", "ex", "600") == ["OK"]
    assert run_tool("redis-cli", ADDRESS, "--eval", script, "lock", ",", "ada") == ["1"]


def test_pipe_loads_keys_and_scan_lists_them():
    keys = [f"order:{number}" for number in range(200)]
    commands = "".join(f"SET {key} new\r\n" for key in [*keys, "other"])
    assert run_tool("redis-cli", ADDRESS, "--pipe", typed=commands)[-1] == "errors: 0, replies: 201"
    assert set(run_tool("redis-cli", ADDRESS, "--scan", "--pattern", "order:*")) == set(keys)
