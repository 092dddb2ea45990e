//! `CONFIG`, on a server that was started with flags.

use std::collections::BTreeMap;

use crate::process::{Client, Process, Server, lockyard};

fn get(client: &mut Client, patterns: &str) -> BTreeMap<String, String> {
    client.ask(&format!("CONFIG GET {patterns}"))
}

fn refusal(client: &mut Client, line: &str) -> String {
    client.try_ask::<()>(&line.split(' ').collect::<Vec<_>>()).unwrap_err()
}

#[test]
fn a_harness_can_read_everything_and_set_it_back() {
    let server = Server::start(&["--maxclients", "100"]);
    let mut client = server.client();
    let before = get(&mut client, "*");
    client.expect_ok("CONFIG SET hash-max-ziplist-entries 4 lua-time-limit 10 maxmemory 1gb");
    assert_eq!(get(&mut client, "hash-max-listpack-entries")["hash-max-listpack-entries"], "4");
    for (name, value) in &before {
        if let Err(error) = client.try_ask::<()>(&["CONFIG", "SET", name, value]) {
            assert!(error.ends_with("immutable config") || error.ends_with("protected config"));
        }
    }
    assert_eq!(get(&mut client, "*"), before);
    assert_eq!(server.stop().errors, [""; 0]);
}

#[test]
fn get_takes_names_and_patterns_in_any_case() {
    let server = Server::start(&[]);
    let found = get(&mut server.client(), "HZ h? APPENDO* absent");
    assert_eq!(found.into_keys().collect::<Vec<_>>(), ["HZ", "appendonly"]);
}

#[test]
fn the_port_reads_back_as_the_one_that_was_picked() {
    let server = Server::start(&[]);
    assert_eq!(format!("127.0.0.1:{}", get(&mut server.client(), "port")["port"]), server.address);
}

#[test]
fn the_directory_reads_back_as_the_working_one() {
    let server = Server::start(&[]);
    let working = std::env::current_dir().unwrap();
    assert_eq!(get(&mut server.client(), "dir")["dir"], working.to_str().unwrap());
}

#[test]
fn a_refused_set_changes_nothing() {
    let server = Server::start(&[]);
    let mut client = server.client();
    let failed =
        |name, why| format!("CONFIG SET failed (possibly related to argument '{name}') - {why}");
    let cases = [
        ("HZ x", failed("hz", "argument couldn't be parsed into an integer")),
        ("DATABASES 1", failed("DATABASES", "can't set immutable config")),
        ("dir /", failed("dir", "can't set protected config")),
        ("MaxMemory 2", failed("MaxMemory", "duplicate parameter")),
        ("bind absent", failed("bind", "changing it is not supported while lockyard runs")),
        ("include x", "Unknown option or number of arguments for CONFIG SET - 'include'".into()),
        ("hz", "syntax error".into()),
    ];
    for (rest, error) in cases {
        assert_eq!(refusal(&mut client, &format!("CONFIG SET maxmemory 1gb {rest}")), error);
    }
    assert_eq!(get(&mut client, "maxmemory")["maxmemory"], "0");
}

#[test]
fn a_change_takes_effect_at_once() {
    let server = Server::start(&[]);
    let mut client = server.client();
    client.expect_ok("SET job ada");
    client.expect_ok("CONFIG SET maxmemory 1 requirepass secret");
    assert!(refusal(&mut client, "SET other bob").contains("'maxmemory'"));
    assert_eq!(refusal(&mut server.client(), "GET job"), "Authentication required.");
}

#[test]
fn setting_what_it_lacks_warns_in_the_log_at_the_level_in_force() {
    let server = Server::start(&["--loglevel", "nothing"]);
    server.client().expect_ok("CONFIG SET maxmemory-policy allkeys-lru");
    server.client().expect_ok("CONFIG SET loglevel warning appendonly yes");
    server.client().expect_ok("CONFIG SET appendonly yes");
    server.stop().assert_said(0, "'appendonly' has no effect");
}

#[test]
fn resetstat_zeroes_the_counters() {
    let server = Server::start(&[]);
    let mut client = server.client();
    assert_eq!(
        refusal(&mut client, "CONFIG REWRITE"),
        "The server is running without a config file"
    );
    client.expect_ok("SET job ada PX 1000");
    client.expect_ok("YARD.CLOCK ADVANCE 2000");
    for count in [1, 0] {
        let stats: String = client.ask("INFO stats");
        for counter in ["total_error_replies", "expired_keys"] {
            assert!(stats.contains(&format!("{counter}:{count}\r\n")), "{stats}");
        }
        client.expect_ok("CONFIG RESETSTAT");
    }
}

#[test]
fn includes_directories_and_save_points_add_up_as_in_redis() {
    let root = tempfile::tempdir().unwrap();
    let main = "save 1 1\nsave \"\"\nsave 900 1\nsave 300 10\ndir a[1]\ndir b/..\ninclude */x.conf\ninclude .[!x]?/x.conf\ndir b";
    for (name, text) in [
        ("main.conf", main),
        ("a[1]/b/other.conf", "port never"),
        ("a[1]/s1/x.conf", "hz 11\ndatabases 3"),
        ("a[1]/s2/x.conf", "hz 12"),
        ("a[1]/.s3/x.conf", "timeout 900"),
        ("a[1]/.hidden/x.conf", "port never"),
    ] {
        let path = root.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    let mut command = lockyard(&["main.conf", "--port", "0", "--save", "60", "5"]);
    let server = Server::ready(Process::start(command.current_dir(&root)));
    let found = get(&mut server.client(), "databases dir hz save timeout");
    let directory = dunce::canonicalize(&root).unwrap().join("a[1]").join("b");
    let expected = ["3", directory.to_str().unwrap(), "12", "900 1 300 10 60 5", "900"];
    assert_eq!(found.into_values().collect::<Vec<_>>(), expected);
    server.client().try_ask::<()>(&["CONFIG", "SET", "save", "5 5"]).unwrap();
    assert_eq!(get(&mut server.client(), "save")["save"], "5 5");
}

#[test]
fn standard_input_is_read_between_the_file_and_the_flags() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "port 0\ndatabases 2\nhz 11\ntimeout 700").unwrap();
    let path = file.path().to_str().unwrap();
    for arguments in [[path, "-", "--hz", "13"], [path, "--hz", "13", "-"]] {
        let mut process = Process::start(&mut lockyard(&arguments));
        process.type_line("hz 12\ntimeout 800");
        process.close_input();
        let server = Server::ready(process);
        let found = get(&mut server.client(), "databases hz timeout");
        assert_eq!(found.into_values().collect::<Vec<_>>(), ["2", "13", "800"]);
    }
}
