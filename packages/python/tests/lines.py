"""Tests name a line by what it says, so that they survive an edit above it."""

from pathlib import Path

HERE = Path(__file__).parent


def site(file, text):
    """`file:line` of the one line that has this text."""
    path = next(path for path in (HERE / file, HERE / "shop" / file) if path.exists())
    (number,) = (n for n, line in enumerate(path.read_text().splitlines(), 1) if text in line)
    return f"{file}:{number}"


def said_by(caller):
    """The text of the line that a caller names."""
    return (HERE / caller.file).read_text().splitlines()[caller.line - 1].strip()
