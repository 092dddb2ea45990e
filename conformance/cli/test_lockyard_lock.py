"""`lockyard lock` on both servers: natively on lockyard, and by `SET NX` on Redis."""

import os
import subprocess

import pytest
import redis

from support.fixtures import PATIENCE_SECONDS, eventually, url

NATIVE = os.environ["SERVER_KIND"] == "lockyard"
NOT_TAKEN, LOST = 75, 76
HOLD = "echo ${LOCKYARD_FENCE-none}; read line"


def lock(script, *options, address="REDIS_ADDRESS"):
    command = [os.environ["LOCKYARD"], "lock", "--url", url(address), *options, "job"]
    return subprocess.Popen(
        [*command, "--", "sh", "-c", script],
        env={**os.environ, "LOCKYARD_FENCE": "of an outer lock"},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def finish(process):
    output, errors = process.communicate("\n", timeout=PATIENCE_SECONDS)
    return process.returncode, output, errors


@pytest.mark.parametrize("address", ["REDIS_ADDRESS", "CLUSTER_ADDRESS"])
def test_it_holds_releases_and_says_when_there_is_no_fence(address):
    with redis.from_url(url(address), decode_responses=True) as server:
        holder = lock(HOLD, address=address)
        assert holder.stdout.readline().strip() == (server.get("job") if NATIVE else "none")
        assert finish(lock("echo ran", "--wait", "200ms", address=address))[:2] == (NOT_TAKEN, "")
        status, _, errors = finish(holder)
        assert (status, server.get("job")) == (0, None)
        assert errors.count("no queue and no fence") == (0 if NATIVE else 1)


def test_rivals_never_run_together(tmp_path):
    counter = tmp_path / "counter"
    counter.write_text("0")
    increment = f"n=$(cat '{counter}'); sleep 0.02; echo $((n + 1)) >'{counter}'"
    rivals = [lock(increment) for _ in range(10)]
    assert [finish(rival)[0] for rival in rivals] == [0] * 10
    assert int(counter.read_text()) == 10


def test_it_renews_past_the_first_lease():
    with redis.from_url(url()) as server:
        holder = lock(f"{HOLD}; echo done", "--ttl", "2s")
        holder.stdout.readline()
        first_end = server.pexpiretime("job")
        # A renewal that came after the first lease would have ended.
        eventually(lambda: server.pexpiretime("job") > first_end + 2000)
        assert finish(holder)[:2] == (0, "done\n")


def test_a_lost_lock_stops_the_command_and_stays_the_rivals():
    with redis.from_url(url()) as server:
        holder = lock("echo started; sleep 100", "--ttl", "3s")
        holder.stdout.readline()
        server.set("job", "rival")
        assert finish(holder)[0] == LOST
        assert (server.get("job"), server.ttl("job")) == (b"rival", -1)
