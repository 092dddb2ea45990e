"""What a suite's folder declares."""

import re
from dataclasses import dataclass
from pathlib import Path

from . import CONFORMANCE, Failure


@dataclass(frozen=True)
class Library:
    # Searched for in each test's "classname.testname".
    tests: re.Pattern[str]
    name: str
    version: str


@dataclass(frozen=True)
class Suite:
    folder: Path
    libraries: tuple[Library, ...]

    @property
    def name(self) -> str:
        return self.folder.name

    def runs_on(self, kind: str) -> bool:
        return kind == "lockyard" or not (self.folder / "lockyard-only").exists()


def find_suites() -> dict[str, Suite]:
    folders = sorted(run.parent for run in CONFORMANCE.glob("*/run"))
    return {f.name: Suite(f, _read_libraries(f / "libraries.tsv")) for f in folders}


def _read_libraries(path: Path) -> tuple[Library, ...]:
    lines = path.read_text(encoding="utf-8-sig").splitlines() if path.exists() else []
    libraries = []
    for number, line in enumerate(lines, 1):
        if not line.strip() or line.startswith("#"):
            continue
        try:
            pattern, name, version = (field.strip() for field in line.split("\t"))
            libraries.append(Library(re.compile(pattern), name, version))
        except (ValueError, re.error) as error:
            wanted = "a regex, a name and a version, with tabs between"
            raise Failure(f"{path}:{number}: expected {wanted} ({error})") from error
    if not libraries:
        raise Failure(f"{path} is missing or lists no library")
    return tuple(libraries)
