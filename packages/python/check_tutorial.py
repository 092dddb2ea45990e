"""Follows docs/tutorial.md in an empty folder: python check_tutorial.py WHEEL

A `python` block is saved under the name in its first line. The commands of the `console` blocks
run in one shell, and each must print what the page shows, where `...` stands for any text.
"""

import doctest
import os
import re
import shlex
import subprocess
import sys
import tempfile
import venv
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).resolve().parent
PAGE = HERE.parents[1] / "docs" / "tutorial.md"
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
FILE_NAME = re.compile(r"# (\w+\.py)\n")
TIME_OR_TOKEN = re.compile(r"\+\d+\.\d{3} s|\b[0-9a-f]{32}\b")
# The wheel stands in for the clone, whose build .ci/install-check tests.
CLONE = "path/to/lockyard"
TIME_LIMIT_SECONDS = 600


class Step(NamedTuple):
    command: str
    output: str


def read_steps(page: str) -> list[Step]:
    steps = []
    for language, text in BLOCK.findall(page):
        if language == "python" and (name := FILE_NAME.match(text)):
            steps.append(Step(f"printf %s {shlex.quote(text)} >{name[1]}", ""))
        elif language == "console" and text.startswith("$ "):
            for entry in re.split(r"^\$ ", text, flags=re.MULTILINE)[1:]:
                steps.append(Step(*entry.split("\n", 1)))
        else:
            sys.exit(f"{PAGE}: this block is neither a named file nor commands:\n{text}")
    if not steps:
        sys.exit(f"{PAGE} has no steps")
    return steps


def run(commands: list[str], scratch: Path) -> list[str]:
    """What each command printed."""
    project = scratch / "project"
    project.mkdir()
    # Giving it a pip of its own would add several seconds.
    venv.create(project / ".venv", symlinks=True)
    script = [
        ". .venv/bin/activate",
        f'pip() {{ {shlex.quote(sys.executable)} -m pip --python .venv "$@"; }}',
        *(f"{{ {command}\n}} >../{n}.out 2>&1" for n, command in enumerate(commands)),
    ]
    environment = {
        **os.environ,
        "PIP_CONSTRAINT": (HERE / "tests" / "requirements.txt").as_uri(),
        "PIP_COMPILE": "no",
        # The explorer leaves a folder behind.
        "TMPDIR": str(scratch),
    }
    subprocess.run(
        ["bash", "-c", "\n".join(script)],
        cwd=project,
        env=environment,
        stdin=subprocess.DEVNULL,
        timeout=TIME_LIMIT_SECONDS,
    )
    return [(scratch / f"{n}.out").read_text(encoding="utf-8") for n in range(len(commands))]


def matches(shown: str, printed: str) -> bool:
    shown, printed = (TIME_OR_TOKEN.sub("#", text) for text in (shown, printed))
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    return doctest.OutputChecker().check_output(shown, printed, flags)


def main(wheel: Path) -> None:
    steps = read_steps(PAGE.read_text(encoding="utf-8"))
    commands = [step.command.replace(CLONE, shlex.quote(str(wheel.resolve()))) for step in steps]
    with tempfile.TemporaryDirectory() as scratch:
        outputs = run(commands, Path(scratch))
    transcript = ""
    for step, printed in zip(steps, outputs):
        transcript += f"$ {step.command}\n{printed}"
        if not matches(step.output, printed):
            sys.exit(f"{transcript}\nFor that last command, {PAGE} shows:\n{step.output}")
    print(f"the tutorial's {len(steps)} steps went as it shows")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
