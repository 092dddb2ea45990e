"""lockyard's controls, for tests that also run on Redis."""

import os
from typing import Any

import redis

ON_LOCKYARD = os.environ["SERVER_KIND"] == "lockyard"


class Yard:
    """On Redis, which has no auditor and no movable clock, only `send` and `reset` act."""

    def __init__(self, client: redis.Redis, audited: bool = ON_LOCKYARD) -> None:
        self._client = client
        self._audited = audited

    def send(self, *words: str | int) -> Any:
        return self._client.execute_command(*words)  # type: ignore[no-untyped-call]

    def reset(self, test: str) -> None:
        self.send(*(("YARD.RESET", test) if ON_LOCKYARD else ("FLUSHALL",)))

    def check(self) -> None:
        self.send(*(("YARD.AUDIT", "CHECK") if self._audited else ("PING",)))

    def expect(self, *rules: str) -> None:
        """The test fails unless it draws all of these findings, and no other."""
        for rule in rules if self._audited else ():
            self.send("YARD.AUDIT", "EXPECT", rule)

    def freeze(self) -> None:
        if ON_LOCKYARD:
            self.send("YARD.CLOCK", "FREEZE")

    def advance(self, seconds: int) -> None:
        if ON_LOCKYARD:
            self.send("YARD.CLOCK", "ADVANCE", seconds * 1000)
