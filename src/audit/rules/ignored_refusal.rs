//! A client that does the guarded work though it did not get the lock.

use super::prelude::*;
use super::recent::Recent;
use super::work::is_under_another_lock;

register!(Rule {
    name: "ignored-refusal",
    kind: Kind::Violation,
    order: 50,
    formerly: None,
    events: EventKinds::TAKEN
        .union(EventKinds::REFUSED)
        .union(EventKinds::NOT_OWNER)
        .union(EventKinds::WRITTEN)
        .union(EventKinds::TEST_ENDED),
    new: || Box::<IgnoredRefusal>::default(),
    manual: Manual {
        text: "A client was refused the lock, or got an error, and then did the work all the same: \
               it wrote what holders of that lock write.\n\n\
               With a package, it is a finding if the refused call goes on to read the data and \
               store another value. Without one, the refusal, the work and a release with the \
               refused token must all come on one unshared connection, while the holder does the \
               same work on another. The data must also be read first, or have the lock's id. With \
               less proof, it is advice.",
        wrong: "a> SET lock:stock:7 $A NX PX 3000\na> GET stock:7\na> SET stock:7 9\n\
                b> SET lock:stock:7 $B NX PX 3000\nb> GET stock:7\nb> SET stock:7 8\n\
                b> DELEX lock:stock:7 IFEQ $B\na> DELEX lock:stock:7 IFEQ $A",
        right: "a> SET lock:stock:7 $A NX PX 3000\na> GET stock:7\na> SET stock:7 9\n\
                b> SET lock:stock:7 $B NX PX 3000\na> DELEX lock:stock:7 IFEQ $A",
    },
});

const FIX: &str = "Look at what the attempt answers, and treat an error as a refusal. Do the work only if the lock was granted.";

static WORKED_ON: Cause = Cause {
    message: |facts| {
        format!(
            "A client did not get the lock, and its connection then wrote {}, as holders of the lock do",
            facts.other_key
        )
    },
    fix: |_| FIX.into(),
};

static UPDATED_IN_ITS_CALL: Cause = Cause {
    message: |facts| {
        format!(
            "A client did not get the lock, and the same call then updated {}, as holders of the lock do",
            facts.other_key
        )
    },
    fix: |_| FIX.into(),
};

static WORKED_AND_UNLOCKED: Cause = Cause {
    message: |facts| {
        format!(
            "A client did not get the lock, {} was then updated, and that client came back to the \
             lock as a holder would",
            facts.other_key
        )
    },
    fix: |_| FIX.into(),
};

/// Work later than this has nothing to do with the refusal.
const REFUSAL_AGE_MS_MAX: i64 = 5000;

struct Refused {
    event: EventId,
    at_ms: i64,
    pattern: PatternId,
    connection: Connection,
    caller: Caller,
    token: Option<TokenId>,
    /// The latest hold of the lock, and the connection that took it.
    holder: Option<(EventId, Connection)>,
    work: Option<Done>,
    /// The hold that kept it out is not of its own call.
    is_held_by_another: bool,
    is_reported: bool,
}

impl Refused {
    fn is_ignored_by(&self, data: &DataWrite<'_>) -> bool {
        // A later hold may have been won for this client by another thread.
        let may_be_its_own = |lock: HeldLock| {
            let is_rivals =
                self.is_held_by_another && self.holder.is_some_and(|(hold, _)| hold == lock.hold);
            lock.hold > self.event || (lock.is_own() && !is_rivals)
        };
        data.write.caller.is_same_call(self.caller)
            && data.is_update_in_one_call()
            && !data.write.lock.is_some_and(may_be_its_own)
    }
}

#[derive(Clone, Copy)]
struct Done {
    read: Option<EventId>,
    write: EventId,
    is_on_its_connection: bool,
    /// It rests on a read, or its key has the lock's id. A refused client may count, or requeue its job.
    is_guarded_work: bool,
    key: KeyId,
    /// The hold whose work it could be instead.
    holder: Option<EventId>,
}

#[derive(Default)]
struct IgnoredRefusal {
    /// Clients whose latest attempt failed.
    refused: Recent<Refused>,
}

impl Check for IgnoredRefusal {
    fn check(&mut self, event: &Event<'_>, cx: &mut Context<'_>) {
        match &event.what {
            What::Taken(Take { hold, .. }) => {
                self.forget(event, Some(hold.token));
                for refused in self.refused.of_key(event.key) {
                    refused.holder = Some((hold.id, hold.taker()));
                }
            }
            What::Refused(refusal) if !refusal.bears_holders_token && !refusal.blocks => {
                self.note_refusal(event, refusal);
            }
            What::Written(data) if !self.refused.is_empty() => self.note_write(event, data, cx),
            // The caller has yet to hear of the refusal: the take is still tidying up after it.
            What::NotOwner(_) if event.caller.takes_a_lock() => {}
            What::NotOwner(not_owner) if not_owner.intent != Intent::Renew => {
                self.report_unlock(event, not_owner, cx);
                self.forget(event, Some(not_owner.token));
            }
            What::TestEnded => {
                self.refused.retain(|one| one.connection.yard() != event.connection.yard())
            }
            _ => {}
        }
    }
}

