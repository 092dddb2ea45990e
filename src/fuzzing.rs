//! What `tests/fuzz` aims at. Each target takes any bytes, and panics on a finding.

pub use crate::command::acl::fuzz as acl_rules;
pub use crate::config::fuzz as config;
pub use crate::hyperloglog::fuzz as hyperloglog;
pub use crate::script::{fuzz_libraries as lua_libraries, fuzz_plans as script_plans};
pub use crate::store::payload::fuzz as payloads;
pub use crate::watch::fuzz as captures;

use crate::resp::parse_in_reads;

/// A stream parses the same whether it comes whole or a byte at a time.
pub fn requests(data: &[u8]) {
    let bytewise: Vec<usize> = (0..=data.len()).collect();
    assert_eq!(parse_in_reads(data, &bytewise), parse_in_reads(data, &[data.len()]));
}

#[test]
fn every_target_replays_its_corpus() {
    let targets = [
        ("requests", requests as fn(&[u8])),
        ("captures", captures),
        ("config", config),
        ("acl_rules", acl_rules),
        ("hyperloglog", hyperloglog),
        ("payloads", payloads),
        ("script_plans", script_plans),
        ("lua_libraries", lua_libraries),
    ];
    for (name, target) in targets {
        for input in crate::testing::corpus(name) {
            println!("{name}: {}", input.escape_ascii());
            target(&input);
        }
    }
}
