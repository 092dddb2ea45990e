"""Generated scripts as plans, in the VM and in Redis. SEEDS=7 replays one, and 1-50000 many."""

import os

import pytest
from rig.pair import Difference
from rig.script_generator import generate

SETUP = """
    FLUSHALL
    SET text token
    HSET hash token 1 count 5
    RPUSH list a 2 ''
"""


@pytest.mark.parametrize("plans", ["yes", "no"], ids=["plans", "vm"])
def test_generated_scripts_agree(private_pair, protocol, plans):
    private_pair.reset()
    both = private_pair.connect(protocol)
    assert both.lockyard.ask(f"CONFIG SET script-plans {plans}", "CONFIG RESETSTAT").text == b"OK"
    # Lua orders strings by the server's locale, and lockyard has only this one.
    assert both.redis.ask("CONFIG SET locale-collate C").text == b"OK"
    bounds = [int(bound) for bound in os.environ.get("SEEDS", "1-1500").split("-")]
    seeds = range(bounds[0], bounds[-1] + 1)
    for seed in seeds:
        command = generate(seed)
        try:
            both.same(SETUP, command)
            both.same_keys()
        except Difference as difference:
            pytest.fail(f"seed {seed}, {command[2:]}\n{command[1]}\n{difference}", pytrace=False)
    planned = int(both.lockyard.info("everything")["script_runs_plan"])
    assert planned >= len(seeds) // 4 if plans == "yes" else planned == 0
