"""The `lockyard companion` process, which serves for as long as its standard input is open."""

from __future__ import annotations

import os
import platform
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from ._connection import LockyardError


def bundled_binary() -> str:
    machine = f"{sys.platform}-{platform.machine()}"
    binary = Path(__file__).parent / "bin" / machine / "lockyard"
    if not binary.exists():
        raise LockyardError(
            f"this package has no binary for {machine}. "
            "Build one with `cargo build --release` in a clone, and name it in $LOCKYARD"
        )
    return str(binary)


class Companion:
    def __init__(self, options: Sequence[str], folder: Path) -> None:
        self.mode = ""
        # The variables that point an application at the server. None is for one to unset.
        self.variables: dict[str, str | None] = {}
        binary = os.environ.get("LOCKYARD") or bundled_binary()
        try:
            self._process = subprocess.Popen(
                [os.path.abspath(binary) if os.sep in binary else binary, "companion", *options],
                cwd=folder,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                encoding="utf-8",
                errors="replace",
            )
        except OSError as error:
            raise LockyardError(f"cannot run {binary}: {error.strerror}") from error
        assert self._process.stdin
        assert self._process.stdout
        self._input, self._output = self._process.stdin, self._process.stdout
        # A forked child that kept the pipe would keep the server alive.
        os.register_at_fork(after_in_child=self._input.close)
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
