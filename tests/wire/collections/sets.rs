use super::play;

#[test]
fn a_small_set_has_the_order_of_redis() {
    play(
        "SADD s 10 -3 2 2 => :3 | sadd:s
         SMEMBERS s => *3 '-3' '2' '10'
         SADD s b 1 => :2 | sadd:s
         SREM s 2 zz => :1 | srem:s
         SSCAN s 0 COUNT 1 => *2 '0' *4 '-3' '10' 'b' '1'
         SMISMEMBER s b 2 => *2 :1 :0
         SISMEMBER s 1 => :1
         SCARD s => :4
         SRANDMEMBER s 9 => *4 '-3' '10' 'b' '1'
         HELLO 3
         SPOP s 0 => ~0
         SREM s 10 b 1 => :3 | srem:s
         SPOP s 9 => ~1 '-3' | spop:s del:s
         SPOP s => _",
    );
}

#[test]
fn sets_combine() {
    play(
        "SADD a 1 2 3 => :3 | sadd:a
         SADD b 2 3 4 => :3 | sadd:b
         SUNION a b no => *4 '1' '2' '3' '4'
         SINTER a b => *2 '2' '3'
         SINTER a no => *0
         SDIFF a no b => *1 '1'
         SINTERCARD 2 a b LIMIT 1 => :1
         SINTERCARD 3 a b => -ERR Number of keys can't be greater than number of args
         SET s x => +OK | set:s
         SINTER no s => -WRONGTYPE Operation against a key holding the wrong kind of value",
    );
}

#[test]
fn a_stored_result_replaces_any_key() {
    play(
        "SADD a 1 2 => :2 | sadd:a
         SADD b 2 3 => :2 | sadd:b
         SET d x EX 100 => +OK | set:d expire:d
         SUNIONSTORE d a b => :3 | sunionstore:d
         TTL d => :-1
         SDIFFSTORE d d a => :1 | sdiffstore:d
         SMEMBERS d => *1 '3'
         SINTERSTORE d d a => :0 | del:d
         EXISTS d => :0",
    );
}

#[test]
fn a_member_moves_or_stays() {
    play(
        "SADD a x => :1 | sadd:a
         SET s x => +OK | set:s
         SMOVE a s x => -WRONGTYPE Operation against a key holding the wrong kind of value
         SMOVE no s x => :0
         SMOVE a a x => :1
         SMOVE a b zz => :0
         SMOVE a b x => :1 | srem:a del:a sadd:b
         SMEMBERS b => *1 'x'",
    );
}
