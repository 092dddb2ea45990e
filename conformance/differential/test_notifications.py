"""Every write, as others see it: keyspace notifications, WATCH and client tracking."""

import pytest
from rig.checks import shape, unordered
from rig.samples import KEYS, LATER_MS, LATER_S, ONE_OF_EACH
from rig.wire import every

WRITES = {
    "strings": f"""
        SET string v; SET new v EX 900; SET list v; SET string v NX; SET string v KEEPTTL
        SET string v PXAT 1; SET new v PXAT 1; SET string v IFEQ 10; SET string v GET
        SETNX new v; SETEX string 900 v; PSETEX new 900000 v; GETSET string v; GETDEL string
        GETEX string EX 900; GETEX string PERSIST; GETEX leased PERSIST; GETEX string PXAT 1
        MSET string v new v; MSETNX new v; MSETNX new v string v; MSETEX 2 string v new v EX 900
        APPEND string v; APPEND new ''; SETRANGE string 1 v; SETRANGE new 0 ''; INCR new
        DECR string; INCRBY string 0; DECRBY new 2; INCRBYFLOAT string 1.5; INCR list
        INCREX string; INCREX new BYFLOAT 1 EX 900; INCREX string UBOUND 1; INCREX leased PERSIST
        DELEX string IFEQ 10; DELEX string IFEQ 11; DELEX list; SET leased v PXAT {LATER_MS}
    """,
    "keys": f"""
        DEL string list new; UNLINK hash; EXPIRE set 900; PEXPIRE set 0; EXPIRE new 900
        EXPIREAT zset {LATER_S}; PEXPIREAT list 1; EXPIRE leased 900 NX; PERSIST leased
        PERSIST string; RENAME string new; RENAME hash list; RENAME set set; RENAMENX leased new
        RENAMENX set list; COPY hash new; COPY hash list REPLACE; COPY set set DB 1; MOVE zset 1
        TOUCH string; FLUSHDB; FLUSHALL; SWAPDB 0 1
    """,
    "hashes": """
        HSET hash a 1; HSET new a 1; HMSET hash c 1; HSETNX hash a 1; HSETNX new a 1; HDEL hash a
        HDEL hash a b; HDEL hash no; HINCRBY new a 1; HINCRBY hash b 1; HINCRBYFLOAT hash a 1
        HGETDEL hash FIELDS 2 a b; HGETDEL hash FIELDS 1 no
    """,
    "field-leases": """
        HEXPIRE hash 900 FIELDS 2 a no; HEXPIRE hash 900 XX FIELDS 1 a; HEXPIRE hash 0 FIELDS 1 a
        HPEXPIREAT hash 1 FIELDS 2 a b; HPERSIST hash FIELDS 1 a; HPERSIST fields FIELDS 1 a
        HGETEX hash EX 900 FIELDS 1 a; HGETEX fields PERSIST FIELDS 1 a; HGETEX hash FIELDS 1 a
        HGETEX fields EX 0 FIELDS 1 a; HSETEX new EX 900 FIELDS 1 a 1; HSETEX fields FIELDS 1 a 1
        HSETEX new EX 0 FIELDS 1 a 1; HSETEX new FXX FIELDS 1 a 1; HEXPIRE new 900 FIELDS 1 a
    """,
    "lists": """
        LPUSH new a b; RPUSH list a; LPUSHX new a; RPUSHX list a; LPOP list; RPOP list 3
        LPOP list 0; LSET list 0 a; LINSERT list AFTER a x; LINSERT list AFTER no x; LREM list 0 a
        LREM list 0 no; LTRIM list 0 -1; LTRIM list 1 0; RPOPLPUSH list new; RPOPLPUSH list list
        LMOVE list new LEFT RIGHT; LMPOP 1 list LEFT COUNT 9; BLPOP list 0; BRPOP new list 0
        BLMOVE list new RIGHT LEFT 0; BRPOPLPUSH list new 0; BLMPOP 0 1 list RIGHT
    """,
    "sets": """
        SADD set a; SADD new a; SREM set a; SREM set a b c; SREM set no; SPOP set; SPOP set 2
        SPOP set 3; SPOP set 0; SMOVE set new a; SMOVE set set a; SINTERSTORE new set
        SINTERSTORE string set no; SUNIONSTORE list set; SDIFFSTORE set set; SDIFFSTORE new no
    """,
    "sorted-sets": """
        ZADD zset 1 a; ZADD zset 5 a; ZADD new XX 1 a; ZADD new INCR 1 a; ZINCRBY zset 0 a
        ZINCRBY zset 1 a; ZREM zset a; ZREM zset a b c; ZREMRANGEBYRANK zset 0 -1; ZPOPMIN zset
        ZREMRANGEBYSCORE zset 1 1; ZREMRANGEBYSCORE zset 8 9; ZREMRANGEBYLEX zset - +
        ZPOPMAX zset 3; ZMPOP 1 zset MIN; BZPOPMIN zset 0; BZPOPMAX zset 0; BZMPOP 0 1 zset MAX
        ZUNIONSTORE new 1 zset; ZINTERSTORE list 2 zset set; ZDIFFSTORE zset 2 zset set
        ZRANGESTORE new zset 0 0; ZRANGESTORE string zset 8 9; ZRANGESTORE new no 0 0
    """,
    "bitmaps": """
        SETBIT new 0 0; SETBIT string 2 1; SETBIT string 0 1; SETBIT string 99 0; BITFIELD new
        BITFIELD new SET u8 0 0; BITFIELD string SET u8 0 49; BITFIELD leased INCRBY u8 0 1
        BITFIELD string OVERFLOW FAIL INCRBY u2 99 9; BITOP NOT list string; BITOP OR string new
    """,
    "hyperloglogs": "PFADD new; PFADD new a; PFADD string a; PFMERGE new; PFCOUNT new",
    "geo": """
        GEOADD new 1 1 a; GEOADD zset NX 1 1 a; GEORADIUSBYMEMBER zset a 9 km STORE new
        GEORADIUS zset 0 0 1 m STOREDIST list; GEOSEARCHSTORE set zset FROMMEMBER a BYBOX 9 9 km
    """,
    "sorting": "SORT list ALPHA STORE new; SORT set BY no STORE set; SORT new STORE leased",
}
ALL_KEYS = [*KEYS, "new", "leased", "fields"]
START = f"FLUSHALL\n{ONE_OF_EACH}\nSET leased 1 PXAT {LATER_MS}"
START += f"\nHSETEX fields PXAT {LATER_MS} FIELDS 1 a 1"


