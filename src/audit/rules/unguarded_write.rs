//! Guarded data that is read and written back, with no one hold over both.
//!
//! Tests seed with a lone write and assert with a lone read, so only the pair counts. An assertion
//! followed by the next seed looks like a pair too, so without a companion most of this is advice.

use foldhash::HashMap;

use super::cache::may_refresh_a_cache;
use super::prelude::*;
use crate::audit::recognize::{is_time, sounds_like_cache};

register!(Rule {
    name: "unguarded-write",
    kind: Kind::Hazard,
    order: 2,
    formerly: None,
    events: EventKinds::WRITTEN.union(EventKinds::TEST_ENDED),
    new: || Box::<UnguardedWrite>::default(),
    manual: Manual {
        text: "[Guarded data](audit.md#what-a-lock-guards) is read and then written, but not \
               inside one hold. The read comes before the lock, the write comes after the unlock, \
               or the path takes no lock, or only a read lock. Or each pass takes a different lock, as when the lock's \
               key has a random id in it.\n\n\
               A test's assertion followed by its next set-up looks the same, so a finding needs \
               more. With a package, one call into the application must do both. Without one, you \
               must declare the guard, one of the two steps must be inside a hold, and one \
               connection must read a value and store another. Otherwise it is advice.\n\n\
               These are advice too, since the write may not rest on the read:\n\n\
               - A cache refresh: a read with no lock, and then a write with an expiry or to a key \
               named `cache`. A number needs both.\n\
               - A write to a hash that was read whole before the lock, if the call reads any field \
               again under it.\n\
               - A time that is stored in one field of a hash that was read whole.\n\
               - A call's second write to the same data, or to a hash that it read whole.\n\
               - A write after `EXISTS` or the like, which shows no value.\n\
               - A write after a read that found no key. The exception is a count that starts: with a \
               package, a miss under the lock and then a write of 1 or -1 with no expiry is a finding.\n\
               - A count or a push. If no call, connection or id ties it to the read or the lock, it \
               is not reported at all.",
        wrong: "a> SET stock:7 10\na> SET lock:stock:7 $A NX PX 3000\na> GET stock:7\n\
                a> DELEX lock:stock:7 IFEQ $A\na> SET stock:7 9",
        right: "a> SET stock:7 10\na> SET lock:stock:7 $A NX PX 3000\na> GET stock:7\n\
                a> SET stock:7 9\na> DELEX lock:stock:7 IFEQ $A",
    },
});

const LOSES_AN_UPDATE: &str = "so another client's update between the two is lost";

static READ_BEFORE_LOCK: Cause = Cause {
    message: |facts| {
        format!(
            "The data is read before {} is taken and written under it, {LOSES_AN_UPDATE}",
            facts.other_key
        )
    },
    fix: |_| "Read the data after taking the lock. A read before it may only be a shortcut.".into(),
};

static WRITTEN_AFTER_UNLOCK: Cause = Cause {
    message: |facts| {
        format!(
            "The data is read under {} and written after that hold has ended, {LOSES_AN_UPDATE}",
            facts.other_key
        )
    },
    fix: |_| {
        "Write before releasing the lock. If the write waits for a commit, take the lock outside the \
         transaction."
            .into()
    },
};

static NO_LOCK: Cause = Cause {
    message: |_| {
        format!(
            "Data that a lock guards is read and written back here with no lock, {LOSES_AN_UPDATE}"
        )
    },
    fix: |_| "Take the same lock on this path too, around both the read and the write.".into(),
};

static NO_WRITE_LOCK: Cause = Cause {
    message: |_| {
        format!(
            "Data that a write lock guards is read and written back here with no lock, or only a read \
             lock, {LOSES_AN_UPDATE}"
        )
    },
    fix: |_| "Take the write lock on this path too, around both the read and the write.".into(),
};

