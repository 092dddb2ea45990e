"""A finding comes again under its replay, and the mended program passes that."""

import pytest

from support.exploring import bank

REPLAYS = 20


@pytest.mark.parametrize("language", ["python", "java"])
def test_each_finding_replays(language):
    findings = bank(language, "buggy").under("explore").provoked
    assert findings
    for replay, rule in {one["replay"]: one["rule"] for one in findings}.items():
        outcomes = [
            bank(language, "buggy").under("run", "--replay", replay) for _ in range(REPLAYS)
        ]
        repeats = sum(any(one["rule"] == rule for one in outcome.provoked) for outcome in outcomes)
        assert repeats >= (18 if replay.startswith("pause:") else REPLAYS), replay
        mended = bank(language, "mended").under("run", "--replay", replay)
        assert mended.status == 0, mended.output
