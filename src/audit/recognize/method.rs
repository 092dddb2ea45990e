//! What the names of the methods on a stack say of the command that they sent.

use bstr::ByteSlice;

use super::name::{is_lock_word, is_one_shot_word, lowercase_words};
use super::words;
use crate::audit::event::Method;

/// The words of `Class.method`, or of a plain function.
struct Frame {
    class: Vec<String>,
    method: Vec<String>,
}

/// The library's entry point, and then the user's frames, innermost first.
pub struct Stack(Vec<Frame>);

fn is_in(list: &[&str], word: &str) -> bool {
    list.contains(&word)
}

/// Such as `test_shop.py`, `ShopTest.java`, `shop.spec.ts` or `shop_test.go`.
pub fn is_test_file(path: &[u8]) -> bool {
    let name = path.rsplit(|byte| b"/\\".contains(byte)).next().unwrap_or(path);
    let stem = lowercase_words(name.rsplit_once_str(".").map_or(name, |(stem, _)| stem));
    [stem.first(), stem.last()].into_iter().flatten().any(|word| is_in(words::TEST, word))
        || name.contains_str(".spec.")
}

impl Stack {
    pub fn of(methods: &[u8]) -> Self {
        let frame = |name: &[u8]| {
            let (class, method) = name.rsplit_once_str(".").unwrap_or((b"", name));
            Frame { class: lowercase_words(class), method: lowercase_words(method) }
        };
        Self(methods.split_str(" ").take(3).map(frame).collect())
    }

    /// A method further out, such as `withLock`, may be running the guarded work.
    pub fn method(&self) -> Method {
        let wraps_a_command = |frame: &Frame| frame.has_only(words::COMMAND_WRAPPER);
        let depth = if self.0.get(1).is_some_and(wraps_a_command) { 3 } else { 2 };
        let frames = &self.0[..self.0.len().min(depth)];
        let takes = || frames.iter().filter(|frame| frame.takes_a_lock());
        if takes().next().is_none() {
            Method::Other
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

    /// Whether the user's inner frame is itself a take, and the outer one is named as a test is.
    pub fn is_take_called_by_a_test(&self) -> bool {
        let [_, inner, Frame { class, method }] = &self.0[..] else { return false };
        inner.takes_a_lock()
            && method.first().into_iter().chain(class.last()).any(|word| is_in(words::TEST, word))
    }

    pub fn is_a_tests_helper(&self) -> bool {
        let mut verbs = self.0.iter().skip(1).filter_map(|frame| frame.method.first());
        verbs.any(|verb| is_in(words::STAGING, verb))
    }
}

impl Frame {
    fn has(&self, list: &[&str]) -> bool {
        self.method.iter().any(|word| is_in(list, word))
    }

    fn has_only(&self, list: &[&str]) -> bool {
        self.method.iter().all(|word| is_in(list, word))
    }

    fn takes_a_lock(&self) -> bool {
        let says_no_lock = |word: &String| is_in(words::NO_LOCK_METHOD, word);
        let class_says_no_lock = || {
            self.class.iter().any(|word| is_one_shot_word(word))
                || (self.class.iter().any(says_no_lock)
                    && !self.class.iter().any(|word| is_lock_word(word)))
        };
        let is_lock = |word: &String| matches!(word.as_str(), "lock" | "trylock" | "mutex");
        let is_verb = |word: &String| is_in(words::TAKE_VERBS, word);
        // `withLock` runs the work too.
        let is_take_alone = self.method.first().is_some_and(|first| first != "with")
            && self.method.iter().any(|word| is_lock(word) || is_verb(word))
            && (self.method.iter())
                .all(|word| is_lock(word) || is_verb(word) || is_in(words::METHOD_MANNERS, word));
        // `lockAccount` is as likely to keep a person out, and `lockAndCharge` does more than lock.
        let takes_a_named_lock = (self.method.first())
            .is_some_and(|first| is_verb(first) || is_in(words::WEAK_TAKE_VERBS, first))
            && self.method.iter().any(is_lock)
            && !self.method.iter().any(|word| word == "and" || says_no_lock(word));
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
fn a_file_of_tests_is_known_by_its_name() {
    for file in
        "tests/test_shop.py conftest.py ShopTest.java a/shop.spec.ts shop_test.go".split(' ')
    {
        assert!(is_test_file(file.as_bytes()), "{file}");
    }
    for file in ["", "tests/shop.py", "Contest.java", "api_spec.py"] {
        assert!(!is_test_file(file.as_bytes()), "{file}");
    }
}
