//! Makes `docs/rules.md` from the rules' own files, by running their examples.

use std::collections::HashMap;
use std::fmt::Write;

use super::rule::Rule;
use super::rule_set::RULES;
use crate::audit::report::{Finding, Report};
use crate::testing::{Rig, assert_page_is_current};

const TOKENS: [(&str, &str); 2] =
    [("$A", "5f0c1b9e41d74c1a8a550d6a4f1b7c2e"), ("$B", "b7e2a6d390c447fbb1de63f5c8a02d19")];

const INTRODUCTION: &str = "\
# Rules

<!-- Made from src/audit/rules by `UPDATE_DOCS=1 cargo test`. Edit the rules, and not this page. -->

Each rule is one bug that [the auditor](audit.md) names. A *violation* did go wrong in this run. A *hazard* did not, but
will under unlucky timing. Both are *findings*, and fail the run. *Advice* is a likely bug that is not proved, and fails
nothing unless you ask. Any rule is reported as advice when its evidence is thin.

Each rule has a wrong example and a right one, which the tests run. `a>` is a connection, `wait` moves the clock by so
many milliseconds, and `$A` and `$B` are random tokens.

| rule | kind |
| --- | --- |
";

fn run(example: &str) -> Report {
    let rig = Rig::new(|config| config.audit.enabled = true);
    let mut clients = HashMap::new();
    for line in example.lines() {
        let line =
            TOKENS.iter().fold(line.to_string(), |line, (short, long)| line.replace(short, long));
        let line = line.replace("wait ", "test> YARD.CLOCK ADVANCE ");
        let (name, command) = line.split_once("> ").expect("a line is `client> command`");
        let repeated = command.strip_suffix(" times)").and_then(|rest| rest.rsplit_once(" ("));
        let (command, times) =
            repeated.map_or((command, 1), |(command, times)| (command, times.parse().unwrap()));
        let client = clients.entry(name.to_string()).or_insert_with(|| rig.connect(0));
        for _ in 0..times {
            let reply = client.ask(command);
            assert!(!reply.starts_with('-'), "{command} was answered {reply}");
        }
    }
    rig.yard.shared.auditor.as_ref().unwrap().final_report(None)
}

fn all(report: &Report) -> impl Iterator<Item = &Finding> {
    report.findings.iter().chain(&report.advice)
}

fn section(rule: &Rule) -> String {
    let (name, manual) = (rule.name, &rule.manual);
    let wrapping = textwrap::Options::new(120).word_splitter(textwrap::WordSplitter::NoHyphenation);
    let text = textwrap::fill(manual.text, wrapping);
    // No one run can show it.
    if rule.events.is_empty() {
        return format!("\n## {name}\n\n{text}\n");
    }
    let right = run(manual.right);
    assert!(all(&right).next().is_none(), "the right example of {name} drew:\n{right}");
    let wrong = run(manual.wrong);
    let drawn = all(&wrong).find(|finding| finding.rule.name == name);
    let drawn = drawn.unwrap_or_else(|| panic!("the wrong example of {name} drew only:\n{wrong}"));
    let (fix, commands) = drawn.fix.split_once('\n').unwrap_or((&drawn.fix, ""));
    let mut shown = format!("{}\n{}\nFix: {fix}", drawn.headline(), drawn.message);
    shown = textwrap::fill(&shown, textwrap::Options::new(110).break_words(false));
    shown.extend(commands.lines().map(|command| format!("\n  {command}")));
    format!(
        "\n## {name}\n\n{}\n\n```text\n{}\n```\n\nThe auditor reports:\n\n```text\n{shown}\n```\n\nThis is right:\n\n```text\n{}\n```\n",
        text, manual.wrong, manual.right
    )
}

#[test]
fn each_rules_examples_draw_what_the_manual_says() {
    let mut page = String::from(INTRODUCTION);
    for (_, Rule { name, kind, .. }) in RULES.iter() {
        writeln!(page, "| [`{name}`](#{name}) | {kind} |").unwrap();
    }
    page.extend(RULES.iter().map(|(_, rule)| section(rule)));
    assert_page_is_current("docs/rules.md", &page);
}
