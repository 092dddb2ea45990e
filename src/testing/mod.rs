//! What the unit tests share.

mod damage;
mod rig;
mod simulation;

use proptest::test_runner::{Config, RngSeed};

pub use damage::damage;
pub use rig::{Rig, TestClient};

/// The same cases on every run, unless `PROPTEST_RNG_SEED` asks for others.
pub fn seeded(cases: u32) -> Config {
    let defaults = Config::default();
    let rng_seed = match defaults.rng_seed {
        RngSeed::Random => RngSeed::Fixed(0x10c_4a2d),
        chosen => chosen,
    };
    Config { cases, rng_seed, failure_persistence: None, ..defaults }
}

/// The inputs that are kept for a fuzz target, in the order of their names.
pub fn corpus(target: &str) -> Vec<Vec<u8>> {
    let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/corpus").join(target);
    let mut files: Vec<_> = folder.read_dir().unwrap().map(|file| file.unwrap().path()).collect();
    assert!(!files.is_empty(), "{target}");
    files.sort();
    files.iter().map(|file| std::fs::read(file).unwrap()).collect()
}

/// Compares a generated page with the file at `path`, or under `UPDATE_DOCS=1` rewrites the file.
pub fn assert_page_is_current(path: &str, page: &str) {
    let file = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join(path);
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(&file, page).unwrap();
    }
    let current = std::fs::read_to_string(file).is_ok_and(|text| text == page);
    assert!(current, "{path} is out of date: run `UPDATE_DOCS=1 cargo test`");
}
