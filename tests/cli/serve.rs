use std::fs;
use std::net::TcpListener;
#[cfg(unix)]
use std::{net::TcpStream, process::Command};

#[cfg(unix)]
use rustix::process::Signal;

#[cfg(unix)]
use crate::process::{BINARY, eventually};
use crate::process::{Client, Finished, Process, Server, lockyard};

#[cfg(unix)]
#[test]
fn it_prints_one_line_serves_and_stops_cleanly_on_a_signal() {
    for signal in [Signal::INT, Signal::TERM] {
        let server = Server::start(&[]);
        assert!(server.address.starts_with("127.0.0.1:"));
        server.process.signal(Signal::HUP);
        server.client().expect_ok("SET job ada NX PX 30000");
        server.process.signal(signal);
        let finished = server.process.finish();
        finished.assert_printed(0, &[]);
    }
}

#[cfg(unix)]
#[test]
fn the_log_has_the_lines_that_launchers_of_redis_wait_for() {
    let folder = tempfile::tempdir().unwrap();
    let socket = folder.path().join("socket");
    let cases = [(&[][..], "tcp"), (&["--unixsocket", socket.to_str().unwrap()], "unix")];
    for (options, kind) in cases {
        let server = Server::start(&[&["--maxclients", "100"], options].concat());
        server.process.signal(Signal::TERM);
        let finished = server.process.finish();
        finished.assert_printed(0, &[]);
        finished.assert_said(0, &format!(" * Ready to accept connections {kind}"));
    }
}

#[test]
fn shutdown_ends_the_process() {
    let server = Server::start(&[]);
    assert!(server.client().try_ask::<()>(&["SHUTDOWN", "NOSAVE"]).is_err());
    server.process.finish().assert_printed(0, &[]);
}

#[test]
fn the_ready_line_lists_every_node() {
    let server = Server::start(&["--nodes", "3"]);
    let nodes: Vec<_> = server.address.split(',').collect();
    assert_eq!(nodes.len(), 3);
    for node in nodes {
        Client::connect(&format!("redis://{node}")).expect_ok("SET job ada NX");
    }
}

#[test]
fn a_port_in_use_is_one_line_and_a_failing_status() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port().to_string();
    for daemonize in ["no"].into_iter().chain(cfg!(unix).then_some("yes")) {
        let finished = Finished::of(&mut lockyard(&["--port", &port, "--daemonize", daemonize]));
        finished.assert_said(1, &port);
        finished.assert_printed(1, &[]);
    }
}

#[test]
fn flags_are_applied_after_the_file() {
    let mut process = Process::start(&mut lockyard(&["-", "--maxmemory=2mb"]));
    process.type_line("port 0\nmaxmemory 1mb\ndatabases 3");
    process.close_input();
    let server = Server::ready(process);
    assert_eq!(server.client().ask::<Vec<String>>("CONFIG GET maxmemory")[1], "2097152");
    assert_eq!(server.client().ask::<Vec<String>>("CONFIG GET databases")[1], "3");
}

#[test]
fn a_misspelt_directive_names_itself_and_its_line() {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, "port 0\n\nrequirpass secret\n").unwrap();
    let finished = Finished::of(lockyard(&[]).arg(file.path()));
    finished.assert_said(1, "line 3: unknown directive 'requirpass'; did you mean 'requirepass'?");
}

#[test]
fn a_promise_that_it_cannot_keep_draws_one_warning() {
    let options = ["--appendonly", "yes", "--save", "", "--maxclients", "100"];
    Server::start(&options).stop().assert_said(0, "'appendonly' has no effect");
}

#[cfg(unix)]
#[test]
fn a_launchers_files_go_into_its_directory_and_are_tidied_away() {
    let directory = tempfile::tempdir().unwrap();
    let path = |name| directory.path().join(name);
    let files = ["--pidfile", "pid", "--logfile", "log", "--unixsocket", "socket"];
    let server = Server::start(&[&files[..], &["--dir", path("").to_str().unwrap()]].concat());
    assert_eq!(server.address, path("socket").to_str().unwrap());
    Client::connect(&format!("unix://{}", server.address)).expect_ok("SET job ada NX");
    assert_eq!(fs::read_to_string(path("pid")).unwrap(), format!("{}\n", server.process.id()));
    assert_eq!(server.stop().errors, [""; 0]);
    assert!(fs::read_to_string(path("log")).unwrap().contains("Ready to accept connections"));
    assert!(!path("pid").exists() && !path("socket").exists());
}

#[test]
fn a_log_file_that_cannot_be_opened_does_not_stop_it() {
    let directory = tempfile::tempdir().unwrap();
    let log = directory.path().join("absent/log");
    let errors = Server::start(&["--logfile", log.to_str().unwrap()]).stop().errors;
    assert!(errors[0].contains("cannot open the logfile"), "{errors:?}");
}

#[cfg(unix)]
#[test]
fn a_daemon_is_serving_when_its_launcher_returns() {
    let Server { process, address } = Server::start(&["--daemonize", "yes"]);
    let launched = process.finish();
    let mut client = Client::connect(&format!("redis://{address}"));
    client.expect_ok("SET job ada NX");
    assert!(client.try_ask::<()>(&["SHUTDOWN"]).is_err());
    eventually(|| TcpStream::connect(&address).is_err());
    launched.assert_printed(0, &[]);
}

#[cfg(unix)]
fn start_after(shell_command: &str) -> Server {
    let script = format!("{shell_command} && exec \"$0\" --port 0");
    Server::ready(Process::start(Command::new("sh").args(["-c", &script, &BINARY])))
}

#[cfg(unix)]
#[test]
fn it_raises_a_soft_limit_on_open_files() {
    let server = start_after("ulimit -S -n 32");
    let mut clients: Vec<_> = (0..50).map(|_| server.client()).collect();
    clients.iter_mut().for_each(|client| client.expect_ok("SET job ada"));
}

#[cfg(unix)]
#[test]
fn maxclients_is_lowered_to_fit_a_hard_limit() {
    let server = start_after("ulimit -n 132");
    assert_eq!(server.client().ask::<Vec<String>>("CONFIG GET maxclients")[1], "100");
    server.stop().assert_said(0, "'maxclients' is lowered to 100");
}

#[test]
fn the_first_number_of_the_version_is_the_one_that_launchers_of_redis_want() {
    let version = format!("Redis server v=8.8.0 (lockyard {})", env!("CARGO_PKG_VERSION"));
    Finished::of(&mut lockyard(&["--version"])).assert_printed(0, &[&version]);
}

#[test]
fn each_mode_has_help() {
    let cases =
        [(&["-h"][..], "--nodes N"), (&["run", "--help"], "--audit"), (&["lock", "-h"], "--ttl")];
    for (arguments, option) in cases {
        let finished = Finished::of(&mut lockyard(arguments));
        assert!(finished.status == Some(0) && finished.output.concat().contains(option));
    }
}
