"""The command line, and the order of a whole run."""

import argparse
import signal
import sys
from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor

from . import CONFORMANCE, SERVER_KINDS, WORK, Failure, recipes, table
from .processes import Processes
from .runner import Outcome, run_suite
from .suites import Suite, find_suites
from .tools import Tools, build_packages, fetch_tools

# The tests mostly wait, so two suites fit on a small machine.
SUITES_AT_ONCE = 2
PYTHON_CHECKS = (
    ("ruff", "check", ".", "run"),
    ("ruff", "format", "--check", ".", "run"),
    ("mypy", "--strict", "driver", "support", "differential/rig", "run"),
)


def main() -> int:
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    try:
        return _run()
    except Failure as failure:
        print(f"conformance: {failure}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("conformance: interrupted", file=sys.stderr)
        return 130


def _run() -> int:
    suites = find_suites()
    arguments = _parse_arguments(suites)
    chosen = [suite for name, suite in suites.items() if name in (arguments.suites or suites)]
    kinds = [arguments.server] if arguments.server else SERVER_KINDS

    (recipes.write_docs if arguments.write_docs else recipes.check_docs)()

    processes = Processes()
    packages = sorted({language for suite in chosen for language in suite.packages})
    # The cli suite runs `lockyard lock` against Redis too, and a package has the binary inside.
    with_lockyard = "lockyard" in kinds or suites["cli"] in chosen or bool(packages)
    tools = fetch_tools(processes, with_lockyard)
    build_packages(processes, tools, packages)
    problems = _check_python(processes, tools)
    outcomes = _run_suites(processes, tools, chosen, kinds)
    problems += [problem for outcome in outcomes for problem in outcome.problems]

    rows = table.result_rows(outcomes)
    try:
        (table.write_docs if arguments.write_docs else table.check_docs)(rows, suites)
    except Failure as failure:
        problems.append(str(failure))

    for problem in problems:
        print(f"\nFAILED {problem}")
    print(f"\n{table.markdown(rows)}")
    if problems:
        print(f"The run failed: see FAILED above. Logs are in {WORK}.")
    cases = [case for outcome in outcomes for side in outcome.cases.values() for case in side]
    failed = sum(1 for case in cases if case.fault)
    print(f"{len(cases) - failed} passed, {failed} failed")
    return 1 if problems else 0


def _parse_arguments(suite_names: Collection[str]) -> argparse.Namespace:
    names = ", ".join(suite_names)
    parser = argparse.ArgumentParser(
        prog="conformance/run",
        description="Run real Redis clients against lockyard and against Redis.",
        epilog="$LOCKYARD and $REDIS_SERVER name binaries to use instead of fetching them.",
    )
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"{names}; all by default")
    parser.add_argument("--server", choices=SERVER_KINDS, help="run on this server only")
    parser.add_argument(
        "--write-docs", action="store_true", help="put the results and the recipes in the docs"
    )
    arguments = parser.parse_args()
    for name in arguments.suites:
        if name not in suite_names:
            parser.error(f"there is no suite {name!r}; choose from {names}")
    return arguments


def _check_python(processes: Processes, tools: Tools) -> list[str]:
    problems = []
    for check in PYTHON_CHECKS:
        try:
            processes.run([tools.python, "-m", *check], WORK / "checks.log", CONFORMANCE)
        except Failure as failure:
            problems.append(str(failure))
    return problems


def _run_suites(
    processes: Processes, tools: Tools, suites: Sequence[Suite], kinds: Sequence[str]
) -> list[Outcome]:
    with ThreadPoolExecutor(SUITES_AT_ONCE) as pool:
        try:
            return list(pool.map(lambda suite: run_suite(processes, tools, suite, kinds), suites))
        except BaseException:
            processes.cancel()
            raise
