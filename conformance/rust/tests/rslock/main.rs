//! rslock against the server named in the environment.

mod fixture;

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use redis::AsyncTypedCommands;
use rslock::{Lock, LockError, LockManager};
use tokio::task::JoinSet;

use fixture::{PATIENCE, on_lockyard, send, story, story_on, url, urls};

const NAME: &str = "job-lock";
const LONG_LEASE: Duration = Duration::from_secs(600);
/// Only a holder that is about to be killed takes a lease that can run out. It is waited out for
/// this long.
const WAITED: Duration = Duration::from_millis(500);
/// Where the clock can skip it, that lease is this much longer, so that no stall of the machine ends
/// it before the kill and changes what the auditor sees.
const SKIPPED: Duration = Duration::from_secs(20);
/// Set in a copy of this program that runs one test only as far as taking the lock.
const DOOMED_VARIABLE: &str = "DOOMED_HOLDER";

fn manager(urls: Vec<String>) -> LockManager {
    let mut manager = LockManager::new(urls);
    manager.set_retry(3, Duration::from_millis(10));
    manager
}

async fn acquire(lease: Duration) -> Lock {
    manager(vec![url()]).acquire_no_guard(NAME, lease).await.unwrap()
}

fn unix_ms() -> u128 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_millis()
}

#[tokio::test]
async fn contending_workers_lose_no_increment() {
    const WORKERS: isize = 6;
    const ROUNDS: isize = 10;
    story(async |redis| {
        let mut workers = JoinSet::new();
        for protocol in ["resp2", "resp3"].into_iter().cycle().take(WORKERS as usize) {
            let manager = manager(vec![format!("{}?protocol={protocol}", url())]);
            let mut redis = redis.clone();
            workers.spawn(async move {
                for _ in 0..ROUNDS {
                    let guard = manager.acquire(NAME, LONG_LEASE).await.unwrap();
                    let count = redis.get_int("counter").await.unwrap().unwrap_or(0);
                    redis.set("counter", count + 1).await.unwrap();
                    guard.release().await;
                }
            });
        }
        workers.join_all().await;
        assert_eq!(redis.get_int("counter").await.unwrap(), Some(WORKERS * ROUNDS));
    })
    .await;
}

#[tokio::test]
async fn a_killed_holders_lock_is_free_when_its_lease_ends() {
    if std::env::var_os(DOOMED_VARIABLE).is_some() {
        let began_ms = unix_ms();
        acquire(if on_lockyard() { WAITED + SKIPPED } else { WAITED }).await;
        eprintln!("{began_ms}");
        tokio::time::sleep(PATIENCE).await;
        panic!("the holder was not killed");
    }
    story(async |redis| {
        let began_ms = kill_holder("a_killed_holders_lock_is_free_when_its_lease_ends");
        if on_lockyard() {
            send(redis, "YARD.AUDIT EXPECT leaked-lock").await;
            send(redis, &format!("YARD.CLOCK ADVANCE {}", SKIPPED.as_millis())).await;
        }
        let heir = acquire(LONG_LEASE).await;
        assert!(unix_ms() >= began_ms + WAITED.as_millis(), "the lease was cut short");
        heir.release().await;
    })
    .await;
}

/// Returns when the killed process had begun to take the lock.
fn kill_holder(test: &str) -> u128 {
    let mut holder = Command::new(std::env::current_exe().unwrap())
        .args(["--exact", test, "--no-capture"])
        .env(DOOMED_VARIABLE, "1")
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let said = BufReader::new(holder.stderr.take().unwrap()).lines().next();
    holder.kill().unwrap();
    holder.wait().unwrap();
    said.and_then(|line| line.ok()?.parse().ok()).expect("the holder never got the lock")
}

#[tokio::test]
async fn a_stranger_can_neither_take_nor_release_a_held_lock() {
    story(async |redis| {
        let holder = acquire(LONG_LEASE).await;
        let rival = manager(vec![url()]);
        assert!(matches!(rival.lock(NAME, LONG_LEASE).await, Err(LockError::Unavailable)));
        let forged = Lock {
            resource: NAME.into(),
            val: b"stranger".into(),
            validity_time: holder.validity_time,
            lock_manager: rival,
        };
        forged.release().await;
        let token: Vec<u8> = redis::cmd("GET").arg(NAME).query_async(redis).await.unwrap();
        assert_eq!(token, holder.val);
        holder.release().await;
        assert!(!redis.exists(NAME).await.unwrap());
    })
    .await;
}

#[tokio::test]
async fn renewal_moves_the_end_of_the_lease() {
    story(async |redis| {
        let holder = acquire(LONG_LEASE).await;
        let renewed = holder.lock_manager.extend(&holder, 2 * LONG_LEASE).await.unwrap();
        let left_ms = redis.pttl(NAME).await.unwrap().raw();
        assert!(left_ms > LONG_LEASE.as_millis() as isize);
        renewed.release().await;
    })
    .await;
}

#[tokio::test]
async fn on_five_nodes_it_is_granted_with_two_killed_and_refused_with_three() {
    story_on("REDLOCK_CONTROL", async |control| {
        let manager = manager(urls("REDLOCK_NODES"));
        send(control, "YARD.NODE KILL 0").await;
        send(control, "YARD.NODE KILL 1").await;
        let holder = manager.acquire_no_guard(NAME, LONG_LEASE).await.unwrap();
        assert!(matches!(manager.lock(NAME, LONG_LEASE).await, Err(LockError::Unavailable)));
        holder.release().await;
        manager.acquire_no_guard(NAME, LONG_LEASE).await.unwrap().release().await;

        send(control, "YARD.NODE KILL 2").await;
        assert!(matches!(manager.lock(NAME, LONG_LEASE).await, Err(LockError::Unavailable)));
    })
    .await;
}
