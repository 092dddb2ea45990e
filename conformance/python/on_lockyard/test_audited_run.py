"""`lockyard run --audit -- pytest`, on a green suite that knows nothing of lockyard."""

import os
import subprocess
import sys

import pytest

from support.fixtures import PATIENCE_SECONDS

SUITE = """
import os, uuid, redis

def test_an_invoice_is_sent():
    client = redis.from_url(os.environ["REDIS_URL"], socket_timeout=60)
    token = uuid.uuid4().hex
    {acquire}
    assert client.incr("invoices") == 1
    {release}
"""
ACQUIRE = 'assert client.set("lock:invoice", token, nx=True, ex=600)'


@pytest.mark.parametrize(
    ("acquire", "release", "status", "said"),
    [
        (ACQUIRE, 'client.delete("lock:invoice")', 66, "blind-release"),
        (ACQUIRE, 'client.delex("lock:invoice", ifeq=token)', 0, "audit: passed"),
        ("", "", 67, "no lock"),
    ],
    ids=["buggy", "mended", "never locks"],
)
def test_the_status_says_what_the_auditor_saw(tmp_path, acquire, release, status, said):
    (tmp_path / "test_invoices.py").write_text(SUITE.format(acquire=acquire, release=release))
    run = subprocess.run(
        [os.environ["LOCKYARD"], "run", "--audit", "--", sys.executable, "-m", "pytest"],
        cwd=tmp_path,
        env={**os.environ, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
        capture_output=True,
        text=True,
        timeout=2 * PATIENCE_SECONDS,
    )
    assert "1 passed" in run.stdout
    assert run.returncode == status, run.stderr
    assert said in run.stderr.lower()
