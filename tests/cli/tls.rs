//! `lock`, `run` and `watch` over TLS.

use crate::certificates::Certificates;
use crate::process::{Finished, Process, Server, lockyard, shell};

fn server_options(files: &Certificates) -> Vec<String> {
    let directives = files.directives().map(|[name, path]| format!("--{name}={path}"));
    [&["--tls".into()], &directives[..]].concat()
}

#[test]
fn lock_logs_in_over_tls_and_follows_a_cluster() {
    let (files, stranger) = (Certificates::new(), Certificates::new());
    let options = server_options(&files);
    let options: Vec<_> = options.iter().map(String::as_str).collect();
    let users = ["--user", "default off", "--user", "app on >pw ~foo +@lock"];
    let server = Server::start(&[&options[..], &users, &["--cluster", "--nodes", "2"]].concat());
    let address = server.address.split(',').next().unwrap();
    let lock = |url: &str, options: &[&str]| {
        Finished::of(
            lockyard(&["lock", "--url", url])
                .args(options)
                .arg("foo")
                .args(shell("echo held", "echo held")),
        )
    };
    let [ca, certificate, key] =
        ["ca.crt", "worker.crt", "worker.key"].map(|file| files.path(file));
    let url = format!("rediss://app:pw@{address}");
    lock(&url, &["--cacert", &ca, "--cert", &certificate, "--key", &key])
        .assert_printed(0, &["held"]);
    let query = format!("?ssl_ca_certs={ca}&ssl_certfile={certificate}&ssl_keyfile={key}");
    lock(&(url.clone() + &query), &[]).assert_printed(0, &["held"]);

    lock(&url, &["--cacert", &stranger.path("ca.crt")])
        .assert_said(125, "invalid peer certificate");
    let by_name = url.replace("127.0.0.1", "localhost") + &query;
    lock(&by_name, &[]).assert_said(125, "not valid for name");
    lock(&url, &["--cacert", &ca]).assert_said(125, "the connection to the server broke");
    lock(&url, &["--cacert", &key]).assert_said(125, "no certificate");
    lock(&format!("redis://{address}"), &["--cacert", &ca])
        .assert_said(125, "need a rediss:// URL");
}

#[test]
fn watch_logs_in_over_tls() {
    let files = Certificates::new();
    let options = [server_options(&files), vec!["--requirepass=pw".into()]].concat();
    let server = Server::start(&options.iter().map(String::as_str).collect::<Vec<_>>());
    let [ca, certificate, key] =
        ["ca.crt", "worker.crt", "worker.key"].map(|file| files.path(file));
    let url = format!("rediss://:pw@{}", server.address);
    let mut watch =
        lockyard(&["watch", &url, "--cacert", &ca, "--cert", &certificate, "--key", &key]);
    let finished = Finished::of(watch.args(shell("true", "exit 0")));
    assert!(finished.status == Some(67) && finished.errors[0].contains("watching"), "{finished:?}");
}

#[cfg(unix)]
#[test]
fn run_gives_its_command_a_url_for_tls() {
    let files = Certificates::new();
    let script = r#"[ "$REDIS_URL" = "$REDIS_TLS_URL" ] && "$0" lock k -- echo $SPRING_DATA_REDIS_SSL_ENABLED"#;
    let mut run = lockyard(&["run", "--tls-auth-clients=no"]);
    run.args(server_options(&files)).args(["--", "sh", "-c", script, &crate::process::BINARY]);
    Finished::of(run.env("SSL_CERT_FILE", files.path("ca.crt"))).assert_printed(0, &["true"]);
}

#[test]
fn a_file_whose_certificates_are_elsewhere_opens_with_a_warning_and_a_flag_does_not() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("redis.conf");
    let text = "tls-port 6380\ntls-cert-file absent.crt\ntls-key-file absent.key\n";
    std::fs::write(&path, text).unwrap();
    let file = path.to_str().unwrap();
    let server = Server::ready(Process::start(&mut lockyard(&[file, "--port", "0"])));
    server.client().expect_ok("SET job ada NX");
    server.stop().assert_said(0, "'tls-port' stays closed");
    let mut flagged = lockyard(&[file, "--port", "0", "--tls-port", "6381"]);
    Finished::of(&mut flagged).assert_said(1, "absent.crt");
}
