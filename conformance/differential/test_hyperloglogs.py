import pytest
from rig.samples import LATER_MS, ONE_OF_EACH
from rig.wire import every


def test_strings_and_counts_from_sparse_to_dense(both):
    added = 0
    for batch in [0, 1, 2, 30, *[150] * 14, 5_000, 60_000]:
        elements = [f"{n}{'x' * (n % 19)}" for n in range(added, added + batch)]
        added += batch
        both.same(["PFADD", "p", *elements], "GET p", "PFCOUNT p", "GET p", "PFADD p 0")


@pytest.mark.parametrize("limit", [0, 30, 4000])
def test_the_limit_of_the_sparse_form(start, limit):
    both = start("--hll-sparse-max-bytes", str(limit)).connect()
    both.same(every("PFADD p", range(12), "\nGET p"), ["PFADD", "p", *range(3000)], "GET p")


def test_unions(both):
    sizes = {"few": 5, "some": 900, "more": 1500, "dense": 9000}
    both.same(*(["PFADD", key, *(f"{key}{n}" for n in range(sizes[key]))] for key in sizes))
    keys = [*sizes, "no"]
    both.same(every("PFCOUNT", keys, keys), every("DEL out\nPFMERGE out", keys, keys, "\nGET out"))
    both.same(f"PEXPIREAT few {LATER_MS}", "PFMERGE few some", "PFMERGE dense few", "PFMERGE new")
    both.same_keys()


def test_other_values_are_refused(both):
    both.same(ONE_OF_EACH, every("PFADD", ["magic", "form", "short", "runs"], "a b c"))
    both.same("SETRANGE magic 0 x", "SETRANGE form 4 x", ["SETRANGE", "short", 4, b"\0"])
    keys = ["string", "list", "magic", "form", "short"]
    both.same(every(["PFADD", "PFCOUNT", "PFCOUNT no", "PFMERGE", "PFMERGE out"], keys))
    both.same("APPEND runs junk", every(["PFCOUNT", "PFCOUNT no", "PFMERGE out"], "runs"))
    both.same_keys()


def test_caching_a_count_breaks_a_watch(both):
    both.same("PFADD p a", *["WATCH p", "PFCOUNT p", "MULTI", "EXEC"] * 2)
    both.same(["EVAL_RO", "return redis.pcall('pfcount', KEYS[1])", 1, "p"])


def test_debugging(both):
    both.same(ONE_OF_EACH, "PFADD p a b c", "PFADD q a b c")
    both.same(every("PFDEBUG", ["ENCODING", "TODENSE", "todense", "what"], ["p", "no", "string"]))
    both.same("PFDEBUG GETREG q", every("PFDEBUG ENCODING", ["p", "q"]))
    both.same_keys()
