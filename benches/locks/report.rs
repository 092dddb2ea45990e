//! Figures as Markdown, for the terminal and for the page in the docs.

use std::path::Path;

use anyhow::{Context, Result};

use crate::figures::{Figures, Table};
use crate::options::Options;
use crate::os;
use crate::parts::{self, Part};
use crate::programs::COMPARED;

const PAGE: &str = "docs/benchmark.md";
const SUMMARY: &str = "summary";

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
            COMPARED.iter().map(|program| program.version()).collect::<Result<Vec<_>>>()?;
        let setting = format!("Measured on {}, with {}.", os::hardware(), versions.join(", "));
        println!("{setting}\n");
        let goals = Table::new(["ratio", "measured", "must reach", "aim"]);
        Ok(Report { setting, goals, blocks: Vec::new() })
    }

    pub fn add(&mut self, part: &Part, figures: Figures) {
        println!("## {} ({})\n\n{}", part.title, part.name, figures.table);
        self.blocks.push((part.name, figures.table.to_string()));
        for goal in figures.goals {
            self.goals.row(&goal.name, goal.cells());
        }
    }

    pub fn finish(mut self, options: &Options) -> Result<()> {
        if options.is_quick {
            println!("Every reply was right. A quick run is too short for its figures to count.\n");
        }
        if self.goals.has_rows() {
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
