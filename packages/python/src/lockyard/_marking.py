"""Tells the server where each test begins and ends, and fails the test that drew a finding."""

from __future__ import annotations

from collections.abc import Generator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Literal

import pytest
from _pytest import runner

from ._connection import Client, LockyardError, encode
from ._source import register_fixture, register_test
from ._yard import Yard

_END = encode(("YARD.TEST", "END", "EXPLAIN"))
_END_PASSED = encode(("YARD.TEST", "END", "EXPLAIN", "PASSED"))


@dataclass
class _Test:
    # It ran beside another test, so a finding could be either's.
    overlapped: bool
    call_report: pytest.TestReport | None = None
    next_item: pytest.Item | None = None
    problems: list[str] = field(default_factory=list)


class Marking:
    def __init__(self, config: pytest.Config, control: Client, yard: Yard) -> None:
        self._control = control
        self._yard = yard
        self._yard_is_lent = False
        self._running: dict[str, _Test] = {}
        self._already_begun: pytest.Item | None = None
        self._held_back: dict[pytest.Item, pytest.TestReport] = {}
        # No hook can hold a report back. Taking over pytest_runtest_protocol would, but would shut
        # out the plugins that rerun tests.
        self._call_and_report = runner.call_and_report
        patch = pytest.MonkeyPatch()
        patch.setattr(runner, "call_and_report", self._report_the_call_after_teardown)
        config.add_cleanup(patch.undo)

    def lend_yard(self) -> Yard:
        self._yard_is_lent = True
        return self._yard

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        if isinstance(item, pytest.Function):
            register_test(item.function, item.originalname)
        self._running.pop(item.nodeid, None)
        for other in self._running.values():
            other.overlapped = True
        self._running[item.nodeid] = _Test(overlapped=bool(self._running))
        if item is not self._already_begun:
            self._control.call("YARD.TEST", "BEGIN", item.nodeid)
        self._already_begun = None

    @pytest.hookimpl(tryfirst=True)
    def pytest_fixture_setup(self, fixturedef: pytest.FixtureDef[Any]) -> None:
        register_fixture(fixturedef.func)

    # First, so that the fixtures' tear-down meets no fault and no dead node.
    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_teardown(self, item: pytest.Item, nextitem: pytest.Item | None) -> None:
        test = self._running.get(item.nodeid)
        if test:
            test.next_item = nextitem
        if test and self._yard_is_lent:
            try:
                unfired = self._yard._restore()
                test.problems += [f"The fault `{fault}` never fired." for fault in unfired]
            except LockyardError as error:
                # Raised, it would keep the fixtures from being torn down.
                test.problems.append(f"lockyard: {error}")
            self._yard_is_lent = False

    # Outermost, so that pytest has already decided on skips and expected failures.
    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, Any, None]:
        outcome = yield
        if outcome.excinfo:
            return
        report = outcome.get_result()
        if report.when == "call" and item.nodeid in self._running:
            self._running[item.nodeid].call_report = report
        elif report.when == "teardown" and item.nodeid in self._running:
            self._end(self._running.pop(item.nodeid), item, report)

    def _end(self, test: _Test, item: pytest.Item, teardown: pytest.TestReport) -> None:
        call = test.call_report
        # What these drew is left for the end of the run.
        if test.overlapped:
            return
        if not call or (call.skipped and not hasattr(call, "wasxfail")):
            # What it expected must not pass to the next test. The answer is that it never came.
            with suppress(LockyardError):
                self._control.call("YARD.TEST", "END")
            return
        try:
            passed = call.passed and teardown.passed and not test.problems
            answer = self._end_and_begin(passed, test.next_item if passed else None)
        except LockyardError as error:
            answer = f"lockyard: {error}"
        problems = test.problems if answer == "OK" else [answer.rstrip(), *test.problems]
        if problems:
            _fail(call if item in self._held_back else teardown, "\n\n".join(problems))

    def _end_and_begin(self, passed: bool, following: pytest.Item | None) -> str:
        """One round trip does both, which counts when tests are small. Answers what END did."""
        begin = encode(("YARD.TEST", "BEGIN", following.nodeid)) if following else b""
        end = _END_PASSED if passed else _END
        answer: str = self._control.exchange(end + begin, 2 if begin else 1)[0]
        if answer == "OK":
            self._already_begun = following
        elif following:
            # After a failure, pytest may stop or run the same test again.
            self._control.exchange(_END, 1)
        return answer

    def _report_the_call_after_teardown(
        self,
        item: pytest.Item,
        when: Literal["setup", "call", "teardown"],
        log: bool = True,
        **options: Any,
    ) -> pytest.TestReport:
        """A finding is known only after tear-down, and should show as FAILED and not as ERROR."""
        if when == "setup":
            return self._call_and_report(item, when, log, **options)
        if when == "call":
            self._held_back[item] = self._call_and_report(item, when, False, **options)
            return self._held_back[item]
        if log and _ends_the_run(item, self._held_back.get(item)):
            options["nextitem"] = None
        try:
            report = self._call_and_report(item, when, False, **options)
        finally:
            call = self._held_back.pop(item, None)
            if call and log:
                item.ihook.pytest_runtest_logreport(report=call)
        if log:
            item.ihook.pytest_runtest_logreport(report=report)
        return report


def _ends_the_run(item: pytest.Item, call: pytest.TestReport | None) -> bool:
    """pytest would then tear all fixtures down with this test, had it heard of the failure."""
    failures_max: int = item.config.getoption("maxfail") or 0
    return bool(call and call.failed) and 0 < failures_max <= item.session.testsfailed + 1


def _fail(report: pytest.TestReport, explanation: str) -> None:
    if not report.passed:
        report.sections.append(("lockyard", explanation))
        return
    report.outcome = "skipped" if hasattr(report, "wasxfail") else "failed"
    report.longrepr = explanation
