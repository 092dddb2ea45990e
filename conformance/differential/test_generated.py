"""Random sequences. SEEDS=7 replays one seed, and SEEDS=100-5000 makes a long run."""

import os

import pytest
from rig.generator import Route, Step, explore, generate, shrink
from rig.grammar import STREAM_RULES
from rig.pair import start_pair

STEPS = 250


def seeds():
    bounds = [int(bound) for bound in os.environ.get("SEEDS", "1-25").split("-")]
    return range(bounds[0], bounds[-1] + 1)


def test_random_sequences_agree(private_pair, protocol):
    private_pair.protocol = protocol
    for seed in seeds():
        if report := explore(private_pair, seed, STEPS):
            pytest.fail(report, pytrace=False)


def test_random_sequences_on_streams_agree(protocol):
    """Among all commands, a group seldom gets far. Small nodes give `~` something to remove."""
    with start_pair("--stream-node-max-entries", "3") as pair:
        pair.protocol = protocol
        for seed in seeds():
            if report := explore(pair, seed, STEPS, STREAM_RULES):
                pytest.fail(report, pytrace=False)


def test_a_seed_always_gives_the_same_steps_by_every_route():
    assert generate(3, STEPS) == generate(3, STEPS) != generate(4, STEPS)
    assert {step.route for step in generate(3, STEPS)} == set(Route)


def test_shrinking_keeps_only_what_the_failure_needs():
    steps = generate(1, STEPS)
    needed = [step.calls[0] for step in steps if step.calls[0].words[0] == "ZADD"][:2]

    def fails(candidate):
        calls = [call for step in candidate for call in step.calls]
        return all(call in calls for call in needed)

    assert shrink(steps, fails) == [Step(Route.DIRECT, (call,)) for call in needed]


def test_a_real_difference_is_found_and_shrunk():
    with start_pair() as pair:
        pair.admin.redis.ask("CONFIG SET maxmemory 1")
        report = explore(pair, 1, 40)
    assert report.startswith("seed 1, RESP2")
    assert "OOM" in report
    assert len(report.partition("differ")[0].splitlines()) <= 5
