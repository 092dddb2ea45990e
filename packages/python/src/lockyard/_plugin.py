"""What pytest loads in every run: the options and the fixture. `_session` has the rest."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pytest

from ._connection import LockyardError
from ._yard import Yard

if TYPE_CHECKING:
    from ._session import Session

SESSION = "lockyard-session"
_EXPORT_AGAIN = "lockyard-export-again"


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("lockyard")
    summary = "run the tests against lockyard, and fail those that show a locking bug"
    group.addoption("--lockyard", action="store_true", default=None, help=summary)
    group.addoption(
        "--no-lockyard",
        action="store_false",
        default=None,
        dest="lockyard",
        help="do not, whatever the settings say",
    )
    parser.addini("lockyard", summary, type="bool", default=False)
    parser.addini("lockyard_options", "the server's flags, as `lockyard run` takes them", "args")
    parser.addini(
        "lockyard_redirect",
        "each HOST:PORT or socket path whose redis-py connections go to lockyard instead",
        type="args",
        default=["localhost:6379"],
    )


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    wanted = early_config.known_args_namespace.lockyard
    if early_config.getini("lockyard") if wanted is None else wanted:
        from ._session import Session

        try:
            early_config.pluginmanager.register(Session(early_config), SESSION)
        except LockyardError as error:
            raise pytest.UsageError(f"lockyard: {error}") from None


class _ExportAgain:
    """Plugins such as pytest-env ask to be first too, and may have set REDIS_URL since."""

    def pytest_load_initial_conftests(self, early_config: pytest.Config) -> None:
        session: Session | None = early_config.pluginmanager.get_plugin(SESSION)
        if session:
            session.export_variables()


def pytest_plugin_registered(plugin: object, manager: pytest.PytestPluginManager) -> None:
    """The latest plugin's hook runs first, and ours must run before pytest-django's reads it."""
    if hasattr(plugin, "pytest_load_initial_conftests") and not isinstance(plugin, _ExportAgain):
        if manager.has_plugin(_EXPORT_AGAIN):
            manager.unregister(name=_EXPORT_AGAIN)
        manager.register(_ExportAgain(), _EXPORT_AGAIN)


@pytest.fixture
def yard(pytestconfig: pytest.Config) -> Yard:
    """Moves lockyard's clock, stages faults, and expects findings."""
    session: Session | None = pytestconfig.pluginmanager.get_plugin(SESSION)
    if not session:
        message = (
            "the `yard` fixture needs `pytest --lockyard`, or `lockyard = true` in the settings"
        )
        pytest.fail(message, pytrace=False)
    return session.yard()
