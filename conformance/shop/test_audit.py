"""What the auditor says of the shop, whose tests know nothing of it."""

import re
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

import pytest

SOURCES = {path.name: path for path in Path(__file__).with_name("src").rglob("*.java")}
# It runs before the test which shows that a lock guards gift cards.
TOP_UP = "GiftCardsTest.aTopUpRaisesIt"


class Mistake(NamedTuple):
    name: str
    # A service's keys are `KIND:id` for its data, and `lock:KIND:id` for its lock.
    kinds: tuple[str, ...]
    rule: str
    # Advice will do. Otherwise it must be a finding.
    is_advice: bool = False
    # Rules that are also true of the run.
    also: tuple[str, ...] = ()

    def owns(self, entry):
        key = entry["key"].removeprefix("lock:")
        return any(fnmatchcase(key, f"{kind}:*") for kind in self.kinds)


SINGLE_THREADED = [
    Mistake("unlock before the commit", ("points",), "unguarded-write"),
    Mistake("opposite lock orders", ("wallet", "item"), "lock-order"),
    Mistake("a lease in the wrong unit", ("invoice",), "odd-lease", is_advice=True),
    Mistake("a read before the lock", ("stock",), "unguarded-write"),
    Mistake("a path with no lock", ("giftcard",), "unguarded-write"),
    Mistake("a random key", ("van",), "unguarded-write"),
    # The next test's flush removes the lock before its lease ends.
    Mistake("no finally", ("earnings",), "leaked-lock", is_advice=True),
]
CONTENDED = [
    Mistake(
        "tryLock's answer ignored",
        ("sale",),
        "ignored-refusal",
        also=("lost-update", "unguarded-write"),
    ),
    Mistake("unlock after a refusal", ("coupon",), "not-held", is_advice=True),
    Mistake("a deadlock", ("wallet", "item"), "deadlock", also=("lock-order",)),
    Mistake("200 orders at once", ("stock",), "lost-update", also=("unguarded-write",)),
]


def findings(run):
    return [finding for report in run.reports for finding in report["findings"]]


def entries(run):
    return findings(run) + [advice for report in run.reports for advice in report["advice"]]


def assert_named(run, mistake):
    said = entries(run) if mistake.is_advice else findings(run)
    assert mistake.rule in {entry["rule"] for entry in said if mistake.owns(entry)}, run.output


def assert_nothing_else_is_named(run, mistakes):
    others = [
        (entry["rule"], entry["key"])
        for entry in entries(run)
        if not any(m.owns(entry) and entry["rule"] in (m.rule, *m.also) for m in mistakes)
    ]
    assert not others, run.output


def test_only_the_single_threaded_tests_that_drew_a_finding_fail(buggy_single_threaded):
    run = buggy_single_threaded
    failed = {".".join(name.split(".")[-2:]) for name in run.failed}
    named = {test for finding in findings(run) for test in finding["tests"]}
    assert failed == named - {TOP_UP}, run.output
    assert run.status != 0, run.output


def test_a_finding_that_a_later_test_proves_fails_the_run(buggy_single_threaded):
    _, at_the_end = buggy_single_threaded.output.split("lockyard fails this run:", 1)
    assert f"unguarded-write on giftcard:72, in {TOP_UP}" in at_the_end


@pytest.mark.parametrize("mistake", SINGLE_THREADED, ids=lambda mistake: mistake.name)
def test_single_threaded_tests_show(buggy_single_threaded, mistake):
    assert_named(buggy_single_threaded, mistake)


def test_single_threaded_tests_show_nothing_else(buggy_single_threaded):
    assert_nothing_else_is_named(buggy_single_threaded, SINGLE_THREADED)


def test_every_contention_test_fails_on_the_buggy_shop(buggy_contended):
    assert len(buggy_contended.failed) == len(CONTENDED), buggy_contended.output


@pytest.mark.parametrize("mistake", CONTENDED, ids=lambda mistake: mistake.name)
def test_contention_shows(buggy_contended, mistake):
    assert_named(buggy_contended, mistake)


def test_contention_shows_nothing_else(buggy_contended):
    assert_nothing_else_is_named(buggy_contended, CONTENDED)


@pytest.mark.parametrize("name", ["buggy_single_threaded", "buggy_contended"])
def test_each_line_is_one_that_sends_its_command(request, name):
    # A script takes or releases a lock, and a commit has the line of the write that it queued.
    calls = {"GET": r"\.get", "SET": r"\.set", "EXEC": r"\.set", "MULTI": r"\.set"}
    for entry in entries(request.getfixturevalue(name)):
        assert entry["sites"], entry
        for event in entry["events"]:
            for site in event.get("sites", []):
                line = SOURCES[site["file"]].read_text().splitlines()[site["line"] - 1]
                lock_call = r"\.unlock" if event.get("intent") == "release" else r"\.(try)?lock"
                call = calls.get(event["command"].split()[0])
                assert re.search(call or lock_call, line, re.IGNORECASE), event


def test_the_mended_shop_draws_no_finding(mended):
    assert [report["outcome"] for report in mended.reports] == ["passed", "passed"], mended.output
    assert findings(mended) == [], mended.output
