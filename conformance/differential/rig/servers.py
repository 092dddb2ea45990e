"""Starts lockyard or Redis on a free port."""

import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from rig.wire import PATIENCE_S

# Another process may take a port between our finding it free and the server binding it.
START_ATTEMPTS = 5


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def wait_until(condition: Callable[[], bool], what: str) -> None:
    deadline = time.monotonic() + PATIENCE_S
    while not condition():
        assert time.monotonic() < deadline, f"gave up waiting until {what}"
        time.sleep(0.003)


def _came_up(process: subprocess.Popen[bytes], log: Path) -> bool:
    wait_until(
        lambda: b"Ready to accept" in log.read_bytes() or process.poll() is not None,
        "the server is ready",
    )
    return process.poll() is None


@contextmanager
def serve(binary: str, options: Callable[[], list[str]]) -> Iterator[int]:
    """Runs the server and yields its port. `options` is called anew for each attempt."""
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "log")
        for _ in range(START_ATTEMPTS):
            port = free_port()
            command = [binary, "--port", str(port), "--bind", "127.0.0.1", "--save", "", *options()]
            with log.open("wb") as output:
                process = subprocess.Popen(command, cwd=folder, stdout=output, stderr=output)
            try:
                if _came_up(process, log):
                    yield port
                    assert b"panicked" not in log.read_bytes(), log.read_text()
                    return
            finally:
                process.kill()
                process.wait()
        raise RuntimeError(f"{binary} did not start:\n{log.read_text()}")
