"""Runs of the shop's own tests. Each costs a start of Spring, so each is made once."""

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


@dataclass(frozen=True)
class Run:
    status: int
    output: str
    cases: list[Case]
    # The auditor's JSON report; None on Redis.
    report: dict | None

    @property
    def failed(self) -> set[str]:
        return {case.name for case in self.cases if case.fault}


def run_tests(folder: Path, *options: str) -> Run:
    command = ["mvn", "--batch-mode", "--offline", "surefire:test", f"-Dshop.reports={folder}"]
    report = folder / "audit.json"
    if ON_LOCKYARD:
        command = [os.environ["LOCKYARD"], "run", "--audit", "--report", report, "--", *command]
    process = subprocess.run(
        [*command, *options],
        cwd=SHOP,
        # `lockyard run` replaces this with the address of its own server.
        env={**os.environ, "REDIS_URL": f"redis://{os.environ['REDIS_ADDRESS']}"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=RUN_SECONDS_MAX,
    )
    cases = read_cases(folder)
    assert cases, process.stdout
    audit = json.loads(report.read_text(encoding="utf-8")) if ON_LOCKYARD else None
    return Run(process.returncode, process.stdout, cases, audit)


@pytest.fixture(scope="session")
def mended(tmp_path_factory):
    """Every test, as a plain `mvn test` runs them."""
    return run_tests(tmp_path_factory.mktemp("mended"))


@pytest.fixture(scope="session")
def buggy_single_threaded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("single-threaded")
    return run_tests(folder, "-Dspring.profiles.active=buggy", "-DexcludedGroups=contention")


@pytest.fixture(scope="session")
def buggy_contended(tmp_path_factory):
    folder = tmp_path_factory.mktemp("contended")
    return run_tests(folder, "-Dspring.profiles.active=buggy", "-Dgroups=contention")
