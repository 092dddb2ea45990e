"""Reads the JUnit XML that the suites write."""

from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

from . import Failure


@dataclass(frozen=True)
class Case:
    name: str
    # "failure", "error" or "skipped"; None for a pass. A skipped test proves nothing, so it fails.
    fault: str | None


def read_cases(folder: Path) -> list[Case]:
    cases = []
    for report in sorted(folder.rglob("*.xml")):
        try:
            root = ElementTree.parse(report).getroot()
        except ElementTree.ParseError as error:
            raise Failure(f"{report} is not XML: {error}") from error
        for case in root.iter("testcase"):
            faults = (part.tag for part in case if part.tag in ("failure", "error", "skipped"))
            cases.append(Case(f"{case.get('classname')}.{case.get('name')}", next(faults, None)))
    return cases
