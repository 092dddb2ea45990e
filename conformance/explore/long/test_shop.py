"""The Spring Boot shop, explored from its single-threaded tests."""

from support.exploring import SUITE, Program


def explore(profile, *options):
    maven = ["mvn", "--batch-mode", "--offline", "surefire:test", "-DexcludedGroups=contention"]
    # Redisson's own default. It waits that long for each reply that is lost.
    command = [*maven, "-Dshop.timeout=3000", f"-Dspring.profiles.active={profile}", *options]
    return Program(command, folder=SUITE.parent / "shop").under("explore", "--budget", "15m")


def test_the_ignored_refusal_and_the_missing_finally_are_proved():
    # The other test of payouts throws, and so shows the leak to the auditor.
    outcome = explore("buggy", "-Dtest=*Test,!PayoutsTest#nobodyIsPaidMoreThanTheyEarned")
    found = {(one["mishap"], one["rule"], one["pattern"]) for one in outcome.provoked}
    assert found == {
        ("rival", "ignored-refusal", "lock:sale:*"),
        ("work-error", "leaked-lock", "lock:earnings:*"),
    }, outcome.output
    advice = {(one["rule"], one["pattern"]) for one in outcome.report["advice"]}
    assert ("not-held", "lock:coupon:*") in advice, outcome.output


def test_the_mended_shop_draws_no_finding():
    outcome = explore("mended")
    assert (outcome.status, outcome.report["findings"]) == (0, []), outcome.output
