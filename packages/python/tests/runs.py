"""Runs pytest in a project, and reads what came of it."""

import json

from lines import site


def run(project, *arguments):
    return project.runpytest_subprocess(*arguments, timeout=120)


def findings(project, report="build/lockyard/audit.json"):
    return json.loads((project.path / report).read_text())["findings"]


def assert_only_the_sale_failed(result):
    result.assert_outcomes(passed=2, failed=1)
    result.stdout.fnmatch_lines(
        [
            "*_ test_sells_one _*",
            "hazard unguarded-write on stock:103*",
            f"*{site('shop.py', 'left - 1')}*",
            "FAILED test_shop.py::test_sells_one*",
        ]
    )
