"""What the `yard` fixture gives a test."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import timedelta

from ._connection import Client, Word, as_dict, split_address
from ._faults import Fault, Moment, milliseconds


class Node:
    """One of the yard's nodes. There are several under `--nodes`."""

    def __init__(self, control: Client, number: int, address: str, credentials: str) -> None:
        self._control = control
        self._address = address
        self.number = number
        self.host, self.port = split_address(address)
        self.url = f"redis://{credentials}{address}"

    def kill(self) -> None:
        """Drops its clients, refuses new ones, and loses its keys and scripts."""
        self._order("KILL")

    def start(self) -> None:
        """Brings it back, empty."""
        self._order("START")

    def pause(self) -> None:
        """It answers nothing, while its leases keep running out."""
        self._order("PAUSE")

    def resume(self) -> None:
        """It answers again."""
        self._order("RESUME")

    def lag(self) -> None:
        """Its replica stops following."""
        self._order("LAG")

    def failover(self) -> None:
        """Promotes its replica, which lacks every write since `lag`."""
        self._order("FAILOVER")

    def advance(self, seconds: float | timedelta) -> None:
        """Moves this node's clock alone."""
        self._control.call("YARD.CLOCK", "ADVANCE", milliseconds(seconds), "NODE", self.number)

    def _order(self, verb: str) -> None:
        self._control.call("YARD.NODE", verb, self.number)

    def _status(self) -> dict[str, str]:
        return as_dict(self._control.call("YARD.NODE", "LIST")[self.number])

    def _restore(self) -> None:
        # A node can be in several of these states at once, and shows the worst.
        for state, remedy in ("killed", "START"), ("paused", "RESUME"), ("lagging", "FAILOVER"):
            if self._status()["state"] == state:
                self._order(remedy)
        # Behind Sentinels, a failover swaps the master's port with the replica's.
        if self._status()["address"] != self._address:
            self.failover()


class Yard:
    """The server of this test process. Times are in seconds, as in redis-py.

    When the test ends, its faults are removed, its nodes are brought back, and a clock that it
    stopped runs again. Keys stay, and so does the time that was added.
    """

    def __init__(self, control: Client, variables: Mapping[str, str], starts_frozen: bool) -> None:
        self._control = control
        self._starts_frozen = starts_frozen
        self._faults: list[Fault] = []
        self.url = variables["REDIS_URL"]
        self.host = variables["REDIS_HOST"]
        self.port = int(variables["REDIS_PORT"])
        credentials = "".join(self.url.removeprefix("redis://").rpartition("@")[:2])
        self.nodes = [
            Node(control, number, address, credentials)
            for number, address in enumerate(variables["LOCKYARD_NODES"].split(","))
        ]
        sentinels = variables.get("LOCKYARD_SENTINEL", "").split(",")
        self.sentinels = [split_address(address) for address in sentinels if address]

    def freeze(self) -> None:
        """Stops the clock."""
        self._control.call("YARD.CLOCK", "FREEZE")

    def resume(self) -> None:
        """Restarts the clock, with no jump."""
        self._control.call("YARD.CLOCK", "RESUME")

    def advance(self, seconds: float | timedelta) -> None:
        """Moves the clock, and returns once all that fell due has happened."""
        self._control.call("YARD.CLOCK", "ADVANCE", milliseconds(seconds))

    def expire(
        self,
        key: str | bytes,
        *,
        field: str | bytes | None = None,
        db: int = 0,
        node: int | None = None,
    ) -> bool:
        """Ends this lease now, as if it had run out. Answers whether there was one."""
        expire = ["YARD.EXPIRE", key, *_options(FIELD=field, NODE=node)]
        return bool(self._control.pipeline(("SELECT", db), expire)[1])

    def expect(self, *rules: str, key: str | None = None) -> None:
        """This test provokes these findings on purpose, and fails if it does not draw them."""
        for rule in rules:
            self._control.call("YARD.AUDIT", "EXPECT", rule, *_options(KEY=key))

    def before(
        self,
        command: str,
        *,
        key: str | None = None,
        script: str | None = None,
        client: str | None = None,
        node: int | None = None,
        skip: int = 0,
        times: int = 1,
    ) -> Moment:
        """Before `command` runs. `key` and `script` are globs, and `times=0` is every time."""
        return self._moment("BEFORE", command, key, script, client, node, skip, times)

    def after(
        self,
        command: str,
        *,
        key: str | None = None,
        script: str | None = None,
        client: str | None = None,
        node: int | None = None,
        skip: int = 0,
        times: int = 1,
    ) -> Moment:
        """After `command` has run, and before its reply. The arguments are those of `before`."""
        return self._moment("AFTER", command, key, script, client, node, skip, times)

    def _moment(self, when: str, command: str, *filters: Word | None) -> Moment:
        named = dict(zip(("KEY", "SCRIPT", "CLIENT", "NODE", "SKIP", "TIMES"), filters))
        return Moment(self._control, self._faults, (when, command), _options(**named))

    def _restore(self) -> list[Fault]:
        """Undoes what would disturb the next test. Answers the faults that never fired."""
        faults, self._faults = self._faults, []
        for fault in faults:
            fault.remove()
        for node in self.nodes:
            node._restore()
        (self.freeze if self._starts_frozen else self.resume)()
        return [fault for fault in faults if not fault.hits]


def _options(**named: Word | None) -> list[Word]:
    return [word for name, value in named.items() if value is not None for word in (name, value)]
