//! Writes `docs/options.md` from the directive table.

use super::directive::{Access, Directive, Effect};
use super::redis_only;
use super::settings::Config;
use super::table::SECTIONS;

const INTRODUCTION: &str = r#"# Options and limits

<!-- Generated from src/config by `UPDATE_DOCS=1 cargo test`. -->

Every option is a flag (`--maxmemory 100mb`) and a directive in a file (`maxmemory 100mb`).
Flags are applied after the file. [The command line](command-line.md) has the forms of both.

A SIZE is in bytes, or ends in `kb`, `mb`, `gb` (powers of 1,024) or `k`, `m`, `g` (powers of 1,000).
*Live* options can be changed with `CONFIG SET`, which affects the one node that receives it.
"#;

fn names(directive: &Directive) -> String {
    directive.names().map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ")
}

fn row(directive: &Directive) -> String {
    let default = String::from_utf8(directive.print(&Config::default())).unwrap();
    let cells = [
        names(directive),
        format!("`{}`", directive.usage.replace('|', "\\|")),
        match directive.effect {
            Effect::Adds(_) | Effect::Include => "repeatable".into(),
            _ if default.is_empty() => "none".into(),
            _ => format!("`{default}`"),
        },
        if directive.access == Access::Live { "yes" } else { "" }.into(),
        format!("{}.", directive.help),
    ];
    format!("| {} |\n", cells.join(" | "))
}

fn page() -> String {
    let mut page = INTRODUCTION.to_owned();
    for section in SECTIONS {
        page += &format!("\n## {}\n\n", section.title);
        page += "| option | value | default | live | meaning |\n| --- | --- | --- | --- | --- |\n";
        page.extend(section.directives.iter().map(row));
    }
    let (mut refused, mut lacking, mut inert) = (String::new(), String::new(), Vec::new());
    for directive in redis_only::DIRECTIVES {
        let names = names(directive);
        match directive.effect {
            Effect::Refused(reason) => refused += &format!("| {names} | {reason} |\n"),
            Effect::Nothing { default, lack: Some(lack), .. } => {
                lacking += &format!("| {names} | `\"{default}\"` | {lack} |\n");
            }
            _ => inert.push(names),
        }
    }
    let inert: Vec<_> = inert.chunks(3).map(|line| line.join(", ")).collect();
    format!(
        "{page}\n## Redis's other directives\n\n### Refused\n\n\
        The server does not start with one of these.\n\n\
        | directive | why |\n| --- | --- |\n{refused}\n\
        ### Accepted with a warning\n\n\
        Any other value than the one shown draws a warning in the log, and has no effect.\n\n\
        | directive | value | why |\n| --- | --- | --- |\n{lacking}\n\
        ### Accepted silently\n\n\
        These change nothing here. `CONFIG GET` gives back what was set, or Redis's default.\n\n\
        {}.\n",
        inert.join(",\n")
    )
}

#[test]
fn the_options_page_is_current() {
    crate::testing::assert_page_is_current("docs/options.md", &page());
}
