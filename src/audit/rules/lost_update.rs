//! An update of guarded data that another undid.

use super::cache::may_refresh_a_cache;
use super::prelude::*;

register!(Rule {
    name: "lost-update",
    kind: Kind::Violation,
    order: 35,
    formerly: None,
    events: EventKinds::WRITTEN,
    new: || Box::new(LostUpdate),
    manual: Manual {
        text: "Two clients read [guarded data](audit.md#what-a-lock-guards), and both then wrote \
               it, so the second write undid the first.\n\n\
               With a package, the auditor tells the two apart by their threads. Otherwise it uses \
               their connections, if those are not shared. Behind a pool it looks for two reads of \
               one number, and then the same new number written twice, under different holds. \
               Two threads that may both be refreshing a cache get only advice.",
        wrong: "a> SET stock:7 10\na> SET lock:stock:7 $A NX PX 3000\na> GET stock:7\nb> GET stock:7\n\
                b> SET stock:7 15\na> SET stock:7 9\na> DELEX lock:stock:7 IFEQ $A",
        right: "a> SET stock:7 10\na> SET lock:stock:7 $A NX PX 3000\na> GET stock:7\na> SET stock:7 9\n\
                a> DELEX lock:stock:7 IFEQ $A\nb> SET lock:stock:7 $B NX PX 3000\nb> GET stock:7\n\
                b> SET stock:7 14\nb> DELEX lock:stock:7 IFEQ $B",
    },
});

/// With the first write, these are all that is kept of a key.
const MANY_READERS: usize = 5;

const FIX: &str =
    "Hold one lock, the same on every path, from before the read until after the write.";

static TWO_CLIENTS: Cause = Cause {
    message: |_| {
        "Two clients read this data and both then wrote it, so the second write undid the first"
            .into()
    },
    fix: |_| FIX.into(),
};

static SAME_RESULT_TWICE: Cause = Cause {
    message: |_| {
        "This number was read twice and the same new number then written twice, so two updates \
         counted as one"
            .into()
    },
    fix: |_| FIX.into(),
};

struct LostUpdate;

impl Check for LostUpdate {
    fn check(&mut self, event: &Event<'_>, cx: &mut Context<'_>) {
        let What::Written(
            data @ DataWrite { write: second, earlier, oldest_hold, restores_seed: false, .. },
        ) = &event.what
        else {
            return;
        };
        // With a read between the two writes, the second may rest on that.
        let Some((first, before)) = earlier.split_last().filter(|(first, _)| !first.is_read())
        else {
            return;
        };
        if second.what != DataUse::Overwrite {
            return;
        }
        let reads = before.iter().rev().skip_while(|access| !access.is_read());
        let reads = reads.take_while(|access| access.what == DataUse::Read { found: true });
        let read_by = |write: &DataAccess| {
            let last = before.iter().rfind(|access| is_same_client(access, write));
            last.filter(|last| reads.clone().any(|read| read.event == last.event))
        };
        let detection = match (read_by(first), read_by(second)) {
            (Some(one), Some(other)) if first.caller.is_other_thread(second.caller) => {
                let is_update =
                    ![one, other].iter().all(|read| may_refresh_a_cache(event, data, read));
                by_threads(event, [one, other, first, second]).map(|found| found.proved(is_update))
            }
            (Some(one), Some(other))
                if first.connection != second.connection
                    && !first.caller.is_same_call(second.caller) =>
            {
                by_connections(event, [one, other, first, second])
            }
            _ => None,
        };
        let by_value = || {
            let has_many_readers = are_reads_by_many_threads(before);
            let may_be_a_writers = |read: &&DataAccess| {
                has_many_readers
                    || [first, second]
                        .iter()
                        .any(|write| !read.caller.is_other_thread(write.caller))
            };
            let reads = reads.clone().filter(may_be_a_writers);
            let [one, other] = reads.take(2).collect::<Vec<_>>().try_into().ok()?;
            if one.caller.is_same_thread(other.caller)
                && first.caller.is_other_thread(second.caller)
            {
                return None;
            }
            // Where a client has several locks, its steps may each be linked to another of them.
            let may_be_one_hold = oldest_hold.is_some_and(|take| take < one.event);
            Some(by_values(event, [other, one, first, second])?.proved(!may_be_one_hold))
        };
        let is_settled =
            detection.as_ref().is_some_and(|one| one.shown_by == Some(ShownBy::Thread));
        let by_value = (!is_settled).then(by_value).flatten();
        detection.into_iter().chain(by_value).for_each(|detection| cx.report(detection));
    }
}

