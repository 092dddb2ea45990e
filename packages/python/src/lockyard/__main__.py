"""The `lockyard` command."""

import os
import signal
import sys

from ._companion import bundled_binary
from ._connection import LockyardError


def main() -> None:
    # Python ignores these, and the binary's own children would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    try:
        # Never $LOCKYARD, which may well name this command.
        binary = bundled_binary()
    except LockyardError as error:
        sys.exit(f"lockyard: {error}")
    os.execv(binary, [binary, *sys.argv[1:]])


if __name__ == "__main__":
    main()
