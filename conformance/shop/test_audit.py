"""What the auditor says of the shop, whose tests know nothing of it."""

from fnmatch import fnmatchcase
from typing import NamedTuple

import pytest


class Mistake(NamedTuple):
    name: str
    # A service's keys are `KIND:id` for its data, and `lock:KIND:id` for its lock.
    kinds: tuple[str, ...]
    rule: str
    # It must be a finding. Otherwise advice will do.
    firm: bool = False
    # Rules that are also true of the run.
    also: tuple[str, ...] = ()

    def owns(self, entry):
        key = entry["key"].removeprefix("lock:")
        return any(fnmatchcase(key, f"{kind}:*") for kind in self.kinds)


SINGLE_THREADED = [
    Mistake("unlock before the commit", ("points",), "unguarded-write"),
    Mistake("opposite lock orders", ("wallet", "item"), "lock-order", firm=True),
    Mistake("a lease in the wrong unit", ("invoice",), "odd-lease"),
    Mistake("a read before the lock", ("stock",), "unguarded-write"),
    Mistake("a path with no lock", ("giftcard",), "unguarded-write"),
    Mistake("a random key", ("van",), "unguarded-write"),
    Mistake("no finally", ("earnings",), "leaked-lock"),
]
CONTENDED = [
    Mistake(
        "tryLock's answer ignored",
        ("sale",),
        "ignored-refusal",
        also=("lost-update", "unguarded-write"),
    ),
    Mistake("unlock after a refusal", ("coupon",), "not-held"),
    Mistake("a deadlock", ("wallet", "item"), "deadlock", firm=True, also=("lock-order",)),
    Mistake("200 orders at once", ("stock",), "lost-update", also=("unguarded-write",)),
]


def findings(run):
    return [finding for report in run.reports for finding in report["findings"]]


def entries(run):
    return findings(run) + [advice for report in run.reports for advice in report["advice"]]


def assert_named(run, mistake):
    said = findings(run) if mistake.firm else entries(run)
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
    assert failed == {test for finding in findings(run) for test in finding["tests"]}, run.output
    assert run.status != 0, run.output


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


def test_the_mended_shop_draws_no_finding(mended):
    assert [report["outcome"] for report in mended.reports] == ["passed", "passed"], mended.output
    assert findings(mended) == [], mended.output
