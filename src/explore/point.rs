//! A place in a run that can be found again in the next, and the text that names one for `--replay`.

use std::fmt;
use std::num::NonZeroUsize;
use std::str::FromStr;
use std::sync::Arc;

use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, percent_encode};

use super::mishap::Mishap;
use crate::audit::{printable, shape_of};

/// `None` outside any marked test.
pub type TestName = Option<Arc<str>>;

/// A key's own name if that is the same in every run, and else its shape: `lock:order:*`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct KeyName(pub Vec<u8>);

impl KeyName {
    pub fn matches(&self, key: &[u8]) -> bool {
        self.0 == key || (self.0.contains(&b'*') && self.0 == shape_of(key))
    }
}

/// One of the times that a test does something to a key. They are counted key by key and test by
/// test, since the order across those differs from run to run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Point {
    pub test: TestName,
    pub key: KeyName,
    /// From 1.
    pub occurrence: usize,
}

/// `rival:lock:sale:11#1@SalesTest.aClaimTakesOneUnit`: a mishap, on the hold at a point.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Schedule {
    pub mishap: Mishap,
    pub point: Point,
}

const ESCAPED_IN_TEST: &AsciiSet = &CONTROLS.add(b'%').add(b'\'');
const ESCAPED_IN_KEY: &AsciiSet = &ESCAPED_IN_TEST.add(b'#').add(b' ');

impl fmt::Display for Schedule {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Point { test, key, occurrence } = &self.point;
        write!(out, "{}:{}#{occurrence}", self.mishap, percent_encode(&key.0, ESCAPED_IN_KEY))?;
        test.iter().try_for_each(|test| {
            write!(out, "@{}", percent_encode(test.as_bytes(), ESCAPED_IN_TEST))
        })
    }
}

impl FromStr for Schedule {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let malformed = || {
            format!(
                "'{}' is not a finding's replay, which is spelt MISHAP:KEY#NUMBER[@TEST]",
                printable(text.as_bytes())
            )
        };
        let (mishap, rest) = text.trim().split_once(':').ok_or_else(malformed)?;
        let (key, rest) = rest.split_once('#').ok_or_else(malformed)?;
        let (number, test) = rest.split_once('@').map_or((rest, None), |(a, b)| (a, Some(b)));
        let point = Point {
            test: test.map(|test| percent_decode_str(test).decode_utf8_lossy().into()),
            key: KeyName(percent_decode_str(key).collect()),
            occurrence: number.parse::<NonZeroUsize>().map_err(|_| malformed())?.get(),
        };
        Ok(Self { mishap: mishap.parse()?, point })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_schedule_is_read_back_whatever_its_key_and_test_are_called() {
        for (key, test) in [
            (&b"lock:sale:11"[..], None),
            (b"a#1@b %41'\n\xff", Some("tests/test_a.py::test_b[a@b#1 100% 'é']")),
            (b"", Some("")),
        ] {
            let point =
                Point { test: test.map(Arc::from), key: KeyName(key.into()), occurrence: 3 };
            let schedule = Schedule { mishap: Mishap::LostReply, point };
            let text = schedule.to_string();
            assert!(
                text.bytes().all(|byte| matches!(byte, b' '..=b'~') && byte != b'\''),
                "{text}"
            );
            assert_eq!(text.parse(), Ok(schedule));
        }
    }

    #[test]
    fn what_is_no_schedule_is_refused_with_the_reason() {
        for text in ["", "rival", "rival:lock", "rival:lock#0", "rival:lock#x@test"] {
            assert!(text.parse::<Schedule>().unwrap_err().contains("MISHAP:KEY#NUMBER"), "{text}");
        }
        assert!("rivals:lock#1".parse::<Schedule>().unwrap_err().starts_with("unknown mishap"));
    }
}
