"""Child processes that never outlive the driver."""

import os
import shlex
import signal
import subprocess
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from . import Failure

Command = Sequence[str | Path]

# Both only catch a hang, so they leave room for a cold build on a busy machine.
STEP_SECONDS_MAX = 1200
STOP_SECONDS_MAX = 20


class Processes:
    """Starts each child in a process group of its own, so that its children end with it."""

    def __init__(self) -> None:
        self._guard = threading.Lock()
        self._running: set[subprocess.Popen[bytes]] = set()
        self._cancelled = False

    @contextmanager
    def start(
        self, command: Command, log: Path, cwd: Path, env: Mapping[str, str] | None = None
    ) -> Iterator[subprocess.Popen[bytes]]:
        """Runs `command` for as long as the block, with all its output in `log`."""
        log.parent.mkdir(parents=True, exist_ok=True)
        with self._guard, log.open("wb") as output:
            if self._cancelled:
                raise Failure("interrupted")
            try:
                child = subprocess.Popen(
                    command,
                    cwd=cwd,
                    env={**os.environ, **(env or {})},
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=subprocess.STDOUT,
                    start_new_session=True,
                )
            except OSError as error:
                raise Failure(f"cannot run {command[0]}: {error.strerror}") from error
            self._running.add(child)
        try:
            yield child
        finally:
            _stop(child)
            with self._guard:
                self._running.remove(child)

    def run(
        self, command: Command, log: Path, cwd: Path, env: Mapping[str, str] | None = None
    ) -> str:
        """Runs `command` to its end and returns its output, which a failure carries instead."""
        with self.start(command, log, cwd, env) as child:
            try:
                status = child.wait(STEP_SECONDS_MAX)
                outcome = f"exited with status {status}" if status else None
            except subprocess.TimeoutExpired:
                outcome = f"did not end in {STEP_SECONDS_MAX} s"
        if outcome:
            raise Failure(f"{shlex.join(map(str, command))} {outcome}:\n{read_log(log)}")
        return read_log(log)

    def cancel(self) -> None:
        """Ends every child and refuses new ones, which unwinds the threads that wait on them."""
        with self._guard:
            self._cancelled = True
            for child in self._running:
                _signal_group(child, signal.SIGKILL)


def read_log(log: Path) -> str:
    return log.read_text(encoding="utf-8", errors="replace")


def _stop(child: subprocess.Popen[bytes]) -> None:
    _signal_group(child, signal.SIGTERM)
    with suppress(subprocess.TimeoutExpired):
        child.wait(STOP_SECONDS_MAX)
    _signal_group(child, signal.SIGKILL)
    child.wait()


def _signal_group(child: subprocess.Popen[bytes], number: signal.Signals) -> None:
    # macOS answers EPERM for a group in which only zombies are left.
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(child.pid, number)