def writes(family):
    return [
        write.strip() for line in WRITES[family].strip().split("\n") for write in line.split(";")
    ]


@pytest.mark.parametrize("family", WRITES)
def test_every_write_is_announced(pair, both, family):
    listener = pair.connect()
    listener.same("PSUBSCRIBE __key*")
    for write in writes(family):
        both.same("CONFIG SET notify-keyspace-events ''", START)
        both.same("CONFIG SET notify-keyspace-events KEAn", write, by=shape)
        listener.same_stream(label=write)


@pytest.mark.parametrize("family", WRITES)
def test_only_a_change_breaks_a_watch(servers, family):
    both, watcher = servers.connect(), servers.connect()
    for write in writes(family):
        both.same(START)
        watcher.same(["WATCH", *ALL_KEYS])
        both.same(write, by=shape)
        watcher.same_stream("MULTI", "EXEC", label=write)


@pytest.mark.parametrize("family", WRITES)
def test_only_a_change_invalidates(servers, family):
    both, reader = servers.connect(), servers.connect(3)
    reader.same("CLIENT TRACKING ON")
    for write in writes(family):
        both.same(START)
        reader.same_stream(["EXISTS", *ALL_KEYS], by=unordered)
        both.same(write, by=shape)
        reader.same_stream(by=unordered, label=write)


def test_flags_choose_the_events(pair, both):
    listener = pair.connect()
    listener.same("PSUBSCRIBE __key*")
    for flags in ["K", "A", "Kg", "E$", "El", "Ks", "Eh", "Kz", "En", "Em", "Eo", "Ec", "KEA"]:
        both.same("FLUSHALL", f"CONFIG SET notify-keyspace-events {flags}", ONE_OF_EACH)
        both.same("GET no", "HGET no f", "SET string 2", "SET list v", "DEL set")
        listener.same_stream(label=flags)


def test_flags_read_back_in_canonical_order(both):
    flags = ["''", "KEA", "AKE", "Exg", "g$lshzxetdKE", "nmEK", "KK", "Eoc", "Q", "'K E'"]
    both.same(
        every("CONFIG SET notify-keyspace-events", flags, "\nCONFIG GET notify-keyspace-events")
    )


def test_the_end_of_a_lease_is_announced_unasked(pair, both):
    listener = pair.connect()
    listener.same("PSUBSCRIBE __key*@5__:*")
    both.same("CONFIG SET notify-keyspace-events KEx", "SELECT 5", "SET lock me PX 5")
    assert listener.same_next(2).items[-1].text == b"lock"


def test_a_served_waiter_is_announced_after_the_push(pair, both):
    listener = pair.connect()
    listener.same("PSUBSCRIBE __keyevent*")
    both.same("CONFIG SET notify-keyspace-events EA")
    for pop, push in [("BLMOVE q o LEFT LEFT 0", "RPUSH q a"), ("BZPOPMIN z 0", "ZADD z 1 a")]:
        waiter = pair.block(pop)
        both.same(push)
        waiter.same_next()
        assert listener.same_stream(label=pop).items
