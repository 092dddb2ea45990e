"""What a suite's folder declares."""

import re
from dataclasses import dataclass
from pathlib import Path

from . import CONFORMANCE, Failure

LOCKYARD_ONLY = "lockyard-only"


@dataclass(frozen=True)
class Library:
    # Searched for in each test's "classname.testname".
    tests: re.Pattern[str]
    name: str
    version: str
    # Its tests use lockyard's own commands or topologies, so the suite leaves them out on Redis.
    lockyard_only: bool

    def runs_on(self, kind: str) -> bool:
        return kind == "lockyard" or not self.lockyard_only


@dataclass(frozen=True)
class Suite:
    folder: Path
    libraries: tuple[Library, ...]

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def packages(self) -> list[str]:
        """The languages whose packages it needs in dist/."""
        listed = self.folder / "packages.txt"
        return listed.read_text(encoding="utf-8-sig").split() if listed.exists() else []

    def runs_on(self, kind: str) -> bool:
        return kind == "lockyard" or not (self.folder / LOCKYARD_ONLY).exists()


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
            pattern, name, version, *marks = (field.strip() for field in line.strip().split("\t"))
            if marks not in ([], [LOCKYARD_ONLY]):
                raise ValueError(f"unexpected {' '.join(marks)!r}")
            libraries.append(Library(re.compile(pattern), name, version, bool(marks)))
        except (ValueError, re.error) as error:
            wanted = f"a regex, a name, a version and perhaps {LOCKYARD_ONLY}, with tabs between"
            raise Failure(f"{path}:{number}: expected {wanted} ({error})") from error
    if not libraries:
        raise Failure(f"{path} is missing or lists no library")
    return tuple(libraries)
