//! Which shards a script holds. Real libraries touch keys that they did not declare, so it is all
//! of them, unless each of the script's call sites is proved to stay within `KEYS`.

use crate::command::table::{self, Flags, Keys};
use crate::resp::{Args, parse_integer};
use crate::script::{CallSite, Script, Shape};
use crate::store::ShardSet;

/// `request` is the `EVAL` or `EVALSHA`.
#[inline]
pub fn shards(script: &Script, request: &[&[u8]]) -> ShardSet {
    let own_shards = || {
        // Most sites are settled once. Those that take their command from `ARGV` are left.
        let in_doubt = script.call_sites_in_doubt(|site| stays_within_keys(site, &[]))?;
        let key_count = usize::try_from(parse_integer(request[2])?).ok()?;
        let (keys, argv) = request[3..].split_at_checked(key_count)?;
        // Whoever halts a node waits for its scripts by taking every shard, so each must hold one.
        let proved = !keys.is_empty() && in_doubt.iter().all(|site| stays_within_keys(site, argv));
        proved.then(|| ShardSet::of(keys.iter().copied()))
    };
    own_shards().unwrap_or(ShardSet::ALL)
}

/// What is true for an empty `argv` is true for every other. A call that will be refused touches
/// no key, and so stays within them.
fn stays_within_keys(site: &CallSite, argv: &[&[u8]]) -> bool {
    let word = |position: usize| match site.args.get(position)? {
        Shape::Constant(text) => Some(&**text),
        Shape::Arg(index) => argv.get(*index).copied(),
        Shape::Key | Shape::Unknown => None,
    };
    let Some(name) = word(0) else { return false };
    let row = match table::find(name) {
        Some(parent) if !parent.subcommands.is_empty() => {
            let Some(name) = word(1) else { return false };
            parent.subcommand(name)
        }
        row => row,
    };
    let Some(row) = row.filter(|row| !row.flags.contains(Flags::NOSCRIPT)) else { return true };
    let keys = row.keys;
    if row.flags.contains(Flags::ALL_SHARDS) || keys.store_options_at != 0 || keys.streams_at != 0 {
        return false;
    }
    if keys == Keys::NONE {
        return true;
    }
    if keys.count_at != 0 && (site.rest.is_some() || word(keys.count_at).is_none()) {
        return false;
    }
    // Enough further words to show every position that a key can have, whatever their number.
    let further =
        site.rest.as_ref().map_or(0, |_| keys.first + keys.step + keys.last.unsigned_abs());
    let words: Args =
        (0..site.args.len() + further).map(|at| word(at).unwrap_or_default()).collect();
    keys.positions(&words)
        .filter_map(|position| site.args.get(position).or(site.rest.as_ref()))
        .all(|shape| *shape == Shape::Key)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::script::{Cache, LoadedBy};

    fn holds_only_its_own(source: &str, argument: &str) -> bool {
        let script = Cache::default().load(source.as_bytes(), LoadedBy::Eval).unwrap();
        let request = ["EVAL", source, "2", "a", "c", argument].map(str::as_bytes);
        let held = shards(&script, &request);
        assert!([ShardSet::ALL, ShardSet::of([&b"a"[..], b"c"])].contains(&held));
        held != ShardSet::ALL
    }

    #[test]
    fn a_script_holds_only_its_keys_shards_if_every_key_position_has_one_of_them() {
        for (call, expected) in [
            ("'SET', KEYS[1], 'other', 'PX', ARGV[1] * 2", true),
            ("'set', 'other', KEYS[1]", false),
            ("'get', ARGV[1]", false),
            ("'mset', KEYS[1], 'x', KEYS[2], 'y'", true),
            ("'mset', KEYS[1], KEYS[2], 'x', 'y'", false),
            ("'del', unpack(KEYS)", true),
            ("'del', KEYS[1], unpack(ARGV)", false),
            ("'mset', KEYS[1], unpack(ARGV)", false),
            ("'rpush', KEYS[1], unpack(ARGV)", true),
            ("'rename', KEYS[1], unpack(ARGV)", false),
            ("'blpop', KEYS[1], 0", true),
            ("'blpop', KEYS[1], 'other', unpack(KEYS)", false),
            ("'lmpop', 1, KEYS[1], 'left'", true),
            ("'lmpop', '2', KEYS[1], 'other', 'left'", false),
            ("'lmpop', #ARGV, KEYS[1], 'other', 'left'", false),
            ("'publish', 'channel', 1", true),
            ("'pubsub', 'numpat'", true),
            ("'cluster', 'countkeysinslot', 1", false),
            ("'cluster', unpack(ARGV)", false),
            ("'xread', 'streams', 'other', 0", false),
            ("'keys', '*'", false),
            ("'flushall'", false),
            ("'georadius', KEYS[1], 0, 0, 1, 'm', ARGV[1], 'other'", false),
            ("'no such command', 'other'", true),
            ("unpack(ARGV)", false),
            ("KEYS[1], KEYS[2]", false),
        ] {
            assert_eq!(holds_only_its_own(&format!("redis.call({call})"), "1"), expected, "{call}");
        }
    }

    #[test]
    fn a_script_with_no_keys_holds_every_shard() {
        let script = Cache::default().load(b"while true do end", LoadedBy::Eval).unwrap();
        assert_eq!(shards(&script, &["EVAL", "", "0"].map(str::as_bytes)), ShardSet::ALL);
    }

    #[test]
    fn a_command_named_in_argv_is_judged_at_each_run() {
        let script =
            Cache::default().load(b"redis.call(ARGV[1], KEYS[1], 'x')", LoadedBy::Eval).unwrap();
        let own = ShardSet::of([&b"a"[..]]);
        for (name, expected) in [("PUBLISH", own), ("del", ShardSet::ALL), ("set", own)] {
            assert_eq!(shards(&script, &["EVAL", "", "1", "a", name].map(str::as_bytes)), expected);
        }
    }
}
