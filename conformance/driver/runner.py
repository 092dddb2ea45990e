"""Runs one suite: prepares it once, then tests it on each kind of server."""

import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from . import WORK, Failure
from .junit import Case, read_cases
from .processes import Processes
from .recipes import has_recipes
from .servers import Servers
from .suites import Library, Suite
from .tools import Tools
from .topologies import start_topologies


@dataclass
class Outcome:
    suite: Suite
    # By kind of server. A kind that was not run has no entry.
    cases: dict[str, list[Case]] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)

    def cases_of(self, library: Library, kind: str) -> list[Case]:
        return [case for case in self.cases[kind] if library.tests.search(case.name)]

    @contextmanager
    def noting_failure(self, step: str) -> Iterator[None]:
        try:
            yield
        except Failure as failure:
            self.problems.append(f"{step}: {failure}")


def run_suite(processes: Processes, tools: Tools, suite: Suite, kinds: Sequence[str]) -> Outcome:
    outcome = Outcome(suite)
    folder = WORK / "runs" / suite.name
    shutil.rmtree(folder, ignore_errors=True)
    with _step(outcome, f"{suite.name} prepare"):
        prepare = [str(suite.folder / "run"), "prepare"]
        processes.run(prepare, folder / "prepare.log", suite.folder, tools.environment())
    if outcome.problems:
        return outcome
    for kind in filter(suite.runs_on, kinds):
        step = f"{suite.name} on {kind}"
        with _step(outcome, step):
            _test(processes, tools, outcome, kind, step)
    return outcome


@contextmanager
def _step(outcome: Outcome, step: str) -> Iterator[None]:
    began, known_problems = time.monotonic(), len(outcome.problems)
    with outcome.noting_failure(step):
        yield
    verdict = "ok" if len(outcome.problems) == known_problems else "FAILED"
    print(f"{step}: {verdict} in {time.monotonic() - began:.0f} s\n", end="", flush=True)


def _test(processes: Processes, tools: Tools, outcome: Outcome, kind: str, step: str) -> None:
    suite = outcome.suite
    folder = WORK / "runs" / suite.name / kind
    reports = folder / "reports"
    reports.mkdir(parents=True)
    with Servers(processes, tools, folder) as servers:
        environment = {
            **tools.environment(),
            **start_topologies(servers, kind),
            "SERVER_KIND": kind,
            "SERVER_BINARY": str(tools.servers[kind]),
            "REPORT_DIR": str(reports),
        }
        with outcome.noting_failure(step):
            test = [str(suite.folder / "run"), "test"]
            processes.run(test, folder / "test.log", suite.folder, environment)
        with outcome.noting_failure(step):
            servers.check_running()
    if kind == "lockyard" and has_recipes(suite.folder):
        with outcome.noting_failure(step):
            _run_recipes(processes, tools, suite, folder)

    cases = outcome.cases[kind] = read_cases(reports)
    faults = [f"{case.fault}: {case.name}" for case in cases if case.fault]
    for library in suite.libraries:
        if library.runs_on(kind) and not outcome.cases_of(library, kind):
            faults.append(f"no test ran for {library.name} {library.version}")
    if faults:
        raise Failure("".join(f"\n  {fault}" for fault in faults))


def _run_recipes(processes: Processes, tools: Tools, suite: Suite, folder: Path) -> None:
    """Runs them as the docs tell their readers to, so an unexpected finding fails them too."""
    reports = folder / "reports" / "recipes"
    reports.mkdir()
    lockyard = str(tools.servers["lockyard"])
    command = [lockyard, "run", "--audit", "--", str(suite.folder / "run"), "recipes"]
    environment = {**tools.environment(), "REPORT_DIR": str(reports)}
    processes.run(command, folder / "recipes.log", suite.folder, environment)
    if not read_cases(reports):
        raise Failure("the docs print recipes of this suite, but `run recipes` reported no test")
