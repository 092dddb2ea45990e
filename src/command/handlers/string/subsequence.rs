//! `LCS`: the longest common subsequence of two strings.

use crate::command::handlers::prelude::*;

register!(Group::String, COMMANDS);

const COMMANDS: &[Command] = &[Command::new("lcs", -3, Flags::READONLY, Keys::FIRST_TWO, lcs).doc(
    "key1 key2 [LEN] [IDX] [MINMATCHLEN length] [WITHMATCHLEN]",
    "Answers what two strings have in common.",
)];

/// A stretch that both strings have.
struct Run {
    starts: [usize; 2],
    length: usize,
}

fn lcs(call: &mut Call, args: &[&[u8]]) -> CommandResult {
    let (Ok(one), Ok(other)) = (call.keys.string(args[1]), call.keys.string(args[2])) else {
        return Err(Error::new("ERR The specified keys must contain string values"));
    };
    let (one, other) = (one.unwrap_or_default(), other.unwrap_or_default());
    let (mut length_only, mut places, mut with_lengths, mut shortest) = (false, false, false, 0);
    let mut words = args[3..].iter();
    while let Some(word) = words.next() {
        match &*word.to_ascii_lowercase() {
            b"len" => length_only = true,
            b"idx" => places = true,
            b"withmatchlen" => with_lengths = true,
            b"minmatchlen" => shortest = args::integer(words.next().ok_or(Error::SYNTAX)?)?,
            _ => return Err(Error::SYNTAX),
        }
    }
    if length_only && places {
        return Err(Error::new(
            "ERR If you want both the length and indexes, please just use IDX.",
        ));
    }
    // Redis's bound, which caps the time as well: its table has four bytes for each pair of places.
    let table_bytes = (one.len() + 1).saturating_mul(other.len() + 1).saturating_mul(4);
    if table_bytes > call.session.config.argument_bytes_max {
        return Err(Error::new(
            "ERR Insufficient memory, transient memory for LCS exceeds proto-max-bulk-len",
        ));
    }
    let mut runs = common_runs(one, other);
    let total = runs.iter().map(|run| run.length).sum();
    if length_only {
        call.reply.count(total);
    } else if places {
        runs.retain(|run| run.length as i64 >= shortest);
        call.reply.map(2);
        call.reply.bulk("matches");
        call.reply.array(runs.len());
        for run in runs {
            call.reply.array(2 + usize::from(with_lengths));
            for start in run.starts {
                call.reply.array(2);
                call.reply.count(start);
                call.reply.count(start + run.length - 1);
            }
            if with_lengths {
                call.reply.count(run.length);
            }
        }
        call.reply.bulk("len");
        call.reply.count(total);
    } else {
        let parts = runs.iter().rev().flat_map(|run| &one[run.starts[0]..][..run.length]);
        call.reply.bulk(parts.copied().collect::<Vec<_>>());
    }
    Ok(())
}

/// Last first. Among subsequences of equal length, it picks the one that Redis does.
fn common_runs(one: &[u8], other: &[u8]) -> Vec<Run> {
    let mut lengths = vec![0u32; other.len() + 1];
    // For each pair of prefixes, whether dropping `one`'s last byte loses less than `other`'s.
    let mut drops_one = Vec::with_capacity(one.len() * other.len());
    for byte in one {
        let mut diagonal = 0;
        for (at, other_byte) in other.iter().enumerate() {
            let (above, left) = (lengths[at + 1], lengths[at]);
            lengths[at + 1] = if byte == other_byte { diagonal + 1 } else { above.max(left) };
            drops_one.push(above > left);
            diagonal = above;
        }
    }
    let (mut runs, mut i, mut j) = (Vec::<Run>::new(), one.len(), other.len());
    while i > 0 && j > 0 {
        if one[i - 1] == other[j - 1] {
            let joined = runs.pop_if(|run| run.starts == [i, j]).map_or(0, |run| run.length);
            (i, j) = (i - 1, j - 1);
            runs.push(Run { starts: [i, j], length: joined + 1 });
        } else if drops_one[(i - 1) * other.len() + j - 1] {
            i -= 1;
        } else {
            j -= 1;
        }
    }
    runs
}
