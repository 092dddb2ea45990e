"""Runs of the shop's own tests. Each costs a start of Spring, so each is made only once."""

import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

from driver.junit import Case, read_cases
from support.yard import ON_LOCKYARD

SHOP = Path(__file__).parent
# Only a run that hangs takes this long.
RUN_SECONDS_MAX = 600
BUGGY = "-Dspring.profiles.active=buggy"


@dataclass(frozen=True)
class Run:
    status: int
    output: str
    cases: list[Case]
    # The auditor's JSON reports, one for each server. There are none on Redis.
    reports: list[dict]

    @property
    def failed(self) -> set[str]:
        return {case.name for case in self.cases if case.fault}


def run_tests(folder: Path, command: list, **variables: str) -> Run:
    # Without $LOCKYARD, the package takes the binary inside it.
    inherited = {name: value for name, value in os.environ.items() if "LOCKYARD" not in name}
    process = subprocess.run(
        command,
        cwd=SHOP,
        env={**inherited, **variables},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=RUN_SECONDS_MAX,
    )
    cases = read_cases(folder)
    assert cases, process.stdout
    reports = [json.loads(path.read_text(encoding="utf-8")) for path in folder.glob("*.json")]
    return Run(process.returncode, process.stdout, cases, reports)


def run_maven(folder: Path, *options: str) -> Run:
    command = ["mvn", "--batch-mode", "--offline", "surefire:test", f"-Dshop.reports={folder}"]
    if not ON_LOCKYARD:
        redis = f"redis://{os.environ['REDIS_ADDRESS']}"
        return run_tests(folder, [*command, "-Dlockyard.enabled=false"], REDIS_URL=redis)
    report = f"--report {folder}/audit-{{pid}}.json"
    return run_tests(folder, [*command, *options], LOCKYARD_OPTIONS=report)


@pytest.fixture(scope="session")
def mended(tmp_path_factory):
    """Every test, by Maven. On lockyard it has two forks, which on Redis would wipe each other."""
    return run_maven(tmp_path_factory.mktemp("mended"), "-DforkCount=2")


@pytest.fixture(scope="session")
def buggy_single_threaded(tmp_path_factory):
    """By plain Maven."""
    folder = tmp_path_factory.mktemp("single-threaded")
    return run_maven(folder, BUGGY, "-DexcludedGroups=contention")


@pytest.fixture(scope="session")
def buggy_contended(tmp_path_factory):
    """By JUnit's console launcher, under `lockyard run`."""
    folder = tmp_path_factory.mktemp("contended")
    libraries = (SHOP / "target" / "class-path.txt").read_text(encoding="utf-8")
    (launcher,) = (SHOP / "target").glob("junit-platform-console-standalone-*.jar")
    command = [
        *(os.environ["LOCKYARD"], "run", "--audit", "--report", folder / "audit.json", "--"),
        *(
            "java",
            "-XX:TieredStopAtLevel=1",
            "-XX:+UseSerialGC",
            BUGGY,
            "-jar",
            launcher,
            "execute",
        ),
        *("--class-path", f"target/test-classes:target/classes:{libraries}"),
        *("--select-class", "shop.ContentionTest", "--include-engine", "junit-jupiter"),
        *("--reports-dir", folder),
    ]
    return run_tests(folder, command)
