"""A time of day for real servers, which stands still until a test moves it. See clock.c."""

import ctypes
import mmap
import time
from pathlib import Path

from driver import WORK

# Valkey reads the time of day once a millisecond, and counts on from there by itself.
NOTICE_SECONDS = 0.002


class Clock:
    def __init__(self, path: Path) -> None:
        path.write_bytes(bytes(ctypes.sizeof(ctypes.c_int64)))
        with path.open("r+b") as file:
            self._micros = ctypes.c_int64.from_buffer(mmap.mmap(file.fileno(), 0))
        self._micros.value = time.time_ns() // 1000
        # For each process that is to follow it.
        self.environment = {"LD_PRELOAD": str(WORK / "clock.so"), "CLOCK_FILE": str(path)}

    def advance(self, micros: int) -> None:
        self._micros.value += micros
        if micros >= 1000:
            time.sleep(NOTICE_SECONDS)

    def advance_to_whole_second(self) -> None:
        self.advance(1_000_000 - self._micros.value % 1_000_000)
