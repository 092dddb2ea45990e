//! The right commands for each form of lock, and the fixes that several rules share.

use crate::audit::event::Form;
use crate::audit::findings::Facts;
use crate::audit::recognize::Evidence;

/// The key and the field of a lock that is shown as `key[field]`.
fn hash_and_field(facts: &Facts) -> (String, String) {
    let quote = if facts.key.starts_with('"') { "\"" } else { "" };
    let name = facts.key.trim_matches('"').trim_end_matches(']');
    let (key, field) = name.rsplit_once('[').unwrap_or((name, "<field>"));
    (format!("{quote}{key}{quote}"), format!("{quote}{field}{quote}"))
}

/// A script that makes `call` for the owner alone. `ARGV[1]` is the token, and `more` follows it.
fn if_owner(facts: &Facts, call: &str, more: &str) -> String {
    let (key, test, last) = match facts.form {
        Form::Field => {
            let (key, field) = hash_and_field(facts);
            (key, "redis.call('HGET', KEYS[1], ARGV[#ARGV]) == ARGV[1]", format!(" {field}"))
        }
        Form::Hash if facts.evidence.contains(Evidence::OWNER_FIELD) => {
            let test = "redis.call('HGET', KEYS[1], ARGV[#ARGV]) == ARGV[1]";
            (facts.key.clone(), test, " <owner field>".into())
        }
        Form::Hash => {
            (facts.key.clone(), "redis.call('HEXISTS', KEYS[1], ARGV[1]) == 1", String::new())
        }
        _ => (facts.key.clone(), "redis.call('GET', KEYS[1]) == ARGV[1]", String::new()),
    };
    format!(
        "EVAL \"if {test} then return redis.call({call}) end return 0\" 1 {key} <token>{more}{last}"
    )
}

pub fn take_command(facts: &Facts) -> String {
    let key = &facts.key;
    match facts.form {
        Form::Native => format!("LOCK.ACQUIRE {key} <lease ms>"),
        Form::Field => {
            let (key, field) = hash_and_field(facts);
            format!("HSETEX {key} FNX PX <lease ms> FIELDS 1 {field} <random token>")
        }
        Form::Hash => {
            let (pair, last) = match facts.evidence.contains(Evidence::OWNER_FIELD) {
                true => ("ARGV[3], ARGV[1]", " <owner field>"),
                false => ("ARGV[1], 1", ""),
            };
            format!(
                "EVAL \"if redis.call('EXISTS', KEYS[1]) == 1 then return 0 end redis.call('HSET', \
                 KEYS[1], {pair}) return redis.call('PEXPIRE', KEYS[1], ARGV[2])\" 1 {key} \
                 <random token> <lease ms>{last}"
            )
        }
        Form::Members => format!("ZADD {key} <now ms> <random token>"),
        Form::String | Form::Counter => format!("SET {key} <random token> NX PX <lease ms>"),
    }
}

pub fn release_commands(facts: &Facts) -> String {
    let key = &facts.key;
    match facts.form {
        Form::Native => format!("LOCK.RELEASE {key} <fence>"),
        Form::Members => format!("ZREM {key} <token>"),
        Form::Field => if_owner(facts, "'HDEL', KEYS[1], ARGV[#ARGV]", ""),
        Form::Hash => if_owner(facts, "'DEL', KEYS[1]", ""),
        Form::String | Form::Counter => {
            format!("{}\nDELEX {key} IFEQ <token>", if_owner(facts, "'DEL', KEYS[1]", ""))
        }
    }
}

pub fn renew_command(facts: &Facts) -> String {
    let key = &facts.key;
    match facts.form {
        Form::Native => format!("LOCK.EXTEND {key} <fence> <lease ms>"),
        Form::Members => format!("ZADD {key} XX CH <now ms> <token>"),
        Form::Field => {
            if_owner(facts, "'HPEXPIRE', KEYS[1], ARGV[2], 'FIELDS', 1, ARGV[#ARGV]", " <lease ms>")
        }
        _ => if_owner(facts, "'PEXPIRE', KEYS[1], ARGV[2]", " <lease ms>"),
    }
}

pub fn take_in_one_step(facts: &Facts) -> String {
    format!("Take the lock and its lease in one step:\n{}", take_command(facts))
}

pub fn use_own_token(facts: &Facts) -> String {
    match facts.evidence.contains(Evidence::UNCHECKED_RELEASE) {
        true => format!(
            "Make a new random token for each hold, and check it on release:\n{}\n{}",
            take_command(facts),
            release_commands(facts)
        ),
        false => format!("Make a new random token for each hold:\n{}", take_command(facts)),
    }
}

pub fn check_on_release(facts: &Facts) -> String {
    let sentence = match facts.form {
        Form::Counter => {
            let (take, release) = (take_command(facts), release_commands(facts));
            return format!(
                "A count names no holder. Store a token, and check it on release:\n{take}\n{release}"
            );
        }
        Form::String => {
            "Check the token and delete in one step, by a script or (from Redis 8.4) by DELEX"
        }
        Form::Hash => {
            "Release by the lock's own unlock, and never by force. It must check the holder and delete in one step"
        }
        _ => "Check the holder and release in one step",
    };
    format!("{sentence}:\n{}", release_commands(facts))
}

pub fn check_on_renewal(facts: &Facts) -> String {
    let (key, renew) = (&facts.key, renew_command(facts));
    match facts.form {
        Form::String => format!(
            "Check the token and renew in one step, by a script or (from Redis 8.4) by SET IFEQ:\n\
             {renew}\nSET {key} <token> IFEQ <token> PX <lease ms>"
        ),
        _ => format!("Check the holder and renew in one step:\n{renew}"),
    }
}

pub fn outlast_the_work(facts: &Facts) -> String {
    match facts.evidence.contains(Evidence::RENEWED) {
        true => {
            "This lock is renewed, but here no renewal came in time. Renew after at most a third \
                 of the lease, from a thread that the work cannot block, or take a longer lease."
                .into()
        }
        false => format!(
            "Take a lease longer than the work, or renew it while working and stop if that fails:\n{}",
            renew_command(facts)
        ),
    }
}
