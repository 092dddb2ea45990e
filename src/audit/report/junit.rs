//! The report as JUnit XML: a test case for each finding, and one for having seen locks at all.

use std::io;

use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};

use super::model::{AuditOutcome, Finding};
use super::whole::Report;

const SUITE: &str = "lockyard.audit";

#[derive(Default)]
struct Case {
    name: String,
    /// Surefire's parser reads a failure with no type as a pass.
    failure_type: Option<&'static str>,
    is_skipped: bool,
    message: String,
    details: String,
    output: String,
}

pub fn write(report: &Report, out: &mut dyn io::Write) -> io::Result<()> {
    let cases = cases(report);
    let count = |test: fn(&&Case) -> bool| cases.iter().filter(test).count().to_string();
    let (tests, failures) = (count(|_| true), count(|case| case.failure_type.is_some()));
    let totals = [
        ("name", SUITE),
        ("tests", &tests),
        ("failures", &failures),
        ("errors", "0"),
        ("time", "0"),
    ];

    let mut xml = Writer::new_with_indent(out, ' ', 2);
    xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    xml.create_element("testsuites").with_attributes(totals).write_inner_content(|xml| {
        let suite = xml.create_element("testsuite").with_attributes(totals);
        let suite = suite.with_attribute(("skipped", count(|case| case.is_skipped).as_str()));
        suite
            .write_inner_content(|xml| cases.iter().try_for_each(|case| write_case(xml, case)))
            .map(drop)
    })?;
    xml.into_inner().write_all(b"\n")
}

fn cases(report: &Report) -> Vec<Case> {
    let notes = report.warnings.iter().cloned().chain(report.notes()).chain([report.summary()]);
    let saw_locks = Case {
        name: "locks were seen".into(),
        failure_type: (report.outcome == AuditOutcome::NoLocks && report.needs_locks)
            .then_some("no-locks"),
        message: report.summary(),
        output: notes.collect::<Vec<_>>().join("\n"),
        ..Case::default()
    };
    let command = report.command_failed().then(|| Case {
        name: "the command passed".into(),
        failure_type: Some("command-failed"),
        message: report.summary(),
        ..Case::default()
    });
    // A finding that fails nothing is shown as skipped, which keeps it in sight.
    let of_finding = |finding: &Finding| Case {
        name: format!("{} on {}", finding.rule, finding.pattern),
        failure_type: finding.fails.then_some(finding.rule.name),
        is_skipped: !finding.fails,
        message: finding.message.clone(),
        details: finding.to_string(),
        ..Case::default()
    };
    let findings = report.findings.iter().chain(&report.advice).map(of_finding);
    [saw_locks].into_iter().chain(command).chain(findings).collect()
}

fn write_case(xml: &mut Writer<&mut dyn io::Write>, case: &Case) -> io::Result<()> {
    let attributes = [("classname", SUITE), ("name", &case.name), ("time", "0")];
    xml.create_element("testcase").with_attributes(attributes).write_inner_content(|xml| {
        if case.failure_type.is_some() || case.is_skipped {
            xml.create_element(if case.is_skipped { "skipped" } else { "failure" })
                .with_attributes(case.failure_type.map(|name| ("type", name)))
                .with_attribute(("message", case.message.as_str()))
                .write_text_content(BytesText::new(&case.details))?;
        }
        if !case.output.is_empty() {
            xml.create_element("system-out").write_text_content(BytesText::new(&case.output))?;
        }
        Ok(())
    })?;
    Ok(())
}
