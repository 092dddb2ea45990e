"""Who is sending a command: the thread or task, and the line of the user's code."""

from __future__ import annotations

import inspect
import itertools
import os
import sys
import threading
from types import FrameType
from typing import Any, NamedTuple

from ._source import Project, Role, UserFile, function_name, role_of


class Caller(NamedTuple):
    """The arguments of YARD.FROM."""

    thread: str
    thread_name: str
    origin: str
    call: str = ""
    file: str = ""
    line: int = 0
    function: str = ""
    methods: str = ""
    outer_file: str = ""
    outer_line: int = 0


class _UserFrame(NamedTuple):
    frame: FrameType
    file: UserFile
    role: Role | None


_PYTEST_RUNNER = os.path.join("_pytest", "runner.py")
_WITH_METHODS = frozenset(("__enter__", "__exit__", "__aenter__", "__aexit__"))

_numbers = itertools.count(1)


def current_caller(project: Project, about_to_call: str = "") -> Caller:
    thread, thread_name, task_entry = _current_thread()
    library: list[FrameType] = []
    users: list[_UserFrame] = []
    in_setup = False
    frame: FrameType | None = sys._getframe(1)
    while frame:
        code = frame.f_code
        file = project[code.co_filename]
        if file:
            role = role_of(code)
            users.append(_UserFrame(frame, file, role))
            if role is Role.TEST or role is Role.FIXTURE:
                in_setup = role is Role.FIXTURE
                break
        elif code.co_name == "from_call" and code.co_filename.endswith(_PYTEST_RUNNER):
            in_setup = True
            break
        elif not users:
            library.append(frame)
        # Below a task is whoever runs the event loop, which did not ask for this command.
        frame = None if frame is task_entry else frame.f_back

    if not users:
        return (
            Caller(thread, thread_name, "setup") if in_setup else Caller("", thread_name, "library")
        )
    site = users[0]
    origin = _origin(site, in_setup)
    call = _call_number(_call_frame(users)) if origin == "app" else ""
    function = function_name(site.frame)
    methods = f"{_library_entry(library) or about_to_call} {function}".lstrip()
    outer_file, outer_line = "", 0
    for outer in users[1:2]:
        methods += " " + function_name(outer.frame)
        if outer.role is not Role.TEST:
            outer_file, outer_line = outer.file.shown, outer.frame.f_lineno or 0
    file_name, line = site.file.shown, site.frame.f_lineno or 0
    return Caller(
        thread,
        thread_name,
        origin,
        call,
        file_name,
        line,
        function,
        methods,
        outer_file,
        outer_line,
    )


def _current_thread() -> tuple[str, str, FrameType | None]:
    """The id and name of the running task, greenlet or thread, and a task's outermost frame."""
    asyncio, greenlet = sys.modules.get("asyncio"), sys.modules.get("greenlet")
    entry = None
    flow: Any
    if asyncio and asyncio._get_running_loop() and (flow := asyncio.current_task()):
        name, entry = flow.get_name(), getattr(flow.get_coro(), "cr_frame", None)
    elif greenlet and (flow := greenlet.getcurrent()).parent is not None:
        name = getattr(flow, "name", "greenlet")
    else:
        flow = threading.current_thread()
        name = flow.name
    number = getattr(flow, "_lockyard_number", 0)
    if not number:
        number = flow._lockyard_number = next(_numbers)
    return f"{os.getpid()}:{number}", name, entry


def _origin(site: _UserFrame, in_setup: bool) -> str:
    if site.role is Role.TEST or site.role is Role.TEST_EXPRESSION:
        return "test"
    if in_setup and (
        site.role or site.file.shown.endswith("conftest.py") or _is_test_module_body(site)
    ):
        return "setup"
    return "app"


def _is_test_module_body(site: _UserFrame) -> bool:
    return site.file.is_test_code and site.frame.f_code.co_name == "<module>"


def _call_frame(users: list[_UserFrame]) -> FrameType:
    """The outermost frame of the application, or of the nearest thing to one."""
    helper = None
    for frame, file, role in reversed(users):
        if not role:
            if not file.is_test_code:
                return frame
            helper = helper or frame
    return helper or users[0].frame


class _CallMark:
    """Numbers one run of a function, from the only place on a frame that takes a value.

    A frame's id will not do, since the next call reuses it. Nor will a reference to it, which would
    keep its locals alive, and with them a lock that lets go when it is collected.
    """

    def __init__(self, tracer: Any) -> None:
        self.number = str(next(_numbers))
        self._tracer = tracer

    def __call__(self, frame: FrameType, event: str, argument: object) -> None:
        # Coverage or a debugger was here first.
        if self._tracer:
            self._tracer = self._tracer(frame, event, argument) or self._tracer


def _call_number(frame: FrameType) -> str:
    mark = frame.f_trace
    if not isinstance(mark, _CallMark):
        mark = frame.f_trace = _CallMark(mark)
    return mark.number


def _library_entry(library: list[FrameType]) -> str:
    """The method that the user's code called, behind any decorator or `with`."""
    for frame in reversed(library):
        code = frame.f_code
        if code.co_name in _WITH_METHODS or code.co_flags & inspect.CO_NESTED:
            continue
        if frame.f_globals.get("__package__") == __package__:
            break
        name = function_name(frame)
        # The server tells by the name whether an acquire waits.
        if code.co_name == "acquire" and not frame.f_locals.get("blocking", True):
            return name.removesuffix("acquire") + "try_acquire"
        return name
    return ""
