//! What the names of the methods on a stack say of the command that they sent.

use bstr::ByteSlice;
use smallvec::SmallVec;

use super::name::{
    has_word_of, is_in, is_lock_word, is_one_shot_word, lowercase_words, split_words,
};
use super::words;
use crate::audit::event::Method;

/// `Class.method`, or a plain function. Every command has three, so nothing is copied.
struct Frame<'a> {
    class: &'a [u8],
    method: SmallVec<[&'a [u8]; 6]>,
}

/// The library's entry point, and then the user's frames, innermost first.
pub struct Stack<'a>(SmallVec<[Frame<'a>; 3]>);

/// Such as `test_shop.py`, `ShopTest.java`, `shop.spec.ts`, `shop_test.go` or `tests/helpers.py`.
pub fn is_test_file(path: &[u8]) -> bool {
    let mut parts = path.rsplit(|byte| b"/\\".contains(byte));
    let name = parts.next().unwrap_or(path);
    // Above the project, a folder's name says nothing.
    let is_in_project = !matches!(path, [b'/', ..] | [_, b':', ..]);
    let mut stem = split_words(name.rsplit_once_str(".").map_or(name, |(stem, _)| stem));
    [stem.next(), stem.last()].into_iter().flatten().any(|word| is_in(words::TEST, word))
        || name.contains_str(".spec.")
        || (is_in_project && parts.any(|folder| is_in(&["test", "tests", "__tests__"], folder)))
}

/// Whether a function of this name takes a lock, and does nothing else.
pub fn is_a_take(function: &[u8]) -> bool {
    let frame = Frame::of(function);
    // `do_with_lock` runs work, but `lock_with_timeout` only takes.
    let ends_in_lock = frame.method.last().is_some_and(|word| is_in(words::PLAIN_LOCK, word));
    frame.takes_a_lock() && !(ends_in_lock && frame.runs_work_under_a_lock())
}

/// Whether a function of this name runs any work that it is given under a lock.
pub fn is_a_wrapper(function: &[u8]) -> bool {
    Frame::of(function).runs_work_under_a_lock()
}

impl<'a> Stack<'a> {
    pub fn of(methods: &'a [u8]) -> Self {
        Self(methods.split(|byte| *byte == b' ').take(3).map(Frame::of).collect())
    }

    /// A method further out, such as `withLock`, may be running the guarded work.
    pub fn method(&self) -> Method {
        let wraps_a_command = |frame: &Frame| frame.has_only(words::COMMAND_WRAPPER);
        let depth = if self.0.get(1).is_some_and(wraps_a_command) { 3 } else { 2 };
        let frames = &self.0[..self.0.len().min(depth)];
        let takes = || frames.iter().filter(|frame| frame.takes_a_lock());
        if takes().next().is_none() {
            // The work's own commands have a frame of the user's innermost, and not the wrapper.
            let waits = frames[0].runs_work_under_a_lock() && !frames[0].has(words::TRY);
            if waits { Method::WaitingTake } else { Method::Other }
        } else if takes().any(|frame| frame.has(words::WAITING)) {
            Method::WaitingTake
        } else if takes().any(|frame| frame.has(words::TRY)) {
            Method::Try
        } else if frames[0].takes_a_lock() {
            Method::WaitingTake
        } else {
            Method::Take
        }
    }

    pub fn renews(&self) -> bool {
        self.0
            .iter()
            .take(2)
            .any(|frame| frame.method.first().is_some_and(|verb| is_in(words::RENEWING, verb)))
    }

    pub fn is_plain_delete(&self) -> bool {
        let entry = &self.0[0];
        entry.has(words::DELETING) && !has_word_of(words::PLAIN_LOCK, entry.class)
    }

    pub fn is_a_tests_helper(&self) -> bool {
        let mut verbs = self.0.iter().skip(1).filter_map(|frame| frame.method.first());
        verbs.any(|verb| is_in(words::STAGING, verb))
    }
}

impl<'a> Frame<'a> {
    fn of(name: &'a [u8]) -> Self {
        let (class, method) = name.rsplit_once_str(".").unwrap_or((b"", name));
        Self { class, method: split_words(method).collect() }
    }

    fn has(&self, list: &[&str]) -> bool {
        self.method.iter().any(|word| is_in(list, word))
    }

    fn has_only(&self, list: &[&str]) -> bool {
        self.method.iter().all(|word| is_in(list, word))
    }

