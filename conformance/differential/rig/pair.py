"""Lockyard and Redis side by side, and a client that is connected to both."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from rig import checks
from rig.checks import Check, exact
from rig.servers import free_port, serve, wait_until
from rig.wire import CLOSED, Command, Commands, Connection, Frame, parse, show

MARKER = b"that-is-all"
CONTENT: dict[bytes, tuple[list[str], Check]] = {
    b"string": (["GET"], exact),
    b"hash": (["HGETALL"], checks.unordered_pairs),
    b"list": (["LRANGE", "0", "-1"], exact),
    b"set": (["SMEMBERS"], checks.unordered),
    b"zset": (["ZRANGE", "0", "-1", "WITHSCORES"], exact),
    b"stream": (["XINFO STREAM", "FULL", "COUNT", "0"], checks.about_stream_times),
}


class Difference(AssertionError):
    """The servers answered differently."""


def _describe(label: str, ours: str, theirs: str) -> str:
    if (agreed := len(os.path.commonprefix([ours, theirs]))) > 200:
        ours, theirs = ("..." + text[agreed - 100 :] for text in (ours, theirs))
    return f"{label:.300}\n  lockyard: {ours:.600}\n  Redis:    {theirs:.600}"


def require(outcomes: Iterable[tuple[str, Check, Frame, Frame]]) -> None:
    """Raises one `Difference` with every (label, check, ours, theirs) that fails its check."""
    __tracebackhide__ = True
    found = [
        _describe(label, repr(ours), repr(theirs))
        for label, check, ours, theirs in outcomes
        if not check(ours, theirs)
    ]
    if found:
        raise Difference(f"{len(found)} differ\n" + "\n".join(found[:20]))


class Twin:
    """One connection to each server. Methods that compare return Redis's side."""

    def __init__(self, ports: tuple[int, int], compared: set[str]) -> None:
        self.lockyard, self.redis = self.sides = Connection(ports[0]), Connection(ports[1])
        self._compared = compared

    def close(self) -> None:
        for side in self.sides:
            side.close()

    def same(self, *sources: Commands, by: Check = exact) -> Frame:
        """Pipelines commands that have one reply each, compares all, and returns the last."""
        __tracebackhide__ = True
        commands = parse(*sources)
        return self.compare([(command, by) for command in commands])[-1]

    def compare(self, cases: list[tuple[Command, Check]]) -> list[Frame]:
        """As `same`, with a check for each command."""
        __tracebackhide__ = True
        for side in self.sides:
            side.send(command for command, _ in cases)
        outcomes = []
        for command, check in cases:
            ours, theirs = self.lockyard.read(), self.redis.read()
            outcomes.append((show(command), check, ours, theirs))
            if not theirs.text.startswith((b"ERR wrong number", b"ERR unknown")):
                self._note(command)
        require(outcomes)
        return [theirs for *_, theirs in outcomes]

    def same_in_turn(self, *sources: Commands, by: Check = exact) -> None:
        """As `same`, with no pipelining: Redis drops a WRONGPASS that follows an unsent reply."""
        __tracebackhide__ = True
        for command in parse(*sources):
            self.same(command, by=by)

    def same_at_one_instant(self, *sources: Commands) -> Frame:
        """Runs the commands in one MULTI, where time stands still and TTLs compare exactly."""
        __tracebackhide__ = True
        return self.same("MULTI", *sources, "EXEC")

    def same_by_side(self, command: Callable[[int], Commands], by: Check = exact) -> Frame:
        """As `same`, for a command that holds something of each side's own, such as an id."""
        __tracebackhide__ = True
        ours, theirs = (side.ask(command(index)) for index, side in enumerate(self.sides))
        sent = parse(command(1))[-1]
        self._note(sent)
        require([(show(sent), by, ours, theirs)])
        return theirs

    def send(self, *sources: Commands) -> None:
        """Sends without reading: follow it with `same_next` or `same_stream`."""
        commands = parse(*sources)
        for side in self.sides:
            side.send(commands)
        for command in commands:
            self._note(command)

    def same_next(self, count: int = 1, by: Check = exact) -> Frame:
        """Waits for `count` frames, compares them and returns the last."""
        __tracebackhide__ = True
        outcomes = [("next", by, self.lockyard.read(), self.redis.read()) for _ in range(count)]
        require(outcomes)
        return outcomes[-1][-1]

    def same_stream(self, *sources: Commands, by: Check = exact, label: str = "") -> Frame:
        """Compares, as one array, all that arrives before the answer to a closing PING."""
        __tracebackhide__ = True
        self.send(*sources, ["PING", MARKER])
        ours, theirs = map(_read_to_marker, self.sides)
        require([(label or "; ".join(map(show, parse(*sources))) or "pushed", by, ours, theirs)])
        return theirs

    def same_raw(self, data: bytes) -> Frame:
        """Sends bytes, and compares all that arrives until a closing PING or a hang-up."""
        __tracebackhide__ = True
        for side in self.sides:
            side.write(data)
        return self.same_stream(label=repr(data))

    def same_keys(self) -> None:
        """The selected database holds the same keys, with the same values and leases."""
        __tracebackhide__ = True
        keys = [key.text for key in self.same("KEYS *", by=checks.unordered).items]
        cases: list[tuple[Command, Check]] = []
        for key, kind in zip(
            keys, self.compare([((b"TYPE", k), exact) for k in keys]), strict=True
        ):
            (name, *rest), check = CONTENT[kind.text]
            cases.append((parse([*name.split(), key, *rest])[0], check))
            cases.append(((b"PEXPIRETIME", key), checks.about_milliseconds))
        self.compare(cases)

    def ids(self) -> list[int]:
        """Each side's CLIENT ID, for `same_by_side`."""
        return [int(side.ask("CLIENT ID").text) for side in self.sides]

    def _note(self, command: Command) -> None:
        words = [word.decode("latin-1").lower() for word in command[:2]]
        self._compared.update((words[0], "|".join(words)))


