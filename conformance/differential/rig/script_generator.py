"""Seeded scripts in and around what plans can run, from the grammar that the Rust tests use."""

import re
from pathlib import Path
from random import Random

GRAMMAR = Path(__file__).parents[3] / "tests" / "wire" / "script_grammar.txt"
DEPTH_MAX = 7


def _read_rules() -> dict[str, list[str]]:
    rules: dict[str, list[str]] = {}
    ways: list[str] = []
    for line in GRAMMAR.read_text().splitlines():
        if line.startswith(" "):
            weight, way = line.split(maxsplit=1)
            ways += [way.replace("\\n", "\n")] * int(weight)
        else:
            ways = rules[line] = []
    return rules


RULES = _read_rules()


def _expand(text: str, random: Random, depth: int = 0) -> str:
    def expand_rule(name: re.Match[str]) -> str:
        ways = RULES[name[1]]
        return _expand(ways[0] if depth > DEPTH_MAX else random.choice(ways), random, depth + 1)

    return re.sub(r"\$([a-z]+)", expand_rule, text)


def generate(seed: int) -> list[str]:
    """An EVAL, with the keys and arguments that the grammar describes."""
    random = Random(seed)
    script, numeral, name = (_expand(rule, random) for rule in ("$script", "$numeral", "$name"))
    keys = ["text", "hash", "list", "missing"]
    return ["EVAL", script, "4", *keys, "token", "3", numeral.replace("_", " "), name]
