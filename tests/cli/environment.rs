//! The variables that `run` gives its command.

use std::collections::HashMap;

use crate::process::{Client, Finished, Process, lockyard, shell};

/// A run that lasts until a line is typed, and its command's environment.
pub fn start(options: &[&str]) -> (Process, HashMap<String, String>) {
    let script = shell("env; echo ==; read line", "set& echo ==& set /p line=& exit 0");
    let mut process = Process::start(lockyard(&["run"]).args(options).args(script));
    let lines = std::iter::repeat_with(|| process.line()).take_while(|line| line != "==");
    let prefixes = ["REDIS_", "SPRING_", "QUARKUS_", "LOCKYARD_", "APP_"];
    let lines = lines.filter(|line| prefixes.iter().any(|prefix| line.starts_with(prefix)));
    let pair = |line: String| line.split_once('=').map(|(name, value)| (name.into(), value.into()));
    let variables = lines.filter_map(pair).collect();
    (process, variables)
}

#[test]
fn the_url_carries_the_password() {
    let (_process, variables) = start(&["--requirepass", "p@ss/word #1"]);
    Client::connect(&variables["REDIS_URL"]).expect_ok("SET job ada NX");
    assert_eq!(variables["SPRING_DATA_REDIS_PASSWORD"], "p@ss/word #1");
    for name in ["SPRING_REDIS_PASSWORD", "QUARKUS_REDIS_PASSWORD", "REDIS_PASSWORD"] {
        assert_eq!(variables[name], "p@ss/word #1");
    }
    assert_eq!(variables["REDIS_USERNAME"], "default");
}

#[test]
fn a_cluster_is_given_as_one() {
    let (_process, variables) = start(&["--cluster", "--nodes", "3"]);
    assert_eq!(variables["LOCKYARD_NODES"].split(',').count(), 3);
    assert_eq!(variables["SPRING_DATA_REDIS_CLUSTER_NODES"], variables["LOCKYARD_NODES"]);
    assert!(!variables.contains_key("SPRING_DATA_REDIS_URL"));
    let urls = as_urls(&variables["LOCKYARD_NODES"]);
    assert_eq!([&variables["QUARKUS_REDIS_HOSTS"], &variables["REDIS_URIS"]], [&urls; 2]);
    assert_eq!(variables["QUARKUS_REDIS_CLIENT_TYPE"], "cluster");
}

#[test]
fn variables_that_point_at_another_server_are_unset() {
    let mut command = lockyard(&["run"]);
    command.args(shell(
        "echo ${LOCKYARD_SENTINEL-unset}",
        "if not defined LOCKYARD_SENTINEL echo unset",
    ));
    Finished::of(command.env("LOCKYARD_SENTINEL", "stale")).assert_printed(0, &["unset"]);
}

fn as_urls(addresses: &str) -> String {
    format!("redis://{}", addresses.replace(',', ",redis://"))
}

#[test]
fn sentinels_are_given_as_such() {
    let (_process, variables) = start(&["--sentinel", "main"]);
    let sentinels = &variables["LOCKYARD_SENTINEL"];
    assert_eq!(&variables["SPRING_DATA_REDIS_SENTINEL_NODES"], sentinels);
    assert_eq!(variables["QUARKUS_REDIS_HOSTS"], as_urls(sentinels));
    assert_eq!(variables["QUARKUS_REDIS_CLIENT_TYPE"], "sentinel");
    assert_eq!(variables["QUARKUS_REDIS_MASTER_NAME"], "main");
    assert_eq!(variables["REDIS_URI"], format!("redis-sentinel://{sentinels}#main"));
}

#[test]
fn spring_boot_2_gets_all_that_later_versions_get() {
    for options in [&["--requirepass", "secret"][..], &["--cluster"], &["--sentinel", "main"]] {
        let (_process, variables) = start(options);
        let under = |prefix| -> HashMap<_, _> {
            let pairs = variables.iter();
            pairs.filter_map(|(name, value)| Some((name.strip_prefix(prefix)?, value))).collect()
        };
        assert!(under("SPRING_REDIS_").contains_key("PORT"));
        assert_eq!(under("SPRING_REDIS_"), under("SPRING_DATA_REDIS_"));
    }
}

#[test]
fn a_lone_server_is_given_to_quarkus_micronaut_and_laravel() {
    let (_process, variables) = start(&["--nodes", "2"]);
    for name in ["QUARKUS_REDIS_HOSTS", "REDIS_URI"] {
        assert_eq!(variables[name], variables["REDIS_URL"]);
    }
    assert_eq!(variables["QUARKUS_REDIS_CLIENT_TYPE"], "standalone");
    assert_eq!([&variables["REDIS_PASSWORD"], &variables["QUARKUS_REDIS_PASSWORD"]], [""; 2]);
    assert!(!variables.contains_key("REDIS_URIS"));
}

#[test]
fn env_fills_in_templates() {
    let (_process, variables) = start(&[
        "--env",
        "APP_BROKER={url}/1?a=b",
        r#"APP_JSON={"redis":{"host":"{host}","port":{port}},"tag":"{{url}}","none":{}}"#,
        "--env=APP_REST={nodes} {control} {sentinels} {password}",
        "--sentinel",
        "main",
        "--requirepass",
        "{host}",
        "--env",
        "REDIS_URI=",
    ]);
    let [url, host, port] =
        ["URL", "HOST", "PORT"].map(|part| &variables[&format!("REDIS_{part}")]);
    assert_eq!(variables["APP_BROKER"], format!("{url}/1?a=b"));
    Client::connect(&variables["APP_BROKER"]).expect_ok("SET job ada NX");
    let json: serde_json::Value = variables["APP_JSON"].parse().unwrap();
    let redis = serde_json::json!({ "host": host, "port": port.parse::<u16>().unwrap() });
    assert_eq!(json, serde_json::json!({ "redis": redis, "tag": "{url}", "none": {} }));
    let lists =
        ["NODES", "CONTROL", "SENTINEL"].map(|part| &*variables[&format!("LOCKYARD_{part}")]);
    assert_eq!(variables["APP_REST"], lists.join(" ") + " {host}");
    assert_eq!(variables["REDIS_URI"], "");
}

#[test]
fn a_mistake_in_env_is_named_before_the_command_starts() {
    let cases = [
        (&["--env"][..], "takes NAME=TEMPLATE"),
        (&["--env", "APP_URL"], "takes NAME=TEMPLATE"),
        (&["--env", "={url}"], "takes NAME=TEMPLATE"),
        (&["--env", "APP_URL={URL}"], "'APP_URL': 'URL' is none of url, host"),
        (&["--env", "APP_URL={sentinels}"], "needs '--sentinel'"),
    ];
    for (options, words) in cases {
        let mut command = lockyard(&["run", "--maxclients", "100"]);
        let finished = Finished::of(command.args(options).args(["--", "echo", "ran"]));
        finished.assert_said(125, words);
        finished.assert_printed(125, &[]);
    }
    let serving = Finished::of(&mut lockyard(&["--port", "0", "--env", "APP_URL={url}"]));
    serving.assert_said(1, "an option of 'lockyard run'");
}
