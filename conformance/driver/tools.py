"""Finds, builds or installs the programs that the suites need."""

import json
import os
import shutil
import sys
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from . import CONFORMANCE, PROJECT, WORK, Failure
from .processes import Processes

REDIS_VERSION = "8.8.0"
VALKEY_VERSION = "9.1.0"


@dataclass(frozen=True)
class Tools:
    python: Path
    # The binary of each kind of server. A run on Redis alone may have none for lockyard.
    servers: dict[str, Path]

    @property
    def redis_tools(self) -> Path:
        return self.servers["redis"].parent

    def environment(self) -> dict[str, str]:
        variables = {"redis": "REDIS_SERVER", "lockyard": "LOCKYARD"}
        return {
            "PYTHON": str(self.python),
            "DIST": str(PROJECT / "dist"),
            "REDIS_TOOLS": str(self.redis_tools),
            **{variables[kind]: str(binary) for kind, binary in self.servers.items()},
        }


def fetch_tools(processes: Processes, with_lockyard: bool) -> Tools:
    servers = {"redis": _fetch_server(processes, "Redis", REDIS_VERSION)}
    for tool in ("redis-cli", "redis-benchmark"):
        if not servers["redis"].with_name(tool).exists():
            raise Failure(f"{tool} must be in the same folder as {servers['redis']}")
    if with_lockyard:
        servers["lockyard"] = _program_named_by("LOCKYARD") or _build_lockyard(processes)
    return Tools(_make_venv(processes), servers)


def fetch_valkey(processes: Processes) -> Path:
    return _fetch_server(processes, "Valkey", VALKEY_VERSION)


def build_packages(processes: Processes, tools: Tools, languages: Collection[str]) -> None:
    if languages and not os.environ.get("PACKAGES_BUILT"):
        print(f"building packages: {', '.join(languages)}", flush=True)
        binary = {"LOCKYARD": str(tools.servers["lockyard"])}
        build = [str(PROJECT / "packages" / "build"), *languages]
        processes.run(build, WORK / "packages.log", PROJECT, binary)


def _program_named_by(variable: str) -> Path | None:
    name = os.environ.get(variable)
    if not name:
        return None
    found = shutil.which(name)
    if not found:
        raise Failure(f"${variable} is {name!r}, which is not a program")
    return Path(found).absolute()


def _fetch_server(processes: Processes, name: str, version: str) -> Path:
    variable, program = f"{name.upper()}_SERVER", f"{name.lower()}-server"
    prefix = WORK / f"{name.lower()}-{version}"
    binary = _program_named_by(variable) or prefix / "bin" / program
    if not binary.exists():
        if not shutil.which("micromamba"):
            raise Failure(f"set ${variable} to a {name} {version}, or install micromamba")
        print(f"installing {name} {version}", flush=True)
        create = ["micromamba", "create", "--yes", "--prefix", str(prefix)]
        package = ["--override-channels", "-c", "conda-forge", f"{program}={version}"]
        processes.run(create + package, WORK / "micromamba.log", CONFORMANCE)
    return binary


def _build_lockyard(processes: Processes) -> Path:
    print("building lockyard", flush=True)
    # Cargo names the binary in its messages, wherever the user keeps the target folder.
    build = ["cargo", "build", "--release", "--message-format=json-render-diagnostics"]
    for line in processes.run(build, WORK / "cargo.log", PROJECT).splitlines():
        message = json.loads(line) if line.startswith("{") else {}
        if message.get("executable") and message["target"]["name"] == "lockyard":
            return Path(message["executable"])
    raise Failure("cargo built no lockyard binary")


def _make_venv(processes: Processes) -> Path:
    venv = WORK / "venv"
    python = venv / "bin" / "python"
    wanted = CONFORMANCE / "requirements.txt"
    installed = venv / wanted.name
    if not installed.exists() or installed.read_bytes() != wanted.read_bytes():
        print("installing Python packages", flush=True)
        log = WORK / "venv.log"
        processes.run([sys.executable, "-m", "venv", "--clear", venv], log, CONFORMANCE)
        processes.run([python, "-m", "pip", "install", "-r", wanted], log, CONFORMANCE)
        shutil.copy(wanted, installed)
    return python
