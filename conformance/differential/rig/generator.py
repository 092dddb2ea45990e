"""Random sequences of commands: made from a seed, played on both servers, and shrunk."""

import random
from collections.abc import Callable
from enum import Enum, auto
from typing import NamedTuple

from rig import checks
from rig.checks import Check, exact
from rig.grammar import RULES, WORDS, Call, Rules, draw
from rig.pair import Difference, Pair
from rig.wire import Command, Commands, parse, show


class Route(Enum):
    DIRECT = auto()
    MULTI = auto()
    # The EXEC that follows shows whether the command counted as a change.
    WATCHED = auto()
    CALL = auto()
    PCALL = auto()
    CALL_RESP3 = auto()
    FUNCTION = auto()


SCRIPTS = {
    Route.CALL: "return redis.call(unpack(ARGV))",
    Route.PCALL: "return redis.pcall(unpack(ARGV))",
    Route.CALL_RESP3: "redis.setresp(3) return redis.call(unpack(ARGV))",
}
LIBRARY = """#!lua name=relay
redis.register_function('relay', function(_, args) return redis.call(unpack(args)) end)"""


class Step(NamedTuple):
    route: Route
    calls: tuple[Call, ...]

    def cases(self) -> list[tuple[Command, Check]]:
        lines: list[tuple[Commands, Check]] = list(self.calls)
        if self.route is Route.MULTI:
            results = checks.each(*(call.check for call in self.calls))
            lines = [("MULTI", exact), *((c.words, exact) for c in self.calls), ("EXEC", results)]
        elif self.route is Route.WATCHED:
            watch = ["WATCH", *map(str, WORDS["key"])]
            lines = [(watch, exact), *lines, (["MULTI"], exact), (["EXEC"], exact)]
        elif self.route in SCRIPTS:
            lines = [(["EVAL", SCRIPTS[self.route], 0, *c.words], c.check) for c in self.calls]
        elif self.route is Route.FUNCTION:
            lines = [(["FCALL", "relay", 0, *c.words], c.check) for c in self.calls]
        return [(parse(words)[0], check) for words, check in lines]


def generate(seed: int, length: int, rules: Rules = RULES) -> list[Step]:
    rng = random.Random(seed)
    steps = []
    for _ in range(length):
        call = draw(rng, rules)
        route = rng.choice([Route.DIRECT, Route.DIRECT, *Route])
        would_block = call.can_block and route in (Route.DIRECT, Route.WATCHED)
        if route is Route.MULTI or would_block:
            others = (draw(rng, rules) for _ in range(rng.randrange(4)))
            steps.append(Step(Route.MULTI, (call, *others)))
        else:
            steps.append(Step(route, (call,)))
    return steps


def play(pair: Pair, steps: list[Step]) -> Difference | None:
    """Compares replies, keyspace notifications and the keys left, starting from nothing."""
    pair.reset()
    both, listener = pair.connect(), pair.connect()
    try:
        both.same("CONFIG SET notify-keyspace-events EAn")
        both.same(["FUNCTION", "LOAD", LIBRARY])
        listener.same("PSUBSCRIBE *")
        both.compare([case for step in steps for case in step.cases()])
        listener.same_stream()
        for database in (0, 1):
            both.same(["SELECT", database])
            both.same_keys()
    except Difference as difference:
        return difference
    return None


def shrink(steps: list[Step], fails: Callable[[list[Step]], bool]) -> list[Step]:
    """Drops ever smaller runs of steps, then unwraps those left, for as long as it still fails."""
    steps = _without_runs(steps, fails)
    for at in reversed(range(len(steps))):
        route, calls = steps[at]
        can_block = any(call.can_block for call in calls)
        split = [Step(route if can_block else Route.DIRECT, (call,)) for call in calls]
        if fails(candidate := steps[:at] + split + steps[at + 1 :]):
            steps = candidate
    return _without_runs(steps, fails)


def _without_runs(steps: list[Step], fails: Callable[[list[Step]], bool]) -> list[Step]:
    size = len(steps)
    while size := size // 2:
        for at in reversed(range(0, len(steps), size)):
            if fails(candidate := steps[:at] + steps[at + size :]):
                steps = candidate
    return steps


def explore(pair: Pair, seed: int, length: int, rules: Rules = RULES) -> str | None:
    """Plays one seed. If the servers differ, returns a short sequence that shows it."""
    steps = generate(seed, length, rules)
    if (first := play(pair, steps)) is None:
        return None
    steps = shrink(steps, lambda fewer: play(pair, fewer) is not None)
    commands = "\n".join(f"  {show(command)}" for step in steps for command, _ in step.cases())
    return f"seed {seed}, RESP{pair.protocol}:\n{commands}\n{play(pair, steps) or first}"