fn cite(cause: &'static Cause, event: &Event<'_>, steps: [&DataAccess; 4]) -> Option<Detection> {
    let mut locks = steps.iter().filter_map(|step| step.lock).peekable();
    locks.peek()?;
    let detection = Detection::new(cause, event).citing(steps.map(|step| step.event));
    Some(locks.fold(detection, |detection, lock| detection.with_other(lock.hold, lock.pattern)))
}

/// Only a key's latest accesses are kept, so the writers' own reads may have made way for these.
fn are_reads_by_many_threads(accesses: &[DataAccess]) -> bool {
    accesses.len() >= MANY_READERS
        && accesses.iter().enumerate().all(|(index, read)| {
            read.is_read()
                && accesses[..index].iter().all(|other| other.caller.is_other_thread(read.caller))
        })
}

fn is_same_client(one: &DataAccess, other: &DataAccess) -> bool {
    let (ours, theirs) = (one.caller, other.caller);
    !ours.is_other_thread(theirs)
        && (one.connection == other.connection || (ours.is_same_thread(theirs) && !ours.is_test()))
}

/// Two reads, and then the same two threads' writes. A pool's thread may read in one task and write in
/// the next, so each pair must be of one call.
fn by_threads(event: &Event<'_>, steps: [&DataAccess; 4]) -> Option<Detection> {
    let [first_read, second_read, first, second] = steps;
    let pairs = [(first_read, first), (second_read, second)];
    if pairs.iter().any(|(read, write)| read.caller.is_other_call(write.caller)) {
        return None;
    }
    let are_updates = pairs
        .iter()
        .all(|(read, write)| read.caller.is_same_call(write.caller) && write.replaces(read));
    if !are_updates {
        return by_connections(event, steps).filter(|_| first.connection != second.connection);
    }
    let detection = cite(&TWO_CLIENTS, event, steps)?.shown_by(ShownBy::Thread);
    // Two threads that took no lock may both be working for one holder.
    let is_under_its_lock = |step: &&DataAccess| {
        step.lock.is_some_and(|lock| lock.is_own() && lock.link >= Link::SameId)
    };
    if steps.iter().any(is_under_its_lock) {
        return Some(detection);
    }
    let are_in_one_hold = hold_over(first).is_some() && hold_over(first) == hold_over(second);
    let is_own = |step: &&DataAccess| step.lock.is_some_and(|lock| lock.is_own());
    Some(detection.needs_sure_guard().proved(!are_in_one_hold || steps.iter().any(is_own)))
}

fn hold_over(step: &DataAccess) -> Option<EventId> {
    step.lock.map(|lock| lock.hold)
}

/// Two reads, and then the same two connections' writes. A test's assertion before a hold and its
/// set-up after it look like one of the pairs, so some step of each must be under a lock.
fn by_connections(event: &Event<'_>, steps: [&DataAccess; 4]) -> Option<Detection> {
    let [first_read, second_read, first, second] = steps;
    let is_holders =
        |step: &&DataAccess| step.lock.is_some_and(|lock| lock.taker == step.connection);
    let is_proved = steps.iter().any(is_holders)
        && hold_over(first_read).or(hold_over(first)).is_some()
        && hold_over(second_read).or(hold_over(second)).is_some();
    let detection = cite(&TWO_CLIENTS, event, steps).filter(|_| is_proved)?;
    Some(detection.shown_by(ShownBy::Connection).unless(Evidence::SHARED_CONNECTIONS))
}

/// One holder may look twice and save twice, so it is proved only across holds.
fn by_values(event: &Event<'_>, steps: [&DataAccess; 4]) -> Option<Detection> {
    let [first_read, second_read, first, second] = steps;
    let counts_once = second.is_number
        && first.value == second.value
        && first_read.value.is_some()
        && first_read.value == second_read.value
        && first_read.value != second.value;
    let are_two_holds = |a, b| hold_over(a).zip(hold_over(b)).is_some_and(|(a, b)| a != b);
    let is_proved = are_two_holds(first, second)
        || (are_two_holds(first_read, second_read) && hold_over(second) != hold_over(second_read))
        || (are_two_holds(first_read, second_read) && hold_over(first) != hold_over(second_read));
    counts_once
        .then(|| cite(&SAME_RESULT_TWICE, event, steps))
        .flatten()
        .map(|one| one.proved(is_proved))
}
