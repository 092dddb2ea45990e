//! Writes `docs/commands.md` from the command table.

use super::lookup::all_rows;
use super::row::Row;
use super::unsupported;

const INTRODUCTION: &str = "# Commands

<!-- Generated from src/command by `UPDATE_DOCS=1 cargo test`. -->

Commands that Redis has answer as Redis 8.8's do, but for the [differences](differences.md).
[Native locks](native-locks.md) and [control commands](control.md) have pages of their own.
A command with subcommands also takes `HELP`.
";

fn line(row: &Row) -> String {
    let usage = format!("{} {}", row.title(), row.syntax.replace('|', "\\|"));
    format!("| `{}` | {} |\n", usage.trim_end(), row.summary)
}

fn page() -> String {
    let is_listed =
        |row: &&Row| (row.subcommands.is_empty() || row.takes(1)) && !row.name.ends_with("|help");
    let mut page = INTRODUCTION.to_owned();
    let mut rows: Vec<_> = all_rows().filter(is_listed).collect();
    rows.sort_by_key(|row| (row.group, row.first_word()));
    for rows in rows.chunk_by(|row, next| row.group == next.group) {
        page += &format!("\n## {}\n\n| command | does |\n| --- | --- |\n", rows[0].group.title());
        page.extend(rows.iter().copied().map(line));
    }
    page += "\n## Not supported\n\nThese get an error that says so.\n\n| family | commands |\n| --- | --- |\n";
    for (family, names) in unsupported::FAMILIES {
        let names: Vec<_> = names
            .split(' ')
            .map(|name| format!("`{}`", name.to_uppercase().replace('|', " ")))
            .collect();
        page += &format!("| {family} | {} |\n", names.join(", "));
    }
    page
}

#[test]
fn the_commands_page_is_current() {
    crate::testing::assert_page_is_current("docs/commands.md", &page());
}

#[test]
fn every_row_is_documented_and_none_is_called_unsupported() {
    for row in all_rows() {
        assert!(!row.summary.is_empty(), "{}", row.name);
        assert_eq!(unsupported::command(row.name.as_bytes()), None, "{}", row.name);
    }
}
