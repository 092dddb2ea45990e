"""Just enough of a Redis client for lockyard's own commands, so the package needs none."""

from __future__ import annotations

import os
import socket
import sys
from collections.abc import Callable, Sequence
from typing import Any, BinaryIO, Union

Word = Union[str, bytes, int]
# A socket, and its replies.
_Connection = tuple[socket.socket, BinaryIO]


class LockyardError(Exception):
    """The server could not be started or reached, or refused a command."""


def encode(words: Sequence[str]) -> bytes:
    text = "".join([f"${len(word)}\r\n{word}\r\n" for word in words])
    # Only then is each word as many bytes as characters.
    if text.isascii():
        return f"*{len(words)}\r\n{text}".encode()
    return _encode_any(words)


def _encode_any(words: Sequence[Word]) -> bytes:
    return b"*%d\r\n%b" % (len(words), b"".join(map(_bulk_string, words)))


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
        self._idle: list[_Connection] = []
        call_in_forked_child(self.close)

    def call(self, *words: Word) -> Any:
        return self.pipeline(words)[0]

    def pipeline(self, *commands: Sequence[Word]) -> list[Any]:
        return self.exchange(b"".join(map(_encode_any, commands)), len(commands))

    def exchange(self, requests: bytes, count: int) -> list[Any]:
        """Sends that many requests at once, and gives their replies."""
        try:
            try:
                connection = self._idle.pop()
            except IndexError:
                connection = self._connect()
            replies = _exchange(connection, requests, count)
        except OSError as error:
            raise LockyardError(f"lost the server at {self._address}: {error}") from error
        self._idle.append(connection)
        for reply in replies:
            if isinstance(reply, LockyardError):
                raise reply
        return replies

    def close(self) -> None:
        while self._idle:
            for part in self._idle.pop():
                part.close()

    def _connect(self) -> _Connection:
        opened = socket.create_connection(split_address(self._address), timeout=None)
        connection = opened, opened.makefile("rb")
        if self._password:
            _exchange(connection, encode(("AUTH", self._password)), 1)
        return connection


def _exchange(connection: _Connection, requests: bytes, count: int) -> list[Any]:
    connection[0].sendall(requests)
    return [_read_reply(connection[1]) for _ in range(count)]


def _read_reply(stream: BinaryIO) -> Any:
    line = stream.readline()
    if line == b"+OK\r\n":
        return "OK"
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
