"""Who is sending a command: the thread or task, and the line of the user's code.

This runs for every command, between stretches of other work that leave the processor's caches cold.
Its cost is then in the number of calls and objects, so there are few of both.
"""

from __future__ import annotations

import inspect
import itertools
import os
import sys
import threading
from types import FrameType
from typing import Any

from ._connection import encode
from ._source import FIXTURE, TEST, TEST_EXPRESSION, Project, UserFile, function_name, roles

# With its file, and its role if it has one.
_UserFrame = tuple[FrameType, UserFile, "str | None"]

_PYTEST_RUNNER = os.path.join("_pytest", "runner.py")
_WITH_METHODS = frozenset(("__enter__", "__exit__", "__aenter__", "__aexit__"))
_NO_SITE = ("", "", "0", "", "")

_numbers = itertools.count(1)


def describe_caller(project: Project, frame: FrameType | None, about_to_call: str = "") -> bytes:
    """The YARD.FROM for a command that this frame of the running thread sends."""
    thread, thread_name, task_entry = _current_thread()
    library: list[FrameType] = []
    users: list[_UserFrame] = []
    in_setup = False
    while frame:
        code = frame.f_code
        file = project[code.co_filename]
        if file and code.co_name == "execute_command" and _is_of_a_client(frame):
            # The user's subclass of the client passes every command on, and did not ask for this.
            users.clear()
        elif file:
            role = roles.get(id(code)) or roles.get(code.co_name)
            users.append((frame, file, role))
            if role is TEST or role is FIXTURE:
                in_setup = role is FIXTURE
                break
        elif code.co_name == "from_call" and code.co_filename.endswith(_PYTEST_RUNNER):
            in_setup = True
            break
        elif not users:
            library.append(frame)
        # Below a task is whoever runs the event loop, which did not ask for this command.
        frame = None if frame is task_entry else frame.f_back

    through = _library_line(project, library)
    if not users:
        # As when a fixture deletes keys by asyncio.gather.
        in_setup |= bool(task_entry) and _is_tearing_down()
        thread, origin = (thread, "setup") if in_setup else ("", "library")
        return encode(("YARD.FROM", thread, thread_name, origin, *_NO_SITE, through))
    site, file, role = users[0]
    if role is TEST or role is TEST_EXPRESSION:
        origin, call = "test", ""
    elif in_setup and (role or _is_set_up_code(site, file)):
        origin, call = "setup", ""
    else:
        origin, call = "app", _call_number(users)
    function = function_name(site)
    methods = f"{_library_entry(library) or about_to_call} {function}".lstrip()
    further = ""
    if len(users) > 1:
        outer, outer_file, outer_role = users[1]
        methods = f"{methods} {function_name(outer)}"
        if outer_role is TEST:
            further = function
        else:
            further = f"{_called_by_the_test(users)} {outer.f_lineno or 0} {outer_file.shown}"
    further += through
    place = file.shown, f"{site.f_lineno or 0}", function
    return encode(("YARD.FROM", thread, thread_name, origin, call, *place, methods, further))


def _is_of_a_client(frame: FrameType) -> bool:
    types = type(frame.f_locals.get("self")).__mro__
    return any(each.__module__.startswith(("redis.", "valkey.")) for each in types)


def _called_by_the_test(users: list[_UserFrame]) -> str:
    if users[-1][2] is TEST:
        for frame, _, role in reversed(users):
            if role is not TEST and role is not TEST_EXPRESSION:
                return function_name(frame)
    return ""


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
    return f"{os.getpid()}:{number}", f"{name}", entry


def _is_tearing_down() -> bool:
    return os.environ.get("PYTEST_CURRENT_TEST", "").endswith("(teardown)")


def _is_set_up_code(frame: FrameType, file: UserFile) -> bool:
    is_module_body = frame.f_code.co_name == "<module>"
    return file.shown.endswith("conftest.py") or (file.is_test_code and is_module_body)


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


def _call_number(users: list[_UserFrame]) -> str:
    """Of the outermost frame of the application, or of the nearest thing to one."""
    helper = None
    for frame, file, role in reversed(users):
        if not role:
            if not file.is_test_code:
                break
            helper = helper or frame
    else:
        frame = helper or users[0][0]
    mark = frame.f_trace
    if not isinstance(mark, _CallMark):
        mark = frame.f_trace = _CallMark(mark)
    return mark.number


def _library_line(project: Project, library: list[FrameType]) -> str:
    """The innermost line of a library other than the client, as the end of `further`."""
    for frame in library:
        if file := project.libraries[frame.f_code.co_filename]:
            return f"\n{file}:{frame.f_lineno or 0}"
    return ""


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
