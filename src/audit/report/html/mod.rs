//! The report as one page that needs no other file. Its script draws it from the JSON report.

use std::io::{self, BufWriter, Write};

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::Compression;
use flate2::write::GzEncoder;
use quick_xml::escape::partial_escape;

use super::whole::Report;

const HEAD: &str = r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<title>lockyard audit</title>"#;

const STYLE: &str = concat!(include_str!("page.css"), include_str!("timeline.css"));

const SCRIPT: &str = concat!(
    include_str!("parts.js"),
    include_str!("words.js"),
    include_str!("names.js"),
    include_str!("addresses.js"),
    include_str!("history.js"),
    include_str!("story.js"),
    include_str!("lanes.js"),
    include_str!("bands.js"),
    include_str!("holds.js"),
    include_str!("timeline.js"),
    include_str!("commands.js"),
    include_str!("findings.js"),
    include_str!("explored.js"),
    include_str!("locks.js"),
    include_str!("verdict.js"),
    include_str!("page.js"),
);

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    // A full history is tens of megabytes as JSON, and a browser is slow to read that as markup.
    let mut json = BufWriter::new(GzEncoder::new(Vec::new(), Compression::fast()));
    serde_json::to_writer(&mut json, &(report, report.summary(), report.notes().join(" ")))?;
    // The plain text stays for readers whose CI server lets no script run.
    writeln!(
        out,
        "{HEAD}\n<style>{STYLE}</style>\n<pre id=\"plain\">{plain}</pre>\n\
         <div id=\"data\" hidden>{data}</div>\n<script>\"use strict\";\n{SCRIPT}</script>",
        plain = partial_escape(report.to_string()),
        data = BASE64_STANDARD.encode(json.into_inner()?.finish()?),
    )
}
