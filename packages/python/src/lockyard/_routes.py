"""Which addresses lead to this process's yard, and which are sent there."""

from __future__ import annotations

from collections.abc import Iterable
from fnmatch import fnmatchcase

from ._connection import split_address

_LOOPBACK = frozenset(("localhost", "127.0.0.1", "::1", "0.0.0.0"))


class Routes:
    """An address is `HOST:PORT`, or the path of a Unix socket."""

    def __init__(
        self, nodes: Iterable[str], others: Iterable[str], redirects: Iterable[tuple[str, str]]
    ) -> None:
        self._nodes = set(map(_canonical, nodes))
        self._own = self._nodes | set(map(_canonical, others))
        self._redirects = [(_canonical(glob), split_address(node)) for glob, node in redirects]
        # What clients connected to, that is not lockyard.
        self.unaudited: set[str] = set()

    def is_node(self, address: str) -> bool:
        return _canonical(address) in self._nodes

    def redirect(self, address: str) -> tuple[str, int] | None:
        """The node that stands in for this address, if one does."""
        address = _canonical(address)
        if address in self._own:
            return None
        for glob, node in self._redirects:
            if fnmatchcase(address, glob):
                return node
        self.unaudited.add(address)
        return None


def _canonical(address: str) -> str:
    host, colon, port = address.lower().rpartition(":")
    if "/" in address or not colon:
        return address
    host = host.strip("[]")
    return f"{'localhost' if host in _LOOPBACK else host}:{port}"
