"""Ordinary tests, which pass on the buggy bank too. $BANK names the one to test."""

import os
from concurrent.futures import ThreadPoolExecutor, wait
from importlib import import_module

import pytest

bank = import_module(os.environ["BANK"])


@pytest.mark.parametrize(
    ("action", "kind"),
    [
        ("withdraw", "account"),
        ("charge", "card"),
        ("repay", "loan"),
        ("settle", "batch"),
        ("collect", "fee"),
        ("redeem", "voucher"),
    ],
)
def test_takes_one(action, kind):
    bank.client.set(f"{kind}:7", 5)
    getattr(bank, action)(7)
    assert bank.client.get(f"{kind}:7") == b"4"


def test_notifies():
    outbox = []
    bank.notify(7, outbox)
    assert outbox == [7]


def test_a_top_up_and_a_payment_both_count():
    bank.client.set("wallet:7", 5)
    with ThreadPoolExecutor() as pool:
        payment = pool.submit(bank.spend, 7)
        wait([payment], timeout=0.6)
        bank.top_up(7)
        payment.result()
    assert bank.client.get("wallet:7") == b"14"
