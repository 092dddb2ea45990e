//! `--baseline FILE`: the findings of an earlier report, which fail nothing.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;
use serde::Deserialize;

use super::rule_name::RuleName;
use crate::audit::recognize::shape_of;
use crate::audit::text::printable;
use crate::glob;

/// As much of a JSON report as is needed here.
#[derive(Deserialize)]
struct StoredReport {
    version: u32,
    findings: Vec<Known>,
    #[serde(default)]
    advice: Vec<Known>,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct Known {
    pub rule: String,
    pub pattern: String,
    key: String,
    #[serde(default)]
    expected: bool,
    /// Advice that is gone is not worth a warning.
    #[serde(skip)]
    pub is_advice: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Baseline {
    pub known: Vec<Known>,
}

impl Baseline {
    pub fn read(path: &Path) -> Result<Self, String> {
        let refuse = |why: String| {
            let name = printable(path.as_os_str().as_encoded_bytes());
            format!("cannot read the baseline {name}: {why}")
        };
        let file = File::open(path).map_err(|error| refuse(error.kind().to_string()))?;
        let text = DecodeReaderBytesBuilder::new().strip_bom(true).build(file);
        let report: StoredReport =
            serde_json::from_reader(BufReader::new(text)).map_err(|error| {
                refuse(format!(
                    "it is not a JSON report of lockyard's ({})",
                    printable(error.to_string().as_bytes())
                ))
            })?;
        if report.version != 1 {
            return Err(refuse(format!("it is version {}, and only 1 is known", report.version)));
        }
        let advice = report.advice.into_iter().map(|known| Known { is_advice: true, ..known });
        // What a test provoked on purpose is not an old bug.
        let known = report.findings.into_iter().chain(advice).filter(|known| !known.expected);
        Ok(Self { known: known.collect() })
    }

    /// The first of its findings that covers this one.
    pub fn find(&self, rule: RuleName, key: &[u8]) -> Option<usize> {
        self.known.iter().position(|known| known.covers(rule, key))
    }
}

impl Known {
    /// A run of fewer tests may fold its keys less, and one of more may fold them further.
    pub fn covers(&self, rule: RuleName, key: &[u8]) -> bool {
        rule.answers_to(&self.rule) && {
            let (key, own_shape) = (printable(key), shape_of(self.key.as_bytes()));
            let was_folded = own_shape != self.pattern.as_bytes();
            let as_glob =
                self.pattern.replace('\\', "\\\\").replace('[', "\\[").replace('?', "\\?");
            shape_of(key.as_bytes()) == own_shape
                || (was_folded && glob::matches(as_glob.as_bytes(), key.as_bytes()))
        }
    }
}