def _read_to_marker(side: Connection) -> Frame:
    frames: list[Frame] = []
    while CLOSED not in frames[-1:]:
        frame = side.read()
        if MARKER in (frame.text, *(item.text for item in frame.items)):
            break
        frames.append(frame)
    return Frame("stream", items=tuple(frames))


class Pair:
    """Both servers. `compared` collects the names of the commands that cases send."""

    def __init__(self, ports: tuple[int, int], compared: set[str]) -> None:
        self.ports = ports
        self.compared = compared
        self.protocol = 2
        self.admin = Twin(ports, set())
        self._twins: list[Twin] = []

    def connect(self, protocol: int | None = None) -> Twin:
        twin = Twin(self.ports, self.compared)
        self._twins.append(twin)
        if (protocol or self.protocol) == 3:
            twin.same("HELLO 3", by=checks.greeting)
        return twin

    def wait_for(self, field: str, count: int) -> None:
        """Waits until both servers' INFO shows that many `blocked_clients`, say."""
        wait_until(
            lambda: all(side.info("clients")[field] == str(count) for side in self.admin.sides),
            f"{field} is {count}",
        )

    def block(self, command: Commands) -> Twin:
        """A new client that is blocked in `command` on both servers."""
        blocked = int(self.admin.redis.info("clients")["blocked_clients"])
        twin = self.connect()
        twin.send(command)
        self.wait_for("blocked_clients", blocked + 1)
        return twin

    def disconnect(self) -> None:
        while self._twins:
            self._twins.pop().close()

    def reset(self) -> None:
        """No clients, keys, scripts, functions or notifications."""
        self.disconnect()
        self.wait_for("connected_clients", 1)
        self.admin.same(
            "FLUSHALL", "SCRIPT FLUSH", "FUNCTION FLUSH", "CONFIG SET notify-keyspace-events ''"
        )


@contextmanager
def start_pair(*options: str, compared: set[str] | None = None) -> Iterator[Pair]:
    """Starts $LOCKYARD and $REDIS_SERVER with the same options."""
    ours, theirs = (os.environ[name] for name in ("LOCKYARD", "REDIS_SERVER"))

    def launch(binary: str) -> int:
        def arguments() -> list[str]:
            # Redis sees timeouts only on a tick, and its cluster bus needs a port too.
            extra = ["--hz", "100", "--cluster-port", str(free_port())]
            return [*options, *(extra if binary == theirs else [])]

        return stack.enter_context(serve(str(Path(binary).absolute()), arguments))

    with ExitStack() as stack:
        pair = Pair((launch(ours), launch(theirs)), set() if compared is None else compared)
        stack.callback(pair.admin.close)
        stack.callback(pair.disconnect)
        yield pair
