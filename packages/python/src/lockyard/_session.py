"""One pytest process's time with its server: from before conftest.py to the verdict."""

from __future__ import annotations

import itertools
import os
import re
from contextlib import closing
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit

import pytest

from . import _redis_py
from ._companion import Companion
from ._connection import Client, LockyardError, as_dict
from ._marking import Marking
from ._routes import Routes
from ._yard import Yard

REPORT_FOLDER = Path("build", "lockyard")
_ADDRESSES_SHOWN_MAX = 5


class Session:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        redirected = _redirected_addresses(config)
        self._outer = {name: value for name, value in os.environ.items() if _is_ours(name)}
        self._companion = Companion(_options(config), config.rootpath)
        self._running = True
        self._failed = False
        self._texts: list[str] = []
        self._marking: Marking | None = None
        self._routes: Routes | None = None
        config.add_cleanup(self._clean_up)
        if self._companion.mode != "watch":
            self._connect(redirected)

    def export_variables(self) -> None:
        self._companion.export_variables()

    def yard(self) -> Yard:
        if not self._marking:
            pytest.skip("`lockyard watch` runs the tests on a real Redis, which has no yard")
        return self._marking.lend_yard()

    def _connect(self, redirected: list[str]) -> None:
        self.export_variables()
        variables = {name: value for name, value in self._companion.variables.items() if value}
        password = variables.get("REDIS_PASSWORD", "")
        control = Client(variables["LOCKYARD_CONTROL"], password)
        self._config.add_cleanup(control.close)
        nodes = variables["LOCKYARD_NODES"].split(",")
        with closing(Client(nodes[0], password)) as first_node:
            settings = as_dict(first_node.call("CONFIG", "GET", "clock", "unixsocket"))
        yard = Yard(control, variables, starts_frozen=settings["clock"] == "frozen")

        redirects = list(zip(redirected, itertools.cycle(nodes)))
        if yard.sentinels:
            replicas = re.findall(r",port=(\d+)", control.call("INFO", "replication"))
            nodes += [f"{yard.host}:{port}" for port in replicas]
        if tls_port := urlsplit(variables.get("REDIS_TLS_URL", "")).port:
            nodes.append(f"{yard.host}:{tls_port}")
        if settings["unixsocket"]:
            nodes.append(settings["unixsocket"])
        others = [variables["LOCKYARD_CONTROL"], *(f"{h}:{p}" for h, p in yard.sentinels)]
        self._routes = _redis_py.hook(self._config.rootpath, nodes, others, redirects)

        self._marking = Marking(self._config, control, yard)
        self._config.pluginmanager.register(self._marking, "lockyard-marking")

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_setupnodes(self) -> None:
        """Each worker then takes a private yard of this server, so there is one report."""
        if self._marking:
            variables = self._companion.variables
            password = quote(variables["REDIS_PASSWORD"] or "", safe="")
            credentials = password and f"default:{password}@"
            control = f"redis://{credentials}{variables['LOCKYARD_CONTROL']}"
            os.environ.setdefault("LOCKYARD_RUN", control)

    # Last, so that the session's fixtures and xdist's workers have finished with the server.
    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        self._stop()
        if hasattr(self._config, "workeroutput"):
            self._config.workeroutput["lockyard"] = self._failed, self._texts
        elif self._failed and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        failed, texts = getattr(node, "workeroutput", {}).get("lockyard", (False, []))
        self._failed |= failed
        self._texts += texts

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if self._texts and not self._config.option.collectonly:
            title = "lockyard: the audit fails this run" if self._failed else "lockyard"
            terminalreporter.section(title, red=self._failed, bold=self._failed)
            for text in dict.fromkeys(self._texts):
                terminalreporter.line(text)

    def _stop(self) -> None:
        if not self._running:
            return
        self._running = False
        failed, text = self._companion.stop()
        self._failed |= failed
        if self._routes and self._routes.unaudited:
            self._texts.append(_unaudited_warning(sorted(self._routes.unaudited)))
        if text.strip():
            self._texts.append(text.rstrip())

    def _clean_up(self) -> None:
        self._stop()
        # A later pytest.main() must not look for this server. REDIS_URL and its kin stay, so that
        # what runs at exit cannot reach the real Redis.
        for name in filter(_is_ours, list(os.environ)):
            del os.environ[name]
        os.environ.update(self._outer)


def _is_ours(variable: str) -> bool:
    return variable.startswith("LOCKYARD")


def _unaudited_warning(addresses: list[str]) -> str:
    shown = ", ".join(addresses[:_ADDRESSES_SHOWN_MAX])
    if len(addresses) > _ADDRESSES_SHOWN_MAX:
        shown += f" and {len(addresses) - _ADDRESSES_SHOWN_MAX} more"
    return (
        f"redis-py also connected to {shown}. If that is the application's Redis, "
        "it was not audited: add it to the setting lockyard_redirect."
    )


def _redirected_addresses(config: pytest.Config) -> list[str]:
    addresses: list[str] = config.getini("lockyard_redirect")
    for address in addresses:
        if not re.fullmatch(r"[^/@,]+:[0-9*]+|[^:,]*/[^:,]*|\*", address):
            problem = "which is neither HOST:PORT nor a socket's path"
            raise LockyardError(f"lockyard_redirect has {address!r}, {problem}")
    return addresses


def _options(config: pytest.Config) -> list[str]:
    options: list[str] = config.getini("lockyard_options")
    words = [*options, *os.environ.get("LOCKYARD_OPTIONS", "").split()]
    if "LOCKYARD_RUN" in os.environ or any(word.startswith("--report") for word in words):
        return options
    # An IDE lists the tests after each edit, which must not replace the last run's report.
    if config.known_args_namespace.collectonly:
        return options
    folder = config.rootpath / REPORT_FOLDER
    try:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / ".gitignore").write_text("*\n", encoding="utf-8")
    except OSError as error:
        advice = "Name another place with --report in lockyard_options"
        raise LockyardError(f"cannot write to {folder}: {error.strerror}. {advice}") from error
    reports = (REPORT_FOLDER / name for name in ("audit.html", "audit.json"))
    return [*options, *(f"--report={report}" for report in reports)]
