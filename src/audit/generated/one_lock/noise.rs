//! Traffic that uses a lock's commands, and locks nothing.

use fastrand::Rng;

const FORGET_IF_UNCHANGED: &str =
    "if redis.call('get',KEYS[1])==ARGV[1] then return redis.call('del',KEYS[1]) end return 0";
const COUNT_REQUEST: &str = "if redis.call('exists',KEYS[1])==0 then \
    redis.call('set',KEYS[1],1,'px',20) return 1 end return redis.call('incr',KEYS[1])";
const SLIDING_WINDOW: &str = "if redis.call('zcard',KEYS[1])<3 then \
    redis.call('zadd',KEYS[1],1,ARGV[1]) redis.call('pexpire',KEYS[1],20) end return 0";

/// Commands to send in order, on any connections. `unique` is a fresh random token.
pub fn burst(rng: &mut Rng, unique: &str) -> Vec<Vec<String>> {
    let number = rng.u8(..2);
    let (key, commands): (&str, &[&[&str]]) = match rng.u8(..14) {
        0 => ("dedupe:msg", &[&["SET", "K", "1", "NX", "EX", "60"]]),
        1 => ("seen", &[&["SETNX", "K", "1"], &["EXPIRE", "K", "60"], &["DEL", "K"]]),
        2 => ("visitor", &[&["SETNX", "K", "1"]]),
        3 => ("rate:ip", &[&["SET", "K", "0", "NX", "PX", "20"], &["INCR", "K"]]),
        4 => (
            "hits",
            &[&["SET", "K", "0", "NX"], &["INCR", "K"], &["EXPIRE", "K", "9"], &["DEL", "K"]],
        ),
        5 => ("api", &[&["EVAL", COUNT_REQUEST, "1", "K"]]),
        6 => ("window", &[&["EVAL", SLIDING_WINDOW, "1", "K", "U"]]),
        7 => (
            "cache:user",
            &[&["GET", "K"], &["SET", "K", "ada", "NX", "EX", "9"], &["GET", "K"], &["DEL", "K"]],
        ),
        8 => (
            "profile",
            &[&["GET", "K"], &["SETNX", "K", "{\"a\":1}"], &["GET", "K"], &["DEL", "K"]],
        ),
        9 => (
            "idempotency",
            &[&["SET", "K", "U", "NX", "EX", "9"], &["EVAL", FORGET_IF_UNCHANGED, "1", "K", "U"]],
        ),
        10 => (
            "payment",
            &[&["SET", "K", "pending", "NX", "EX", "9"], &["SET", "K", "paid", "EX", "99"]],
        ),
        11 => (
            "session",
            &[
                &["SET", "K", "U", "NX", "EX", "9"],
                &["EXPIRE", "K", "9"],
                &["GET", "K"],
                &["DEL", "K"],
            ],
        ),
        12 => ("blocked:ip", &[&["SET", "K", "1", "NX", "PX", "5"]]),
        _ => ("account:locked", &[&["GET", "K"], &["SET", "K", "1", "EX", "900"], &["DEL", "K"]]),
    };
    let fill = |word: &&str| match *word {
        "K" => format!("{key}:{number}"),
        "U" => unique.into(),
        word => word.into(),
    };
    commands.iter().map(|command| command.iter().map(fill).collect()).collect()
}
