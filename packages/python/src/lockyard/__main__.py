"""The `lockyard` command."""

import os
import signal
import subprocess
import sys

from ._companion import bundled_binary
from ._connection import LockyardError


def main() -> None:
    try:
        # Never $LOCKYARD, which may well name this command.
        command = [bundled_binary(), *sys.argv[1:]]
    except LockyardError as error:
        sys.exit(f"lockyard: {error}")
    if sys.platform == "win32":
        # There `execv` ends this process at once. The console sends Ctrl-C to the binary too.
        for number in (signal.SIGINT, signal.SIGBREAK):
            signal.signal(number, lambda *_: None)
        sys.exit(subprocess.call(command))
    # Python ignores these, and the binary's own children would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(command[0], command)


if __name__ == "__main__":
    main()
