import re

import pytest
from rig.checks import after, greeting

# Times and ports are each server's own.
without_time_and_port = after(
    lambda frame: (frame.kind, re.sub(rb"^\d+\.\d{6} |(?<=127\.0\.0\.1:)\d+", b"", frame.text))
)


@pytest.mark.parametrize(
    "commands",
    [
        ["SET lock me nx PX 900000", "get lock", "SELECT 2", "DEL lock"],
        [["SET", b'\0\a\b\t\n\r"\\\x7f\xff', "two words"], ["ECHO", ""]],
        ["MULTI", "INCR n", "GET n", "EXEC", "MULTI", "INCR n", "DISCARD"],
        ["EVAL \"redis.call('set', KEYS[1], 1.5) return redis.call('GET', KEYS[1])\" 1 k"],
        ["NOPE", "GET", "SET k v EX 0", "CONFIG GET maxmemory", "CLIENT SETNAME n", "PUBLISH c m"],
        ["AUTH secret", "AUTH default secret", "HELLO 2 AUTH default secret SETNAME n"],
    ],
    ids=["plain", "escapes", "multi", "script", "refused", "passwords"],
)
def test_monitor_shows_the_same_lines(pair, both, commands):
    monitor = pair.connect()
    monitor.same("MONITOR")
    both.same(*commands, "ECHO the-end", by=greeting)
    while b"the-end" not in monitor.same_next(by=without_time_and_port).text:
        pass


def test_reset_ends_monitoring(pair, both):
    monitor = pair.connect()
    monitor.same("MONITOR", "RESET")
    both.same("SET k v")
    assert not monitor.same_stream().items
