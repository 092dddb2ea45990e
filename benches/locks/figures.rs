//! What a measurement gives: a table, and the goals that it is held to.

use std::fmt::{self, Display};

use crate::stats::Estimate;

/// What one part found.
pub struct Figures {
    pub table: Table,
    pub goals: Vec<Goal>,
}

impl From<Table> for Figures {
    fn from(table: Table) -> Self {
        Figures { table, goals: Vec::new() }
    }
}

/// A ratio that lockyard is held to.
pub struct Goal {
    pub name: String,
    measured: Estimate,
    must: Option<Bound>,
    aim: Option<Bound>,
}

#[derive(Clone, Copy)]
pub enum Bound {
    AtLeast(f64),
    AtMost(f64),
}

impl Goal {
    pub fn new(name: impl Into<String>, measured: Estimate, must: Bound) -> Self {
        Goal { name: name.into(), measured, must: Some(must), aim: None }
    }

    /// `aim` is the least that it should be.
    pub fn aim_only(name: impl Into<String>, measured: Estimate, aim: f64) -> Self {
        Goal { name: name.into(), measured, must: None, aim: Some(Bound::AtLeast(aim)) }
    }

    pub fn aim(self, aim: f64) -> Self {
        let aim = match self.must {
            Some(Bound::AtMost(_)) => Bound::AtMost(aim),
            _ => Bound::AtLeast(aim),
        };
        Goal { aim: Some(aim), ..self }
    }

    pub fn cells(&self) -> [String; 3] {
        let judge = |bound: Option<Bound>| {
            let (sign, limit, holds) = match bound {
                None => return String::new(),
                Some(Bound::AtLeast(limit)) => ('≥', limit, self.measured.value >= limit),
                Some(Bound::AtMost(limit)) => ('≤', limit, self.measured.value <= limit),
            };
            format!("{sign} {limit}: {}", if holds { "holds" } else { "missed" })
        };
        [self.measured.to_string(), judge(self.must), judge(self.aim)]
    }
}

/// A heading row, then rows that each have a label and figures.
pub struct Table(Vec<Vec<String>>);

impl Table {
    pub fn new(headings: impl IntoIterator<Item = impl Display>) -> Self {
        Table(vec![headings.into_iter().map(|heading| heading.to_string()).collect()])
    }

    pub fn has_rows(&self) -> bool {
        self.0.len() > 1
    }

    pub fn row(&mut self, label: impl Display, cells: impl IntoIterator<Item = String>) {
        self.0.push([label.to_string()].into_iter().chain(cells).collect());
    }
}

impl Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let width = |column: usize| self.0.iter().map(|row| row[column].chars().count()).max();
        let widths: Vec<_> =
            (0..self.0[0].len()).map(|column| width(column).unwrap_or(0)).collect();
        let mut rule: Vec<_> = widths.iter().map(|&width| format!("{:->width$}", ':')).collect();
        rule[0] = "-".repeat(widths[0]);
        for row in [&self.0[0], &rule].into_iter().chain(&self.0[1..]) {
            write!(f, "| {:<1$} |", row[0], widths[0])?;
            for (cell, &width) in row.iter().zip(&widths).skip(1) {
                write!(f, " {cell:>width$} |")?;
            }
            writeln!(f)?;
        }
        Ok(())
    }
}
