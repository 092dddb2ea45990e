import os

from redis_tools import RELEASE, type_in


def on_cluster(*lines):
    return type_in(os.environ["CLUSTER_ADDRESS"], *lines, options=["-c"])


def test_a_lock_is_taken_and_released():
    assert on_cluster(
        "set lock ada nx ex 600",
        "set lock bob nx ex 600",
        f'eval "{RELEASE}" 1 lock bob',
        "get lock",
        f'eval "{RELEASE}" 1 lock ada',
    ) == ["OK", "(nil)", "(integer) 0", '"ada"', "(integer) 1"]


def test_one_command_takes_keys_of_one_slot_only():
    assert on_cluster("cluster keyslot foo", "mset {job}a 1 {job}b 2", "mset a 1 b 2") == [
        "(integer) 12182",
        "OK",
        "(error) CROSSSLOT Keys in request don't hash to the same slot",
    ]


def test_the_node_has_every_slot():
    info = on_cluster("cluster info")
    assert {"cluster_state:ok", "cluster_slots_assigned:16384"} <= set(info)
