"""One audit, by `lockyard run` or by `lockyard watch`, for as long as a `with` block."""

import json
import os
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from driver.processes import read_log
from driver.servers import READY_SECONDS_MAX, wait_until

from .real_servers import lockyard

# Its line says that the audit has begun, and the end of its input ends the audit.
COMMAND = ("sh", "-c", 'echo "$LOCKYARD_NODES" && exec cat')
REPORTS = ("report.json", "report.html", "report.xml")


@dataclass
class Audit:
    # `host:port` of each node, under `run`.
    nodes: list[str]
    log: Path
    # These are filled in at the end. `text` is all that it printed and wrote.
    report: dict[str, Any] = field(default_factory=dict)
    text: str = ""

    def await_line(self, words: str) -> None:
        wait_until(lambda: words in read_log(self.log), f"{words!r} from the audit")

    def drawn(self, *fields: str, part: str = "findings") -> list[tuple[Any, ...]]:
        return sorted(tuple(entry[name] for name in fields) for entry in self.report[part])


@contextmanager
def audited(*arguments: str, env: Mapping[str, str] | None = None) -> Iterator[Audit]:
    """The arguments start with `run` or `watch`."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        log, reports = folder / "log", [f"--report={report}" for report in REPORTS]
        with (
            log.open("wb") as errors,
            subprocess.Popen(
                [lockyard(), *arguments, *reports, "--", *COMMAND],
                cwd=folder,
                env={**os.environ, **(env or {})},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                text=True,
            ) as process,
        ):
            line = process.stdout and process.stdout.readline()
            assert line, read_log(log)
            audit = Audit(line.strip().split(","), log)
            yield audit
            process.communicate(timeout=READY_SECONDS_MAX)
        assert process.returncode in (0, 66, 67), read_log(log)
        audit.report = json.loads(read_log(folder / REPORTS[0]))
        audit.text = "".join(read_log(folder / name) for name in ("log", *REPORTS))
