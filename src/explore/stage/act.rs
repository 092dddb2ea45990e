//! Doing to a yard what a staging has decided.

use std::pin::pin;
use std::task::{Context, Waker};
use std::time::Duration;

use super::state::{Stage, State};
use crate::explore::point::TestName;
use crate::explore::rival::{self, Words};
use crate::explore::staging::{Action, Lock, Staging};
use crate::explore::trace::Location;
use crate::node::control::{Pending, Resolution};
use crate::resp::{OwnedArgs, Protocol, Reply};
use crate::yard::Yard;

/// No client takes it for a reason to retry, or to look for another node. For `ERR`, phpredis would
/// raise no exception.
pub const ERROR: &str = "MISHAP lockyard explore failed this command on purpose";

impl Stage {
    /// Does what is due by now. Gives the time until which a mishap may be what the run waits for.
    pub fn tick(&self) -> Duration {
        let _acting = self.acting.lock();
        loop {
            let mut state = self.state.lock();
            let State { trace, stagings, busy_until, .. } = &mut *state;
            let now = (self.clock)();
            let due = stagings.iter_mut().find_map(|(test, staging)| {
                *busy_until =
                    staging.busy_until().map_or(*busy_until, |time| time.max(*busy_until));
                Some((test.clone(), staging.tick(trace.tests.get(test)?, now)?))
            });
            let Some((test, action)) = due else { return *busy_until };
            drop(state);
            self.act(&test, action, None);
        }
    }

    pub(super) fn act(
        &self,
        test: &TestName,
        action: Action,
        yard: Option<&Yard>,
    ) -> Option<Pending> {
        let resolved = |resolution| Some(Box::pin(std::future::ready(resolution)) as Pending);
        match action {
            Action::SendRival { lock, ends_lease, lease } => {
                self.send_rival(test, &lock, ends_lease, lease);
                None
            }
            Action::Clear { lock, release } => {
                self.clear(test, &lock, release);
                None
            }
            Action::Error => {
                resolved(Resolution::Answer(Reply::encode(Protocol::Resp2, |reply| {
                    reply.error(ERROR)
                })))
            }
            Action::Disconnect => resolved(Resolution::Disconnect),
            Action::ForgetScripts => {
                yard?.nodes.iter().for_each(|node| node.scripts.flush());
                // The request is admitted anew, and no longer finds its script.
                resolved(Resolution::Proceed)
            }
            Action::Wait(gate) => Some(Box::pin(async {
                _ = gate.await;
                Resolution::Proceed
            })),
        }
    }

    fn send_rival(&self, test: &TestName, lock: &Lock, ends_lease: bool, lease: Option<Duration>) {
        let Some(yard) = lock.yard.upgrade() else { return };
        if ends_lease {
            let key = OwnedArgs::new(&[&lock.key]);
            // It waits only for a long script. Then the rival is refused, and nothing is judged.
            let ending = pin!(yard.end_leases(None, lock.db, &key, None));
            _ = ending.poll(&mut Context::from_waker(Waker::noop()));
        }
        let send = |words: &Words| {
            lock.nodes.iter().for_each(|node| rival::send(&yard, *node, lock.db, words));
        };
        send(&lock.take);
        let holds = self.state.lock().stagings.get_mut(test).is_some_and(Staging::confirm_rival);
        if let Some(lease) = lease.filter(|_| holds) {
            send(&vec![b"PEXPIRE".into(), lock.key.clone(), lease.as_millis().to_string().into()]);
        }
    }

    /// By the library's own release, which wakes its waiters, or failing that by a deletion.
    fn clear(&self, test: &TestName, lock: &Lock, release: Option<Words>) {
        let Some(yard) = lock.yard.upgrade() else { return };
        let Some(audit) = yard.audit() else { return };
        for &node in &lock.nodes {
            let on_node =
                Location { yard: audit.position().yard, node, db: lock.db, key: &lock.key };
            let open_grant = || {
                let state = self.state.lock();
                let log = state.trace.tests.get(test)?;
                log.open_grant(on_node, log.entries.len())
            };
            let Some(grant) = open_grant() else { continue };
            release.iter().for_each(|release| rival::send(&yard, node, lock.db, release));
            if open_grant() == Some(grant) {
                rival::send(&yard, node, lock.db, &vec![b"DEL".into(), lock.key.clone()]);
            }
        }
    }
}
