//! What the load generator sends, and the exact replies that it must get.

use std::time::Duration;

/// Stands for the cycle's number in a request, so that no two cycles share a key or a token.
const NUMBER: &str = "#########";
const TOKEN: &str = "3f2b8c1e-7a4d-4e9b-b6c5-d0a#########";
/// Far longer than a cycle waits between its steps, and all that a broken run leaves behind.
const LEASE_MS: &str = "60000";

/// With a number, each prefix makes a key of 20 bytes.
pub const CYCLED: &str = "lock:order:";
pub const HELD: &str = "lock:stock:";
const _: () = assert!(HELD.len() + NUMBER.len() == 20 && TOKEN.len() == 36);

pub const RELEASE: &str = "
    if redis.call('get', KEYS[1]) == ARGV[1] then
        return redis.call('del', KEYS[1])
    end
    return 0";

/// A hash counts each owner's entries. Nil means taken; otherwise, how long the rival has left.
const ENTER: &str = "
    local lock, lease, owner = KEYS[1], ARGV[1], ARGV[2]
    if redis.call('exists', lock) == 1 and redis.call('hexists', lock, owner) == 0 then
        return redis.call('pttl', lock)
    end
    redis.call('hincrby', lock, owner, 1)
    redis.call('pexpire', lock, lease)
    return nil";

/// The last exit wakes waiters. A receipt keeps the answer, in case the request is sent again.
const LEAVE: &str = "
    local lock, channel, receipt = KEYS[1], KEYS[2], KEYS[3]
    local message, lease, owner, publish = ARGV[1], ARGV[2], ARGV[3], ARGV[4]
    local answered = redis.call('get', receipt)
    if answered then return tonumber(answered) end
    if redis.call('hexists', lock, owner) == 0 then return nil end
    local freed = 0
    if redis.call('hincrby', lock, owner, -1) > 0 then
        redis.call('pexpire', lock, lease)
    else
        redis.call('del', lock)
        redis.call(publish, channel, message)
        freed = 1
    end
    redis.call('set', receipt, freed, 'px', ARGV[5])
    return freed";

pub const STREAM: &str = "jobs";
/// How many entries one call of `FILL_STREAM` adds.
pub const ENTRIES_PER_FILL: usize = 100;

const FILL_STREAM: &str = "
    for n = 1, tonumber(ARGV[1]) do redis.call('xadd', KEYS[1], '1-*', 'job', n) end
    return 1";

/// One script, since replies that hold ids cannot be known beforehand.
const USE_STREAM: &str = "
    local stream, length = KEYS[1], redis.call('xlen', KEYS[1])
    local id = redis.call('xadd', stream, 'maxlen', length, '1-*', 'job', ARGV[1])
    local given = redis.call('xreadgroup', 'group', 'workers', 'ada', 'streams', stream, '>')
    local older = string.sub(id, 3) - ARGV[1] * 7919 % length
    local found = redis.call('xrange', stream, '1-' .. older, '1-' .. older)
    return #found * redis.call('xack', stream, 'workers', given[1][2][1][1])";

/// The steps of one cycle, which a connection sends in order.
pub struct Workload {
    pub steps: Vec<Step>,
    pub scripts: &'static [&'static str],
}

pub struct Step {
    pub request: Vec<u8>,
    number_offsets: Vec<usize>,
    pub reply: &'static [u8],
}

impl Workload {
    /// `SET NX PX`, then compare-and-delete.
    pub fn lock_cycle(prefix: &str) -> Self {
        Self::lock_cycle_around(prefix, [])
    }

    /// What Redisson's lock and unlock do, the removal of the receipt included.
    pub fn redisson_cycle(prefix: &str) -> Self {
        let lock = format!("{prefix}{NUMBER}");
        let (channel, receipt) =
            (format!("{prefix}channel:{{{lock}}}"), format!("{prefix}receipt:{{{lock}}}"));
        let owner = format!("{TOKEN}:1");
        let (enter, leave) = (digest(ENTER), digest(LEAVE));
        let keys = ["EVALSHA", &leave, "3", &lock, &channel, &receipt];
        let arguments = ["0", LEASE_MS, &owner, "PUBLISH", LEASE_MS];
        let steps = vec![
            Step::new(&["EVALSHA", &enter, "1", &lock, LEASE_MS, &owner], b"$-1\r\n"),
            Step::new(&[&keys[..], &arguments].concat(), b":1\r\n"),
            Step::new(&["DEL", &receipt], b":1\r\n"),
        ];
        Workload { steps, scripts: &[ENTER, LEAVE] }
    }

