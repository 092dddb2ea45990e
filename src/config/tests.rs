use std::collections::HashSet;
use std::fs;

use proptest::prelude::*;

use super::directive::Access;
use super::settings::MIB;
use super::*;
use crate::testing::seeded;

fn load(bytes: impl AsRef<[u8]>) -> Result<Config, String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, bytes).unwrap();
    let mut config = Config::default();
    let outcome = config.load_file(file.path()).and_then(|()| config.validate());
    outcome.map(|()| config).map_err(|error| error.to_string())
}

fn get(config: &Config, name: &str) -> String {
    String::from_utf8(config.matching(&[name.as_bytes()]).remove(0).1).unwrap()
}

#[test]
fn no_name_has_two_rows() {
    let mut seen = HashSet::new();
    for name in Directive::all().flat_map(Directive::names) {
        assert!(seen.insert(name), "{name}");
    }
}

#[test]
fn every_default_can_be_set_back_without_a_warning() {
    let mut config = Config::default();
    for directive in Directive::all().filter(|row| row.access != Access::FileOnly) {
        let value = directive.print(&config);
        config.set(directive.name.as_bytes(), &[&value]).unwrap();
        assert_eq!(directive.print(&config), value, "{}", directive.name);
    }
    assert_eq!(config.warnings(), [""; 0]);
}

#[test]
fn a_file_means_the_same_however_it_was_saved() {
    let clean = "# Our locks\nport 7000\nrequirepass \"s\u{e9}same 1\"\nmaxmemory 2mb\naudit yes\n";
    let utf16 = |to_bytes: fn(u16) -> [u8; 2]| -> Vec<u8> {
        format!("\u{feff}{clean}").encode_utf16().flat_map(to_bytes).collect()
    };
    let variants = [
        clean.into(),
        format!("\u{feff}{clean}").into(),
        clean.replace('\n', "\r\n").into(),
        clean.replace('\n', "\r").into(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
        "\n \t\n  PORT\t'7000'  \nRequirePass 's\u{e9}same 1'\n\"maxmemory\" 2MB\nAudit YES".into(),
    ];
    for bytes in variants {
        let config = load(&bytes).unwrap();
        let read = (config.port, config.password, config.max_memory_bytes, config.audit.enabled);
        assert_eq!(read, (7000, "s\u{e9}same 1".into(), 2 * MIB, true));
    }
    assert_eq!(load(b"# caf\xe9\nrequirepass caf\xe9").unwrap().password, b"caf\xe9");
}

#[test]
fn an_error_names_its_line_and_its_cause() {
    let cases = [
        ("\r\n\r\nprot 1", "line 3: unknown directive 'prot'; did you mean 'port'?"),
        ("port 70000", "line 1: 'port 70000': argument must be between 0 and 65535 inclusive"),
        ("port", "line 1: 'port': takes one value, not 0"),
        ("port 1 # ours", "takes one value, not 3 (a comment needs a line of its own)"),
        ("requirepass two words", "line 1: 'requirepass': takes one value, not 2"),
        ("requirepass \"a", "line 1: a quote is left open"),
        ("maxmemory 99999999999999gb", "argument must be a memory value"),
        ("appendonly maybe", "'appendonly maybe': argument must be 'yes' or 'no'"),
        ("user 'a \">secret'", "line 1: 'user': unbalanced quotes"),
        ("rename-command FLUSHALL \"\"", "line 1: 'rename-command': lockyard cannot rename"),
        ("\u{1b}[2J 1", r"unknown directive '\u{1b}[2J'"),
        ("p\0o\0r\0t\0", "save it as UTF-8 text"),
        ("cluster\nsentinel main", "'sentinel' and 'cluster' exclude each other"),
        ("nodes 2\nsentinel main", "'nodes' must be 1"),
        ("port 65533\nnodes 4", "above 65535"),
        ("cluster\nnodes 3\ncluster-announce-port 65534", "announced ports count up"),
        ("port 0\nunixsocket a.sock\nnodes 2", "need TCP"),
        ("bind \"\"", "nowhere to listen"),
    ];
    for (text, expected) in cases {
        let error = load(text).unwrap_err();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn fields_that_were_assigned_directly_are_held_to_their_bounds() {
    let error = Config { nodes: 0, ..Config::default() }.validate().unwrap_err();
    assert_eq!(error.to_string(), "'nodes 0': argument must be between 1 and 128 inclusive");
}

#[test]
fn a_promise_that_we_cannot_keep_draws_one_warning() {
    let config = load("save 900 1\nsave 300 10\nappendonly yes\nappendonly no\nhz 50").unwrap();
    assert_eq!(config.warnings(), ["'save' has no effect: lockyard keeps nothing on disk"]);
}

#[test]
fn words_may_come_apart_or_joined() {
    let config = load("fault AFTER SET ERROR 'a b'\nfault \"AFTER SET ERROR 'a b'\"").unwrap();
    assert_eq!(config.faults, [[&b"AFTER"[..], b"SET", b"ERROR", b"a b"]; 2]);
}

#[test]
fn includes_are_read_in_place_and_in_order() {
    let directory = tempfile::tempdir().unwrap();
    let files = [("1.conf", "port 1\nnodes 2"), ("2.conf", "port 2"), ("loop", "include loop")];
    for (name, text) in files {
        fs::write(directory.path().join(name), text).unwrap();
    }
    let load = |text| load(format!("dir {:?}\n{text}", directory.path()));
    let config = load("include *.conf\ninclude *.absent\nnodes 3").unwrap();
    assert_eq!((config.port, config.nodes), (2, 3));
    assert!(load("include absent").unwrap_err().contains("line 2: cannot read"));
    assert!(load("include loop").unwrap_err().ends_with("does a file include itself?"));
}

#[cfg(unix)]
#[test]
fn an_endless_file_is_refused() {
    let error = Config::default().load_file("/dev/zero".as_ref()).unwrap_err();
    assert_eq!(error.to_string(), "cannot read '/dev/zero': it is over 16 MiB");
}

#[test]
fn values_read_back_as_redis_prints_them() {
    let cases = [
        ("notify-keyspace-events", "Ex", "xE"),
        ("notify-keyspace-events", "KEg$lshzxetda", "AKE"),
        ("notify-keyspace-events", "VITSacondmtEKexzhsl$", "$lshzxetdanocKEmSTIV"),
        ("maxmemory", "01Kb", "1024"),
        ("hash-max-ziplist-value", "1k", "1000"),
        ("loglevel", "WARNING", "warning"),
        ("lua-time-limit", "10", "10"),
    ];
    for (name, given, printed) in cases {
        let config = Config::default().changed(&[[name.as_bytes(), given.as_bytes()]]).unwrap();
        assert_eq!(get(&config, name), printed);
    }
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn any_value_is_refused_in_one_line_or_reads_back(
        directive in prop::sample::select(Directive::all().map(|row| row.name).collect::<Vec<_>>()),
        value in r#"yes|-?[0-9]{1,20}(mb|%)?|["' a-zA-Z0-9\\\x01\x1b#]{0,12}"#,
    ) {
        fuzz(format!("{directive} {value}").as_bytes());
    }
}
