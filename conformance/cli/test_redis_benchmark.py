import csv
import os

import pytest
from redis_tools import run_tool, type_in

ADDRESS = os.environ["REDIS_ADDRESS"]
REQUESTS = 800


@pytest.mark.parametrize("options", [[], ["-P", "16"], ["-3"]], ids=["plain", "pipelined", "resp3"])
def test_the_string_tests_run_with_no_warning(options):
    load = ["-t", "ping,set,get,incr,mset", "-n", str(REQUESTS), "-c", "5"]
    lines = run_tool("redis-benchmark", ADDRESS, "--csv", *load, *options)
    tests = [row["test"] for row in csv.DictReader(lines)]
    assert tests == ["PING_INLINE", "PING_MBULK", "SET", "GET", "INCR", "MSET (10 keys)"]
    assert type_in(ADDRESS, "get counter:__rand_int__") == [f'"{REQUESTS}"']