impl IgnoredRefusal {
    fn forget(&mut self, event: &Event<'_>, token: Option<TokenId>) {
        self.refused.remove(event.key, |one| {
            event.caller.is_same_sender(event.connection, (one.caller, one.connection))
                || (token.is_some() && one.token == token)
        });
    }

    fn note_refusal(&mut self, event: &Event<'_>, refusal: &Refusal<'_>) {
        self.forget(event, refusal.token);
        let holder = refusal.holder.map(|hold| (hold.id, hold.taker()));
        let refused = Refused {
            event: event.id,
            at_ms: event.at_ms,
            pattern: event.pattern,
            connection: event.connection,
            caller: event.caller,
            token: refusal.token,
            holder,
            work: None,
            is_held_by_another: refusal
                .holder
                .is_some_and(|hold| hold.caller.is_other_call(event.caller)),
            is_reported: false,
        };
        self.refused.add(event.key, refused);
    }

    fn note_write(&mut self, event: &Event<'_>, data: &DataWrite<'_>, cx: &mut Context<'_>) {
        let (write, read) = (data.write, data.read.map(|read| read.event));
        self.refused.retain(|one| event.at_ms - one.at_ms <= REFUSAL_AGE_MS_MAX);
        for (lock, refused) in self.refused.all() {
            if is_under_another_lock(data, lock)
                || refused.connection.yard() != event.connection.yard()
                || !cx.work.is_under(refused.pattern, event.pattern)
                || refused.is_reported
                || write.caller.is_other_thread(refused.caller)
                || write.caller.is_other_call(refused.caller)
            {
                continue;
            }
            if refused.is_ignored_by(data) {
                (refused.is_reported, refused.work) = (true, None);
                let detection = Detection::new(&UPDATED_IN_ITS_CALL, event)
                    .about(refused.event, refused.pattern)
                    .with_other(event.id, event.pattern)
                    .citing(read)
                    .citing(refused.holder.map(|(hold, _)| hold))
                    .pointing_at([refused.event, event.id]);
                // A refused client may leave a flag in the hash that the holder works on.
                let is_work = data.is_declared
                    || data.read.is_some_and(|read| !read.fields.is_whole())
                    || cx.pattern(event.pattern).has_guarded_field(write.field, &write.fields);
                let detection =
                    detection.shown_by(ShownBy::Thread).needs_sure_guard().proved(is_work);
                cx.report(detection.unless(Evidence::REDLOCK));
                continue;
            }
            // On a connection that both share, a holder's write may be the refused client's.
            let is_apart = refused.holder.is_none_or(|(_, taker)| taker != refused.connection);
            if is_apart && write.lock.is_some_and(|lock| lock.taker == write.connection) {
                continue;
            }
            let is_update = read.is_some_and(|read| read > refused.event) && !data.restores_seed;
            let is_on_its_connection = is_apart && write.connection == refused.connection;
            let was_under_a_hold = write.lock.is_some();
            if is_on_its_connection && (is_update || was_under_a_hold) {
                let detection =
                    Detection::new(&WORKED_ON, event).about(refused.event, refused.pattern);
                let detection = detection.citing(read).citing(refused.holder.map(|(hold, _)| hold));
                cx.report(
                    detection
                        .unless(Evidence::SHARED_CONNECTIONS | Evidence::REDLOCK)
                        .proved(false),
                );
            }
            if is_update || is_on_its_connection {
                let holder =
                    refused.holder.map(|(hold, _)| hold).or(write.lock.map(|lock| lock.hold));
                refused.work = Some(Done {
                    read,
                    write: event.id,
                    is_on_its_connection,
                    is_guarded_work: read.is_some()
                        || write.lock.is_some_and(|lock| lock.link >= Link::SameId),
                    key: event.key,
                    holder,
                });
            }
        }
    }

    fn report_unlock(&mut self, event: &Event<'_>, not_owner: &NotOwner, cx: &mut Context<'_>) {
        let refused = self.refused.of_key(event.key).find(|one| one.token == Some(not_owner.token));
        let Some(refused @ Refused { work: Some(work), .. }) = refused.as_deref() else { return };
        // Through a pool, the one update during a hold may be the holder's.
        let is_proved = work.is_on_its_connection
            && work.is_guarded_work
            && event.connection == refused.connection
            && not_owner.intent == Intent::Release
            && work.holder.is_none_or(|hold| cx.work.was_done_by_taker_of(hold, work.key));
        let detection =
            Detection { other: Some(work.write), ..Detection::new(&WORKED_AND_UNLOCKED, event) }
                .citing([refused.event, work.write])
                .citing(work.read)
                .citing(refused.holder.map(|(hold, _)| hold))
                .unless(Evidence::REDLOCK | Evidence::CLEANS_UP)
                .advice_if(Evidence::SHARED_CONNECTIONS);
        cx.report(if is_proved {
            detection.shown_by(ShownBy::Connection)
        } else {
            detection.proved(false)
        });
    }
}
