//! Taking, renewing and releasing one lock: natively, or with `SET NX` where the server is Redis.

use std::hash::{BuildHasher, RandomState};
use std::thread;
use std::time::Duration;

use super::client::Client;
use crate::cli::output::say;
use crate::cli::remote::{Answer, CallError};
use crate::os::process::now;

const EXTEND: &[u8] = b"if redis.call('get', KEYS[1]) == ARGV[1] then \
    return redis.call('pexpire', KEYS[1], ARGV[2]) else return 0 end";
const RELEASE: &[u8] = b"if redis.call('get', KEYS[1]) == ARGV[1] then \
    return redis.call('del', KEYS[1]) else return 0 end";

/// How long past the end of the wait a server may take to answer.
pub const REPLY_TIMEOUT: Duration = Duration::from_secs(5);
/// Uneven, so that rivals who poll do not keep in step.
const POLL_MS: std::ops::Range<u64> = 25..75;
/// A failover breaks a waiter's connection once. Something that is not Redis breaks it every time.
const RECONNECTS_MAX: usize = 5;
/// Errors that mean "not now".
const TRANSIENT_ERRORS: [&str; 4] = ["BUSY ", "LOADING ", "TRYAGAIN ", "CLUSTERDOWN "];

/// What shows the server that the lock is ours.
#[derive(Clone)]
pub enum Credential {
    Fence(String),
    Token(String),
}

#[derive(Clone)]
pub struct Lease {
    key: Vec<u8>,
    pub ttl: Duration,
    pub credential: Credential,
    /// When we sent the request that last began it. The server cannot have begun it earlier.
    pub began: Duration,
}

impl Lease {
    /// `None` if others held the lock for all of `wait`.
    pub fn acquire(
        client: &mut Client,
        key: &[u8],
        ttl: Duration,
        wait: Duration,
    ) -> Result<Option<Self>, CallError> {
        let until = now() + wait;
        let (mut native, mut reconnects) = (true, 0);
        loop {
            match Self::request(client, key, ttl, until, native) {
                Ok(Some(lease)) => return Ok(Some(lease)),
                Ok(None) => {}
                Err(CallError::Refused(error)) if native && is_unknown_command(&error) => {
                    say("this server is not lockyard: taking a SET NX lock, \
                        which has no queue and no fence");
                    native = false;
                    continue;
                }
                Err(CallError::Refused(error)) if is_transient(&error) && now() < until => {}
                Err(CallError::Broken(_)) if reconnects < RECONNECTS_MAX && now() < until => {
                    reconnects += 1
                }
                Err(failure) => return Err(failure),
            }
            let Some(left) = until.checked_sub(now()) else { return Ok(None) };
            thread::sleep(Duration::from_millis(fastrand::u64(POLL_MS)).min(left));
        }
    }

    fn request(
        client: &mut Client,
        key: &[u8],
        ttl: Duration,
        until: Duration,
        native: bool,
    ) -> Result<Option<Self>, CallError> {
        let began = now();
        let (ttl_ms, wait_ms) = (milliseconds(ttl), milliseconds(until.saturating_sub(began)));
        let token = random_token();
        let request: &[&[u8]] = match native {
            true if wait_ms == b"0" => &[b"LOCK.ACQUIRE", key, &ttl_ms],
            true => &[b"LOCK.ACQUIRE", key, &ttl_ms, b"WAIT", &wait_ms],
            false => &[b"SET", key, token.as_bytes(), b"NX", b"PX", &ttl_ms],
        };
        let credential = match client.call(request, until.max(began) + REPLY_TIMEOUT)? {
            Answer::Nil => return Ok(None),
            Answer::Integer(fence) if native => Credential::Fence(fence.to_string()),
            Answer::Ok if !native => Credential::Token(token),
            _ => return Err(CallError::NotRedis),
        };
        let mut lease = Self { key: key.into(), ttl, credential, began };
        // A late grant may have been made at any time since we asked, and may be over already.
        // Only a renewal says when the lease began.
        let until = now() + REPLY_TIMEOUT;
        let held =
            if lease.is_fresh() { Ok(true) } else { retry(until, |_| lease.extend(client, until)) };
        match held {
            Ok(true) if lease.is_usable() => Ok(Some(lease)),
            Ok(false) => Ok(None),
            held => {
                // Rivals should not wait out a lease that nobody uses.
                let _ = lease.release(client, now() + REPLY_TIMEOUT.min(ttl / 10));
                held.map(|_| None)
            }
        }
    }

    fn is_fresh(&self) -> bool {
        now() < self.began + self.ttl / 10
    }

    /// Whether there is time to start the command and renew before it would have to be stopped.
    fn is_usable(&self) -> bool {
        now() < self.began + self.ttl / 2
    }

    /// Whether the lock was still ours.
    pub fn extend(&mut self, client: &mut Client, until: Duration) -> Result<bool, CallError> {
        let (sent, ttl_ms) = (now(), milliseconds(self.ttl));
        let request: &[&[u8]] = match &self.credential {
            Credential::Fence(fence) => &[b"LOCK.EXTEND", &self.key, fence.as_bytes(), &ttl_ms],
            Credential::Token(token) => {
                &[b"EVAL", EXTEND, b"1", &self.key, token.as_bytes(), &ttl_ms]
            }
        };
        let held = was_ours(client.call(request, until)?)?;
        if held {
            self.began = sent;
        }
        Ok(held)
    }

    /// Whether the lock was still ours.
    pub fn release(&self, client: &mut Client, until: Duration) -> Result<bool, CallError> {
        let request: &[&[u8]] = match &self.credential {
            Credential::Fence(fence) => &[b"LOCK.RELEASE", &self.key, fence.as_bytes()],
            Credential::Token(token) => &[b"EVAL", RELEASE, b"1", &self.key, token.as_bytes()],
        };
        // A try whose answer was lost may have released it.
        retry(until, |may_have_run| Ok(was_ours(client.call(request, until)?)? || may_have_run))
    }
}

/// Tries a few times while the failure is transient. `attempt` is told whether an earlier
/// one may have run.
fn retry(
    until: Duration,
    mut attempt: impl FnMut(bool) -> Result<bool, CallError>,
) -> Result<bool, CallError> {
    let mut may_have_run = false;
    for _ in 0..RECONNECTS_MAX {
        match attempt(may_have_run) {
            Err(CallError::Broken(_)) if now() < until => may_have_run = true,
            Err(CallError::Refused(error)) if is_transient(&error) && now() < until => {}
            outcome => return outcome,
        }
        thread::sleep(Duration::from_millis(POLL_MS.start));
    }
    attempt(may_have_run)
}

fn was_ours(answer: Answer) -> Result<bool, CallError> {
    match answer {
        Answer::Integer(count @ (0 | 1)) => Ok(count == 1),
        _ => Err(CallError::NotRedis),
    }
}

fn is_unknown_command(error: &str) -> bool {
    error.starts_with("ERR unknown command")
}

fn is_transient(error: &str) -> bool {
    TRANSIENT_ERRORS.iter().any(|code| error.starts_with(code))
}

fn milliseconds(duration: Duration) -> Vec<u8> {
    duration.as_millis().to_string().into()
}

/// The hasher's keys come from the system, so rivals on cloned machines still differ.
fn random_token() -> String {
    let random = RandomState::new();
    format!("{:016x}{:016x}", random.hash_one(0), random.hash_one(1))
}
