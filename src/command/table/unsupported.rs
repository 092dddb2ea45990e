//! Redis's commands that lockyard lacks, so that the error can tell them from a misspelling.
//!
//! The error still starts as Redis's does for an unknown name: clients probe by that text.

use super::row::Row;
use crate::command::error::Error;

/// What each family is called, and its commands.
pub const FAMILIES: &[(&str, &str)] = &[
    (
        "arrays",
        "arcount ardel ardelrange arget argetrange argrep arinfo arinsert arlastitems arlen armget armset \
         arnext arop arring arscan arseek arset",
    ),
    (
        "vector sets",
        "vadd vcard vdim vemb vgetattr vinfo vismember vlinks vrandmember vrange vrem vsetattr vsim",
    ),
    ("persistence", "bgrewriteaof bgsave lastsave migrate restore-asking save"),
    ("replication", "failover psync replconf replicaof slaveof sync"),
    (
        "changes to the cluster",
        "cluster|addslots cluster|addslotsrange cluster|bumpepoch cluster|delslots cluster|delslotsrange \
         cluster|failover cluster|flushslots cluster|forget cluster|meet cluster|migration cluster|replicate \
         cluster|reset cluster|saveconfig cluster|set-config-epoch cluster|setslot cluster|syncslots trimslots",
    ),
    (
        "changes to the Sentinels",
        "sentinel|config sentinel|flushconfig sentinel|monitor sentinel|remove sentinel|reset sentinel|set",
    ),
    (
        "Redis's diagnostics",
        "cluster|count-failure-reports cluster|links cluster|slot-stats hotkeys latency lolwut pfselftest \
         script|debug sentinel|debug sentinel|info-cache sentinel|is-master-down-by-addr sentinel|pending-scripts",
    ),
    ("modules", "module"),
];

pub fn command(name: &[u8]) -> Option<Error> {
    let family = family_of(name)?;
    Some(Error::quoting(
        "ERR unknown command '",
        name,
        &format!("': lockyard does not support {family}"),
    ))
}

pub fn subcommand(parent: &Row, word: &[u8]) -> Option<Error> {
    let family = family_of(&[parent.name.as_bytes(), b"|", word].concat())?;
    Some(Error::quoting(
        "ERR unknown subcommand '",
        word,
        &format!("': lockyard does not support {family}"),
    ))
}

/// What to call a request that Redis or one of its modules would have run, as one types it.
pub fn unsupported_name(args: &[&[u8]]) -> Option<String> {
    const MODULE_COMMAND_BYTES_MAX: usize = 32;
    let is_of_a_module = |name: &[u8]| {
        name.len() <= MODULE_COMMAND_BYTES_MAX
            && name.contains(&b'.')
            && name.iter().all(|byte| byte.is_ascii_alphanumeric() || b"._".contains(byte))
            && !matches!(
                name.to_ascii_lowercase().split(|byte| *byte == b'.').next(),
                Some(b"yard" | b"lock")
            )
    };
    let words = match args {
        [name, ..] if family_of(name).is_some() || is_of_a_module(name) => &args[..1],
        [name, word, ..] => family_of(&[name, &b"|"[..], word].concat()).map(|_| &args[..2])?,
        _ => return None,
    };
    Some(String::from_utf8_lossy(&words.join(&b' ')).to_uppercase())
}

/// For `name` or `name|subcommand`.
pub fn is_unsupported(name: &[u8]) -> bool {
    let parent = name.split(|byte| *byte == b'|').next().unwrap_or(name);
    family_of(name).or_else(|| family_of(parent)).is_some()
}

fn family_of(name: &[u8]) -> Option<&'static str> {
    let has_it =
        |names: &str| names.split(' ').any(|listed| name.eq_ignore_ascii_case(listed.as_bytes()));
    FAMILIES.iter().find(|(_, names)| has_it(names)).map(|(family, _)| *family)
}
