"""A lock program draws on a watched server what it draws on lockyard."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from functools import cache

import pytest

from differential.rig.wire import Connection, Frame

from .audits import Audit, audited
from .clock import Clock
from .programs import WAIT, Program, Step, all_programs
from .real_servers import KINDS, servers_of

# Many programs wait exactly a lease, where a watch judges nothing. So both sides wait a bit more.
EXTRA_WAIT_MS = 5
# So that the steps of several nodes have an order.
STEP_MICROS = 1
# The nodes have one clock, but Valkey's `TIME` strays from it while it stands still.
USER = ("--user", "watch", "on", "nopass", "+@all", "-time")


class RealNodes:
    def __init__(self, kind: str, clock: Clock, start: Callable[[int], str]) -> None:
        self.kind = kind
        self.clock = clock
        self._start = cache(start)

    def emptied(self, count: int) -> list[str]:
        self.clock.advance_to_whole_second()
        addresses = [self._start(node) for node in range(count)]
        for address in addresses:
            with closing(connect(address)) as connection:
                connection.ask("FLUSHALL", "SCRIPT FLUSH", "FUNCTION FLUSH")
        return addresses


@pytest.fixture(scope="module", params=KINDS)
def real(
    request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory
) -> Iterator[RealNodes]:
    folder = tmp_path_factory.mktemp(request.param)
    clock = Clock(folder / "clock")
    with servers_of(request.param, folder, clock.environment) as servers:
        yield RealNodes(request.param, clock, lambda node: servers.redis(f"node-{node}", *USER))


def connect(address: str) -> Connection:
    return Connection(int(address.rpartition(":")[2]))


class Clients(ExitStack):
    """A program's connections, each opened at its first step."""

    def __init__(self, addresses: Sequence[str]) -> None:
        super().__init__()
        self._connect = cache(lambda _, node: self.enter_context(closing(connect(addresses[node]))))

    def send(self, step: Step) -> Frame:
        connection = self._connect(step.client, step.node)
        connection.write(f"{step.line}\r\n".encode())
        return connection.read()


def wait_ms(step: Step) -> int:
    return int(step.line.removeprefix(WAIT)) + EXTRA_WAIT_MS if step.line.startswith(WAIT) else 0


def run_watched(program: Program, real: RealNodes) -> tuple[Audit, list[Step]]:
    """Also gives the steps that the server ran, which leaves out the commands that it lacks."""
    addresses, ran = real.emptied(program.nodes), []
    urls = [f"redis://watch:any@{address}" for address in addresses]
    with (
        audited("watch", *urls, *program.flags, env=real.clock.environment) as audit,
        Clients(addresses) as clients,
    ):
        for step in program.steps:
            real.clock.advance(wait_ms(step) * 1000 + STEP_MICROS)
            line = step.line
            if real.kind == "valkey":
                line = re.sub(r"^DELEX (\S+) IFEQ ", r"DELIFEQ \1 ", line)
            reply = None if wait_ms(step) else clients.send(step._replace(line=line))
            if not (reply and reply.text.startswith(b"ERR unknown command")):
                ran.append(step)
    return audit, ran


def run_on_lockyard(program: Program, steps: Sequence[Step]) -> Audit:
    options = ("--clock=frozen", f"--nodes={program.nodes}", *program.flags)
    with audited("run", *options) as audit, Clients(audit.nodes) as clients:
        for step in steps:
            clients.send(step._replace(line=f"{WAIT}{wait_ms(step)}") if wait_ms(step) else step)
    return audit


@pytest.mark.parametrize("program", all_programs(), ids=lambda program: program.name)
def test_it_draws_what_it_draws_on_lockyard(program: Program, real: RealNodes) -> None:
    watched, steps = run_watched(program, real)
    own = run_on_lockyard(program, steps)
    story = "\n".join(f"{step.client}@{step.node} {step.line}" for step in steps)
    for part in ("findings", "advice"):
        drawn = [audit.drawn("rule", "key", "count", part=part) for audit in (watched, own)]
        assert drawn[0] == drawn[1], f"{part} differ, with {watched.report['unseen']}:\n{story}"
