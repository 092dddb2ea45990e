//! A companion's options, on their way to the server of the `run` that it is under.

use indexmap::IndexSet;
use serde::{Deserialize, Serialize};

use super::directive::Directive;
use super::error::ConfigError;
use super::settings::Config;
use super::table::SECTIONS;

/// One line of a config file.
#[derive(Serialize, Deserialize)]
pub struct Change {
    name: String,
    values: Vec<Vec<u8>>,
}

/// Whom a directive is about.
#[derive(PartialEq)]
enum Scope {
    Yard,
    /// All of a server's yards alike.
    Server,
    /// The process that serves, and its files.
    Process,
}

fn scoped_directives() -> impl Iterator<Item = (&'static Directive, Scope)> {
    SECTIONS.iter().flat_map(|section| {
        section.directives.iter().map(|directive| match (section.title, directive.name) {
            (_, "requirepass") => (directive, Scope::Yard),
            ("Process", _) | (_, "report") => (directive, Scope::Process),
            ("Listening" | "TLS" | "Behind a port mapping", _)
            | (_, "aclfile" | "control" | "control-port") => (directive, Scope::Server),
            _ => (directive, Scope::Yard),
        })
    })
}

impl Config {
    /// The lines that turn `base` into this, but for those about the process that serves.
    pub fn changes_from(&self, base: &Self) -> Vec<Change> {
        let change =
            |name: &str, values: &[Vec<u8>]| Change { name: name.into(), values: values.into() };
        let differing = scoped_directives().filter(|(directive, scope)| {
            *scope != Scope::Process && directive.print(self) != directive.print(base)
        });
        let mut changes: Vec<_> = differing
            .map(|(directive, _)| change(directive.name, &[directive.print(self)]))
            .collect();
        let audit = &self.audit;
        for (name, values) in [
            ("audit-keys", &audit.keys),
            ("audit-guard", &audit.guards),
            ("audit-allow", &audit.allow),
        ] {
            changes.extend(values.chunks(1).map(|value| change(name, value)));
        }
        for (name, lines) in [("fault", &self.faults), ("user", &self.acl.users)] {
            changes.extend(lines.iter().map(|words| change(name, words)));
        }
        changes
    }

    /// Refuses what one yard cannot have otherwise than its server.
    pub fn change_for_one_yard(&mut self, changes: &[Change]) -> Result<(), ConfigError> {
        for Change { name, values } in changes {
            match scoped_directives().find(|(directive, _)| directive.name == name) {
                Some((_, Scope::Yard)) => self
                    .set(name.as_bytes(), &values.iter().map(Vec::as_slice).collect::<Vec<_>>())?,
                Some((directive, Scope::Server)) if *values == [directive.print(self)] => {}
                _ => {
                    let name = name.escape_debug();
                    return Err(ConfigError::new(format!("--{name} is for the whole server")));
                }
            }
        }
        // Both have read `$LOCKYARD_OPTIONS`.
        for lines in [&mut self.faults, &mut self.acl.users] {
            *lines = lines.drain(..).collect::<IndexSet<_>>().into_iter().collect();
        }
        Ok(())
    }
}
