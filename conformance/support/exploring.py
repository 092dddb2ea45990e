"""Runs a command under lockyard, and reads the report."""

import json
import os
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

SUITE = Path(__file__).parent.parent / "explore"
# Only a run that hangs takes this long.
RUN_SECONDS_MAX = 1200


@dataclass(frozen=True)
class Outcome:
    status: int
    output: str
    report: dict[str, Any]

    @property
    def provoked(self) -> list[dict[str, Any]]:
        """The explorer's findings, without the auditor's."""
        return [finding for finding in self.report["findings"] if "mishap" in finding]


@dataclass(frozen=True)
class Program:
    command: Sequence[str | Path]
    variables: Mapping[str, str] = field(default_factory=dict)
    folder: Path = SUITE

    def under(self, *arguments: str) -> Outcome:
        """`arguments` are lockyard's, from its subcommand on."""
        with TemporaryDirectory() as scratch:
            report = Path(scratch, "report.json")
            process = subprocess.run(
                [os.environ["LOCKYARD"], *arguments, "--report", report, "--", *self.command],
                cwd=self.folder,
                env={**os.environ, **self.variables, "TMPDIR": scratch},
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
                timeout=RUN_SECONDS_MAX,
            )
            assert report.exists(), process.stdout
            return Outcome(process.returncode, process.stdout, json.loads(report.read_bytes()))


def pytest_on(file: str, **variables: str) -> Program:
    command = [os.environ["PYTHON"], "-m", "pytest", "--lockyard", "--tb=line", "--rootdir=.", file]
    return Program(
        command, {"PYTHONPATH": str(SUITE / "target/python"), **variables}, SUITE / "python"
    )


def junit_on(test_class: str, class_path: str, **variables: str) -> Program:
    java = ["java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp", class_path]
    launcher = ["org.junit.platform.console.ConsoleLauncher", "execute", "--details=summary"]
    options = ["--include-engine=junit-jupiter", f"--select-class={test_class}"]
    return Program([*java, *launcher, *options], variables)


def bank(language: str, form: str) -> Program:
    if language == "python":
        return pytest_on("test_bank.py", BANK=form)
    return junit_on("bank.BankTest", "target/bank:target/lib/*", BANK=form)