    /// `withLock`, `runWithLock`, `Redlock.using` or `Mutex.runExclusive`.
    fn runs_work_under_a_lock(&self) -> bool {
        let is_lock = |word: &[u8]| is_in(words::PLAIN_LOCK, word);
        let is_plain = |word: &&[u8]| {
            is_lock(word) || is_in(words::WRAPPING, word) || is_in(words::METHOD_MANNERS, word)
        };
        self.has(words::WRAPPING)
            && self.method.iter().all(is_plain)
            && (self.has(words::PLAIN_LOCK) || split_words(self.class).last().is_some_and(is_lock))
    }

    fn takes_a_lock(&self) -> bool {
        let says_no_lock = |word: &[u8]| is_in(words::NO_LOCK_METHOD, word);
        let class_says_no_lock = || {
            let class = lowercase_words(self.class);
            class.iter().any(|word| is_one_shot_word(word))
                || (class.iter().any(|word| says_no_lock(word.as_bytes()))
                    && !class.iter().any(|word| is_lock_word(word)))
        };
        let is_lock = |word: &[u8]| is_in(&["lock", "trylock", "mutex"], word);
        let is_verb = |word: &[u8]| is_in(words::TAKE_VERBS, word);
        let Some(first) = self.method.first() else { return false };
        let method = || self.method.iter().copied();
        // `withLock` runs the work too.
        let is_take_alone = !is_in(&["with"], first)
            && method().any(|word| is_lock(word) || is_verb(word))
            && method()
                .all(|word| is_lock(word) || is_verb(word) || is_in(words::METHOD_MANNERS, word));
        // `lockAccount` is as likely to keep a person out, and `lockAndCharge` does more than lock.
        let takes_a_named_lock = (is_verb(first) || is_in(words::WEAK_TAKE_VERBS, first))
            && method().any(is_lock)
            && !method().any(|word| is_in(&["and"], word) || says_no_lock(word));
        (is_take_alone || takes_a_named_lock) && !class_says_no_lock()
    }
}

#[test]
fn a_take_is_known_by_the_names_of_its_methods() {
    let cases = [
        (
            Method::WaitingTake,
            "RedissonLock.lockInterruptibly Orders.place,Mutex.LockContext,Lock.acquire,RedissonLock.tryLockWaiting",
        ),
        (Method::WaitingTake, "Redlock.using Orders.place,Lock.run,Locks.runWithLock"),
        (Method::Other, "Script.run Orders.place,LockScript.run,Lock.runImmediately"),
        (
            Method::Try,
            "RedissonLock.tryLock,Lock.try_acquire,Client.Obtain,Jedis.set Locks.tryLockOrder,Lock.acquire try_lock",
        ),
        (
            Method::Take,
            "Redis.set acquire,Redis.set acquire_order_lock,Ops.setIfAbsent Cache.setIfAbsent Jobs.getLock,Jedis.set UserLocks.lock",
        ),
        (
            Method::Other,
            ",Redis.set RateLimiter.tryAcquire,RedissonRateLimiter.tryAcquire,Redis.set Deduplicator.acquire,Redis.set acquire_slot",
        ),
        (
            Method::Other,
            "Redis.set Account.lock,Redis.set lockAccount,Redis.set withLock,Redis.set fill Locks.acquire,Mutex.Unlock,Redis.set tryLockAndRun",
        ),
    ];
    for (expected, stacks) in cases {
        for stack in stacks.split(',') {
            assert_eq!(Stack::of(stack.as_bytes()).method(), expected, "{stack}");
        }
    }
}

#[test]
fn a_take_is_told_from_a_wrapper() {
    let names = ["acquire", "lock_with_timeout", "try_lock_with_ttl", "do_with_lock", "withLock"];
    assert_eq!(names.map(|name| is_a_take(name.as_bytes())), [true, true, true, false, false]);
}

#[test]
fn a_file_of_tests_is_known_by_its_name() {
    for file in
        "test_shop.py tests/helpers.py conftest.py ShopTest.java a/shop.spec.ts shop_test.go"
            .split(' ')
    {
        assert!(is_test_file(file.as_bytes()), "{file}");
    }
    for file in ["", "/tests/shop.py", "Contest.java", "api_spec.py"] {
        assert!(!is_test_file(file.as_bytes()), "{file}");
    }
}
