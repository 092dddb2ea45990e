//! Holds a script's plan and call sites against what the VM does with it.

use std::hash::{DefaultHasher, Hash, Hasher};

use bstr::{BString, ByteSlice};

use crate::resp::{Protocol, Reply};
use crate::script::engine::{self, run};
use crate::script::host::{Host, Invocation, Path};
use crate::script::plan::{CallSite, Shape};

const KEYS: &[&[u8]] = &[b"text", b"hash", b"list", b"missing"];
const ARGV: &[&[u8]] = &[b"token", b"3", b" 0x1f", b"del"];
const MEMORY_BYTES_MAX: usize = 4 << 20;

/// Notes each command, and picks a reply by the commands so far.
#[derive(Default)]
pub struct Recorder {
    pub commands: Vec<Vec<BString>>,
    history: DefaultHasher,
    bytes: usize,
}

impl Host for Recorder {
    fn call(&mut self, args: &[&[u8]], reply: &mut Reply) {
        self.bytes += args.iter().map(|arg| arg.len()).sum::<usize>();
        if self.bytes < MEMORY_BYTES_MAX {
            self.commands.push(args.iter().map(|&arg| arg.into()).collect());
        }
        args[0].hash(&mut self.history);
        match (args[0], self.history.finish() % 32) {
            (b"echo", _) => reply.bulk(args[args.len() - 1]),
            (b"vast", _) => reply.bulk(vec![0; MEMORY_BYTES_MAX + 1]),
            (_, 0) => reply.error("WRONGTYPE not that"),
            (b"get", 1..8) => reply.null(),
            (b"get", _) => reply.bulk(ARGV[0]),
            (b"exists" | b"hincrby", choice) | (_, choice @ 1..12) => {
                reply.integer(choice as i64 % 4 - 1);
            }
            (b"lrange", _) | (_, 12..16) => reply.raw(b"*3\r\n$1\r\n7\r\n$-1\r\n*1\r\n:2\r\n"),
            (_, 16..20) => reply.ok(),
            (_, 20..24) => reply.null(),
            _ => reply.bulk(ARGV[0]),
        }
    }

    fn check(&self, _: &[&[u8]]) -> Result<bool, Vec<u8>> {
        Ok(true)
    }

    fn is_killed(&mut self) -> bool {
        true
    }
}

/// Takes `data` for a script's source. Panics if its plan and the VM differ in a command or the
/// reply, or if it runs a command that none of its call sites allows.
pub fn fuzz_plans(data: &[u8]) {
    compare(data);
}

/// As [`fuzz`], and says what ran the script; `None` if it cannot be analysed.
pub fn compare(source: &[u8]) -> Option<Path> {
    let script = engine::compile(source).ok()?;
    let call_sites = script.call_sites()?;
    let result = |use_plan| {
        let (mut host, mut reply) = (Recorder::default(), Reply::new(Protocol::Resp2));
        let invocation =
            Invocation { keys: KEYS, argv: ARGV, memory_bytes_max: MEMORY_BYTES_MAX, use_plan };
        let path = run(&script, invocation, &mut host, &mut reply);
        (path, host.commands, BString::from(reply.bytes()))
    };
    let source = source.as_bstr();
    let (_, commands, reply) = result(false);
    for command in &commands {
        assert!(call_sites.iter().any(|site| allows(site, command)), "{command:?} in {source}");
    }
    if script.plan().is_none() {
        return Some(Path::Vm);
    }
    let (path, planned_commands, planned_reply) = result(true);
    // Two runs in the VM differ too, in a table's address and in when a limit is reached.
    let varies = |text: &BString| {
        ["Script killed", "bytes of memory"].iter().any(|sign| text.contains_str(sign))
    };
    let may_print_tables = cfg!(fuzzing) && source.contains_str("tostring");
    if path == Path::Plan || !(may_print_tables || varies(&reply) || varies(&planned_reply)) {
        assert_eq!((planned_commands, planned_reply), (commands, reply), "{source}");
    }
    Some(path)
}

fn allows(site: &CallSite, command: &[BString]) -> bool {
    let fits = |(position, word): (usize, &BString)| {
        site.args.get(position).or(site.rest.as_ref()).is_some_and(|shape| match shape {
            Shape::Constant(text) => **text == **word,
            Shape::Key => KEYS.contains(&word.as_slice()),
            Shape::Arg(at) => ARGV.get(*at) == Some(&word.as_slice()),
            Shape::Unknown => true,
        })
    };
    command.len() >= site.args.len() && command.iter().enumerate().all(fits)
}
