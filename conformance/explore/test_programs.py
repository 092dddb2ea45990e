"""A bug for each mishap, on a real client: the audit passes it, and `explore` proves it."""

import pytest

from support.exploring import bank

pytestmark = pytest.mark.parametrize("language", ["python", "java"])

# The mishap, the rule and the key.
BUGS = {
    ("rival", "ignored-refusal", "lock:account:7"),
    ("acquire-error", "ignored-refusal", "lock:card:7"),
    ("lost-reply", "self-refusal", "lock:loan:7"),
    ("takeover", "ignored-loss", "lock:batch:7"),
    ("work-error", "leaked-lock", "lock:voucher:7"),
    ("cold-scripts", "leaked-lock", "lock:fee:7"),
    ("cold-scripts", "test-failure", "lock:fee:7"),
    ("pause", "lost-update", "lock:wallet:7"),
}


def unnoticed_refusals(outcome):
    return [one["key"] for one in outcome.report["advice"] if "never granted" in one["message"]]


def test_the_buggy_bank_passes_the_audit(language):
    outcome = bank(language, "buggy").under("run", "--audit")
    assert (outcome.status, outcome.report["findings"]) == (0, []), outcome.output


def test_each_bug_is_proved_with_its_test_and_line_and_nothing_else_is_found(language):
    outcome = bank(language, "buggy").under("explore")
    findings = outcome.report["findings"]
    assert {(one["mishap"], one["rule"], one["key"]) for one in findings} == BUGS, outcome.output
    assert all(one["tests"] and one["sites"] for one in findings), outcome.output
    assert outcome.status == 66
    assert unnoticed_refusals(outcome) == ["lock:customer:7"], outcome.output


def test_the_mended_bank_survives_every_mishap(language):
    outcome = bank(language, "mended").under("explore")
    assert (outcome.status, outcome.report["findings"]) == (0, []), outcome.output
    assert unnoticed_refusals(outcome) == [], outcome.output
    tried = [cell for cell in outcome.report["explored"] if cell["applies"]]
    assert {cell["outcome"] for cell in tried} == {"survived"}, outcome.output
    # Under one lock, no pause can let the two clients meet.
    assert {cell["mishap"] for cell in tried} == {mishap for mishap, _, _ in BUGS} - {"pause"}
