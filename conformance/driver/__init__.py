"""The conformance driver: fetches tools, starts servers, runs suites and reports on them."""

from pathlib import Path

CONFORMANCE = Path(__file__).resolve().parent.parent
PROJECT = CONFORMANCE.parent
# Everything that the driver downloads or writes. Git ignores it.
WORK = CONFORMANCE / ".work"

SERVER_KINDS = ("lockyard", "redis")


class Failure(Exception):
    """A step went wrong, and the message says all that the user needs."""
