//! `YARD.AUDIT` and `YARD.TEST`.

use super::state::Yard;
use crate::audit::YardAudit;
use crate::command::{Error, args};
use crate::resp::Reply;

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
            return match name {
                "yard.test|begin" => Ok(()),
                _ => Err(Error::new("ERR the auditor is off; start lockyard with --audit")),
            };
        };
        let outcome = match (name, &words[2..]) {
            ("yard.audit|report", _) => return report(audit, reply).await,
            ("yard.audit|reset", _) => {
                audit.auditor.forget_all();
                Ok(())
            }
            ("yard.audit|check", _) => audit.check(&self.unfired_rules()),
            ("yard.test|begin", [test]) => {
                audit.begin_test(test);
                Ok(())
            }
            ("yard.test|end", _) => audit.end_test(&self.unfired_rules()),
            (_, [rule]) => audit.expect(rule, None),
            (_, [rule, option, glob]) if args::is(option, "key") => audit.expect(rule, Some(glob)),
            _ => Err("syntax error; it is YARD.AUDIT EXPECT rule [KEY glob]".into()),
        };
        outcome.map_err(|message| format!("ERR {message}").into())
    }

    fn unfired_rules(&self) -> Vec<String> {
        let rules = self.faults.list().into_iter();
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
