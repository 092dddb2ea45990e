"""Runs other suites' tests three times: on lockyard, and under `watch` on Redis and on Valkey."""

import argparse
import shutil
import sys
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple

from driver import CONFORMANCE, PROJECT, WORK, Failure
from driver.junit import read_cases
from driver.processes import Command, Processes
from driver.suites import Suite, find_suites
from driver.tools import build_packages
from driver.topologies import start_topologies

from .audits import audited
from .real_servers import KINDS, fetch_servers, servers_of

FOLDER = WORK / "runs" / "compare"
STORIES = "stories"
# The variable that has each server's address, and the options that make lockyard such a server.
TOPOLOGIES = {"REDIS_ADDRESS": (), "CLUSTER_ADDRESS": ("--cluster",)}
SHOP_RUNS = {
    "mended": (),
    "single-threaded": ("-Dspring.profiles.active=buggy", "-DexcludedGroups=contention"),
    "contended": ("-Dspring.profiles.active=buggy", "-Dgroups=contention"),
}


class Outcome(NamedTuple):
    tests: int
    failed: set[str]
    holds: int
    # Each is a rule and a pattern.
    findings: set[tuple[str, ...]]


def main() -> int:
    suites = {name: suite for name, suite in find_suites().items() if suite.runs_on("redis")}
    names = [STORIES, *suites]
    parser = argparse.ArgumentParser(prog="conformance/watch/compare", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"{', '.join(names)}; or all")
    parts = parser.parse_args().parts or names
    if unknown := set(parts) - set(names):
        parser.error(f"there is no part {unknown.pop()!r}")
    try:
        agreed = [_compare_suite(suites[part]) for part in parts if part != STORIES]
        if STORIES in parts:
            _compare_stories()
    except Failure as failure:
        print(f"compare: {failure}", file=sys.stderr)
        return 1
    return 0 if all(agreed) else 1


def _compare_stories() -> None:
    """The stories of tests/wire/audit join the programs of test_programs.py."""
    folder, run = _emptied(FOLDER / STORIES), CONFORMANCE / "watch" / "run"
    environment = fetch_servers()["redis"].environment()
    environment |= {"STORIES": str(folder / "stories.jsonl"), "REPORT_DIR": str(folder)}
    tell = ["cargo", "test", "--test", "wire", "audit::", "--", "--skip", "audit::limits"]
    steps: list[Command] = [tell, [run, "prepare"], [run, "test", "test_programs.py"]]
    for command in steps:
        output = Processes().run(command, folder / "log", PROJECT, environment)
    print(f"{STORIES}: {output.splitlines()[-1]}")


def _compare_suite(suite: Suite) -> bool:
    tools, folder = fetch_servers()["redis"], _emptied(FOLDER / suite.name)
    build_packages(Processes(), tools, suite.packages)
    prepare: Command = [suite.folder / "run", "prepare"]
    Processes().run(prepare, folder / "prepare.log", suite.folder, tools.environment())
    runs: Mapping[str, Command] = {suite.name: [suite.folder / "run", "test"]}
    if suite.name == "shop":
        maven = ("sh", "-c", 'mvn -B -o surefire:test -Dshop.reports="$REPORT_DIR" "$@"', "mvn")
        runs = {f"shop-{name}": (*maven, *options) for name, options in SHOP_RUNS.items()}
    agree = True
    for name, command in runs.items():
        own = _run(suite, command, "lockyard", folder / name / "lockyard")
        print(f"{name} on lockyard: {_describe(own)}", flush=True)
        for kind in KINDS:
            watched = _run(suite, command, kind, folder / name / kind)
            print(f"{name} on {kind}: {_describe(watched)}", flush=True)
            for finding in sorted(watched.findings ^ own.findings):
                place = "lockyard" if finding in own.findings else kind
                print(f"  only on {place}: {' on '.join(finding)}")
            agree &= watched.findings == own.findings and watched.holds > 0
    return agree


def _run(suite: Suite, command: Command, kind: str, folder: Path) -> Outcome:
    """The suite takes lockyard for Redis too, so that the tests are the same and mark nothing."""
    real_kind, audits = kind if kind in KINDS else "redis", {}
    tools = fetch_servers()[real_kind]
    with servers_of(real_kind, folder) as servers, ExitStack() as stack:
        environment = tools.environment() | start_topologies(servers, "redis")
        for variable, options in TOPOLOGIES.items():
            if kind == "lockyard":
                audits[variable] = stack.enter_context(audited("run", *options))
                environment[variable] = audits[variable].nodes[0]
            else:
                url = f"redis://{environment[variable]}"
                audits[variable] = stack.enter_context(audited("watch", url))
        environment |= {
            "SERVER_KIND": "redis",
            "SERVER_BINARY": str(tools.servers["redis"]),
            "REDIS_URL": f"redis://{environment['REDIS_ADDRESS']}",
            "REPORT_DIR": str(_emptied(folder / "reports")),
            "LOCKYARD_WATCH": "1",
        }
        # Failed tests are counted below. The buggy shop's are meant to fail.
        with suppress(Failure):
            Processes().run(command, folder / "test.log", suite.folder, environment)
    for variable, audit in audits.items():
        (folder / f"{variable}.txt").write_text(audit.text, encoding="utf-8")
    cases = read_cases(folder / "reports")
    return Outcome(
        len(cases),
        {case.name for case in cases if case.fault},
        sum(one["holds"] for audit in audits.values() for one in audit.report["patterns"]),
        {finding for audit in audits.values() for finding in audit.drawn("rule", "pattern")},
    )


def _describe(outcome: Outcome) -> str:
    tests = f"{outcome.tests} tests, {len(outcome.failed)} failed"
    return f"{tests}; {outcome.holds} holds, {len(outcome.findings)} findings"


def _emptied(folder: Path) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    return folder
