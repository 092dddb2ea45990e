"""Fault rules: what the server does to a request, and when."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import timedelta

from ._connection import Client, Word, as_dict


def milliseconds(duration: float | timedelta) -> int:
    seconds = duration.total_seconds() if isinstance(duration, timedelta) else duration
    return round(seconds * 1000)


class Fault:
    """A rule on the server. It lasts until the test ends, or until its `with` block does."""

    def __init__(self, control: Client, words: Sequence[Word]) -> None:
        self._control = control
        self._text = " ".join(map(str, words))
        self._id: int = control.call("YARD.FAULT", "ADD", *words)
        self._final_hits: int | None = None

    @property
    def hits(self) -> int:
        """How many times it has fired."""
        if self._final_hits is not None:
            return self._final_hits
        rules = map(as_dict, self._control.call("YARD.FAULT", "LIST"))
        return sum(rule["hits"] for rule in rules if rule["id"] == self._id)

    def wait(self, timeout: float | timedelta = 10) -> None:
        """Blocks until it has fired. The timeout is in real seconds."""
        if not self._control.call("YARD.FAULT", "WAIT", self._id, milliseconds(timeout)):
            raise TimeoutError(f"no request matched `{self}` in {milliseconds(timeout)} ms")

    def resume(self) -> None:
        """Lets go the requests that it has paused."""
        self._control.call("YARD.FAULT", "RESUME", self._id)

    def remove(self) -> None:
        """Removes the rule, and lets go the requests that it has paused."""
        if self._final_hits is None:
            self._final_hits = self.hits
            self._control.call("YARD.FAULT", "DEL", self._id)

    def __enter__(self) -> Fault:
        return self

    def __exit__(self, *exception: object) -> None:
        self.remove()

    def __str__(self) -> str:
        return self._text


class Moment:
    """Just before or after some requests. Each method adds a rule that acts then."""

    def __init__(
        self, control: Client, added: list[Fault], when: Sequence[Word], filters: Sequence[Word]
    ) -> None:
        self._control = control
        self._added = added
        self._when = when
        self._filters = filters

    def pause(self) -> Fault:
        """Holds the request until the fault's `with` block ends, or it is resumed."""
        return self._add("HOLD")

    def delay(self, seconds: float | timedelta) -> Fault:
        """Holds the request for this long, in real time."""
        return self._add("DELAY", milliseconds(seconds))

    def error(self, text: str) -> Fault:
        """Answers with this error, such as `READONLY replica`."""
        return self._add("ERROR", text)

    def disconnect(self) -> Fault:
        """Closes the connection. After a command, that loses its reply."""
        return self._add("DISCONNECT")

    def expire(self) -> Fault:
        """Ends the leases on the request's keys."""
        return self._add("EXPIRE")

    def advance(self, seconds: float | timedelta) -> Fault:
        """Moves the yard's clock."""
        return self._add("ADVANCE", milliseconds(seconds))

    def _add(self, *action: Word) -> Fault:
        fault = Fault(self._control, [*self._when, *action, *self._filters])
        self._added.append(fault)
        return fault
