//! The arguments of `watch`. No error quotes one that may be a URL, which may hold a password.

use std::env;
use std::error::Error;
use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use bstr::ByteSlice;
use clap::{Arg, ArgAction, ArgMatches, value_parser};

use crate::cli::remote::{Login, Url, tls_arguments, with_tls_files};
use crate::config::{AuditOptions, Config, Directive};

const AUDIT_OPTIONS: [&str; 6] =
    ["audit-keys", "audit-guard", "audit-allow", "audit-fail-on", "baseline", "report"];
/// Where redis-cli looks too. Unlike an argument, it is not in the list of processes.
const PASSWORD_VARIABLE: &str = "REDISCLI_AUTH";

pub struct Options {
    pub source: Source,
    pub audit: AuditOptions,
    pub duration: Option<Duration>,
}

pub enum Source {
    Capture { path: PathBuf, is_empty: bool },
    Server { urls: Vec<Url>, command: Vec<OsString> },
}

pub fn arguments() -> clap::Command {
    let words = |name| Arg::new(name).value_parser(value_parser!(OsString));
    let audit_option = |name: &'static str| {
        let directive = Directive::find(name.as_bytes()).expect("it is in the table");
        let help = directive.help.replace("`lockyard run`", "the watch").replace('`', "");
        words(name).long(name).value_name(directive.usage).action(ArgAction::Append).help(help)
    };
    clap::Command::new("lockyard watch")
        .no_binary_name(true)
        .about("Audit the locks on a real Redis or Valkey, from its MONITOR output. It writes nothing.")
        .override_usage("lockyard watch [OPTIONS] URL... [-- COMMAND...]\n       lockyard watch [OPTIONS] CAPTURE")
        .after_help(
            "The exit status is 66 for a finding and 67 if no lock was seen, unless COMMAND fails.\n\
            $REDISCLI_AUTH gives the password for a URL that has none.",
        )
        .args([
            words("SOURCE").required(true).num_args(1..).action(ArgAction::Append).help(
                "A server's URL, or one for each of Redlock's nodes; or saved MONITOR output, - for standard input",
            ),
            words("COMMAND").last(true).num_args(1..).help("Watch for as long as this runs"),
            Arg::new("for").long("for").value_name("TIME").help("Stop after this long, such as 90s or 1h"),
            Arg::new("assume-empty")
                .long("assume-empty")
                .action(ArgAction::SetTrue)
                .help("The server had no keys when the capture began"),
            // So that the flags of `run` can be copied.
            Arg::new("audit").long("audit").action(ArgAction::SetTrue).hide(true),
        ])
        .args(AUDIT_OPTIONS.map(audit_option))
        .args(tls_arguments())
}

impl Options {
    pub fn read(matches: &ArgMatches) -> Result<Self, Box<dyn Error>> {
        let mut config = Config::default();
        for name in AUDIT_OPTIONS {
            for value in all(matches, name) {
                if is_url(value) && value.as_encoded_bytes().contains(&b'@') {
                    return Err(
                        format!("'--{name}' is followed by a URL, and not by its value").into()
                    );
                }
                config.set(name.as_bytes(), &[value.as_encoded_bytes()])?;
            }
        }
        let duration = matches.get_one::<String>("for").map(|text| humantime::parse_duration(text));
        let duration = duration
            .transpose()
            .map_err(|_| "'--for' takes a time with its unit, such as 90s or 1h")?;
        let source = source(matches)?;
        if let Source::Capture { path, .. } = &source
            && let Ok(capture) = path.canonicalize()
            && config
                .audit
                .reports
                .iter()
                .flat_map(|path| path.canonicalize())
                .any(|path| path == capture)
        {
            return Err("the report would be written over the capture".into());
        }
        Ok(Self { source, audit: config.audit, duration })
    }
}

fn all<'a>(matches: &'a ArgMatches, name: &str) -> impl Iterator<Item = &'a OsString> + use<'a> {
    matches.get_many(name).into_iter().flatten()
}

fn is_url(word: &OsString) -> bool {
    word.as_encoded_bytes().contains_str("://")
}

fn source(matches: &ArgMatches) -> Result<Source, &'static str> {
    let sources: Vec<_> = all(matches, "SOURCE").collect();
    let command: Vec<_> = all(matches, "COMMAND").cloned().collect();
    let is_empty = matches.get_flag("assume-empty");
    match sources[..] {
        [path] if !is_url(path) && command.is_empty() => {
            Ok(Source::Capture { path: path.into(), is_empty })
        }
        [path] if !is_url(path) => Err(
            "a command needs a server's URL, as in: lockyard watch redis://localhost:6379 -- mvn test",
        ),
        _ if !sources.iter().all(|source| is_url(source)) => {
            Err("give one capture, or URLs; a command comes after '--'")
        }
        _ if command.first().is_some_and(is_url) => {
            Err("a URL comes before '--', and a command after it")
        }
        _ if is_empty => {
            Err("'--assume-empty' is for a capture; a server is asked which keys it has")
        }
        _ => {
            let urls = sources.iter().map(|text| url(text, matches)).collect::<Result<_, _>>()?;
            Ok(Source::Server { urls, command })
        }
    }
}

fn url(text: &OsString, matches: &ArgMatches) -> Result<Url, &'static str> {
    let mut url = with_tls_files(Url::parse(&text.to_string_lossy())?, matches)?;
    if let Some(password) = env::var_os(PASSWORD_VARIABLE).filter(|text| !text.is_empty()) {
        let password = password.into_encoded_bytes();
        url.login = match url.login {
            Login::None => Login::Password(password),
            Login::PasswordOrUser(name) => Login::User { name, password },
            Login::User { name, password: own } if own.is_empty() => Login::User { name, password },
            login => login,
        };
    }
    Ok(url)
}
