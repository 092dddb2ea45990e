"""The table of results, and its copy in docs/clients.md."""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from . import PROJECT, Failure
from .runner import Outcome
from .suites import Library

DOCS = PROJECT / "docs" / "clients.md"
HEADER = "| language | library | version | on lockyard | on Redis |\n" + "| --- " * 5 + "|\n"
NOT_RUN = "not run"


class Row(NamedTuple):
    language: str
    library: str
    version: str
    lockyard: str
    redis: str

    @property
    def subject(self) -> tuple[str, str, str]:
        return self.language, self.library, self.version


def result_rows(outcomes: Iterable[Outcome]) -> list[Row]:
    return [
        Row(
            outcome.suite.name,
            library.name,
            library.version,
            _result(outcome, library, "lockyard"),
            _result(outcome, library, "redis"),
        )
        for outcome in outcomes
        for library in outcome.suite.libraries
    ]


def markdown(rows: Iterable[Row]) -> str:
    return HEADER + "".join(f"| {' | '.join(row)} |\n" for row in rows)


def check_docs(rows: Sequence[Row], suite_names: Collection[str]) -> None:
    _, documented, _ = _read_docs()
    wanted = _merge(documented, rows, suite_names)
    if [row.subject for row in documented] != [row.subject for row in wanted]:
        raise Failure(f"the table in {DOCS} is stale; run again with --write-docs")


def write_docs(rows: Sequence[Row], suite_names: Collection[str]) -> None:
    before, documented, after = _read_docs()
    table = markdown(_merge(documented, rows, suite_names))
    DOCS.write_text(before + table + after, encoding="utf-8")


def _result(outcome: Outcome, library: Library, kind: str) -> str:
    if not outcome.suite.runs_on(kind):
        return "n/a"
    if not library.runs_on(kind):
        return "needs lockyard"
    if kind not in outcome.cases:
        return NOT_RUN
    cases = outcome.cases_of(library, kind)
    if not cases:
        return "no tests"
    failed = sum(1 for case in cases if case.fault)
    return f"{failed} of {len(cases)} failed" if failed else "passed"


def _merge(old: Sequence[Row], new: Sequence[Row], suite_names: Collection[str]) -> list[Row]:
    """A partial run keeps what is known of the other suites and of the other server."""
    untouched = set(suite_names) - {row.language for row in new}
    merged = [row for row in old if row.language in untouched]
    known = {row.subject: row for row in old}
    for row in new:
        cells = zip(row, known.get(row.subject, row), strict=True)
        merged.append(Row(*(before if now == NOT_RUN else now for now, before in cells)))
    return sorted(merged, key=lambda row: row.language)


def _read_docs() -> tuple[str, list[Row], str]:
    before, header, rest = DOCS.read_text(encoding="utf-8").partition(HEADER)
    if not header:
        raise Failure(f"{DOCS} has no table that starts with:\n{HEADER}")
    rows = []
    while rest.startswith("|"):
        line, _, rest = rest.partition("\n")
        cells = [cell.strip() for cell in line.strip().strip("|").split("|")]
        if len(cells) != len(Row._fields):
            raise Failure(f"{DOCS}: this row does not have {len(Row._fields)} cells: {line}")
        rows.append(Row(*cells))
    return before, rows, rest
