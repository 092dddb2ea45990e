"""Whose code a frame runs: a library's, the application's, a test's or a fixture's."""

from __future__ import annotations

import enum
import inspect
import os
import sys
import sysconfig
from pathlib import Path
from types import CodeType, FrameType
from typing import NamedTuple


class Role(enum.Enum):
    TEST = enum.auto()
    FIXTURE = enum.auto()
    # A lambda or comprehension in a test's own body.
    TEST_EXPRESSION = enum.auto()
    # Any other function that is defined inside a test or a fixture.
    NESTED = enum.auto()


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

# By id, since equal code can be in two files. The code is kept so that its id is not reused.
_roles_by_code: dict[int, tuple[Role, CodeType]] = {}
_roles_by_name = dict.fromkeys(_XUNIT_FIXTURES.split(), Role.FIXTURE)


def register_test(function: object, name: str) -> None:
    _register(function, Role.TEST)
    # For a test whose decorator hides it.
    _roles_by_name[name] = Role.TEST


def register_fixture(function: object) -> None:
    _register(function, Role.FIXTURE)


def _register(function: object, role: Role) -> None:
    code = getattr(inspect.unwrap(function), "__code__", None) if callable(function) else None
    if code and id(code) not in _roles_by_code:
        _register_code(code, role)


def _register_code(code: CodeType, role: Role) -> None:
    _roles_by_code[id(code)] = role, code
    in_test = role in (Role.TEST, Role.TEST_EXPRESSION)
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            is_expression = in_test and inner.co_name.startswith("<")
            _register_code(inner, Role.TEST_EXPRESSION if is_expression else Role.NESTED)


def role_of(code: CodeType) -> Role | None:
    known = _roles_by_code.get(id(code))
    return known[0] if known else _roles_by_name.get(code.co_name)


class Project(dict[str, "UserFile | None"]):
    """Maps a file's name to what it is in this project, or to None if it is a library's."""

    def __init__(self, root: Path) -> None:
        self._root = root

    def __missing__(self, filename: str) -> UserFile | None:
        path = self._own_path(filename)
        self[filename] = UserFile(str(path), _is_test_code(path)) if path else None
        return self[filename]

    def _own_path(self, filename: str) -> Path | None:
        path = Path(os.path.abspath(filename))
        if filename.startswith("<") or any(map(path.is_relative_to, _client_folders())):
            return None
        for folder in path.parents:
            if _is_install_folder(folder):
                # As under tox, the project may be tested as it is installed.
                installed = path.relative_to(folder)
                return installed if self._has_source_of(installed) else None
        pythons_own = map(sysconfig.get_path, ("stdlib", "scripts"))
        if any(map(path.is_relative_to, pythons_own)) or _DEBUGGER_FOLDERS & {*path.parts}:
            return None
        return path.relative_to(self._root) if path.is_relative_to(self._root) else path

    def _has_source_of(self, installed: Path) -> bool:
        return (self._root / installed).is_file() or (self._root / "src" / installed).is_file()


def _client_folders() -> list[Path]:
    """This package and redis-py, even where they are copied into the project."""
    files = (__file__, getattr(sys.modules.get("redis"), "__file__", None))
    return [Path(file).parent for file in files if file]


def _is_install_folder(folder: Path) -> bool:
    # `pip install --target` and Bazel install under any name.
    on_path = str(folder) in map(os.path.abspath, sys.path)
    return folder.name in _INSTALL_FOLDERS or (on_path and any(folder.glob("*.dist-info")))


def _is_test_code(path: Path) -> bool:
    named_so = path.stem.startswith("test_") or path.stem.endswith("_test")
    return named_so or not {"conftest", "test", "tests"}.isdisjoint(path.with_suffix("").parts)


def function_name(frame: FrameType) -> str:
    """`Class.method`, or a plain function's name."""
    code = frame.f_code
    qualified: str = getattr(code, "co_qualname", "") or _name_before_3_11(frame)
    return qualified.rpartition("<locals>.")[2]


def _name_before_3_11(frame: FrameType) -> str:
    code = frame.f_code
    if code.co_varnames[:1] == ("self",):
        for owner in type(frame.f_locals.get("self")).__mro__:
            if code.co_name in vars(owner):
                return f"{owner.__name__}.{code.co_name}"
    return code.co_name
