//! Ports that speak TLS.

use std::io::Read;
use std::net::{SocketAddr, TcpStream};
use std::sync::Barrier;
use std::{fs, thread};

use lockyard::Builder;
use rustls::ProtocolVersion;

use crate::certificates::Certificates;
use crate::rig::{CLOSED, OK, Wire, eventually, frozen};
use crate::secure::{PONG, Secure, on_both_kinds_of_port};

fn with_files(files: &Certificates) -> Builder {
    files.directives().iter().fold(frozen(), |builder, [name, path]| builder.option(name, [path]))
}

fn tls_only(files: &Certificates) -> Builder {
    with_files(files).option("tls", ["yes"])
}

#[test]
fn replies_that_are_ready_together_are_all_encrypted() {
    const CLIENTS: usize = 12;
    let files = Certificates::new();
    let yard = tls_only(&files).threads(1).start().unwrap();
    assert!(yard.url().starts_with("rediss://"));
    let together = Barrier::new(CLIENTS);
    thread::scope(|scope| {
        for _ in 0..CLIENTS {
            scope.spawn(|| {
                let mut client = Secure::at(yard.address(), &files);
                together.wait();
                (0..200).for_each(|_| assert!(client.try_ask("INCR n").unwrap().starts_with(':')));
            });
        }
    });
    assert_eq!(Secure::at(yard.address(), &files).ask("GET n"), "$4\r\n2400\r\n");
}

#[test]
fn a_reply_larger_than_the_sockets_buffers_arrives_whole() {
    const BYTES: usize = 24 << 20;
    let files = Certificates::new();
    let yard = tls_only(&files).start().unwrap();
    let mut client = Secure::at(yard.address(), &files);
    client.ask(&format!("SETRANGE k {} x", BYTES - 1));
    assert_eq!(client.try_ask("GET k").unwrap(), format!("${BYTES}\r\n"));
    let mut value = vec![1; BYTES + 2];
    client.0.read_exact(&mut value).unwrap();
    assert!(value.ends_with(b"\0x\r\n"));
}

#[test]
fn a_client_must_show_a_certificate_of_the_authority_unless_told_otherwise() {
    let (files, stranger) = (Certificates::new(), Certificates::new());
    let yard = tls_only(&files).start().unwrap();
    let mut admin = Secure::at(yard.address(), &files);
    let gets_in = |own| Secure::showing(yard.address(), &files, own).try_ask("PING").is_ok();
    for (demand, expected) in
        [("yes", [false, false]), ("optional", [true, false]), ("no", [true, true])]
    {
        assert_eq!(admin.ask(&format!("CONFIG SET tls-auth-clients {demand}")), OK);
        assert_eq!([gets_in(None), gets_in(Some(&stranger))], expected, "{demand}");
    }
    let mut plain = Wire::to(&yard);
    assert_eq!(plain.ask("SET k v").lines().find(|line| *line == "+OK"), None);
    assert_eq!(plain.read(), CLOSED);
    assert_eq!(admin.ask("EXISTS k"), ":0\r\n");
}

#[test]
fn a_certificate_can_name_the_user() {
    let files = Certificates::new();
    let builder = tls_only(&files).option("tls-auth-clients-user", ["CN"]);
    let yard = builder.option("user", ["worker on +acl +ping"]).start().unwrap();
    let mut worker = Secure::at(yard.address(), &files);
    assert_eq!(worker.ask("ACL WHOAMI"), "$6\r\nworker\r\n");
    assert_eq!(worker.ask("ACL SETUSER worker off"), OK);
    assert_eq!(Secure::at(yard.address(), &files).ask("ACL WHOAMI"), "$7\r\ndefault\r\n");
    assert!(worker.ask("ACL LOG").contains("tls-cert"));
}

#[test]
fn new_settings_hold_for_new_connections_and_bad_ones_change_nothing() {
    let (files, renewed) = (Certificates::new(), Certificates::new());
    let yard = tls_only(&files).start().unwrap();
    let mut admin = Secure::at(yard.address(), &files);
    let wrong_key = format!("CONFIG SET tls-key-file {}", renewed.path("server.key"));
    assert!(admin.ask(&wrong_key).contains("is not the key of"));
    assert_eq!(admin.ask("CONFIG SET tls-ciphersuites x:TLS_CHACHA20_POLY1305_SHA256"), OK);
    let mut client = Secure::at(yard.address(), &files);
    assert_eq!(client.try_ask("PING").unwrap(), PONG);
    let suite = client.0.get_ref().conn.negotiated_cipher_suite().unwrap().suite();
    assert_eq!(suite, rustls::CipherSuite::TLS13_CHACHA20_POLY1305_SHA256);
    let pairs = renewed.directives().concat().join(" ");
    assert_eq!(admin.ask(&format!("CONFIG SET tls-protocols 'TLSv1.1 TLSv1.2' {pairs}")), OK);
    assert!(Secure::at(yard.address(), &files).try_ask("PING").is_err());
    let mut client = Secure::at(yard.address(), &renewed);
    assert_eq!(client.try_ask("PING").unwrap(), PONG);
    assert_eq!(client.0.get_ref().conn.protocol_version(), Some(ProtocolVersion::TLSv1_2));
}

