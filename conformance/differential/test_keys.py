from rig.checks import about_milliseconds, about_seconds, scan_page, unordered
from rig.samples import INT_MAX, INT_MIN, KEYS, LATER_MS, LATER_S, NOT_INTEGERS, ONE_OF_EACH
from rig.servers import wait_until
from rig.wire import every

EXPIRES = ["EXPIRE", "PEXPIRE", "EXPIREAT", "PEXPIREAT"]


def test_presence_and_removal(both):
    both.same(ONE_OF_EACH, every(["TYPE", "EXISTS", "TOUCH"], KEYS), "DBSIZE")
    both.same(every(["EXISTS", "TOUCH", "DEL", "UNLINK"], ["set set no", "hash list"]), "DBSIZE")
    both.same(ONE_OF_EACH, every(["UNLINK", "DELEX"], KEYS), "RANDOMKEY", "SET k v", "RANDOMKEY")


def test_expiry_conditions(both):
    conditions = ["", "NX", "xx", "GT", "LT", "XX GT", "XX LT", "NX NX", "NX XX", "GT LT", "NX GT"]
    both.same(
        every(
            ["DEL k", "SET k v", f"SET k v PXAT {LATER_MS}"],
            "\nPEXPIREAT k",
            [LATER_MS - 1, LATER_MS, LATER_MS + 1, 1, -1],
            [*conditions, "what"],
            "\nPEXPIRETIME k",
        )
    )


def test_expiry_in_each_unit(both):
    times = [5_000_000, LATER_S, LATER_MS, 0, -1, INT_MAX, INT_MIN, INT_MAX // 1000, *NOT_INTEGERS]
    both.same(every("SET k v\n", EXPIRES, "k", times, "\nEXISTS k"), every(EXPIRES, "no", times))
    both.same("SET k v", "EXPIRE k 5000", "TTL k", "EXPIRETIME k", by=about_seconds)
    both.same("PEXPIRE k 7000000", "PTTL k", "PEXPIRETIME k", by=about_milliseconds)
    both.same(every("PEXPIREAT k", [LATER_MS + 499, LATER_MS + 500], "\nEXPIRETIME k"))


def test_time_left_is_rounded_alike(both):
    leases = [1, 499, 500, 999, 1499, 1500, 60_000]
    both.same_at_one_instant(every("SET k v PX", leases, "\nTTL k\nPTTL k"))


def test_leases_of_each_type(both):
    reads = every(["TTL", "PTTL", "EXPIRETIME", "PEXPIRETIME"], KEYS)
    both.same(ONE_OF_EACH, reads, every("EXPIREAT", KEYS, [LATER_S]), every("EXPIRETIME", KEYS))
    both.same(every(["PERSIST", "PERSIST"], KEYS), reads)


def test_an_ended_lease_is_gone_for_every_command(both):
    commands = ["GET k", "TYPE k", "DEL k", "PERSIST k", "EXPIRE k 900", "KEYS *", "RENAME k o"]
    commands += ["SETNX k w", "INCR k", "RPUSH k a", "SET k w XX", "TTL k", "RANDOMKEY"]

    def now_us(side):
        seconds, microseconds = side.ask("TIME").items
        return int(seconds.text) * 10**6 + int(microseconds.text)

    for command in commands:
        both.same("SET k v PX 1")
        for side in both.sides:
            end_us = now_us(side) + 2000
            wait_until(lambda side=side, end_us=end_us: now_us(side) > end_us, "the lease ends")
        both.same(command)


def test_rename_and_copy_carry_the_lease(both):
    for command in ["RENAME {} {}", "RENAMENX {} {}", "COPY {} {}", "COPY {} {} REPLACE"]:
        for source, target in zip(KEYS * 2, [*KEYS[1:], "new", *KEYS], strict=True):
            both.same("FLUSHALL", ONE_OF_EACH, f"PEXPIREAT {source} {LATER_MS}")
            both.same(command.format(source, target))
            both.same_keys()


def test_databases(both):
    numbers = [0, 1, 15, 16, -1, "x", 2**31, INT_MAX]
    both.same(ONE_OF_EACH, f"PEXPIREAT list {LATER_MS}", every("MOVE", ["list", "no"], numbers))
    both.same(every("COPY hash hash DB", numbers), "MOVE hash 1", "COPY set s DB", "COPY set s x")
    both.same(every("SELECT", numbers, "\nDBSIZE"), every("SWAPDB", numbers, numbers[1:]))
    both.same("SWAPDB 0 1", "SELECT 15", "FLUSHDB")
    for database in (0, 1, 15):
        both.same(["SELECT", database])
        both.same_keys()
    modes = ["", "SYNC", "async", "later", "SYNC ASYNC"]
    both.same(every("SET k v\n", ["FLUSHDB", "FLUSHALL"], modes, "\nDBSIZE"), "SELECT 0", "DBSIZE")


def test_patterns(both):
    keys = ["", "a", "b", "ab", "abc", "a*c", "a?", "[", "]", "-", "^", "\\", "A", "\xe9", "a\nb"]
    both.same(*(["SET", key, 1] for key in keys))
    patterns = ["", "*", "**", "?", "a*", "*c", "a?c", "a\\*c", "[ab]", "[^a]", "[a-c]", "[c-a]"]
    patterns += ["[", "[a", "[]", "[]]", "[^]", "[a-]", "[\\]]", "\\", "a\\", "*?*?", "[!a]", "[-]"]
    both.same(*(["KEYS", pattern] for pattern in patterns), by=unordered)
    both.same(*(["SCAN", 0, "MATCH", pattern, "COUNT", 9999] for pattern in patterns), by=scan_page)


def test_scan_options(both):
    both.same("SCAN 0", ONE_OF_EACH)
    both.same(every("SCAN 0 COUNT 9999 TYPE", [*KEYS, "STRING", "stream"]), by=scan_page)
    both.same(
        every("SCAN 0", ["COUNT 0", "COUNT -1", "COUNT x", "COUNT", "MATCH", "NOVALUES", "x"])
    )
    both.same(every("SCAN", ["x", "1.5", 2**64]))


def test_a_full_scan_finds_everything(both):
    members = [f"m{number}" for number in range(700)]
    pairs = [word for member in members for word in (1, member)]
    both.same(["MSET", *pairs[::-1]], ["HSET", "h", *pairs[::-1]])
    both.same(["SADD", "s", *members], ["ZADD", "z", *pairs])

    def walk(side, command):
        cursor, found = "0", set()
        while True:
            cursor, page = side.ask(f"{command} {cursor} MATCH m*1 COUNT 40").items
            found.update(page.items)
            if (cursor := cursor.text.decode()) == "0":
                return found

    for command in ["SCAN", "HSCAN h", "SSCAN s", "ZSCAN z"]:
        assert walk(both.lockyard, command) == walk(both.redis, command) != set()


def test_encodings_of_small_values(both):
    both.same(ONE_OF_EACH, "SET short text", ["SET", "long", "x" * 200], "SADD numbers 1 2")
    both.same(every("OBJECT ENCODING", [*KEYS, "short", "long", "numbers"]))
