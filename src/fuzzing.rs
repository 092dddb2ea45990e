//! What `tests/fuzz` aims at. Each target takes any bytes, and panics on a finding.

pub use crate::config::fuzz as config;
pub use crate::hyperloglog::fuzz as hyperloglog;
pub use crate::script::{fuzz_libraries as lua_libraries, fuzz_plans as script_plans};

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
        ("config", config),
        ("hyperloglog", hyperloglog),
        ("script_plans", script_plans),
        ("lua_libraries", lua_libraries),
    ];
    for (name, target) in targets {
        let folder =
            std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/corpus").join(name);
        let files: Vec<_> = folder.read_dir().unwrap().map(|file| file.unwrap().path()).collect();
        assert!(!files.is_empty(), "{name}");
        for file in files {
            println!("{}", file.display());
            target(&std::fs::read(file).unwrap());
        }
    }
}
