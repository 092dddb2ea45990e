//! The command line.

use clap::builder::{PossibleValue, RangedU64ValueParser};
use clap::{Arg, ArgAction, Command};

use crate::load::Shape;

pub struct Options {
    /// `cargo test --all-targets` starts this program too, without `--bench`.
    pub is_asked_for: bool,
    pub is_quick: bool,
    pub writes_page: bool,
    pub remote: Option<Remote>,
    parts: Vec<String>,
    rounds: Option<usize>,
}

/// A server that someone else started.
pub struct Remote {
    pub address: String,
    /// The arguments of `AUTH`, if any.
    pub credentials: Vec<String>,
    pub shape: Shape,
}

impl Options {
    /// `parts` has the name and the title of each measurement that may be asked for.
    pub fn from_command_line(parts: &[(&'static str, &'static str)]) -> Self {
        let matches = command(parts).get_matches();
        let text = |name| matches.get_one::<String>(name).cloned();
        let number = |name| matches.get_one::<usize>(name).copied();
        Options {
            is_asked_for: matches.get_flag("bench") || matches.get_flag("quick"),
            is_quick: matches.get_flag("quick"),
            writes_page: matches.get_flag("write"),
            remote: text("address").map(|address| Remote {
                address,
                credentials: text("user").into_iter().chain(text("password")).collect(),
                shape: Shape {
                    connections: number("connections").unwrap_or(Shape::USUAL_CONNECTIONS),
                    pipeline: number("pipeline").unwrap_or(1),
                },
            }),
            parts: matches.get_many("parts").unwrap_or_default().cloned().collect(),
            rounds: number("rounds"),
        }
    }

    pub fn selects(&self, part: &str) -> bool {
        self.parts.is_empty() || self.parts.iter().any(|name| name == part)
    }

    pub fn rounds(&self, usual: usize) -> usize {
        self.rounds.unwrap_or(self.size(usual, 1))
    }

    pub fn size<T>(&self, full: T, quick: T) -> T {
        if self.is_quick { quick } else { full }
    }
}

fn command(parts: &[(&'static str, &'static str)]) -> Command {
    let flag = |name| Arg::new(name).long(name).action(ArgAction::SetTrue);
    let text = |name, value| Arg::new(name).long(name).value_name(value);
    let number = |name, most| {
        text(name, "N").value_parser(RangedU64ValueParser::<usize>::new().range(1..=most))
    };
    let parts = parts.iter().map(|&(name, title)| PossibleValue::new(name).help(title));
    Command::new("locks").bin_name("cargo bench --").args([
        Arg::new("parts")
            .value_name("PART")
            .num_args(0..)
            .value_parser(parts.collect::<Vec<_>>())
            .help("What to measure; everything by default"),
        flag("bench").hide(true),
        flag("quick").help("Run tiny, to show that the benchmark works"),
        number("rounds", 1000).help("Rounds of each measurement"),
        flag("write")
            .conflicts_with_all(["parts", "quick", "rounds", "address"])
            .help("Put the figures of a full run in docs/benchmark.md"),
        text("address", "HOST:PORT")
            .conflicts_with("parts")
            .help("Run the lock cycles on this server instead"),
        text("user", "NAME").requires("password").help("Its user"),
        text("password", "TEXT").requires("address").help("Its password"),
        number("connections", 10_000).requires("address").help("Connections to it [default: 50]"),
        number("pipeline", 1024)
            .requires("address")
            .help("Commands in flight on each [default: 1]"),
    ])
}