#[test]
fn a_cluster_sends_each_client_to_its_own_kind_of_port() {
    let files = Certificates::new();
    let (yard, secure) = on_both_kinds_of_port(|| with_files(&files).cluster().nodes(2));
    let moved = |port: u16| format!("-MOVED 12182 127.0.0.1:{}\r\n", port + 1);
    Wire::to(&yard).expect("GET foo", moved(yard.address().port()));
    assert_eq!(Secure::at(secure, &files).ask("GET foo"), moved(secure.port()));
    let second = SocketAddr::new(secure.ip(), secure.port() + 1);
    let mut client = Secure::at(second, &files);
    assert!(client.ask("CONFIG GET tls-port").ends_with(&format!("{}\r\n", second.port())));
    yard.kill_node(1).unwrap();
    assert!(TcpStream::connect(second).is_err());
    yard.start_node(1).unwrap();
    assert_eq!(Secure::at(second, &files).ask("SET foo 1"), OK);
}

#[test]
fn sentinels_and_private_yards_speak_tls_too_and_the_control_port_does_not() {
    let files = Certificates::new();
    let yard = tls_only(&files).sentinel("locks").option("control-port", ["0"]).start().unwrap();
    let mut sentinel = Secure::at(yard.sentinel_addresses()[0], &files);
    Wire::at(yard.control_address().unwrap()).expect("YARD.NODE FAILOVER 0", OK);
    let master = sentinel.ask("SENTINEL GET-MASTER-ADDR-BY-NAME locks");
    assert!(master.ends_with(&format!("{}\r\n", yard.address().port())));
    for yard in [&yard, &yard.new_yard("private").unwrap()] {
        assert_eq!(Secure::at(yard.address(), &files).ask("SET k v"), OK);
    }
}

#[test]
fn a_peer_in_its_handshake_counts_as_a_client_and_can_be_closed() {
    let files = Certificates::new();
    let yard = tls_only(&files).option("maxclients", ["2"]).start().unwrap();
    let (mut admin, mut silent) = (Secure::at(yard.address(), &files), Wire::to(&yard));
    eventually(|| admin.ask("INFO clients").contains("connected_clients:2"));
    assert_eq!(admin.ask("CLIENT KILL TYPE normal"), ":1\r\n");
    assert_eq!(silent.read(), CLOSED);
}

#[test]
fn a_waiter_that_leaves_without_ending_tls_is_granted_nothing() {
    let files = Certificates::new();
    let yard = tls_only(&files).start().unwrap();
    let [mut holder, mut waiter] = [(); 2].map(|()| Secure::at(yard.address(), &files));
    holder.ask("LOCK.ACQUIRE job 1000");
    assert_eq!(waiter.try_ask("PING\r\nLOCK.ACQUIRE job 1000 WAIT 5000").unwrap(), PONG);
    eventually(|| holder.ask("INFO clients").contains("blocked_clients:1"));
    drop(waiter);
    eventually(|| holder.ask("INFO clients").contains("blocked_clients:0"));
    holder.ask("YARD.CLOCK ADVANCE 1000");
    assert_eq!(holder.ask("EXISTS job"), ":0\r\n");
}

#[test]
fn files_load_as_editors_save_them_or_the_start_says_what_is_wrong() {
    let files = Certificates::new();
    let [certificate, key] =
        ["server.crt", "server.key"].map(|file| fs::read_to_string(files.path(file)).unwrap());
    let both = files.path("both.pem");
    fs::write(&both, format!("\u{feff}{key}\n{certificate}").replace('\n', "\r\n")).unwrap();
    let builder = tls_only(&files).option("tls-cert-file", [&both]).option("tls-key-file", [&both]);
    let folder = files.path("");
    let yard = builder
        .option("tls-ca-cert-file", [""])
        .option("tls-ca-cert-dir", [folder])
        .start()
        .unwrap();
    assert_eq!(Secure::at(yard.address(), &files).ask("SET k v"), OK);
    fs::write(files.path("locked.key"), key.replace("PRIVATE", "ENCRYPTED PRIVATE")).unwrap();
    let missing = format!("none.crt\" for TLS: {}", fs::read(files.path("none.crt")).unwrap_err());
    for (name, value, cause) in [
        ("tls-cert-file", String::new(), "needs 'tls-cert-file'"),
        ("tls-cert-file", files.path("none.crt"), &missing[..]),
        ("tls-cert-file", files.path("server.key"), "no certificate"),
        ("tls-key-file", files.path("locked.key"), "encrypted"),
        ("tls-key-file", files.path("worker.key"), "is not the key of"),
        ("tls-ca-cert-file", String::new(), "'tls-auth-clients no'"),
        ("tls-protocols", "TLSv1.1".into(), "must have TLSv1.2"),
        ("tls-ciphersuites", "RC4".into(), "must have TLS_AES"),
    ] {
        let message =
            tls_only(&files).option(name, [value]).start().map(drop).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}
