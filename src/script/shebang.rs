//! The optional first line of a script: `#!lua flags=no-writes,allow-oom`.

use crate::resp::split_words;

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Flags: u8 {
        const NO_WRITES = 1;
        const ALLOW_OOM = 1 << 1;
        const ALLOW_STALE = 1 << 2;
        const NO_CLUSTER = 1 << 3;
        const ALLOW_CROSS_SLOT_KEYS = 1 << 4;
    }
}

const FLAG_NAMES: [(&str, Flags); 5] = [
    ("no-writes", Flags::NO_WRITES),
    ("allow-oom", Flags::ALLOW_OOM),
    ("allow-stale", Flags::ALLOW_STALE),
    ("no-cluster", Flags::NO_CLUSTER),
    ("allow-cross-slot-keys", Flags::ALLOW_CROSS_SLOT_KEYS),
];

impl Flags {
    pub fn named(name: &[u8]) -> Option<Self> {
        FLAG_NAMES.iter().find(|(known, _)| known.as_bytes() == name).map(|(_, flag)| *flag)
    }

    pub fn names(self) -> Vec<&'static str> {
        FLAG_NAMES.iter().filter(|(_, flag)| self.contains(*flag)).map(|(name, _)| *name).collect()
    }
}

/// The source from the end of the shebang on. The line end stays, to keep line numbers.
pub fn strip(source: &[u8]) -> &[u8] {
    let line_end = source.starts_with(b"#!").then(|| memchr::memchr(b'\n', source)).flatten();
    &source[line_end.unwrap_or(0)..]
}

pub fn parse(source: &[u8]) -> Result<Option<Flags>, Vec<u8>> {
    if !source.starts_with(b"#!") {
        return Ok(None);
    }
    let line_end = memchr::memchr(b'\n', source).ok_or("ERR Invalid script shebang")?;
    let words = split_words(&source[..line_end]).ok_or("ERR Invalid engine in script shebang")?;
    let refusal = |text: &str, word: &[u8]| [text.as_bytes(), word].concat();
    if words[0] != b"#!lua" {
        return Err(refusal("ERR Unexpected engine in script shebang: ", &words[0]));
    }
    let mut flags = Flags::empty();
    for option in &words[1..] {
        let Some(names) = option.strip_prefix(b"flags=") else {
            return Err(refusal("ERR Unknown lua shebang option: ", option));
        };
        for name in names.split(|byte| *byte == b',').filter(|_| !names.is_empty()) {
            let unknown = || refusal("ERR Unexpected flag in script shebang: ", name);
            flags |= Flags::named(name).ok_or_else(unknown)?;
        }
    }
    Ok(Some(flags))
}
