//! Figures as Markdown, for the terminal and for the page in the docs.

use std::fmt::{self, Display};
use std::path::Path;

use anyhow::{Context, Result};

use crate::options::Options;
use crate::os;
use crate::parts::{self, Part};
use crate::programs::RIVALS;
use crate::stats::Estimate;

const PAGE: &str = "docs/benchmark.md";
const SUMMARY: &str = "summary";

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
    name: &'static str,
    measured: Estimate,
    must: Bound,
    aim: Option<f64>,
}

#[derive(Clone, Copy)]
pub enum Bound {
    AtLeast(f64),
    AtMost(f64),
}

impl Goal {
    pub fn new(name: &'static str, measured: Estimate, must: Bound) -> Self {
        Goal { name, measured, must, aim: None }
    }

    pub fn aim(self, aim: f64) -> Self {
        Goal { aim: Some(aim), ..self }
    }

    fn cells(&self) -> [String; 3] {
        let judge = |limit: f64| {
            let (sign, holds) = match self.must {
                Bound::AtLeast(_) => ('≥', self.measured.value >= limit),
                Bound::AtMost(_) => ('≤', self.measured.value <= limit),
            };
            format!("{sign} {limit}: {}", if holds { "holds" } else { "missed" })
        };
        let (Bound::AtLeast(must) | Bound::AtMost(must)) = self.must;
        [self.measured.to_string(), judge(must), self.aim.map(judge).unwrap_or_default()]
    }
}

pub struct Report {
    setting: String,
    goals: Table,
    blocks: Vec<(&'static str, String)>,
}

impl Report {
    pub fn begin(options: &Options) -> Result<Self> {
        if options.writes_page {
            // Find out now, and not after minutes of measuring, if a block is missing.
            let names = parts::ALL.iter().map(|part| part.name).chain([SUMMARY]);
            filled_page(&names.map(|name| (name, String::new())).collect::<Vec<_>>())?;
        }
        let versions =
            RIVALS.iter().map(|program| program.version()).collect::<Result<Vec<_>>>()?;
        let setting = format!("Measured on {}, with {}.", os::hardware(), versions.join(", "));
        println!("{setting}\n");
        let goals = Table::new(["ratio", "measured", "must reach", "aim"]);
        Ok(Report { setting, goals, blocks: Vec::new() })
    }

    pub fn add(&mut self, part: &Part, figures: Figures) {
        println!("## {} ({})\n\n{}", part.title, part.name, figures.table);
        self.blocks.push((part.name, figures.table.to_string()));
        for goal in figures.goals {
            self.goals.row(goal.name, goal.cells());
        }
    }

    pub fn finish(mut self, options: &Options) -> Result<()> {
        if options.is_quick {
            println!("Every reply was right. A quick run is too short for its figures to count.\n");
        }
        if self.goals.0.len() > 1 {
            print!("## Goals\n\n{}", self.goals);
        }
        if options.writes_page {
            self.blocks.push((SUMMARY, format!("{}\n{}\n", self.goals, self.setting)));
            std::fs::write(page_path(), filled_page(&self.blocks)?).context(PAGE)?;
            println!("\nWrote {PAGE}.");
        }
        Ok(())
    }
}

fn page_path() -> impl AsRef<Path> {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(PAGE)
}

/// The page, with each named block of figures replaced.
fn filled_page(blocks: &[(&str, String)]) -> Result<String> {
    let mut page = std::fs::read_to_string(page_path()).context(PAGE)?;
    for (name, text) in blocks {
        let (opening, closing) = (format!("<!-- {name} -->"), format!("<!-- /{name} -->"));
        let lacks = |mark| format!("{PAGE} lacks {mark}");
        let start = page.find(&opening).with_context(|| lacks(&opening))? + opening.len();
        let length = page[start..].find(&closing).with_context(|| lacks(&closing))?;
        page.replace_range(start..start + length, &format!("\n\n{text}\n"));
    }
    Ok(page)
}

/// A heading row, then rows that each have a label and figures.
pub struct Table(Vec<Vec<String>>);

impl Table {
    pub fn new(headings: impl IntoIterator<Item = impl Display>) -> Self {
        Table(vec![headings.into_iter().map(|heading| heading.to_string()).collect()])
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
