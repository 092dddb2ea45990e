//! A holder that works on after it has been told that the lock is gone.

use super::prelude::*;
use super::work::is_under_another_lock;
use crate::audit::recognize::says_work_stopped;

register!(Rule {
    name: "ignored-loss",
    kind: Kind::Violation,
    order: 60,
    formerly: None,
    events: EventKinds::TAKEN
        .union(EventKinds::RETURNED)
        .union(EventKinds::WRITTEN)
        .union(EventKinds::TEST_ENDED),
    new: || Box::<IgnoredLoss>::default(),
    manual: Manual {
        text: "A holder renewed or checked its lock, was told that it had lost it, and went on to \
               write what holders write.\n\n\
               The answer must reach the connection or thread that does the work, since an answer \
               to a watchdog tells the worker nothing. It is a finding if that holder then sends \
               its release, and the write cannot have come from a later holder through a pool. \
               Otherwise it is advice, as is a count or a push that follows no read. Writing a value such as `aborted` or `failed` counts as \
               stopping, and is not reported.",
        wrong: "a> SET lock:job:7 $A NX PX 3000\na> SET job:7 half\nwait 4000\n\
                a> SET lock:job:7 $A IFEQ $A PX 3000\na> SET job:7 whole\na> DELEX lock:job:7 IFEQ $A",
        right: "a> SET lock:job:7 $A NX PX 3000\na> SET job:7 half\nwait 2000\n\
                a> SET lock:job:7 $A IFEQ $A PX 3000\na> SET job:7 whole\na> DELEX lock:job:7 IFEQ $A",
    },
});

static WORKED_ON: Cause = Cause {
    message: |facts| {
        format!(
            "The holder was answered that the lock was no longer its own, and it then wrote {}",
            facts.other_key
        )
    },
    fix: |_| "Look at what each renewal answers, and stop the work at the first that fails.".into(),
};

const TOLD_MAX: usize = 64;
/// Work later than this is another task's.
const ANSWER_AGE_MS_MAX: i64 = 5000;

struct Told {
    hold: EventId,
    key: KeyId,
    pattern: PatternId,
    connection: Connection,
    caller: Caller,
    /// The loss, and the step that was told of it.
    events: [EventId; 2],
    at_ms: i64,
    /// The latest hold of the lock after its own.
    successor: Option<EventId>,
    work: Option<Done>,
}

#[derive(Clone, Copy)]
struct Done {
    write: EventId,
    key: KeyId,
    /// The hold whose work it could be instead.
    holder: Option<EventId>,
    is_in_its_call: bool,
    /// A count or a push that follows no read, as a handler of the loss may make too.
    may_be_a_count: bool,
}

impl Told {
    fn sent(&self, event: &Event<'_>) -> bool {
        event.caller.is_same_sender(event.connection, (self.caller, self.connection))
    }
}

fn is_told_to_the_worker(event: &Event<'_>, late: &LateReturn<'_>) -> bool {
    let (caller, hold) = (event.caller, late.hold);
    late.is_told
        && caller.code != Code::Library
        && (caller.is_same_thread(hold.caller) || hold.may_have_sent(event.connection, caller))
}

#[derive(Default)]
struct IgnoredLoss {
    told: Vec<Told>,
}

impl Check for IgnoredLoss {
    fn check(&mut self, event: &Event<'_>, cx: &mut Context<'_>) {
        match &event.what {
            What::Taken(Take { hold, .. }) => {
                self.told.retain(|told| told.key != event.key || !told.sent(event));
                for told in self.told.iter_mut().filter(|told| told.key == event.key) {
                    told.successor = Some(hold.id);
                }
            }
            What::Returned(late) if late.intent == Intent::Release => {
                self.report_release(event, late, cx)
            }
            What::Returned(late) if is_told_to_the_worker(event, late) => {
                self.note_told(event, late);
            }
            What::Written(data) if !self.told.is_empty() => self.note_write(event, data, cx),
            What::TestEnded => {
                self.told.retain(|told| told.connection.yard() != event.connection.yard())
            }
            _ => {}
        }
    }
}

impl IgnoredLoss {
    fn note_told(&mut self, event: &Event<'_>, late: &LateReturn<'_>) {
        if self.told.iter().any(|told| told.hold == late.hold.id) {
            return;
        }
        if self.told.len() == TOLD_MAX {
            self.told.remove(0);
        }
        self.told.push(Told {
            hold: late.hold.id,
            key: event.key,
            pattern: event.pattern,
            connection: event.connection,
            caller: event.caller,
            events: [late.loss.event, event.id],
            at_ms: event.at_ms,
            successor: late.loss.successor.map(|successor| successor.hold),
            work: None,
        });
    }

    fn note_write(&mut self, event: &Event<'_>, data: &DataWrite<'_>, cx: &mut Context<'_>) {
        let write = data.write;
        let has_a_lock =
            write.lock.is_some_and(|lock| lock.is_own.unwrap_or(lock.taker == write.connection));
        for told in &mut self.told {
            if told.sent(event)
                && told.connection.yard() == event.connection.yard()
                && !told.caller.is_other_call(event.caller)
                && told.work.is_none_or(|work| work.may_be_a_count)
                && !has_a_lock
                && !is_under_another_lock(data, told.key)
                && event.at_ms - told.at_ms <= ANSWER_AGE_MS_MAX
                && cx.work.is_under(told.pattern, event.pattern)
                && !says_work_stopped(data.value)
            {
                let holder = write.lock.map(|lock| lock.hold).or(told.successor);
                // A later hold may have been won for this client by a library's thread.
                let is_in_its_call = told.caller.is_same_call(event.caller)
                    && write.lock.is_none_or(|lock| lock.is_own.is_some());
                let may_be_a_count = write.what == DataUse::Update && data.read.is_none();
                told.work = Some(Done {
                    write: event.id,
                    key: event.key,
                    holder,
                    is_in_its_call,
                    may_be_a_count,
                });
                let detection =
                    Detection::new(&WORKED_ON, event).about(told.events[1], told.pattern);
                let detection = detection.citing([told.hold, told.events[0]]);
                cx.report(detection.unless(Evidence::SHARED_CONNECTIONS).proved(false));
            }
        }
    }

    fn report_release(&mut self, event: &Event<'_>, late: &LateReturn<'_>, cx: &mut Context<'_>) {
        let Some(index) = self.told.iter().position(|told| told.hold == late.hold.id) else {
            return;
        };
        let told = self.told.remove(index);
        let Some(work) = told.work.filter(|work| told.sent(event) && !work.may_be_a_count) else {
            return;
        };
        let detection = Detection { other: Some(work.write), ..Detection::new(&WORKED_ON, event) }
            .citing(told.events)
            .citing([work.write])
            .pointing_at([told.events[1], work.write])
            .induced_on(late.hold);
        if work.is_in_its_call {
            return cx.report_on(late.hold, detection.shown_by(ShownBy::Thread));
        }
        let detection =
            detection.shown_by(ShownBy::Connection).unless(Evidence::SHARED_CONNECTIONS);
        let is_its_own =
            work.holder.is_none_or(|hold| cx.work.was_done_by_taker_of(hold, work.key));
        // A re-entrant lock is mostly renewed by a watchdog.
        cx.report_on(late.hold, detection.proved(is_its_own && late.hold.form != Form::Hash));
    }
}
