"""Bytes that no client library would send."""

import pytest
from rig.wire import CLOSED

ACCEPTED = [
    b"PING\r\nping\n  ECHO \t x  \r\n",
    b"\r\n\n   \r\n*0\r\n*-1\r\n*-5\r\nPING\r\n",
    b'ECHO "a b"\r\nECHO \'a b\'\r\nECHO ""\r\nECHO a"b c"\r\n',
    b'ECHO "\\n\\r\\t\\a\\b\\x41\\xzz\\q\\"\\\\"\r\n',
    b"ECHO 'it\\'s \\n'\r\nECHO \xff\xfe\r\n",
    b"*2\r\n$4\r\nECHO\r\n$1\r\naXY*1\r\n$4\r\nPING\r\n",
    b"*1\r\n$0\r\n\r\n",
    b"$4\r\nPING\r\n+OK\r\n:1\r\n",
    b"ECHO " + b"x" * 10_000 + b"\r\n",
]
REFUSED = [
    *[b"*x\r\n", b"*\r\n", b"*01\r\n", b"*+1\r\n", b"*1 \r\n", b"*2147483648\r\n"],
    *[b"*1\r\n$x\r\n", b"*1\r\n$-1\r\n", b"*1\r\n$01\r\n", b"*1\r\n$536870913\r\n", b"*1\r\n$\r\n"],
    *[b"*1\r\n*1\r\n", b"*1\r\n:1\r\n", b"*1\r\nPING\r\n", b"*1\r\n\r\n"],
    *[b'ECHO "a\r\n', b"ECHO 'a\r\n", b'ECHO "a"b\r\n', b"ECHO 'a'b\r\n"],
]


def test_odd_requests_that_are_accepted(both):
    for request in ACCEPTED:
        assert CLOSED not in both.same_raw(request).items


def test_broken_framing_is_answered_after_earlier_replies_and_closes(pair):
    for request in REFUSED:
        assert pair.connect().same_raw(b"PING\r\n" + request).items[-1] == CLOSED


@pytest.mark.parametrize("head", [b"", b"*"], ids=["inline", "count"])
def test_a_line_that_never_ends(both, head):
    for side in both.sides:
        side.write(head + b"1" * 100_000)
    assert both.same_next(2) == CLOSED


@pytest.mark.parametrize("request_line", [b"POST / HTTP/1.1\r\n", b"host: localhost\r\n"])
def test_http_is_hung_up_on(both, request_line):
    assert both.same_raw(request_line).items == (CLOSED,)


def test_a_request_in_single_bytes(both):
    for byte in b"*2\r\n$4\r\nECHO\r\n$3\r\na\r\n\r\nECHO 'b c'\r\n":
        for side in both.sides:
            side.write(bytes([byte]))
    both.same_next(2)


def test_a_long_pipeline(both):
    assert both.same(*[["INCR", "n"]] * 3000).text == b"3000"
