//! The flags that only `explore` and `run --replay` have, and the rest as `run` takes them.

use std::error::Error;
use std::ffi::OsString;
use std::time::Duration;

use crate::cli::flags::{self, EnvOption, Request};
use crate::config::{Config, quoted};
use crate::explore::{Mishap, Options, Schedule};

pub const DEFAULT_BUDGET: Duration = Duration::from_secs(600);

pub type ServerSettings = (Config, Vec<EnvOption>);

/// What comes after the subcommand.
pub struct Arguments<'a> {
    /// Those that have not been taken out.
    flags: Vec<OsString>,
    pub command: &'a [OsString],
}

impl<'a> Arguments<'a> {
    pub fn new(arguments: &'a [OsString]) -> Self {
        let mut parts = arguments.splitn(2, |argument| argument == "--");
        Self {
            flags: parts.next().unwrap_or_default().into(),
            command: parts.next().unwrap_or_default(),
        }
    }

    /// Takes out each `--name value` or `--name=value`, and gives the values.
    fn take(&mut self, name: &str) -> Result<Vec<String>, String> {
        let mut values = Vec::new();
        let mut rest = std::mem::take(&mut self.flags).into_iter();
        while let Some(argument) = rest.next() {
            let text = argument.to_string_lossy();
            let (flag, value) = text.split_once('=').map_or((&*text, None), |(a, b)| (a, Some(b)));
            if !flag.eq_ignore_ascii_case(name) {
                self.flags.push(argument);
                continue;
            }
            let next = || Some(rest.next()?.to_string_lossy().into_owned());
            let value =
                value.map(String::from).or_else(next).filter(|value| !value.starts_with("--"));
            values.push(value.ok_or_else(|| format!("'{name}' takes one value"))?);
        }
        Ok(values)
    }

    pub fn take_schedule(&mut self) -> Result<Option<Schedule>, String> {
        match &self.take("--replay")?[..] {
            [] => Ok(None),
            [schedule] => schedule.parse().map(Some).map_err(|why| format!("'--replay': {why}")),
            _ => Err("'--replay' takes one schedule".into()),
        }
    }

    pub fn take_options(&mut self) -> Result<Options, String> {
        if !self.take("--replay")?.is_empty() {
            return Err("'--replay' is an option of 'run': lockyard run --replay ...".into());
        }
        let lists = self.take("--mishaps")?;
        let names = lists.iter().flat_map(|list| list.split(',')).map(str::trim);
        let named: Vec<Mishap> = names.map(str::parse).collect::<Result<_, _>>()?;
        let mishaps = Mishap::ALL.into_iter().filter(|one| named.is_empty() || named.contains(one));
        let budget = match self.take("--budget")?.pop() {
            None => DEFAULT_BUDGET,
            Some(text) => humantime::parse_duration(&text).map_err(|_| {
                format!(
                    "'--budget' takes a time with its unit, such as 90s or 10m, not {}",
                    quoted(text.as_bytes())
                )
            })?,
        };
        Ok(Options { mishaps: mishaps.collect(), budget })
    }

    /// The server's settings, or else the text to print in place of starting.
    pub fn server(&self) -> Result<Result<ServerSettings, String>, Box<dyn Error>> {
        match flags::parse(flags::on_free_ports(), &self.flags) {
            Ok(Request::Print(text)) => Ok(Err(text)),
            _ if self.command.is_empty() => {
                Err("give the command after '--', as in: lockyard explore -- mvn test".into())
            }
            Ok(Request::Start(mut config, env_options)) => {
                config.audit.enabled = true;
                Ok(Ok((*config, env_options)))
            }
            Err(error) => Err(error.into()),
        }
    }

    /// As one would type it. It leaves out `--report`, so that a replay overwrites no report.
    pub fn replay_command(&self, schedule: &str) -> String {
        let mut rest = Self { flags: self.flags.clone(), command: self.command };
        _ = (rest.take("--report"), rest.take("--requirepass"));
        let words = rest.flags.iter().map(|flag| flag.to_string_lossy());
        let words = words.chain(["--replay".into(), schedule.into(), "--".into()]);
        let words = words.chain(self.command.iter().map(|word| word.to_string_lossy()));
        words.fold("lockyard run".into(), |line, word| line + " " + &for_a_shell(&word))
    }
}

fn for_a_shell(word: &str) -> String {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_./:=,+".contains(&byte);
    match !word.is_empty() && word.bytes().all(is_plain) {
        true => word.into(),
        false => crate::audit::shell_word(&crate::audit::printable(word.as_bytes())),
    }
}
