"""What tools probe: MEMORY, OBJECT and SLOWLOG."""

from rig.checks import kind, shape
from rig.samples import KEYS, ONE_OF_EACH
from rig.wire import every


def test_memory_usage(both):
    both.same(ONE_OF_EACH)
    options = ["", "SAMPLES 0", "SAMPLES 1 samples 2", "SAMPLES -1", "SAMPLES x", "SAMPLES", "x 1"]
    both.same(every("MEMORY USAGE", KEYS, options), by=shape)
    both.same("MEMORY HELP", by=kind)
