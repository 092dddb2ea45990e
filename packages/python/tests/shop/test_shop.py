import shop


def test_restocks():
    shop.client.set("stock:101", 1)
    shop.restock(101, 4)
    assert shop.client.get("stock:101") == b"5"


def test_sells_one():
    shop.client.set("stock:103", 0)
    shop.restock(103, 5)
    shop.sell(103)
    assert shop.client.get("stock:103") == b"4"


def test_restocks_twice():
    shop.client.set("stock:105", 0)
    shop.restock(105, 1)
    shop.restock(105, 1)
    assert shop.client.get("stock:105") == b"2"
