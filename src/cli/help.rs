//! `--help` and `--version`.

use crate::config::{Config, Directive, REDIS_VERSION, SECTIONS};

const INTRODUCTION: &str = "\
An in-memory lock server that speaks Redis's protocol.

Usage:
  lockyard [FILE] [OPTIONS]                     Serve until SIGINT, SIGTERM or SHUTDOWN
  lockyard run [FILE] [OPTIONS] -- COMMAND...   Serve on free ports for as long as COMMAND runs
  lockyard explore [FILE] [OPTIONS] -- COMMAND...
                                                Run COMMAND again and again, under mishaps
  lockyard lock [OPTIONS] KEY -- COMMAND...     Run COMMAND under a lock; see 'lockyard lock --help'
  lockyard watch [OPTIONS] URL | CAPTURE        Audit a real Redis; see 'lockyard watch --help'
  lockyard --help | --version

FILE is a redis.conf, or - for standard input. Each option is also a directive there.
Redis's other directives are accepted, with a warning if they promise what lockyard lacks.
$LOCKYARD_OPTIONS may hold more options.

For run and explore:
  --env NAME=TEMPLATE
      Give COMMAND one more variable. {url}, {host}, {port}, {password}, {nodes}, {control} and
      {sentinels} are filled in. Repeatable.

For run alone:
  --replay SCHEDULE
      Stage the mishap that a finding of explore names. COMMAND runs twice, first with no mishap.

For explore alone:
  --mishaps NAME,...
      Only these of rival, acquire-error, lost-reply, takeover, work-error, cold-scripts and pause.
  --budget TIME  (default: 10m)
      Start no run after this long, and list what was not tried.";

/// Launchers of Redis take the first dotted number for its version, so that comes first.
pub fn version() -> String {
    format!("Redis server v={REDIS_VERSION} (lockyard {})", env!("CARGO_PKG_VERSION"))
}

pub fn usage() -> String {
    let defaults = Config::default();
    let mut text = INTRODUCTION.to_owned();
    for section in SECTIONS {
        text += &format!("\n\n{}:", section.title);
        text.extend(section.directives.iter().map(|directive| describe(directive, &defaults)));
    }
    text
}

fn describe(directive: &Directive, defaults: &Config) -> String {
    let flags: Vec<_> = directive.names().map(|name| format!("--{name}")).collect();
    let default = match directive.print(defaults) {
        value if value.is_empty() => String::new(),
        value => format!("  (default: {})", String::from_utf8_lossy(&value)),
    };
    let help = directive.help.replace('`', "");
    format!("\n  {} {}{default}\n      {help}", flags.join(", "), directive.usage)
}
