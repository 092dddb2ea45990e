//! Arguments as `redis-server` takes them: a file, then `--directive value...` for each line that
//! is to follow it.

use std::ffi::OsString;
use std::path::Path;

use bstr::ByteSlice;

use super::help;
use crate::config::{Config, ConfigError, Directive, Values, quoted};
use crate::os::STANDARD_INPUT;
use crate::resp::split_words;

const OPTIONS_VARIABLE: &str = "LOCKYARD_OPTIONS";

pub enum Request {
    Start(Box<Config>, Vec<EnvOption>),
    Print(String),
}

/// `--env NAME=TEMPLATE`. It is about the command of `run`, so it is no directive.
pub struct EnvOption {
    pub name: Vec<u8>,
    pub template: Vec<u8>,
}

/// The defaults of a server that is there for one command.
pub fn on_free_ports() -> Config {
    Config { port: 0, always_tcp: true, control_port: Some(0), ..Config::default() }
}

pub fn parse(mut config: Config, arguments: &[OsString]) -> Result<Request, ConfigError> {
    let (arguments, ends_with_dash) = split_last_dash(arguments);
    let mut arguments = arguments.iter().peekable();
    if let Some(file) = arguments.next_if(|first| !first.as_encoded_bytes().starts_with(b"--")) {
        match file.as_encoded_bytes() {
            b"-h" | b"help" => return Ok(Request::Print(help::usage())),
            b"-v" | b"-V" => return Ok(Request::Print(help::version())),
            b"-" => config.load_file(Path::new(STANDARD_INPUT))?,
            [b'-', ..] => return Err(not_an_option(file.as_encoded_bytes())),
            _ => config.load_file(Path::new(file))?,
        }
    }
    if arguments.next_if(|next| *next == "-").is_some() || ends_with_dash {
        config.load_file(Path::new(STANDARD_INPUT))?;
    }
    let mut env_options = Vec::new();
    apply_variable(&mut config, &mut env_options)
        .map_err(|error| error.at(format_args!("${OPTIONS_VARIABLE}")))?;
    let flags = arguments.map(|argument| argument.as_encoded_bytes());
    Ok(match apply(&mut config, &mut env_options, flags)? {
        Some(text) => Request::Print(text),
        None => Request::Start(Box::new(config), env_options),
    })
}

/// More flags, for a server that a launcher or a package starts. Those of the command line win.
fn apply_variable(
    config: &mut Config,
    env_options: &mut Vec<EnvOption>,
) -> Result<(), ConfigError> {
    let text = std::env::var_os(OPTIONS_VARIABLE).unwrap_or_default();
    let words = split_words(text.as_encoded_bytes())
        .ok_or_else(|| ConfigError::new("a quote is left open, or runs into the next word"))?;
    match apply(config, env_options, words.iter().map(Vec::as_slice))? {
        Some(_) => Err(ConfigError::new("--help and --version belong on the command line")),
        None => Ok(()),
    }
}

/// Gives the text to print in place of starting, if a flag asks for one.
fn apply<'a>(
    config: &mut Config,
    env_options: &mut Vec<EnvOption>,
    arguments: impl Iterator<Item = &'a [u8]>,
) -> Result<Option<String>, ConfigError> {
    let mut arguments = arguments.peekable();
    while let Some(argument) = arguments.next() {
        let (name, mut values) = split_flag(argument).ok_or_else(|| not_an_option(argument))?;
        match name {
            b"help" => return Ok(Some(help::usage())),
            b"version" => return Ok(Some(help::version())),
            _ => {}
        }
        // A value that must be there may look like a flag, but only a password may be one.
        let is_flag = |next: &&[u8]| {
            split_flag(next)
                .is_some_and(|(name, _)| is_env(name) || Directive::find(name).is_some())
        };
        if values.is_empty()
            && let Some(row) = Directive::find(name).filter(|row| row.values == Values::One)
        {
            let is_password = row.is_secret();
            values.extend(arguments.next_if(|next| is_password || !is_flag(next)).map(Vec::from));
        }
        while let Some(value) = arguments.next_if(|next| !next.starts_with(b"--")) {
            values.push(value.into());
        }
        if is_env(name) {
            env_options.extend(parse_env(&values)?);
        } else {
            config.set(name, &values.iter().map(Vec::as_slice).collect::<Vec<_>>())?;
        }
    }
    Ok(None)
}

