//! The generated programs' lock library.

use super::program::{Bug, LockKind, OnError, Waiting};
use super::world::{Answer, Failure, Thread};

const LEASE: &str = "8000";
const POLL_MS: u64 = 250;
const ERROR_RETRIES: usize = 2;

const RELEASE: &str =
    "if redis.call('get', KEYS[1]) == ARGV[1] then return redis.call('del', KEYS[1]) end return 0";
const RENEW: &str = "if redis.call('get', KEYS[1]) == ARGV[1] then return redis.call('pexpire', KEYS[1], ARGV[2]) end return 0";
const ENTER: &str = "if redis.call('exists', KEYS[1]) == 0 or redis.call('hexists', KEYS[1], ARGV[1]) == 1 then \
    redis.call('hincrby', KEYS[1], ARGV[1], 1) return redis.call('pexpire', KEYS[1], ARGV[2]) end return 0";
const LEAVE: &str = "if redis.call('hexists', KEYS[1], ARGV[1]) == 0 then return nil end \
    if redis.call('hincrby', KEYS[1], ARGV[1], -1) == 0 then redis.call('del', KEYS[1]) end return 1";
const STAY: &str = "if redis.call('hexists', KEYS[1], ARGV[1]) == 1 then return redis.call('pexpire', KEYS[1], ARGV[2]) end return 0";
pub const SCRIPTS: [&str; 5] = [RELEASE, RENEW, ENTER, LEAVE, STAY];

#[derive(Clone)]
pub struct Lock<'a> {
    pub thread: Thread<'a>,
    pub key: String,
    token: String,
}

pub fn random_id() -> String {
    format!("{:032x}", fastrand::u128(..))
}

impl<'a> Lock<'a> {
    pub fn new(thread: Thread<'a>, key: String) -> Self {
        let token = match thread.world.program.lock {
            LockKind::Hash => format!("3f2b8c1e-77aa-4c0e-9a3d-5b1f0e6d2c48:{}", thread.number),
            _ => random_id(),
        };
        Self { thread, key, token }
    }

    fn kind(&self) -> LockKind {
        self.thread.world.program.lock
    }

    /// Whether it was granted.
    pub async fn take(&mut self) -> Result<bool, Failure> {
        let (world, mut errors) = (self.thread.world, 0);
        let (program, started_ms) = (world.program, world.now_ms());
        loop {
            match self.attempt().await {
                Ok(true) => return Ok(true),
                Ok(false) => match program.waiting {
                    Waiting::ForMs(ms) if world.now_ms() < started_ms + ms => {
                        world.sleep(POLL_MS).await
                    }
                    Waiting::Forever => world.sleep(POLL_MS).await,
                    _ => return Ok(false),
                },
                Err(Failure::Disconnected) if program.has(Bug::RetriesBlindly) => {}
                Err(failure) => {
                    errors += 1;
                    // A re-entrant lock's token is its thread, and a native one's came in the lost reply.
                    let has_new_tokens = program.on_error == OnError::RetriesWithNewToken
                        && self.kind() != LockKind::Hash;
                    if has_new_tokens {
                        self.token = random_id();
                    } else if program.on_error != OnError::GivesUp
                        && self.kind() != LockKind::Native
                    {
                        self.release().await?;
                    }
                    if errors > ERROR_RETRIES
                        || matches!(
                            program.on_error,
                            OnError::GivesUp | OnError::ReleasesAndGivesUp
                        )
                    {
                        return Err(failure);
                    }
                }
            }
        }
    }

    async fn attempt(&mut self) -> Result<bool, Failure> {
        let set = ["SET", &self.key, &self.token, "NX", "PX", LEASE];
        let answer = match self.kind() {
            LockKind::Hash => self.script(0, ENTER).await?,
            LockKind::Native => {
                let fence = self.thread.send(&["LOCK.ACQUIRE", &self.key, LEASE]).await?;
                self.token = fence.clone().unwrap_or("1".into());
                fence
            }
            LockKind::Redlock => {
                let mut answers = Vec::new();
                for node in 0..3 {
                    answers.push(self.thread.send_all(node, &[&set]).await);
                }
                let answer = majority(answers);
                if !matches!(answer, Ok(Some(_))) {
                    _ = self.release().await;
                }
                answer?
            }
            _ => self.thread.send(&set).await?,
        };
        Ok(answer.is_some())
    }

    pub async fn release(&self) -> Answer {
        match self.kind() {
            LockKind::Scriptless => {
                self.thread.send(&["DELEX", &self.key, "IFEQ", &self.token]).await
            }
            LockKind::Native => self.thread.send(&["LOCK.RELEASE", &self.key, &self.token]).await,
            LockKind::Hash => self.script(0, LEAVE).await,
            _ => self.on_all_nodes(RELEASE).await,
        }
    }

    /// Whether it is still the owner.
    pub async fn renew(&self) -> Result<bool, Failure> {
        let (key, token) = (&self.key, &self.token);
        let answer = match self.kind() {
            LockKind::Scriptless => {
                self.thread.send(&["SET", key, token, "IFEQ", token, "PX", LEASE]).await
            }
            LockKind::Native => self.thread.send(&["LOCK.EXTEND", key, token, LEASE]).await,
            LockKind::Hash => self.script(0, STAY).await,
            _ => self.on_all_nodes(RENEW).await,
        };
        Ok(answer?.is_some())
    }

    pub async fn is_owned(&self) -> Result<bool, Failure> {
        Ok(match self.kind() {
            LockKind::Hash => {
                self.thread.send(&["HEXISTS", &self.key, &self.token]).await?.is_some()
            }
            _ => self.thread.send(&["GET", &self.key]).await?.as_ref() == Some(&self.token),
        })
    }

    async fn on_all_nodes(&self, script: &str) -> Answer {
        let mut answers = Vec::new();
        for node in 0..self.thread.world.program.nodes() {
            answers.push(self.script(node, script).await);
        }
        majority(answers)
    }

    async fn script(&self, node: usize, source: &str) -> Answer {
        let (program, digest) =
            (self.thread.world.program, sha1_smol::Sha1::from(source).digest().to_string());
        let mut words = vec!["EVALSHA", &digest, "1", &self.key, &self.token];
        words.extend(source.contains("ARGV[2]").then_some(LEASE));
        if program.sends_digests {
            match self.thread.send_all(node, &[&words]).await {
                Err(Failure::UnknownScript) if !program.has(Bug::LoadsScriptsOnce) => {}
                answer => return answer,
            }
        }
        (words[0], words[1]) = ("EVAL", source);
        self.thread.send_all(node, &[&words]).await
    }
}

fn majority(mut answers: Vec<Answer>) -> Answer {
    answers.sort_by_key(|answer| answer.as_ref().map(Option::is_some).ok());
    answers.swap_remove(answers.len() / 2)
}
