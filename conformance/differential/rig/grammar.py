"""The commands that the generator draws from, and how their replies compare.

In a template, `<name>` is drawn from WORDS, `[...]` may be left out, and `(a|b)` is a choice.
Nothing here may depend on time or chance: leases are long or already over, and GT and LT
see only absolute times.
"""

import random
import re
from typing import NamedTuple

from rig import checks
from rig.checks import Check
from rig.samples import INT_MAX, INT_MIN, LATER_MS, LATER_S


def _keys(*usual: str) -> list[object]:
    """Mostly keys of the right type, so that commands get past WRONGTYPE."""
    return [*usual * 8, "s1", "h1", "l1", "t1", "z1"]


# Each server takes only its own payloads. No spaces, which would part it into words.
RESTORE_A_DUMP = (
    "return(redis.call('restore',KEYS[2],ARGV[1],redis.call('dump',KEYS[1])or'',unpack(ARGV,2)))"
)
SCORES: list[object] = [0, 1, 1, 2, 3, -1, 1.5, -0.25, "1e3", "inf", "-inf", "+inf"]
WORDS: dict[str, list[object]] = {
    "key": [kind + number for kind in "shltzx" for number in "12"],
    "s": _keys("s1", "s2"),
    "h": _keys("h1", "h2"),
    "l": _keys("l1", "l2"),
    "t": _keys("t1", "t2"),
    "z": _keys("z1", "z2", "t2"),
    # Ranges by name are defined only where all scores are equal, so these keys stand apart.
    "lex": ["lex1", "lex2"],
    "p": ["p1", "p2", "p3"],
    "g": ["g1", "g2"],
    "bit": [0, 1, 7, 8, 13, 30, 100, -1],
    "width": ["u1", "u4", "u8", "u63", "i1", "i5", "i16", "i64", "u64"],
    "amount": [0, 1, -1, 7, 200, -200, 2**40, INT_MAX // 2],
    # Each member has its own place, since equal distances come in no set order.
    "place": ["13.4 38.1 a", "15.1 37.5 b", "13.41 38.12 c", "-179.9 -70 d", "14 38 a", "0 86 e"],
    "point": ["15 37", "13.4 38.11", "179.5 -70.2", "181 0"],
    "reach": [0, 5, 200, 30_000, -1],
    "unit": ["km", "km", "mi", "m", "ft"],
    "restore": [RESTORE_A_DUMP],
    "by": ["s*", "h*->a", "h1->*", "nosort", "#"],
    "v": ["a", "b", "c", "ab", "", "0", "1", "-7", "10", "2.5", "\xff\r\n"],
    "m": ["a", "b", "c", "d", "1", "2", ""],
    "int": [0, 1, 1, 2, -1, -3, 10, INT_MAX, INT_MIN],
    "i": [0, 0, 1, 2, 3, -1, -1, -2, -4, 50, -50],
    "n": [0, 1, 1, 2, 3, 50, -1],
    "float": [0, 1, -1, 0.5, -2.25, "1e2"],
    "score": SCORES,
    "bound": [*SCORES, "(1", "(2", "(0", "-inf", "+inf", "(inf"],
    "name": ["-", "+", "-", "+", "[a", "(a", "[c", "(c", "[", "(1", "a"],
    "secs": [100_000, 200_000, 300_000, 0, -1],
    "ms": [100_000_000, 400_000_000, 0, -1],
    "at": [LATER_S, LATER_S + 1000, LATER_S + 2000, 1, 0],
    "atms": [LATER_MS, LATER_MS + 1_000_000, LATER_MS + 3_000_000, 1, -1],
    "x": _keys("x1", "x1", "x1", "x2"),
    # Its last id is ahead of the clock, so that `*` gives both servers the same one.
    "ahead": ["ahead"],
    "id": [*(f"5-{sequence}" for sequence in [*range(8), *range(12), 15, 20]), 0, 5, 6],
    "edge": ["-", "+", "-", "+", 5, "5-2", "(5-1", "5-6", "(5-9", "(0-0"],
    "group": ["g", "g", "g", "other"],
    "reader": ["ada", "bob"],
    "idle": [0, 0, 500_000],
    "length": [0, 2, 3, 5, 8, 12, 20],
    "glob": ["*", "?1", "[a-h]*", "[^s]?", "a", "*2"],
}
LEASE = "EX <secs>|PX <ms>|EXAT <at>|PXAT <atms>"
END = "(LEFT|RIGHT)"
FIELDS = "FIELDS (1 <m>|2 <m> <m>)"
BITFIELD = "GET <width> <bit>|(SET|INCRBY) <width> (<bit>|#1) <amount>"
AREA = "(FROMMEMBER <m>|FROMLONLAT <point>) (BYRADIUS|BYBOX <reach>) <reach> <unit>"
NEAREST = "[(ASC|DESC)] [COUNT <n> [ANY]]"
DETAILS = "[WITHDIST] [WITHHASH] [WITHCOORD]"
COMBINE = "[WEIGHTS <score> <score>] [AGGREGATE (SUM|MIN|MAX|COUNT)]"
REFERENCES = "[(KEEPREF|DELREF|ACKED)]"
TRIM = f"(MAXLEN [(=|~)] <length>|MINID [(=|~)] <id>|MAXLEN ~ <length> LIMIT <n>) {REFERENCES}"
IDS = "IDS (1 <id>|3 <id> <id> <id>)"
READ = "[COUNT <n>] [CLAIM <idle>] [NOACK]"
CLAIM = "[(IDLE 1000000|TIME 7)] [RETRYCOUNT <n>] [FORCE] [JUSTID]"

TEMPLATES: dict[Check, str] = {
    checks.exact: f"""
        SET <s> <v>
        SET <s> <v> [(NX|XX|IFEQ <v>|IFNE <v>)] [GET] [({LEASE}|KEEPTTL)]
        SET <s> <v> [({LEASE})] [(NX|XX|GET|KEEPTTL)] [(NX|XX|GET|IFEQ <v>)]
        (SETNX|GETSET|APPEND) <s> <v>
        (SETEX <s> <secs>|PSETEX <s> <ms>) <v>
        (GET|GETDEL|STRLEN|INCR|DECR|DIGEST) <s>
        GETEX <s> [({LEASE}|PERSIST)]
        DELEX <s> [(IFEQ|IFNE) <v>]
        (INCRBY|DECRBY) <s> <int>
        INCRBYFLOAT <s> <float>
        INCREX <s> [BYINT <int>] [SATURATE] [LBOUND <i>] [UBOUND <i>] [({LEASE}|PERSIST)] [ENX]
        (GETRANGE|SUBSTR) <s> <i> <i>
        SETRANGE <s> <n> <v>
        MGET <s> <key> [<s>]
        (MSET|MSETNX) <s> <v> [<s> <v>]
        MSETEX (1 <s> <v>|2 <s> <v> <s> <v>) [(NX|XX)] [(EX <secs>|PXAT {LATER_MS}|KEEPTTL)]
        LCS <s> <s> [(LEN|IDX)] [MINMATCHLEN <n>] [WITHMATCHLEN]
        (DEL|UNLINK|EXISTS|TOUCH) <key> [<key>]
        (TYPE|PERSIST) <key>
        OBJECT (REFCOUNT|FREQ) <key>
        (FUNCTION (LIST [WITHCODE]|STATS|DELETE nope)|FCALL_RO relay 1 <key>)
        ACL (WHOAMI|DRYRUN default GET <key>)
        (EXPIRE <key> <secs>|PEXPIRE <key> <ms>) [(NX|XX)]
        (EXPIREAT <key> <at>|PEXPIREAT <key> <atms>) [(NX|XX|GT|LT)] [(XX|GT|LT)]
        (RENAME|RENAMENX) <key> <key>
        COPY <key> <key> [DB (0|1)] [REPLACE]
        EVAL <restore> 2 <key> <key> (0|<ms>|<atms> ABSTTL) [REPLACE]
        RESTORE <key> <ms> <v> [REPLACE] [(IDLETIME|FREQ) <int>]
        (MOVE <key> (0|1)|DBSIZE|DBSIZE|SWAPDB 0 1)
        (HSET|HSET|HMSET) <h> <m> <v> [<m> <v>] [<m> <v>]
        HSETNX <h> <m> <v>
        (HGET|HEXISTS|HSTRLEN) <h> <m>
        (HDEL|HMGET) <h> <m> [<m>]
        HGETDEL <h> {FIELDS}
        (HEXPIRE <h> <secs>|HPEXPIRE <h> <ms>) [(NX|XX)] {FIELDS}
        (HEXPIREAT <h> <at>|HPEXPIREAT <h> <atms>) [(NX|XX|GT|LT)] {FIELDS}
        (HPERSIST <h>|HGETEX <h> [({LEASE}|PERSIST)]) {FIELDS}
        HSETEX <h> [(FNX|FXX)] [({LEASE}|KEEPTTL)] FIELDS (1 <m> <v>|2 <m> <v> <m> <v>)
        HLEN <h>
        HINCRBY <h> <m> <int>
        HINCRBYFLOAT <h> <m> <float>
        (LPUSH|RPUSH) <l> <m> <m> [<m>] [<m>]
        (LPUSH|RPUSH|LPUSHX|RPUSHX) <l> <m> [<m>]
        (LPOP|RPOP) <l> [<n>]
        (LLEN <l>|LINDEX <l> <i>)
        (LRANGE|LTRIM) <l> <i> <i>
        (LSET|LREM) <l> <i> <m>
        LINSERT <l> (BEFORE|AFTER) <m> <m>
        LPOS <l> <m> [RANK <i>] [COUNT <n>] [MAXLEN <n>]
        (RPOPLPUSH <l> <l>|LMOVE <l> <l> {END} {END})
        (LMPOP|BLMPOP 0) (1 <l>|2 <l> <l>) {END} [COUNT <n>]
        (BLPOP|BRPOP) <l> [<l>] 0
        (BRPOPLPUSH <l> <l>|BLMOVE <l> <l> {END} {END}) 0
        SADD <t> <m> <m> [<m>]
        (SADD|SREM|SMISMEMBER) <t> <m> [<m>]
        (SCARD <t>|SISMEMBER <t> <m>)
        SMOVE <t> <t> <m>
        (SINTERSTORE|SUNIONSTORE|SDIFFSTORE) <t> <t> [<t>] [<t>]
        SINTERCARD (1 <t>|2 <t> <t>) [LIMIT <n>]
        ZADD <z> <score> <m> <score> <m> [<score> <m>]
        ZADD <z> [(NX|XX)] [(GT|LT)] [CH] [INCR] <score> <m> [<score> <m>]
        ZINCRBY <z> <score> <m>
        (ZCARD <z>|ZSCORE <z> <m>)
        (ZREM|ZMSCORE) <z> <m> [<m>]
        (ZRANK|ZREVRANK) <z> <m> [WITHSCORE]
        (ZCOUNT|ZREMRANGEBYSCORE) <z> <bound> <bound>
        ZREMRANGEBYRANK <z> <i> <i>
        (ZRANGE|ZREVRANGE) <z> <i> <i> [REV] [WITHSCORES]
        ZRANGE <z> <bound> <bound> BYSCORE [REV] [LIMIT <n> <n>] [WITHSCORES]
        (ZRANGEBYSCORE|ZREVRANGEBYSCORE) <z> <bound> <bound> [WITHSCORES] [LIMIT <n> <n>]
        ZRANGESTORE <z> <z> (<i> <i>|<bound> <bound> BYSCORE [LIMIT <n> <n>]) [REV]
        (ZPOPMIN|ZPOPMAX) <z> [<n>]
        (BZPOPMIN|BZPOPMAX) <z> [<z>] 0
        (ZMPOP|BZMPOP 0) (1 <z>|2 <z> <z>) (MIN|MAX) [COUNT <n>]
        (ZUNION|ZINTER) 2 <z> <z> {COMBINE} [WITHSCORES]
        (ZUNIONSTORE|ZINTERSTORE) <z> 2 <z> <z> {COMBINE}
        (ZDIFF 2 <z> <z> [WITHSCORES]|ZDIFFSTORE <z> 2 <z> <z>)
        ZINTERCARD (1 <z>|2 <z> <z>) [LIMIT <n>]
        ZADD <lex> 0 <m> 0 <m> 0 <m>
        (ZLEXCOUNT|ZREMRANGEBYLEX) <lex> <name> <name>
        (ZRANGEBYLEX|ZREVRANGEBYLEX) <lex> <name> <name> [LIMIT <n> <n>]
        ZRANGE <lex> <name> <name> BYLEX [REV] [LIMIT <n> <n>]
        (SETBIT <s> <bit> (0|1)|GETBIT <s> <bit>)
        (BITCOUNT <s>|BITPOS <s> (0|1)) [<i> [<i> [(BYTE|BIT)]]]
        BITOP (AND|OR|XOR|NOT|DIFF|DIFF1|ANDOR|ONE) <s> <s> [<s>] [<s>]
        (BITFIELD|BITFIELD_RO) <s> [OVERFLOW (WRAP|SAT|FAIL)] ({BITFIELD}) [({BITFIELD})]
        PFADD <p> [<v>] [<m>] [<int>]
        (PFCOUNT|PFMERGE) <p> [<p>] [<key>]
        GEOADD <g> [(NX|XX)] [CH] <place> [<place>] [<place>]
        ((GEOPOS|GEOHASH) <g> <m> [<m>]|GEODIST <g> <m> <m> [<unit>])
        (GEOSEARCH <g> {AREA} {DETAILS}|GEOSEARCHSTORE <g> <g> {AREA}) {NEAREST}
        (GEORADIUS <g> <point>|GEORADIUSBYMEMBER <g> <m>) <reach> <unit> {NEAREST} [STORE <g>]
        (GEORADIUS_RO <g> <point>|GEORADIUSBYMEMBER_RO <g> <m>) <reach> <unit> {DETAILS}
        (SORT|SORT_RO) <l> [BY <by>] [LIMIT <i> <i>] [GET <by>] [GET <by>] [DESC] [STORE <l>]
        (SORT|SORT_RO) (<l>|<t>|<z>) ALPHA [LIMIT <i> <i>] [(ASC|DESC)] [STORE <l>]
    """,
    checks.about_seconds: f"((TTL|EXPIRETIME) <key>|(HTTL|HEXPIRETIME) <h> {FIELDS})",
    checks.about_milliseconds: f"((PTTL|PEXPIRETIME) <key>|(HPTTL|HPEXPIRETIME) <h> {FIELDS})",
    checks.unordered: """
        KEYS <glob>
        (HKEYS|HVALS) <h>
        (SMEMBERS <t>|SPOP <t> (0|50|-1))
        (SINTER|SUNION|SDIFF) <t> [<t>] [<t>]
    """,
    checks.about_stream_times: f"""
        XADD <x> 5-* <m> <v>
        XADD <x> 5-* a <v> [<m> <v>]
        XADD <x> [NOMKSTREAM] (5-*|5-*|5-*|<id>) <m> <v>
        XADD <x> [{TRIM}] 5-* <m> <v>
        XTRIM <x> {TRIM}
        (XLEN <x>|(XRANGE|XREVRANGE) <x> <edge> <edge> [COUNT <n>])
        (XDEL <x> <id> [<id>]|XDELEX <x> {REFERENCES} {IDS})
        (XACK <x> <group> <id> [<id>]|XACKDEL <x> <group> {REFERENCES} {IDS})
        XNACK <x> <group> (SILENT|FAIL|FATAL) {IDS} [RETRYCOUNT <n>] [FORCE]
        XREAD [COUNT <n>] [BLOCK 1] STREAMS (<x> (<id>|$|+)|<x> <x> <id> (<id>|$|+))
        XREADGROUP GROUP <group> <reader> {READ} STREAMS <x> (>|>|>|<id>)
        XREADGROUP GROUP <group> <reader> {READ} STREAMS (<x> >|<x> <x> > (>|<id>))
        XGROUP CREATE <x> <group> (0|0|$|<id>) [MKSTREAM] [ENTRIESREAD <n>]
        XGROUP (SETID <x> <group> (0|$|<id>) [ENTRIESREAD <n>]|CREATE <x> g 0|DESTROY <x> <group>)
        XGROUP (CREATECONSUMER|DELCONSUMER) <x> <group> <reader>
        XPENDING <x> <group> [[IDLE <idle>] <edge> <edge> <n> [<reader>]]
        XCLAIM <x> <group> <reader> <idle> <id> [<id>] [<id>] {CLAIM} [LASTID <id>]
        XAUTOCLAIM <x> <group> <reader> <idle> <edge> [COUNT <n>] [JUSTID]
        XINFO (STREAM <x> [FULL [COUNT <n>]]|GROUPS <x>|GROUPS <x>|CONSUMERS <x> <group>)
        (XINFO GROUPS <x>|XSETID <x> <id> [ENTRIESADDED <length>] [MAXDELETEDID <id>])
        XADD <ahead> ({LATER_MS}-*|NOMKSTREAM (IDMP <reader> <m>|IDMPAUTO <reader>) *) a <n>
        XCFGSET <ahead> [IDMP-DURATION <n>] [IDMP-MAXSIZE <n>]
        XIDMPRECORD <ahead> <reader> <m> {LATER_MS}-1
    """,
    checks.unordered_pairs: "HGETALL <h>",
    checks.scan_page: "(SSCAN <t>|SCAN) 0 [MATCH <glob>] COUNT 1000",
    checks.scan_page_of_pairs: "(HSCAN <h>|ZSCAN <z>) 0 [MATCH <glob>] COUNT 1000",
    checks.shape: """
        (SRANDMEMBER <t> [<i>]|RANDOMKEY|DUMP <key>)
        COMMAND GETKEYSANDFLAGS (SET <s> <v> [(GET|IFEQ <v>)]|RENAME <key> <key>|LLEN <l>)
        MEMORY USAGE <key> [SAMPLES <n>]
        (OBJECT IDLETIME <key>|SLOWLOG LEN)
        (HRANDFIELD <h> [<i> [WITHVALUES]]|ZRANDMEMBER <z> [<i> [WITHSCORES]])
    """,
}
Rules = list[tuple[list[str], Check]]
RULES: Rules = [
    (re.findall(r"[][()|]|[^][()|\s]+", line), check)
    for check, lines in TEMPLATES.items()
    for line in lines.strip().splitlines()
]
STREAM_RULES = [rule for rule in RULES if rule[1] is checks.about_stream_times]
# No digits: a number in the wrong place could become a lease short enough to end mid-run.
JUNK = ["", "junk", "NX", "COUNT", "WITHSCORES", "nan"]


class Call(NamedTuple):
    words: tuple[str, ...]
    check: Check

    @property
    def can_block(self) -> bool:
        return self.words[0].upper().startswith(("BL", "BR", "BZ"))


def _expand(tokens: list[str], rng: random.Random) -> list[str]:
    """Consumes `tokens` up to the bracket that closes the current group."""
    choices: list[list[str]] = [[]]
    while tokens and (token := tokens.pop(0)) not in ")]":
        if token == "|":
            choices.append([])
        elif token in "([":
            group = _expand(tokens, rng)
            choices[-1] += group if token == "(" or rng.random() < 0.45 else []
        else:
            text = str(rng.choice(WORDS[token[1:-1]])) if token[0] == "<" else token
            choices[-1] += text.split(" ")
    return rng.choice(choices)


def draw(rng: random.Random, rules: Rules = RULES, damaged: bool = True) -> Call:
    """A random command. If `damaged`, about one in eight is."""
    tokens, check = rng.choice(rules)
    words = _expand(list(tokens), rng)
    damage = rng.random() if damaged else 1
    # Without its count, SPOP would choose.
    if damage < 0.03 and len(words) > 1 and words[0] != "SPOP":
        words.pop()
    elif damage < 0.07:
        words.append(rng.choice(JUNK))
    elif damage < 0.12 and len(words) > 2:
        words[rng.randrange(2, len(words))] = rng.choice(JUNK)
    elif damage < 0.2:
        words = [word.lower() for word in words]
    return Call(tuple(words), check)
