"""Where a connection goes. Nothing here connects."""

from lockyard import _redis_py
from lockyard._routes import Routes


def test_redis_s_usual_address_is_redirected_by_default(yard):
    for address in "localhost:6379", "127.0.0.1:6379", "::1:6379":
        assert _redis_py._routes.redirect(address) == (yard.host, yard.port)


def test_a_wildcard_takes_every_address_but_lockyard_s_own():
    routes = Routes(["127.0.0.1:1", "127.0.0.1:2"], ["127.0.0.1:3"], [("*", "127.0.0.1:1")])
    assert routes.redirect("cache:6380") == routes.redirect("/run/a.sock") == ("127.0.0.1", 1)
    assert routes.redirect("localhost:2") is routes.redirect("localhost:3") is None
    assert routes.is_node("localhost:2") and not routes.is_node("localhost:3")
    assert not routes.unaudited