fn is_env(name: &[u8]) -> bool {
    name.eq_ignore_ascii_case(b"env")
}

fn parse_env(values: &[Vec<u8>]) -> Result<Vec<EnvOption>, ConfigError> {
    let option = |value: &Vec<u8>| {
        let (name, template) = value.split_once_str("=").filter(|(name, _)| !name.is_empty())?;
        Some(EnvOption { name: name.into(), template: template.into() })
    };
    let options: Option<Vec<_>> = values.iter().map(option).collect();
    options.filter(|options| !options.is_empty()).ok_or_else(|| {
        ConfigError::new("'--env' takes NAME=TEMPLATE, as in: --env 'CELERY_BROKER_URL={url}/1'")
    })
}

/// A last `-` means standard input, unless it is the value that a flag needs.
fn split_last_dash(arguments: &[OsString]) -> (&[OsString], bool) {
    let needs_value = |argument: &OsString| {
        split_flag(argument.as_encoded_bytes()).is_some_and(|(name, values)| {
            values.is_empty()
                && Directive::find(name).is_some_and(|row| row.values != Values::Switch)
        })
    };
    match arguments {
        [rest @ .., last] if last == "-" && !rest.last().is_some_and(needs_value) => (rest, true),
        _ => (arguments, false),
    }
}

/// The name, and the values that share its argument, as in `--port=1` or `"--bind a b"`.
fn split_flag(argument: &[u8]) -> Option<(&[u8], Vec<Vec<u8>>)> {
    let flag = argument.strip_prefix(b"--").filter(|flag| !flag.is_empty())?;
    let (name, rest) = flag.split_at(flag.find_byteset(b"= ").unwrap_or(flag.len()));
    match rest {
        [b'=', value @ ..] => Some((name, vec![value.into()])),
        words => Some((name, split_words(words)?)),
    }
}

fn not_an_option(argument: &[u8]) -> ConfigError {
    ConfigError::new(format!("{} is not an option; see 'lockyard --help'", quoted(argument)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(arguments: &[&str]) -> Result<Config, String> {
        let arguments: Vec<_> = arguments.iter().map(OsString::from).collect();
        match parse(Config::default(), &arguments).map_err(|error| error.to_string())? {
            Request::Start(config, _) => Ok(*config),
            Request::Print(text) => Err(text),
        }
    }

    #[test]
    fn a_value_may_be_given_in_each_of_three_ways() {
        for arguments in [&["--port", "1"][..], &["--port=1"], &["--port 1"], &["--PORT", "1"]] {
            assert_eq!(read(arguments).unwrap().port, 1, "{arguments:?}");
        }
        for arguments in [&["--bind", "a", "-b"][..], &["--bind", "a -b"], &["--bind a -b"]] {
            assert_eq!(read(arguments).unwrap().bind, ["a", "-b"], "{arguments:?}");
        }
    }

    #[test]
    fn only_a_value_that_must_be_there_may_look_like_a_flag() {
        let config = read(&["--cluster", "--save", "--requirepass", "--help", "--audit"]).unwrap();
        assert_eq!(config.password, b"--help");
        assert!(config.cluster && config.audit.enabled);
        assert!(read(&["--sentinel", "--audit"]).unwrap_err().ends_with("takes one value, not 0"));
    }

    #[test]
    fn an_option_of_the_audit_turns_it_on() {
        for option in ["--audit-keys=a", "--audit-allow=no-expiry", "--audit-fail-on=never"] {
            assert!(read(&[option]).unwrap().audit.enabled, "{option}");
            assert!(!read(&[option, "--audit=no"]).unwrap().audit.enabled, "{option}");
        }
    }

    #[test]
    fn a_value_is_taken_as_the_shell_gave_it() {
        for password in ["", "a b", "\"a", "a=b", "#a", "-"] {
            assert_eq!(read(&["--requirepass", password]).unwrap().password, password.as_bytes());
        }
    }

    #[test]
    fn what_is_no_option_is_named() {
        assert!(read(&["-p", "1"]).unwrap_err().starts_with("'-p' is not an option"));
        assert!(read(&["--port", "1", "--"]).unwrap_err().starts_with("'--' is not an option"));
        assert!(read(&["--nodse", "3"]).unwrap_err().ends_with("did you mean 'nodes'?"));
    }
}
