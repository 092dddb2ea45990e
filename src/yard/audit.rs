//! `YARD.AUDIT` and `YARD.TEST`.

use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use super::state::Yard;
use crate::audit::YardAudit;
use crate::command::{Error, args};
use crate::resp::Reply;

/// A worker that the end of its test has told to stop may be about to release its lock.
const LAST_RELEASE_WAIT: Duration = Duration::from_millis(250);

impl Yard {
    /// `name` is the row's. Writes nothing where the answer is `OK`.
    pub(super) async fn ask_auditor(
        &self,
        name: &str,
        words: &[&[u8]],
        reply: &mut Reply,
    ) -> Result<(), Error> {
        let Some(audit) = &self.audit else {
            // A suite may mark its tests whether or not this run is audited.
            return match (name, &words[2..]) {
                ("yard.test|begin", _) => Ok(()),
                ("yard.test|end", options) if asks_to_explain(options) => Ok(()),
                _ => Err(Error::new("ERR the auditor is off; start lockyard with --audit")),
            };
        };
        let outcome = match (name, &words[2..]) {
            ("yard.audit|report", _) => return report(audit, reply).await,
            ("yard.audit|reset", _) => {
                audit.auditor.forget_all();
                Ok(())
            }
            ("yard.audit|check", _) => audit.check(&self.unfired_rules(0)),
            ("yard.test|begin", [test]) => {
                audit.begin_test(test);
                self.pass_over_rules();
                Ok(())
            }
            ("yard.test|end", []) => audit.end_test(&self.unfired_rules(0)),
            ("yard.test|end", options) if asks_to_explain(options) => {
                let unfired = self.unfired_rules(self.pass_over_rules());
                audit
                    .end_test_and_explain(&unfired)
                    .filter(|_| self.fails_tests())
                    .into_iter()
                    .for_each(|text| reply.bulk(text));
                Ok(())
            }
            ("yard.test|end", _) => {
                Err("syntax error; it is YARD.TEST END [EXPLAIN [PASSED]]".into())
            }
            (_, [rule]) => audit.expect(rule, None),
            (_, [rule, option, glob]) if args::is(option, "key") => audit.expect(rule, Some(glob)),
            _ => Err("syntax error; it is YARD.AUDIT EXPECT rule [KEY glob]".into()),
        };
        outcome.map_err(|message| format!("ERR {message}").into())
    }

    /// Why the test of this private yard fails, if it does.
    pub(super) async fn explain_at_close(&self) -> Option<String> {
        let audit = self.audit.as_ref().filter(|_| self.fails_tests())?;
        let since = Instant::now();
        while audit.awaits_a_release() && since.elapsed() < LAST_RELEASE_WAIT {
            tokio::time::sleep(Duration::from_millis(1)).await;
        }
        audit.explain_at_close(&self.unfired_rules(self.pass_over_rules()))
    }

    /// The fault rules so far are not the next test's. Gives the last that was not this test's.
    fn pass_over_rules(&self) -> u64 {
        self.last_rule_before_test.swap(self.faults.last_id(), Ordering::Relaxed)
    }

    fn unfired_rules(&self, after_id: u64) -> Vec<String> {
        let rules = self.faults.list().into_iter().filter(|rule| rule.id > after_id);
        rules.filter(|rule| rule.hits == 0).map(|rule| rule.text).collect()
    }
}

/// After a long run this takes a while, and other clients' leases must not run out meanwhile.
async fn report(audit: &YardAudit, reply: &mut Reply) -> Result<(), Error> {
    let auditor = audit.auditor.clone();
    let json = tokio::task::spawn_blocking(move || auditor.report_so_far().json()).await;
    reply.bulk(json.map_err(|_| Error::new("ERR the report could not be made"))?);
    Ok(())
}

/// `PASSED` is for the explorer, which sees the request by itself.
fn asks_to_explain(options: &[&[u8]]) -> bool {
    match options {
        [explain] => args::is(explain, "explain"),
        [explain, passed] => args::is(explain, "explain") && args::is(passed, "passed"),
        _ => false,
    }
}
