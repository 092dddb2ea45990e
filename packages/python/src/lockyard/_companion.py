"""The `lockyard companion` process, which serves for as long as its standard input is open."""

from __future__ import annotations

import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from ._connection import LockyardError, call_in_forked_child

_HOW_TO_BUILD = "Build one with `cargo build --release` in a clone, and name it in $LOCKYARD"


def bundled_binary() -> str:
    name = "lockyard.exe" if sys.platform == "win32" else "lockyard"
    binary = Path(__file__).parent / "bin" / name
    if not binary.exists():
        raise LockyardError(f"this package has no binary for {sys.platform}. {_HOW_TO_BUILD}")
    return str(binary)


class Companion:
    def __init__(self, options: Sequence[str], folder: Path) -> None:
        self.mode = ""
        # The variables that point an application at the server. None is for one to unset.
        self.variables: dict[str, str | None] = {}
        chosen = os.environ.get("LOCKYARD")
        binary = chosen or bundled_binary()
        program = os.path.abspath(binary) if os.path.dirname(binary) else binary
        try:
            self._process = subprocess.Popen(
                [program, "companion", *options],
                cwd=folder,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                encoding="utf-8",
                errors="replace",
            )
        except OSError as error:
            advice = "" if chosen else f". Is it for another platform? {_HOW_TO_BUILD}"
            raise LockyardError(f"cannot run {binary}: {error.strerror}{advice}") from error
        assert self._process.stdin
        assert self._process.stdout
        self._input, self._output = self._process.stdin, self._process.stdout
        # A forked child that kept the pipe would keep the server alive.
        call_in_forked_child(self._input.close)
        self._read_until_ready()

    def export_variables(self) -> None:
        for name, value in self.variables.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value

    def stop(self) -> tuple[bool, str]:
        """Answers whether the run must fail, and the text for the user."""
        self._input.close()
        with self._output:
            text = self._output.read()
        status = self._process.wait()
        if status not in (0, 66):
            text += f"lockyard ended with status {status}, so the audit is incomplete.\n"
        return status != 0, text

    def _read_until_ready(self) -> None:
        for line in self._output:
            word, _, rest = line.rstrip("\n").partition(" ")
            if word == "ready":
                return
            if word == "error":
                self.stop()
                raise LockyardError(rest)
            if word == "mode":
                self.mode = rest
            elif word == "set":
                name, _, value = rest.partition("=")
                self.variables[name] = value
            elif word == "unset":
                self.variables[rest] = None
        self.stop()
        status = self._process.returncode
        raise LockyardError(f"the server ended with status {status} before it was ready")
