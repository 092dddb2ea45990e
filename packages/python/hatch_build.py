"""Puts the binary in the wheel: the one that `./build` names, or else one built by cargo."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sysconfig
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class BinaryHook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        binary = os.environ.get("LOCKYARD_WHEEL_BINARY") or self._build_with_cargo()
        this_machine = sysconfig.get_platform().replace("-", "_").replace(".", "_")
        build_data["tag"] = f"py3-none-{os.environ.get('LOCKYARD_WHEEL_PLATFORM') or this_machine}"
        build_data["pure_python"] = False
        build_data["force_include"][binary] = f"lockyard/bin/{os.path.basename(binary)}"

    def _build_with_cargo(self) -> str:
        if not shutil.which("cargo"):
            raise RuntimeError("lockyard needs Rust to install from source, and found no cargo")
        profile = os.environ.get("LOCKYARD_CARGO_PROFILE", "release")
        build = ["cargo", "build", "--locked", "--bin", "lockyard", "--profile", profile]
        # Cargo names the binary in its messages, wherever the user keeps the target folder.
        output = subprocess.check_output(
            [*build, "--message-format=json-render-diagnostics"], cwd=self.root
        )
        messages = map(json.loads, output.splitlines())
        return next(str(message["executable"]) for message in messages if message.get("executable"))
