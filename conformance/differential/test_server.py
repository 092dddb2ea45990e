from rig.checks import kind, shape, unordered_pairs
from rig.samples import LATER_MS, ONE_OF_EACH
from rig.wire import CLOSED, every

SETTINGS = {
    "maxmemory": ["0", "1gb", "100MB", "5g", "123456789", "-1", "x", "1.5gb"],
    "maxmemory-policy": ["noeviction", "NOEVICTION", "what"],
    "maxclients": ["100", "0", "x"],
    "timeout": ["900", "-1", "0"],
    "lua-time-limit": ["100", "x"],
    "busy-reply-threshold": ["5000"],
    "proto-max-bulk-len": ["2mb", "1"],
    "loglevel": ["WARNING", "loud"],
    "protected-mode": ["no", "YES", "1"],
    "acl-pubsub-default": ["allchannels", "x", "resetchannels"],
    "acllog-max-len": ["0", "-1"],
    "aclfile": ["x"],
    "lfu-log-factor": ["0", "-1"],
    "lfu-decay-time": ["0", "-1"],
    "slowlog-log-slower-than": ["-1", "-2"],
    "slowlog-max-len": ["0", "-1"],
    "slowlog-entry-max-argc": ["2", "1"],
    "slowlog-entry-max-string-len": ["1", "0"],
    "tracking-table-max-keys": ["0", "-1"],
    "databases": ["4"],
    "save": ["''"],
    "appendonly": ["no"],
    "hash-max-listpack-entries": ["16"],
    "zset-max-ziplist-value": ["32"],
    "list-max-ziplist-size": ["-1"],
    "set-max-intset-entries": ["8"],
}


def test_time_and_replication(both):
    both.same("TIME", "ROLE", by=shape)
    both.same("WAIT 0 0", "WAIT 1 1", "WAIT x 0", "WAIT 0 -1", "WAIT 0 x", "WAIT -1 0")
    both.same(every("WAITAOF", ["0 0 0", "1 0 0", "0 1 1", "x 0 0", "2 0 0", "0 -1 0", "0 0 -1"]))


def test_config(start):
    both = start().connect()
    both.same(every("CONFIG GET", sorted(SETTINGS.keys() - {"maxclients"})))
    for name, values in SETTINGS.items():
        both.same(every("CONFIG SET", name, values, "\nCONFIG GET", name))
    both.same("CONFIG GET nope", "CONFIG SET nope 1", "CONFIG SET timeout 1 timeout 2")
    both.same("CONFIG SET timeout 900 maxmemory x", "CONFIG GET timeout", "CONFIG SET timeout 1 x")
    both.same("CONFIG GET MAXMEMORY", "CONFIG REWRITE", "CONFIG RESETSTAT")
    both.same("CONFIG GET timeou? databases timeout", by=unordered_pairs)
    both.same("CONFIG HELP", by=kind)


def test_info_counts_alike(start):
    pair = start()
    both = pair.connect()
    both.same("CONFIG RESETSTAT", ONE_OF_EACH, "GET string", "GET no", "GET list", "GET", "NOPE")
    both.same(f"PEXPIREAT set {LATER_MS}", "EVAL 'return 1' 0", "SELECT 3", "SET k v", "INFO nope")
    both.same("INFO", "INFO server clients", "INFO ALL", by=kind)
    pair.connect().same("SUBSCRIBE a")
    pair.block("BLPOP q 0")
    ours, theirs = (side.info("everything") for side in both.sides)
    for field in [
        *["redis_version", "redis_mode", "role", "connected_slaves", "cluster_enabled", "loading"],
        *["connected_clients", "blocked_clients", "pubsub_channels", "number_of_cached_scripts"],
        *["maxmemory", "maxmemory_policy", "expired_keys", "evicted_keys", "total_error_replies"],
        *["errorstat_ERR", "errorstat_WRONGTYPE"],
    ]:
        assert (field, ours.get(field)) == (field, theirs[field])
    for field, parts in {
        "db0": ["keys", "expires"],
        "db3": ["keys", "expires"],
        "cmdstat_get": ["calls", "rejected_calls", "failed_calls"],
    }.items():
        a, b = (dict(p.split("=") for p in info[field].split(",")) for info in (ours, theirs))
        assert [a[part] for part in parts] == [b[part] for part in parts], field


def test_a_full_server_refuses_growth_and_allows_releases(start):
    both = start().connect()
    both.same(ONE_OF_EACH, "MSET a 1 b 1 c 1", "CONFIG SET maxmemory 1")
    both.same("SET k v", "INCR a", "HINCRBY hash a -1", "RPUSH list d", "SADD set d", "COPY a z")
    both.same("GET a", "DEL a", "DELEX b IFEQ 1", "PEXPIRE c 900000", "LPOP list", "HDEL hash a")
    both.same("MULTI", "SET k v", "EXEC", "MULTI", "GET c", "EXEC", "PUBLISH c m", "RENAME set s")
    bodies = ["return redis.call('set', 'k', 1)", "return redis.call('get', 'c')"]
    bodies += ["redis.call('del', 'string') return redis.call('set', 'string', 1)"]
    heads = ["", "#!lua\n", "#!lua flags=allow-oom\n", "#!lua flags=no-writes\n"]
    both.same(*(["EVAL", head + body, 0] for head in heads for body in bodies))
    both.same("CONFIG SET maxmemory 0", "SET k v")
    both.same_keys()


def test_shutdown(start):
    both = start().connect()
    both.same("SHUTDOWN what", "SHUTDOWN SAVE NOSAVE", "SHUTDOWN ABORT", "SHUTDOWN ABORT NOW")
    assert both.same("SHUTDOWN NOSAVE NOW") == CLOSED


def test_debug_log(start):
    start("--enable-debug-command", "yes").connect().same("DEBUG LOG hello")
