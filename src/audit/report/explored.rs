//! What `explore` tried, for each use of a lock and each mishap.

use std::fmt::{self, Formatter};

use indexmap::{IndexMap, IndexSet};
use serde::Serialize;

use crate::audit::text::counted;

/// A longer table has only the rows with something to look into, and at most as many of those.
const ROWS_MAX: usize = 40;

/// One mishap on one use of a lock. A use's entries follow each other, in one order of mishaps.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Explored {
    /// The same number for all the entries of one use.
    #[serde(rename = "use")]
    pub lock_use: usize,
    pub key: String,
    pub pattern: String,
    pub test: Option<String>,
    /// `OrderService.java:66`, where the lock is taken.
    pub site: Option<String>,
    pub mishap: &'static str,
    pub outcome: TrialOutcome,
    /// False if this use has no place for the mishap, which is then not reached.
    pub applies: bool,
    /// Why it does not apply, or what else a reader should know.
    pub note: Option<String>,
    /// The value for `--replay`, if it applies.
    pub replay: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum TrialOutcome {
    Survived,
    Failed,
    NotReached,
    NotTried,
    Unrepeatable,
}

impl Explored {
    fn cell(&self) -> &'static str {
        match self.outcome {
            _ if !self.applies => "-",
            TrialOutcome::Survived if self.caveat().is_some() => "survived*",
            TrialOutcome::Survived => "survived",
            TrialOutcome::Failed => "FAILED",
            TrialOutcome::NotReached => "not reached",
            TrialOutcome::NotTried => "not tried",
            TrialOutcome::Unrepeatable => "unrepeatable",
        }
    }

    fn caveat(&self) -> Option<&str> {
        self.note.as_deref().filter(|_| self.outcome == TrialOutcome::Survived)
    }

    fn is_notable(&self) -> bool {
        self.applies && self.outcome != TrialOutcome::Survived
    }

    fn label(&self) -> String {
        match (&self.site, &self.test) {
            (Some(site), Some(test)) => format!("{} at {site}, in {test}", self.pattern),
            (Some(site), None) => format!("{} at {site}", self.pattern),
            (None, Some(test)) => format!("{} in {test}", self.key),
            (None, None) => self.key.clone(),
        }
    }
}

pub fn write_table(explored: &[Explored], out: &mut Formatter<'_>) -> fmt::Result {
    let all: Vec<_> = explored.chunk_by(|one, other| one.lock_use == other.lock_use).collect();
    let is_shown =
        |row: &&&[Explored]| all.len() <= ROWS_MAX || row.iter().any(Explored::is_notable);
    let rows: Vec<_> = all.iter().filter(is_shown).take(ROWS_MAX).collect();
    if let Some(first) = rows.first() {
        let mut lines = vec![(first.iter().map(|one| one.mishap).collect(), "lock".into())];
        let line = |row: &&&[Explored]| (row.iter().map(Explored::cell).collect(), row[0].label());
        lines.extend(rows.iter().map(line));
        write_columns(&lines, out)?;
    }
    write_caveats(explored, out)?;
    match all.len() - rows.len() {
        0 => Ok(()),
        more => {
            writeln!(out, "The --report file has {} of locks.", counted(more as u64, "more use"))
        }
    }
}

fn write_caveats(explored: &[Explored], out: &mut Formatter<'_>) -> fmt::Result {
    let mut caveats = IndexMap::<_, (IndexSet<_>, IndexSet<_>)>::new();
    for (one, caveat) in explored.iter().filter_map(|one| Some((one, one.caveat()?))) {
        let (mishaps, uses) = caveats.entry(caveat).or_default();
        mishaps.insert(one.mishap);
        uses.insert(one.lock_use);
    }
    caveats.into_iter().try_for_each(|(caveat, (mishaps, uses))| {
        let mishaps = Vec::from_iter(mishaps).join(" and ");
        writeln!(out, "* {mishaps}, on {}: {caveat}.", counted(uses.len() as u64, "use"))
    })
}

fn write_columns(lines: &[(Vec<&str>, String)], out: &mut Formatter<'_>) -> fmt::Result {
    let width = |column: usize| lines.iter().map(|(cells, _)| cells[column].len()).max();
    let widths: Vec<_> = (0..lines[0].0.len()).filter_map(width).collect();
    for (cells, label) in lines {
        cells.iter().zip(&widths).try_for_each(|(cell, width)| write!(out, "{cell:width$}  "))?;
        writeln!(out, "{label}")?;
    }
    Ok(())
}

/// `Mishaps on 3 uses of locks: 14 survived, 1 failed.`
pub fn sentence(explored: &[Explored]) -> Option<String> {
    let uses: IndexSet<_> = explored.iter().map(|one| one.lock_use).collect();
    let outcomes = [
        (TrialOutcome::Survived, "survived"),
        (TrialOutcome::Failed, "failed"),
        (TrialOutcome::Unrepeatable, "unrepeatable"),
        (TrialOutcome::NotReached, "not reached"),
        (TrialOutcome::NotTried, "not tried"),
    ];
    let part = |(outcome, words): (TrialOutcome, &str)| {
        let count = explored.iter().filter(|one| one.applies && one.outcome == outcome).count();
        (count > 0).then(|| format!("{count} {words}"))
    };
    let parts: Vec<_> = outcomes.into_iter().filter_map(part).collect();
    let parts = if parts.is_empty() { "none applies".into() } else { parts.join(", ") };
    let uses = counted(uses.len() as u64, "use");
    (!explored.is_empty()).then(|| format!("Mishaps on {uses} of locks: {parts}."))
}
