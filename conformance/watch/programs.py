"""The lock programs of the project's other tests, in one form."""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from driver import PROJECT

WAIT = "YARD.CLOCK ADVANCE "
TOKENS = {
    "$A": "5f0c1b9e-41d7-4c1a-8a55-0d6a4f1b7c2e",
    "$B": "b7e2a6d3-90c4-47fb-b1de-63f5c8a02d19",
}
# Faults, the marks of tests, native locks and the like.
LOCKYARDS_OWN = re.compile(rf"(?!{WAIT}\d+$)YARD\.|.*\bLOCK\.[A-Z]+\b")


class Step(NamedTuple):
    client: str
    node: int
    # An inline command.
    line: str


class Program(NamedTuple):
    name: str
    steps: tuple[Step, ...]
    flags: tuple[str, ...] = ()

    @property
    def nodes(self) -> int:
        return 1 + max(step.node for step in self.steps)


def all_programs() -> list[Program]:
    """Each that a real server can run, once."""
    programs = {
        (program.steps, program.flags): program
        for program in (*_stories(), *_examples_of_rules(), *_public_bugs())
        if program.steps and not any(LOCKYARDS_OWN.match(step.line) for step in program.steps)
    }
    return sorted(programs.values())


def _public_bugs() -> Iterator[Program]:
    for case in json.loads((PROJECT / "tests/wire/audit/programs.json").read_bytes()):
        steps = (Step(who, 0, " ".join(map(_quoted, words))) for who, *words in case["steps"])
        yield Program(case["name"], tuple(steps), tuple(case.get("flags", ())))


def _quoted(word: str) -> str:
    if re.fullmatch(r"[\w.:-]+", word, re.ASCII):
        return word
    return '"' + re.sub(r'[^ -~]|["\\]', lambda byte: f"\\x{ord(byte[0]):02x}", word) + '"'


def _examples_of_rules() -> Iterator[Program]:
    page = (PROJECT / "docs/rules.md").read_text(encoding="utf-8")
    for short, token in TOKENS.items():
        page = page.replace(short, token)
    for section in page.split("\n## ")[1:]:
        rule = section.partition("\n")[0]
        for example in re.findall(r"```text\n(\w+> .*?)\n```", section, re.DOTALL):
            lines = re.sub(r"(?m)^wait ", f"test> {WAIT}", example).splitlines()
            parts = (line.partition("> ") for line in lines)
            yield Program(rule, tuple(Step(who, 0, line) for who, _, line in parts))


def _stories() -> Iterator[Program]:
    """Those of tests/wire/audit, if `compare` has had them written out."""
    path = os.environ.get("STORIES")
    for story in map(json.loads, Path(path).read_bytes().splitlines() if path else ()):
        yield Program(story["test"], tuple(Step(*step) for step in story["steps"]))
