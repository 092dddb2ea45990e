"""Hooks redis-py, to send its connections to the yard and to say who sent each command."""

from __future__ import annotations

import contextvars
import functools
import json
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any

from ._caller import Caller, current_caller
from ._connection import encode
from ._imports import Hook, after_import
from ._source import Project

Address = tuple[str, int]
Method = Callable[..., Any]

# lockyard.pth looks for it too.
VARIABLE = "LOCKYARD_PYTHON"

_LOOPBACK = frozenset(("localhost", "127.0.0.1", "::1", "0.0.0.0"))
_HANDSHAKE = frozenset((b"AUTH", b"CLIENT", b"CLUSTER", b"HELLO", b"PING", b"SELECT"))
_REQUEST_START = re.compile(rb"\*(\d+)\r\n\$\d+\r\n([^\r]*)\r\n")

# Who asked for the commands that a library sends from threads or tasks of its own.
_asker: contextvars.ContextVar[Caller | None] = contextvars.ContextVar("asker", default=None)


class Routes:
    """Where this process's yard is."""

    def __init__(self, settings: dict[str, Any]) -> None:
        self.project = Project(Path(settings["root"]))
        self.nodes = {_canonical(*node) for node in settings["nodes"]}
        self.others = {_canonical(*other) for other in settings["others"]}
        self.redirects = {_canonical(*old): new for old, new in settings["redirects"]}
        # What clients connected to, that is not the yard.
        self.strangers: set[Address] = set()


_routes: Routes | None = None


def hook(
    root: Path,
    nodes: Sequence[Address],
    others: Sequence[Address],
    redirects: Sequence[tuple[Address, Address]],
) -> Routes:
    """Hooks this process, and the Python processes that it starts."""
    settings = {"root": str(root), "nodes": nodes, "others": others, "redirects": redirects}
    os.environ[VARIABLE] = json.dumps(settings)
    return hook_from_environment()


def hook_from_environment() -> Routes:
    global _routes
    is_first_time = _routes is None
    _routes = Routes(json.loads(os.environ[VARIABLE]))
    if is_first_time:
        after_import(_HOOKS)
    return _routes


def _canonical(host: str, port: int | str) -> Address:
    host = str(host).lower()
    return "localhost" if host in _LOOPBACK else host, int(port)


def _redirecting(connect: Method) -> Method:
    def redirect_and_connect(connection: Any, *arguments: Any, **options: Any) -> Any:
        assert _routes
        address = _canonical(connection.host, connection.port)
        if address in _routes.redirects:
            connection.host, connection.port = _routes.redirects[address]
            address = _canonical(connection.host, connection.port)
        connection._leads_to_lockyard = address in _routes.nodes
        if address not in _routes.nodes and address not in _routes.others:
            _routes.strangers.add(address)
        return connect(connection, *arguments, **options)

    return redirect_and_connect


def _naming_the_caller(send: Method) -> Method:
    def name_and_send(connection: Any, command: Any, *arguments: Any, **options: Any) -> Any:
        assert _routes
        if isinstance(command, list):
            # What is not a list of whole requests goes as it is.
            with suppress(TypeError, ValueError):
                named = _with_caller(b"".join(command), _routes.project)
                command = _for_this_server(connection, named, command)
        return send(connection, command, *arguments, **options)

    return name_and_send


def _for_this_server(connection: Any, named: bytes, plain: list[bytes]) -> Iterator[bytes]:
    """Any other server would answer YARD.FROM, and so shift every later reply.

    A generator, because redis-py connects, if it has to, before it reads the command.
    """
    if getattr(connection, "_leads_to_lockyard", False):
        yield named
    else:
        yield from plain


def _with_caller(requests: bytes, project: Project) -> bytes:
    """Puts YARD.FROM before each request."""
    parts = []
    prefix = b""
    start = 0
    while start < len(requests):
        header = _REQUEST_START.match(requests, start)
        if not header:
            raise ValueError("not a request")
        end = header.end()
        for _ in range(int(header[1]) - 1):
            line_end = requests.index(b"\r", end)
            end = line_end + int(requests[end + 1 : line_end]) + 4
        if header[2].upper() not in _HANDSHAKE:
            prefix = prefix or encode(("YARD.FROM", *_who_asks(project)))
            parts.append(prefix)
        parts.append(requests[start:end])
        start = end
    return b"".join(parts)


def _who_asks(project: Project, about_to_call: str = "") -> Caller:
    caller = current_caller(project, about_to_call)
    return (caller.origin == "library" and _asker.get()) or caller


def _passing_the_caller_to_tasks(method: Method) -> Method:
    async def note_and_await(*arguments: Any, **options: Any) -> Any:
        assert _routes
        token = _asker.set(_who_asks(_routes.project, method.__qualname__))
        try:
            return await method(*arguments, **options)
        finally:
            _asker.reset(token)

    return note_and_await


def _passing_the_caller_to_threads(submit: Method) -> Method:
    def note_and_submit(executor: Any, /, *work: Any, **options: Any) -> Any:
        assert _routes
        context = contextvars.Context()
        context.run(_asker.set, _who_asks(_routes.project))
        return submit(executor, context.run, *work, **options)

    return note_and_submit


def _wrap(*wrappers: tuple[Callable[[Method], Method], Iterable[str]]) -> Hook:
    def wrap_methods(module: ModuleType) -> None:
        for wrapper, names in wrappers:
            for name in names:
                class_name, method_name = name.split(".")
                # A version that lacks the method runs as it is.
                with suppress(AttributeError):
                    owner = getattr(module, class_name)
                    method = getattr(owner, method_name)
                    setattr(owner, method_name, functools.wraps(method)(wrapper(method)))

    return wrap_methods


_hook_connections = _wrap(
    (_redirecting, ["Connection._connect"]),
    (_naming_the_caller, ["Connection.send_packed_command"]),
)
# It calls its own methods by private aliases.
_POTTERY_METHODS = (
    "_AIORedlock__acquire_masters",
    "_AIORedlock__release",
    "extend",
    "locked",
    "release",
)
_HOOKS = {
    "redis.connection": _hook_connections,
    "redis.asyncio.connection": _hook_connections,
    "redis.asyncio.cluster": _wrap(
        (_passing_the_caller_to_tasks, ["ClusterPipeline.execute", "RedisCluster.execute_command"])
    ),
    "pottery.executor": _wrap((_passing_the_caller_to_threads, ["BailOutExecutor.submit"])),
    "pottery.aioredlock": _wrap(
        (_passing_the_caller_to_tasks, [f"AIORedlock.{name}" for name in _POTTERY_METHODS])
    ),
}
