import pytest
from rig.checks import after, kind, unordered
from rig.wire import every

FAMILIES = [("", "PUBLISH"), ("P", "PUBLISH"), ("S", "SPUBLISH")]
# Without arguments, channels are left in no set order while the count runs down.
in_any_order = after(
    lambda stream: (
        sorted(frame.items[:2] for frame in stream.items),
        [(frame.kind, frame.items[2]) for frame in stream.items],
    )
)


@pytest.mark.parametrize(("prefix", "publish"), FAMILIES)
def test_subscribe_receive_and_leave(pair, both, prefix, publish):
    listener = pair.connect()
    listener.same_stream(f"{prefix}UNSUBSCRIBE", f"{prefix}UNSUBSCRIBE no")
    listener.same_stream(f"{prefix}SUBSCRIBE a b a ''", f"{prefix}SUBSCRIBE c d")
    both.same(every(["PUBLISH", "SPUBLISH"], ["a", "b", "''", "no"], ["hello", "''"]))
    both.same([publish, "a", b"\0\xff\r\n"], "SELECT 3", f"{publish} c 'from another database'")
    both.same(f"EVAL \"return redis.call('{publish}', 'a', 7)\" 0", f"MULTI\n{publish} b m\nEXEC")
    assert listener.same_stream(f"{prefix}UNSUBSCRIBE a no").items
    listener.same_stream(f"{prefix}UNSUBSCRIBE", by=in_any_order)
    listener.same("PING", "GET k")


def test_the_three_kinds_are_counted_apart(pair, both):
    listener = pair.connect()
    listener.same_stream("SUBSCRIBE job:1", "PSUBSCRIBE job:*", "SSUBSCRIBE job:1", "SUBSCRIBE x")
    pair.connect().same_stream("SUBSCRIBE job:1", "PSUBSCRIBE job:* [xy]")
    both.same("PUBLISH job:1 m", "PUBLISH job:2 m", "SPUBLISH job:1 m", "PUBLISH y m")
    both.same(every("PUBSUB", ["CHANNELS", "SHARDCHANNELS"], ["", "j*", "no", "a b"]), by=unordered)
    both.same(every("PUBSUB", ["NUMSUB", "SHARDNUMSUB", "NUMPAT", "what"], ["", "job:1 no x"]))
    both.same("PUBSUB HELP", by=kind)
    listener.same_stream("PUNSUBSCRIBE", "PUNSUBSCRIBE", "SUNSUBSCRIBE", "SUNSUBSCRIBE")


@pytest.mark.parametrize("prefix", ["", "P", "S"])
def test_what_a_subscriber_may_send(both, prefix):
    both.same_stream(f"{prefix}SUBSCRIBE a", "PING", "PING x", "PING x y", "GET k", "GET", "NOPE")
    both.same_stream("CLIENT GETNAME", "PUBLISH a own", "SPUBLISH a own", "MULTI", "DISCARD")
    both.same_stream("RESET", "PUBLISH a m", "GET k", f"{prefix}SUBSCRIBE a", "QUIT")


def test_subscribing_inside_a_transaction(both):
    both.same_stream("MULTI", "SUBSCRIBE a", "PING", "EXEC", "UNSUBSCRIBE")
    both.same_stream("MULTI", "SSUBSCRIBE a", "EXEC", "SUNSUBSCRIBE")


def test_ones_own_message_follows_the_reply(servers):
    both = servers.connect(3)
    both.same_stream("SUBSCRIBE a", "MULTI", "PUBLISH a 1", "GET k", "EXEC")
    both.same_stream("EVAL \"redis.call('publish', 'a', 2) return 'done'\" 0")


def test_a_subscriber_that_left_is_not_counted(pair, both):
    listener = pair.connect()
    listener.same_stream("SUBSCRIBE a", "PSUBSCRIBE *", "SSUBSCRIBE a")
    listener.close()
    pair.wait_for("connected_clients", 2)
    both.same("PUBLISH a m", "SPUBLISH a m", "PUBSUB CHANNELS", "PUBSUB NUMPAT")


def test_subscriptions_are_confirmed_while_replies_are_off(both):
    for quiet in ["CLIENT REPLY SKIP", "CLIENT REPLY OFF"]:
        both.same_stream(
            quiet, "SUBSCRIBE a b", "UNSUBSCRIBE a", "UNSUBSCRIBE b", "CLIENT REPLY ON"
        )
    changes = ["PSUBSCRIBE p*", "SSUBSCRIBE s", "PUNSUBSCRIBE", "SUNSUBSCRIBE", "UNSUBSCRIBE"]
    assert len(both.same_stream("CLIENT REPLY OFF", *changes, "CLIENT REPLY ON").items) == 6
