from pottery import Redlock
from stories import LONG_LEASE, NAME


def test_it_is_granted_with_two_nodes_killed_and_refused_with_three(connect, yards):
    nodes, yard = connect("REDLOCK_NODES"), yards["REDLOCK_CONTROL"]
    holder, rival = (Redlock(key=NAME, masters=nodes, auto_release_time=LONG_LEASE) for _ in "ab")
    yard.send("YARD.NODE", "KILL", 0)
    yard.send("YARD.NODE", "KILL", 1)
    assert holder.acquire(blocking=False)
    assert not rival.acquire(blocking=False)
    holder.extend()
    holder.release()

    yard.send("YARD.NODE", "KILL", 2)
    assert not rival.acquire(blocking=False)
    assert [node.dbsize() for node in nodes[3:]] == [0, 0]