    pub fn fill_stream() -> Self {
        let words = ["EVALSHA", &digest(FILL_STREAM), "1", STREAM, &ENTRIES_PER_FILL.to_string()];
        Workload { steps: vec![Step::new(&words, b":1\r\n")], scripts: &[FILL_STREAM] }
    }

    /// Adds an entry and trims one, reads and acknowledges it in the group `workers`, and looks up
    /// an older one.
    pub fn stream_cycle() -> Self {
        let words = ["EVALSHA", &digest(USE_STREAM), "1", STREAM, NUMBER];
        Workload { steps: vec![Step::new(&words, b":1\r\n")], scripts: &[USE_STREAM] }
    }

    /// The lock cycle, with three other tokens refused during each hold.
    pub fn contended_cycle(prefix: &str) -> Self {
        let refusal = |rival: char| {
            let token = format!("{rival}{}", &TOKEN[1..]);
            Step::new(
                &["SET", &format!("{prefix}{NUMBER}"), &token, "NX", "PX", LEASE_MS],
                b"$-1\r\n",
            )
        };
        Self::lock_cycle_around(prefix, ['a', 'b', 'c'].map(refusal))
    }

    /// The lock cycle, with ten reads and writes of its data during each hold.
    pub fn guarded_cycle(prefix: &str) -> Self {
        let key = format!("order:{NUMBER}");
        let write = || Step::new(&["SET", &key, "10"], b"+OK\r\n");
        let updates = (0..4).flat_map(|_| [Step::new(&["GET", &key], b"$2\r\n10\r\n"), write()]);
        let delete = Step::new(&["DEL", &key], b":1\r\n");
        Self::lock_cycle_around(prefix, [write()].into_iter().chain(updates).chain([delete]))
    }

    fn lock_cycle_around(prefix: &str, work: impl IntoIterator<Item = Step>) -> Self {
        let steps = [take(prefix, "PX", LEASE_MS)].into_iter().chain(work).chain([release(prefix)]);
        Workload { steps: steps.collect(), scripts: &[RELEASE] }
    }

    /// Takes locks for longer than the benchmark runs.
    pub fn hold() -> Self {
        Workload { steps: vec![take(HELD, "PX", "3600000")], scripts: &[] }
    }

    pub fn hold_until(unix_time: Duration) -> Self {
        let deadline_ms = unix_time.as_millis().to_string();
        Workload { steps: vec![take(HELD, "PXAT", &deadline_ms)], scripts: &[] }
    }

    /// Releases what `hold` took under the same numbers.
    pub fn let_go() -> Self {
        Workload { steps: vec![release(HELD)], scripts: &[RELEASE] }
    }
}

fn take(prefix: &str, unit: &str, lease: &str) -> Step {
    Step::new(&["SET", &format!("{prefix}{NUMBER}"), TOKEN, "NX", unit, lease], b"+OK\r\n")
}

fn release(prefix: &str) -> Step {
    Step::new(&["EVALSHA", &digest(RELEASE), "1", &format!("{prefix}{NUMBER}"), TOKEN], b":1\r\n")
}

pub fn digest(script: &str) -> String {
    sha1_smol::Sha1::from(script).digest().to_string()
}

pub fn encode(words: &[&str]) -> Vec<u8> {
    redis::Cmd::new().arg(words).get_packed_command()
}

impl Step {
    fn new(words: &[&str], reply: &'static [u8]) -> Self {
        let request = encode(words);
        let number_offsets = memchr::memmem::find_iter(&request, NUMBER).collect();
        Step { request, number_offsets, reply }
    }

    pub fn write(&self, mut number: usize, output: &mut Vec<u8>) {
        let mut digits = [0; NUMBER.len()];
        for digit in digits.iter_mut().rev() {
            *digit = b'0' + (number % 10) as u8;
            number /= 10;
        }
        let start = output.len();
        output.extend_from_slice(&self.request);
        for offset in &self.number_offsets {
            output[start + offset..][..digits.len()].copy_from_slice(&digits);
        }
    }
}
