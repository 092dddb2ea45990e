"""Whose code a frame runs: a library's, the application's, a test's or a fixture's."""

from __future__ import annotations

import functools
import inspect
import os
import sys
import sysconfig
from collections.abc import Callable
from pathlib import Path
from types import CodeType, FrameType
from typing import Any, NamedTuple

# The roles of functions. An enum's members are too slow to look up for each frame.
TEST = "test"
FIXTURE = "fixture"
# A lambda or comprehension in a test's own body.
TEST_EXPRESSION = "test expression"
# Any other function that is defined inside a test or a fixture.
NESTED = "nested"


class UserFile(NamedTuple):
    shown: str
    is_test_code: bool


_XUNIT_FIXTURES = """
    setUp tearDown asyncSetUp asyncTearDown setUpClass tearDownClass setUpTestData setUpModule
    tearDownModule setup_method teardown_method setup_function teardown_function setup_class
    teardown_class setup_module teardown_module
"""
_INSTALL_FOLDERS = ("site-packages", "dist-packages")
# A debugger's frames lie under those of every thread.
_DEBUGGER_FOLDERS = frozenset(("pydev", "pydevd", "debugpy"))

# By the id of the code, since equal code can be in two files, or else by the function's name.
roles: dict[int | str, str] = dict.fromkeys(_XUNIT_FIXTURES.split(), FIXTURE)
# Kept so that no id is reused.
_registered: list[CodeType] = []


def register_test(function: object, name: str) -> None:
    _register(function, TEST)
    # For a test whose decorator hides it.
    roles[name] = TEST


def register_fixture(function: object) -> None:
    _register(function, FIXTURE)


def _register(function: Any, role: str) -> None:
    if hasattr(function, "__wrapped__"):
        function = inspect.unwrap(function)
    code = getattr(function, "__code__", None)
    if code and id(code) not in roles:
        _register_code(code, role)


def _register_code(code: CodeType, role: str) -> None:
    roles[id(code)] = role
    _registered.append(code)
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            is_expression = role in (TEST, TEST_EXPRESSION) and inner.co_name.startswith("<")
            _register_code(inner, TEST_EXPRESSION if is_expression else NESTED)


class Project(dict[str, "UserFile | None"]):
    """Maps a file's name to what it is in this project, or to None if it is a library's."""

    def __init__(self, root: Path) -> None:
        self._root = root
        # Judging a folder takes a millisecond, so it is done once for all its files.
        self._install_folder_of = functools.cache(_install_folder_of)
        self._is_of_a_tool = functools.cache(_is_of_a_tool)
        self.libraries = _Libraries(self._install_folder_of)

    def __missing__(self, filename: str) -> UserFile | None:
        path = self._own_path(filename)
        self[filename] = UserFile(str(path), _is_test_code(path)) if path else None
        return self[filename]

    def _own_path(self, filename: str) -> Path | None:
        whole = os.path.abspath(filename)
        if filename.startswith("<") or whole.startswith(_client_folders()):
            return None
        path, folder = Path(whole), os.path.dirname(whole)
        if install_folder := self._install_folder_of(folder):
            # As under tox, the project may be tested as it is installed.
            installed = path.relative_to(install_folder)
            return installed if self._has_source_of(installed) else None
        if self._is_of_a_tool(folder):
            return None
        return path.relative_to(self._root) if path.is_relative_to(self._root) else path

    def _has_source_of(self, installed: Path) -> bool:
        return (self._root / installed).is_file() or (self._root / "src" / installed).is_file()


class _Libraries(dict[str, str]):
    """Maps a library's file to a name such as `kombu/transport/redis.py`. Any other has none."""

    def __init__(self, install_folder_of: Callable[[str], Path | None]) -> None:
        self._install_folder_of = install_folder_of

    def __missing__(self, filename: str) -> str:
        whole = os.path.abspath(filename)
        is_client = filename.startswith("<") or whole.startswith(_client_folders())
        folder = None if is_client else self._install_folder_of(os.path.dirname(whole))
        self[filename] = os.path.relpath(whole, folder) if folder else ""
        return self[filename]


def _client_folders() -> tuple[str, ...]:
    """This package and redis-py, even where they are copied into the project."""
    files = (__file__, getattr(sys.modules.get("redis"), "__file__", None))
    return tuple(os.path.dirname(os.path.abspath(file)) + os.sep for file in files if file)


def _install_folder_of(folder: str) -> Path | None:
    on_path = set(map(os.path.abspath, sys.path))
    for each in (Path(folder), *Path(folder).parents):
        # `pip install --target` and Bazel install under any name.
        if each.name in _INSTALL_FOLDERS or (
            str(each) in on_path and any(each.glob("*.dist-info"))
        ):
            return each
    return None


def _is_of_a_tool(folder: str) -> bool:
    """Whether it is Python's own, or a debugger's."""
    path, places = Path(folder), sysconfig.get_paths()
    is_pythons = any(path.is_relative_to(places[name]) for name in ("stdlib", "scripts"))
    return is_pythons or not _DEBUGGER_FOLDERS.isdisjoint(path.parts)


def _is_test_code(path: Path) -> bool:
    named_so = path.stem.startswith("test_") or path.stem.endswith("_test")
    return named_so or not {"conftest", "test", "tests"}.isdisjoint(path.with_suffix("").parts)


def function_name(frame: FrameType) -> str:
    """`Class.method`, or a plain function's name."""
    code = frame.f_code
    qualified: str = getattr(code, "co_qualname", "") or _name_before_3_11(frame)
    return qualified.rpartition("<locals>.")[2] if "<" in qualified else qualified


def _name_before_3_11(frame: FrameType) -> str:
    code = frame.f_code
    if code.co_varnames[:1] == ("self",):
        for owner in type(frame.f_locals.get("self")).__mro__:
            if code.co_name in vars(owner):
                return f"{owner.__name__}.{code.co_name}"
    return code.co_name
