"""Hooks redis-py and its fork valkey-py: redirects connections, and says who sent each command."""

from __future__ import annotations

import contextvars
import functools
import inspect
import json
import os
import re
import socket
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from types import FrameType, ModuleType
from typing import Any

from ._caller import describe_caller
from ._connection import LockyardError
from ._imports import Hook, after_import
from ._routes import Routes
from ._source import Project

Method = Callable[..., Any]

# lockyard.pth looks for it too.
VARIABLE = "LOCKYARD_PYTHON"

_REQUEST_START = re.compile(rb"\*(\d+)\r\n\$\d+\r\n[^\r]*\r\n")
# The start of a request that is no part of a handshake.
_NEEDS_A_CALLER = re.compile(rb"\*\d+\r\n\$\d+\r\n(?!(?i:AUTH|CLIENT|CLUSTER|HELLO|PING|SELECT)\r)")

# Who asked for the commands that a library sends from threads or tasks of its own.
_asker: contextvars.ContextVar[bytes | None] = contextvars.ContextVar("asker", default=None)


# Until `hook` is called, no wrapper below is in place to read them.
_routes: Routes
_project: Project


def hook(
    root: Path, nodes: Sequence[str], others: Sequence[str], redirects: Sequence[tuple[str, str]]
) -> Routes:
    """Hooks this process, and the Python processes that it starts."""
    os.environ[VARIABLE] = json.dumps([str(root), nodes, others, redirects])
    return hook_from_environment()


def hook_from_environment() -> Routes:
    global _project, _routes
    root, *addresses = json.loads(os.environ[VARIABLE])
    _project, _routes = Project(Path(root)), Routes(*addresses)
    _hook_modules_once()
    return _routes


@functools.cache
def _hook_modules_once() -> None:
    after_import(_HOOKS)


def _route(connection: Any, address: str) -> tuple[str, int] | None:
    node = _routes.redirect(address)
    if node and hasattr(connection, "cert_reqs"):
        advice = "Take the address from REDIS_URL, or leave it out of lockyard_redirect"
        raise LockyardError(f"cannot redirect {address}, since the client uses TLS. {advice}")
    connection._leads_to_lockyard = bool(node) or _routes.is_node(address)
    return node


def _redirecting_tcp(connect: Method) -> Method:
    def redirect_and_connect(connection: Any, *arguments: Any, **options: Any) -> Any:
        if node := _route(connection, f"{connection.host}:{connection.port}"):
            connection.host, connection.port = node
        return connect(connection, *arguments, **options)

    return redirect_and_connect


def _redirecting_unix(connect: Method) -> Method:
    def redirect_and_connect(connection: Any) -> Any:
        if node := _route(connection, str(connection.path)):
            return socket.create_connection(node, connection.socket_timeout)
        return connect(connection)

    return redirect_and_connect


def _redirecting_async_unix(connect: Method) -> Method:
    async def redirect_and_connect(connection: Any) -> None:
        import asyncio

        if node := _route(connection, str(connection.path)):
            connection._reader, connection._writer = await asyncio.open_connection(*node)
        else:
            await connect(connection)

    return redirect_and_connect


def _naming_the_caller(send: Method) -> Method:
    def name_and_send(connection: Any, command: Any, *arguments: Any, **options: Any) -> Any:
        try:
            if isinstance(command, list):
                named = _with_caller(b"".join(command), sys._getframe(1))
                command = _for_this_server(connection, named, command)
        except (TypeError, ValueError):
            # What is not a list of whole requests goes as it is.
            pass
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


def _with_caller(requests: bytes, frame: FrameType) -> bytes:
    """Puts YARD.FROM before each request."""
    if b"\n*" not in requests:
        return _who_asks(frame) + requests if _NEEDS_A_CALLER.match(requests) else requests
    parts = []
    caller = b""
    for request in _split(requests):
        if _NEEDS_A_CALLER.match(request):
            caller = caller or _who_asks(frame)
            parts.append(caller)
        parts.append(request)
    return b"".join(parts)


def _split(requests: bytes) -> Iterator[bytes]:
    start = 0
    while start < len(requests):
        header = _REQUEST_START.match(requests, start)
        if not header:
            raise ValueError("not a request")
        end = header.end()
        for _ in range(int(header[1]) - 1):
            line_end = requests.index(b"\r", end)
            end = line_end + int(requests[end + 1 : line_end]) + 4
        yield requests[start:end]
        start = end


def _who_asks(frame: FrameType, about_to_call: str = "") -> bytes:
    return _asker.get() or describe_caller(_project, frame, about_to_call)


def _passing_the_caller_to_tasks(method: Method) -> Method:
    async def note_and_await(*arguments: Any, **options: Any) -> Any:
        token = _asker.set(_who_asks(sys._getframe(), method.__qualname__))
        try:
            return await method(*arguments, **options)
        finally:
            _asker.reset(token)

    return note_and_await


def _passing_the_caller_to_threads(submit: Method) -> Method:
    def note_and_submit(executor: Any, /, *work: Any, **options: Any) -> Any:
        context = contextvars.Context()
        context.run(_asker.set, _who_asks(sys._getframe()))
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
                    setattr(owner, method_name, _looking_like(method, wrapper(method)))

    return wrap_methods


def _looking_like(method: Method, wrapped: Method) -> Method:
    """A mock of the method can be awaited only if it is still a coroutine function."""

    async def awaiting(*arguments: Any, **options: Any) -> Any:
        return await wrapped(*arguments, **options)

    hides_it = inspect.iscoroutinefunction(method) and not inspect.iscoroutinefunction(wrapped)
    return functools.wraps(method)(awaiting if hides_it else wrapped)


def _hook_connections(redirecting_unix: Callable[[Method], Method]) -> Hook:
    return _wrap(
        (_redirecting_tcp, ["Connection._connect"]),
        (redirecting_unix, ["UnixDomainSocketConnection._connect"]),
        (_naming_the_caller, ["UnixDomainSocketConnection.send_packed_command"]),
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
    "redis.connection": _hook_connections(_redirecting_unix),
    "redis.asyncio.connection": _hook_connections(_redirecting_async_unix),
    "valkey.connection": _hook_connections(_redirecting_unix),
    "valkey.asyncio.connection": _hook_connections(_redirecting_async_unix),
    "redis.asyncio.cluster": _wrap(
        (_passing_the_caller_to_tasks, ["ClusterPipeline.execute", "RedisCluster.execute_command"])
    ),
    "pottery.executor": _wrap((_passing_the_caller_to_threads, ["BailOutExecutor.submit"])),
    "pottery.aioredlock": _wrap(
        (_passing_the_caller_to_tasks, [f"AIORedlock.{name}" for name in _POTTERY_METHODS])
    ),
}
