"""What `explore` finds in lock libraries that are used as their manuals show."""

import pytest

from support.exploring import SUITE, Program, junit_on, pytest_on

JAVA_PATH = "target/libraries:../java/target/lib/shared/*:target/lib/*"
SELF_REFUSAL = ("lost-reply", "self-refusal")


def go(library):
    return Program([SUITE / "target/go-explored", library])


def node(library):
    return Program(["node", "../node/explored.js", library])


# For each program, the mishap, the rule and the key of each finding. docs/clients.md explains them.
CASES = {
    "python": (pytest_on("test_sales.py"), {(*SELF_REFUSAL, "lock:stock:host")}),
    "java": (
        junit_on("libraries.LibrariesTest", JAVA_PATH),
        {
            (*SELF_REFUSAL, "job-lock:default:default"),
            (*SELF_REFUSAL, "job-lock:default:safe"),
            ("takeover", "stolen-release", "job-lock:default:default"),
        },
    ),
    "redsync": (go("redsync"), set()),
    "redislock": (go("redislock"), set()),
    "rueidislock": (go("rueidislock"), {(*SELF_REFUSAL, "rueidislock:0:lock:stock:7")}),
    "redlock": (node("redlock"), set()),
    "mutex": (node("mutex"), {(*SELF_REFUSAL, "mutex:lock:stock:7")}),
    "semaphore": (node("semaphore"), set()),
    "rslock": (Program([SUITE.parent / "rust/target/debug/examples/explored"]), set()),
}


@pytest.mark.parametrize("name", CASES)
def test_it_finds_what_the_docs_list(name):
    program, listed = CASES[name]
    outcome = program.under("explore")
    found = {(one["mishap"], one["rule"], one["key"]) for one in outcome.provoked}
    assert found == listed, outcome.output
    assert "survived" in {cell["outcome"] for cell in outcome.report["explored"]}, outcome.output