static ANOTHER_LOCK_EACH_TIME: Cause = Cause {
    message: |facts| {
        format!(
            "The data is read and written back under {}, and before that under another key, so these \
             locks keep no one out",
            facts.other_key
        )
    },
    fix: |_| {
        "Name the lock after the data alone. What is random belongs in its value, and not in its key.".into()
    },
};

const KEYS_MAX: usize = 4096;

/// The locks under which one key has been updated.
struct Passes {
    last: HeldLock,
    last_events: [EventId; 2],
    /// How many in a row had a lock of their own.
    different_locks: u32,
    /// The last was one call's update, under no lock but its own thread's that has the data's id.
    is_sure: bool,
}

#[derive(Default)]
struct UnguardedWrite {
    passes: HashMap<(YardId, KeyId, Option<TokenId>), Passes>,
    /// For each pattern of data.
    examples: HashMap<PatternId, GuardedUpdate>,
}

struct GuardedUpdate {
    lock: PatternId,
    /// The take, the read and the write.
    events: [EventId; 3],
    is_outside_tests: bool,
}

impl Check for UnguardedWrite {
    fn check(&mut self, event: &Event<'_>, cx: &mut Context<'_>) {
        match &event.what {
            What::Written(data @ DataWrite { read: Some(read), .. }) => match data.covered_by {
                Some(lock) if lock.link > Link::AnyHold => {
                    self.compare_locks(event, data, read, lock, cx)
                }
                Some(_) => {}
                None => self.report_uncovered(event, data, read, cx),
            },
            What::TestEnded => self.passes.retain(|(yard, ..), _| *yard != event.connection.yard()),
            _ => {}
        }
    }

    fn cited(&self, events: &mut Vec<EventId>) {
        events.extend(self.examples.values().flat_map(|example| example.events));
    }
}

/// The call has checked the hash again or made its update already, or only adds a time to it.
fn may_not_rest_on(data: &DataWrite<'_>, read: &DataAccess) -> bool {
    let only_stamps = read.fields.is_whole() && data.write.field.is_some() && is_time(data.value);
    !data.is_declared && (data.has_used_other_fields || only_stamps)
}

/// A push or a count needs no lock unless it rests on the read, and queues do both all the time.
fn may_be_chance(data: &DataWrite<'_>, read: &DataAccess) -> bool {
    let mut locks = [read.lock, data.write.lock].into_iter().flatten();
    data.write.what == DataUse::Update
        && !read.caller.is_same_call(data.write.caller)
        && !locks.any(|lock| {
            lock.link >= Link::SameId
                || (lock.link > Link::OnlyHold && read.connection == data.write.connection)
        })
}

