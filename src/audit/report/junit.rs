//! The report as JUnit XML: a test case for each finding, and one for having seen locks at all.

use std::io;

use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};

use super::{Finding, Outcome, Report};

const SUITE: &str = "lockyard.audit";

pub fn write(report: &Report, out: &mut dyn io::Write) -> io::Result<()> {
    let saw_none = report.outcome == Outcome::NoLocks;
    let failing = report.findings.iter().filter(|finding| finding.fails).count();
    let tests = (report.findings.len() + 1).to_string();
    let failures = (failing + usize::from(saw_none)).to_string();
    let skipped = (report.findings.len() - failing).to_string();
    let totals = [("name", SUITE), ("tests", &tests), ("failures", &failures), ("errors", "0")];

    let mut xml = Writer::new_with_indent(out, ' ', 2);
    xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    xml.create_element("testsuites").with_attributes(totals).write_inner_content(|xml| {
        let suite = xml.create_element("testsuite").with_attributes(totals);
        suite.with_attribute(("skipped", skipped.as_str())).write_inner_content(|xml| {
            let summary = report.summary();
            let case = xml.create_element("testcase");
            case.with_attributes([("classname", SUITE), ("name", "locks were seen")])
                .write_inner_content(|xml| {
                    if saw_none {
                        xml.create_element("failure")
                            .with_attribute(("message", summary.as_str()))
                            .write_empty()?;
                    }
                    let notes = report.warnings.iter().cloned().chain(report.dropped.sentence());
                    let notes: Vec<_> = notes.chain([summary.clone()]).collect();
                    xml.create_element("system-out")
                        .write_text_content(BytesText::new(&notes.join("\n")))?;
                    Ok(())
                })?;
            report.findings.iter().try_for_each(|finding| write_case(xml, finding))
        })?;
        Ok(())
    })?;
    xml.into_inner().write_all(b"\n")
}

/// A finding that fails nothing is shown as skipped, which keeps it in sight.
fn write_case(xml: &mut Writer<&mut dyn io::Write>, finding: &Finding) -> io::Result<()> {
    let name = format!("{} on {}", finding.rule, finding.pattern);
    let case =
        xml.create_element("testcase").with_attributes([("classname", SUITE), ("name", &name)]);
    case.write_inner_content(|xml| {
        let mut outcome = xml.create_element(if finding.fails { "failure" } else { "skipped" });
        if finding.fails {
            outcome = outcome.with_attribute(("type", finding.rule.name()));
        }
        let outcome = outcome.with_attribute(("message", finding.message.as_str()));
        outcome.write_text_content(BytesText::new(&finding.to_string())).map(drop)
    })
    .map(drop)
}
