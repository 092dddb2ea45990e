"""A client that keeps replies as they were sent: libraries hide the very types we compare."""

import shlex
import socket
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import product
from typing import NamedTuple

# Only a hung server waits this long, however loaded the machine.
PATIENCE_S = 30.0

Command = tuple[bytes, ...]
# Text holds one command a line, quoted as in a shell. A sequence is one command's arguments.
Commands = str | Sequence[str | bytes | int]


class Frame(NamedTuple):
    """One reply. Two frames are equal exactly when their bytes were."""

    kind: str
    # A simple frame's line, a string's content, or an aggregate's declared length.
    text: bytes = b""
    items: tuple["Frame", ...] = ()

    def __repr__(self) -> str:
        head = self.kind + repr(self.text)[2:-1]
        return f"{head}{list(self.items)}" if self.items else head


CLOSED = Frame("closed")
NULL_STRING = Frame("null$")


def parse(*sources: Commands) -> list[Command]:
    """The commands in `sources`. One character of text is one byte."""
    commands: list[Sequence[str | bytes | int]] = []
    for source in sources:
        if isinstance(source, str):
            commands += [shlex.split(line) for line in source.split("\n") if line.strip()]
        else:
            commands.append(source)
    return [
        tuple(word if isinstance(word, bytes) else str(word).encode("latin-1") for word in command)
        for command in commands
    ]


def every(*parts: str | Iterable[object]) -> str:
    """One line for each way to pick from the lists: `every("GET", ["a", "b"])` is two GETs."""
    choices = [[part] if isinstance(part, str) else map(str, part) for part in parts]
    return "\n".join(" ".join(words) for words in product(*choices))


def show(command: Command) -> str:
    """The command as redis-cli would take it."""
    words = (word.decode("latin-1").encode("unicode_escape").decode() for word in command)
    return " ".join(w if shlex.quote(w) == w else '"' + w.replace('"', '\\"') + '"' for w in words)


def encode(command: Command) -> bytes:
    return b"*%d\r\n" % len(command) + b"".join(b"$%d\r\n%s\r\n" % (len(w), w) for w in command)


class Connection:
    def __init__(self, port: int) -> None:
        self._socket = socket.create_connection(("127.0.0.1", port), PATIENCE_S)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._input = self._socket.makefile("rb")

    def close(self) -> None:
        self._input.close()
        self._socket.close()

    def write(self, data: bytes) -> None:
        with suppress(ConnectionError):  # The next read reports it.
            self._socket.sendall(data)

    def send(self, commands: Iterable[Command]) -> None:
        self.write(b"".join(map(encode, commands)))

    def read(self) -> Frame:
        try:
            line = self._input.readline()
        except ConnectionResetError:
            return CLOSED
        if not line:
            return CLOSED
        assert line.endswith(b"\r\n"), f"a reply's line ends badly: {line!r}"
        kind, text = chr(line[0]), line[1:-2]
        if kind == "$" and text == b"-1":
            return NULL_STRING
        if kind in "$=!":
            body = self._input.read(int(text) + 2)
            assert body.endswith(b"\r\n"), f"a string is not as long as declared: {body!r}"
            return Frame(kind, body[:-2])
        if kind in "*~>%":
            count = int(text) * (2 if kind == "%" else 1)
            return Frame(kind, text, tuple(self.read() for _ in range(count)))
        return Frame(kind, text)

    def pipeline(self, commands: Sequence[Command]) -> list[Frame]:
        self.send(commands)
        return [self.read() for _ in commands]

    def ask(self, *commands: Commands) -> Frame:
        """Runs the commands and returns the last reply."""
        return self.pipeline(parse(*commands))[-1]

    def info(self, section: str) -> dict[str, str]:
        lines = self.ask(["INFO", section]).text.decode().splitlines()
        return dict(line.split(":", 1) for line in lines if ":" in line and "#" not in line)
