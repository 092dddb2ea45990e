//! The commands with which a test can stage a mishap by itself, to keep a bug from coming back.

use super::mishap::Mishap;
use super::trace::Entry;
use super::trial::Trial;
use crate::audit::{Form, word};

/// A sentence, and then one command a line. `None` if it takes a second thread.
pub fn lines(trial: &Trial, broken_rule: &str) -> Option<String> {
    let (take, grant) = (trial.hold.take(), trial.hold.grant());
    // Of a key that is new in each run, only the shape is known.
    let name = trial.hold.test.key_name(take.key()).0;
    let key = if name == take.key() { word(&name) } else { word(&name).replace('*', "<id>") };
    let glob = |key: &[u8]| word(&trial.hold.test.key_name(key).0).replace('[', "\\[");
    let rule = |moment: &str, command: &str, action: &str, key: &[u8]| {
        let command =
            if command.starts_with("eval") { "EVAL".into() } else { command.to_uppercase() };
        format!("YARD.FAULT ADD {moment} {command} {action} KEY {}", glob(key))
    };
    let (assertion, commands) = match trial.mishap {
        Mishap::Rival => {
            let take = match grant.form {
                Form::Hash if grant.has_mode => {
                    format!("HSET {key} mode write rival 1\nPEXPIRE {key} 30000")
                }
                Form::Hash => format!("HSET {key} rival 1\nPEXPIRE {key} 30000"),
                _ => format!("SET {key} rival PX 30000"),
            };
            ("the data and the lock are as they were", take)
        }
        Mishap::AcquireError => {
            let rule = rule("BEFORE", take.command, "ERROR failed", take.key());
            ("the data is as it was", rule + " TIMES 0")
        }
        Mishap::LostReply => {
            ("the lock is free", rule("AFTER", take.command, "DISCONNECT", take.key()))
        }
        // The rival must come in while the holder's request is on its way.
        Mishap::Takeover if broken_rule == "stolen-release" => return None,
        Mishap::Takeover => {
            let (_, step) = trial
                .hold
                .later_steps()
                .find(|(_, step)| trial.is_taken_over_at(step.signature))?;
            let is_like_take = rule("", step.command, "", &[]) == rule("", take.command, "", &[]);
            let rule = rule("BEFORE", step.command, "EXPIRE", take.key());
            let assertion = "the work stopped there. Expect the lease-overrun that this causes";
            (assertion, rule + if is_like_take { " SKIP 1" } else { "" })
        }
        Mishap::WorkError => {
            let work = trial.work_to_fail()?;
            let is_like_work = |step: &&Entry| {
                (step.command, step.key()) == (work.command, work.key())
                    && step.caller.is_same_call(&work.caller) == Some(true)
            };
            let before_take = &trial.hold.test.log.entries[..trial.hold.outline.take];
            let skip = match before_take.iter().filter(is_like_work).count() {
                0 => String::new(),
                count => format!(" SKIP {count}"),
            };
            ("the lock is free", rule("BEFORE", work.command, "ERROR failed", work.key()) + &skip)
        }
        Mishap::ColdScripts => ("it works as before", "SCRIPT FLUSH".into()),
        Mishap::Pause => return None,
    };
    let mut place = String::new();
    if trial.mishap == Mishap::Rival {
        place.extend((trial.hold.outline.nodes.len() > 1).then_some(" to every node"));
        place.extend((take.touch.db > 0).then(|| format!(" in database {}", take.touch.db)));
    }
    Some(format!(
        "Send this{place} before the call, and assert afterwards that {assertion}:\n{commands}"
    ))
}
