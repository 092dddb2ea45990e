import os
import subprocess
from pathlib import Path

from support.fixtures import PATIENCE_SECONDS

RELEASE = (
    "if redis.call('get', KEYS[1]) == ARGV[1] then "
    "return redis.call('del', KEYS[1]) else return 0 end"
)


def run_tool(tool, address, *arguments, typed=""):
    """Returns the lines of standard output. Anything on standard error is a warning, and fails."""
    host, port = address.split(":")
    done = subprocess.run(
        [Path(os.environ["REDIS_TOOLS"], tool), "-h", host, "-p", port, *arguments],
        input=typed,
        capture_output=True,
        text=True,
        timeout=PATIENCE_SECONDS,
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.splitlines()


def type_in(address, *lines, options=()):
    """Types lines into one redis-cli, and returns the replies as a terminal shows them."""
    return run_tool("redis-cli", address, "--no-raw", *options, typed="\n".join(lines) + "\n")
