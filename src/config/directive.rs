//! What a row of the directive table holds.

use super::settings::Config;
use super::syntax::{Form, Refusal};
use crate::resp::split_words;

pub struct Directive {
    pub name: &'static str,
    pub aliases: &'static [&'static str],
    /// Stands for the value in `--help`.
    pub usage: &'static str,
    pub help: &'static str,
    pub values: Values,
    pub(super) access: Access,
    pub(super) effect: Effect,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Values {
    One,
    /// With no value, it is turned on.
    Switch,
    /// Any number of words, which may also come joined in one value.
    Words,
}

/// What `CONFIG` may do with a directive.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Access {
    Live,
    /// Live, but left out of what a pattern matches.
    Hidden,
    AtStart,
    /// Redis can change it and we cannot, so it may be set only to the value that it has.
    Unchanged,
    /// Behind `enable-protected-configs`.
    Protected,
    /// Unknown to `CONFIG`.
    FileOnly,
}

pub(super) type Parse = fn(&mut Config, &[&[u8]]) -> Result<(), Refusal>;

pub(super) enum Effect {
    Works {
        parse: Parse,
        print: fn(&Config) -> Vec<u8>,
    },
    /// Each use adds to a list.
    Adds(Parse),
    Include,
    /// Checked and read back. With a `lack`, any value but the default draws that warning.
    Nothing {
        form: Form,
        default: &'static str,
        lack: Option<&'static str>,
    },
    /// To ignore it would let in clients or commands that its author meant to keep out.
    Refused(&'static str),
}

impl Directive {
    pub(super) const fn new(name: &'static str, usage: &'static str, effect: Effect) -> Self {
        let access = match effect {
            Effect::Works { .. } | Effect::Nothing { .. } => Access::Live,
            Effect::Adds(_) | Effect::Include | Effect::Refused(_) => Access::FileOnly,
        };
        Self { name, aliases: &[], usage, help: "", values: Values::One, access, effect }
    }

    pub(super) const fn help(self, help: &'static str) -> Self {
        Self { help, ..self }
    }

    pub(super) const fn aliases(self, aliases: &'static [&'static str]) -> Self {
        Self { aliases, ..self }
    }

    pub(super) const fn takes(self, values: Values) -> Self {
        Self { values, ..self }
    }

    pub(super) const fn access(self, access: Access) -> Self {
        Self { access, ..self }
    }

    pub fn names(&self) -> impl Iterator<Item = &'static str> + use<> {
        std::iter::once(self.name).chain(self.aliases.iter().copied())
    }

    /// Whether its value must stay out of logs.
    pub fn is_secret(&self) -> bool {
        matches!(self.name, "requirepass" | "user" | "masterauth" | "masteruser" | "rename-command")
            || self.name.ends_with("-pass")
    }

    /// What `CONFIG GET` gives; empty for what `CONFIG` does not know.
    pub fn print(&self, config: &Config) -> Vec<u8> {
        match self.effect {
            Effect::Works { print, .. } => print(config),
            Effect::Nothing { default, .. } => {
                config.remembered.get(self.name).cloned().unwrap_or_else(|| default.into())
            }
            Effect::Adds(_) | Effect::Include | Effect::Refused(_) => Vec::new(),
        }
    }

    pub(super) fn lack(&self, config: &Config) -> Option<&'static str> {
        match self.effect {
            Effect::Nothing { default, lack, .. } if self.print(config) != default.as_bytes() => {
                lack
            }
            _ => None,
        }
    }

    /// As `apply`, for a line or a flag. There `save` adds to the points before it, unless empty.
    pub(super) fn apply_line(&self, config: &mut Config, values: &[&[u8]]) -> Result<(), Refusal> {
        if !matches!(self.effect, Effect::Nothing { form: Form::SavePoints, .. }) {
            return self.apply(config, values);
        }
        let earlier = config.remembered.remove(self.name).filter(|points| !points.is_empty());
        self.apply(config, values)?;
        if let (Some(mut all), Some(points)) = (earlier, config.remembered.get_mut(self.name))
            && !points.is_empty()
        {
            all.push(b' ');
            all.append(points);
            *points = all;
        }
        Ok(())
    }

    pub(super) fn apply(&self, config: &mut Config, values: &[&[u8]]) -> Result<(), Refusal> {
        let words = match (self.values, values) {
            (Values::Switch, []) => vec![b"yes".to_vec()],
            (Values::Words, [joined]) => split_words(joined).ok_or("unbalanced quotes")?,
            (Values::Words, _) | (_, [_]) => values.iter().map(|value| value.to_vec()).collect(),
            _ => return Err(format!("takes one value, not {}", values.len()).into()),
        };
        let words: Vec<_> = words.iter().map(Vec::as_slice).collect();
        match &self.effect {
            Effect::Works { parse, .. } | Effect::Adds(parse) => parse(config, &words),
            Effect::Nothing { form, .. } => {
                config.remembered.insert(self.name, form.normalize(&words)?);
                Ok(())
            }
            Effect::Refused(_) if words.iter().all(|word| word.is_empty()) => Ok(()),
            Effect::Refused(reason) => Err((*reason).into()),
            Effect::Include => unreachable!("the loader follows includes itself"),
        }
    }
}
