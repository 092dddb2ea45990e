"""The mended shop works, on either server."""


def test_all_its_tests_pass(mended):
    assert not mended.failed, mended.output
    assert mended.status == 0, mended.output
    assert any(case.name.startswith("shop.ContentionTest.") for case in mended.cases)
