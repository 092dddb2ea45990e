"""Just enough of a Redis client for lockyard's own commands, so the package needs none."""

from __future__ import annotations

import functools
import os
import socket
import sys
from collections.abc import Callable, Sequence
from typing import Any, BinaryIO, Union, cast

Word = Union[str, bytes, int]


class LockyardError(Exception):
    """The server could not be started or reached, or refused a command."""


def encode(words: Sequence[Word]) -> bytes:
    return b"*%d\r\n%b" % (len(words), b"".join(map(_bulk_string, words)))


# The words of YARD.FROM repeat from one command to the next.
@functools.lru_cache(maxsize=1024)
def _bulk_string(word: Word) -> bytes:
    data = word if isinstance(word, bytes) else str(word).encode(errors="backslashreplace")
    return b"$%d\r\n%b\r\n" % (len(data), data)


def split_address(address: str) -> tuple[str, int]:
    host, _, port = address.rpartition(":")
    return host.strip("[]"), int(port)


def call_in_forked_child(function: Callable[[], object]) -> None:
    if sys.platform != "win32":
        os.register_at_fork(after_in_child=function)


class Client:
    """Safe to share between threads and across a fork: each call has a connection to itself."""

    def __init__(self, address: str, password: str) -> None:
        self._address = address
        self._password = password
        self._idle: list[BinaryIO] = []
        call_in_forked_child(self.close)

    def call(self, *words: Word) -> Any:
        return self.pipeline(words)[0]

    def pipeline(self, *commands: Sequence[Word]) -> list[Any]:
        try:
            try:
                stream = self._idle.pop()
            except IndexError:
                stream = self._connect()
            replies = _exchange(stream, commands)
        except OSError as error:
            raise LockyardError(f"lost the server at {self._address}: {error}") from error
        self._idle.append(stream)
        for reply in replies:
            if isinstance(reply, LockyardError):
                raise reply
        return replies

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()

    def _connect(self) -> BinaryIO:
        # The stream keeps the connection open.
        with socket.create_connection(split_address(self._address), timeout=None) as connection:
            stream = cast(BinaryIO, connection.makefile("rwb"))
        if self._password:
            _exchange(stream, [("AUTH", self._password)])
        return stream


def _exchange(stream: BinaryIO, commands: Sequence[Sequence[Word]]) -> list[Any]:
    stream.write(b"".join(map(encode, commands)))
    stream.flush()
    return [_read_reply(stream) for _ in commands]


def _read_reply(stream: BinaryIO) -> Any:
    line = stream.readline()
    if not line:
        raise ConnectionError("it closed the connection")
    kind, text = line[:1], line[1:-2].decode(errors="replace")
    if kind == b"+":
        return text
    if kind == b"-":
        return LockyardError(text)
    number = int(text)
    if kind == b":":
        return number
    if number < 0:
        return None
    if kind == b"$":
        return stream.read(number + 2)[:-2].decode(errors="replace")
    return [_read_reply(stream) for _ in range(number)]


def as_dict(reply: list[Any]) -> dict[str, Any]:
    return dict(zip(reply[::2], reply[1::2]))