impl UnguardedWrite {
    fn report_uncovered(
        &self,
        event: &Event<'_>,
        data: &DataWrite<'_>,
        read: &DataAccess,
        cx: &mut Context<'_>,
    ) {
        let pattern = cx.pattern(event.pattern);
        let (guards, is_one_call) = (&pattern.guards, data.is_update_in_one_call());
        let is_sure = (is_one_call
            && !may_refresh_a_cache(event, data, read)
            && !may_not_rest_on(data, read))
            || (data.starts_a_count_in_one_call() && !sounds_like_cache(event.key_name));
        if !data.is_declared
            && (read.caller.is_other_call(event.caller) || may_be_chance(data, read))
        {
            return;
        }
        let is_its_lock = |lock: &HeldLock| {
            (lock.link >= Link::SameId || guards.contains(&lock.pattern))
                && !(is_one_call && lock.is_own == Some(false))
        };
        let (cause, lock) =
            match (read.lock.filter(is_its_lock), data.write.lock.filter(is_its_lock)) {
                (Some(lock), _) => (&WRITTEN_AFTER_UNLOCK, lock),
                (None, Some(lock)) => (&READ_BEFORE_LOCK, lock),
                // A cache is filled after a miss, and a test puts back what it began with.
                (None, None)
                    if read.what == (DataUse::Read { found: false })
                        || data.restores_seed
                        || event.caller.is_test() =>
                {
                    return;
                }
                (None, None) => {
                    let has_readers =
                        guards.iter().any(|lock| cx.pattern(*lock).has(Evidence::READ_LOCKED));
                    let cause = if has_readers { &NO_WRITE_LOCK } else { &NO_LOCK };
                    let detection = Detection::new(cause, event).citing([read.event]);
                    // One hash may hold a balance that the lock guards, and a name that it does not.
                    let is_guarded_field = data.is_declared
                        || pattern.has_guarded_field(data.write.field, &data.write.fields);
                    let example = self.examples.get(&event.pattern);
                    let is_by_a_helper = event.caller.is_in_test_file
                        && example.is_some_and(|example| example.is_outside_tests);
                    let is_proved = is_sure && is_guarded_field && !is_by_a_helper;
                    let mut detection = detection.needs_sure_guard().proved(is_proved);
                    if let Some(GuardedUpdate { lock, events: [take, steps @ ..], .. }) = example {
                        detection = detection.with_other(*take, *lock).citing(*steps);
                    }
                    return cx.report(detection.pointing_at([read.event, event.id]));
                }
            };
        let is_one_update = data.write.replaces(read)
            && read.connection == data.write.connection
            && !read.caller.is_other_thread(event.caller)
            && !read.caller.is_other_call(event.caller)
            && !data.restores_seed;
        let is_proved = is_sure || (is_one_update && data.is_declared);
        let detection =
            Detection { is_settled_by_a_guard: is_one_update, ..Detection::new(cause, event) };
        let detection = detection.citing([read.event]).with_other(lock.hold, lock.pattern);
        let release = data.release_of_read_lock.filter(|_| read.lock.is_some());
        let later_take = data.write.lock.map(|lock| lock.hold);
        let culprits = match lock.hold < read.event {
            true => [release.unwrap_or(read.event), event.id],
            false => [read.event, lock.hold],
        };
        let detection = detection.citing(release).citing(later_take).pointing_at(culprits);
        let detection =
            if lock.link >= Link::SameId { detection } else { detection.needs_sure_guard() };
        cx.report(detection.proved(is_proved));
    }

    fn compare_locks(
        &mut self,
        event: &Event<'_>,
        data: &DataWrite<'_>,
        read: &DataAccess,
        lock: HeldLock,
        cx: &mut Context<'_>,
    ) {
        let last_events = [read.event, event.id];
        self.examples.entry(event.pattern).or_insert(GuardedUpdate {
            lock: lock.pattern,
            events: [lock.hold, read.event, event.id],
            is_outside_tests: event.caller.is_surely_application(),
        });
        if self.passes.len() == KEYS_MAX {
            self.passes.clear();
        }
        let is_sure = read.caller.is_same_call(event.caller)
            && data.write.replaces(read)
            && lock.is_own()
            && lock.link == Link::SameId
            && data.has_one_lock_at_most;
        let first = Passes { last: lock, last_events, different_locks: 1, is_sure };
        let passes = self
            .passes
            .entry((event.connection.yard(), event.key, data.write.field))
            .or_insert(first);
        if passes.last.hold == lock.hold {
            return;
        }
        let is_another = passes.last.key != lock.key && passes.last.pattern == lock.pattern;
        let different_locks = if is_another { passes.different_locks + 1 } else { 1 };
        // A lock that has nothing of the data in its name may have been held by chance.
        let enough = if lock.link == Link::SameId { 2 } else { 3 };
        if different_locks >= enough
            && data.write.what == DataUse::Overwrite
            && !data.has_other_lock
        {
            let detection = Detection::new(&ANOTHER_LOCK_EACH_TIME, event)
                .with_other(lock.hold, lock.pattern)
                .citing([passes.last.hold, read.event])
                .citing(passes.last_events)
                .pointing_at([lock.hold, event.id]);
            cx.report(detection.proved(is_sure && passes.is_sure));
        }
        *passes = Passes { last: lock, last_events, different_locks, is_sure };
    }
}
