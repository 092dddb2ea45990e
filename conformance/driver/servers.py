"""Starts one lockyard or Redis process on loopback, on free ports."""

import re
import socket
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

from . import Failure
from .processes import Command, Processes, read_log
from .tools import Tools

HOST = "127.0.0.1"
READY_SECONDS_MAX = 60
# Redis cannot pick its own port, and another program may take the one that we picked for it.
PORT_ATTEMPTS = 5


class Servers(ExitStack):
    """The servers of one suite's run. They stop when the `with` block ends."""

    def __init__(
        self, processes: Processes, tools: Tools, folder: Path, env: Mapping[str, str] | None = None
    ) -> None:
        super().__init__()
        self._env = env
        self._processes = processes
        self._tools = tools
        self._folder = folder
        self._started: list[tuple[subprocess.Popen[bytes], Path]] = []

    def lockyard(self, name: str, *options: str) -> str:
        """Returns `host:port`, comma-separated if the options ask for several nodes."""
        command: Command = [self._tools.servers["lockyard"], "--port", "0", "--audit", *options]
        return self._start(name, command, r"Ready to accept connections on (\S+)\n")[1]

    def redis(self, name: str, *options: str, tls: bool = False) -> str:
        """Returns `host:port`."""
        attempts_left = PORT_ATTEMPTS
        while True:
            port, bus_port = _free_ports(2)
            command: Command = [
                self._tools.servers["redis"],
                *("--bind", HOST, "--port", str(port), "--cluster-port", str(bus_port)),
                *(("--port", "0", "--tls-port", str(port)) if tls else ()),
                *("--save", "", *options),
            ]
            try:
                self._start(name, command, "Ready to accept connections")
                return f"{HOST}:{port}"
            except Failure as failure:
                attempts_left -= 1
                if not attempts_left or "Address already in use" not in str(failure):
                    raise

    def make_certificates(self) -> Path:
        """Returns a folder with `server.pem`, `server.key`, and their authority's `client.pem`."""
        folder = self._folder / "certificates"
        command: Command = [self._tools.python, "-m", "trustme", "--identities", HOST]
        self._processes.run(command, folder / "trustme.log", folder)
        return folder

    def send(self, address: str, *words: str) -> str:
        """Sends one command and returns the reply as redis-cli prints it."""
        redis_cli = self._tools.redis_tools / "redis-cli"
        command: Command = [redis_cli, "-e", "-u", f"redis://{address}", *words]
        return self._processes.run(command, self._folder / "redis-cli.log", self._folder)

    def check_running(self) -> None:
        for child, log in self._started:
            if child.poll() is not None:
                raise Failure(f"a server ended with status {child.returncode}:\n{read_log(log)}")

    def _start(self, name: str, command: Command, ready_line: str) -> re.Match[str]:
        log = self._folder / name / "server.log"
        child = self.enter_context(self._processes.start(command, log, log.parent, self._env))
        wait_until(
            lambda: child.poll() is not None or bool(re.search(ready_line, read_log(log))),
            f"the ready line in {log}",
        )
        ready = re.search(ready_line, read_log(log))
        if not ready:
            raise Failure(f"the {name} server did not start:\n{read_log(log)}")
        self._started.append((child, log))
        return ready


def wait_until(condition: Callable[[], bool], awaited: str) -> None:
    deadline = time.monotonic() + READY_SECONDS_MAX
    while not condition():
        if time.monotonic() > deadline:
            raise Failure(f"waited {READY_SECONDS_MAX} s for {awaited}")
        time.sleep(0.1)


def _free_ports(count: int) -> Sequence[int]:
    with ExitStack() as held:
        listeners = [held.enter_context(socket.create_server((HOST, 0))) for _ in range(count)]
        return [listener.getsockname()[1] for listener in listeners]
