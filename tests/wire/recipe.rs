use std::time::Duration;

use lockyard::{Action, Fault, Lockyard};
use redis::{Connection, RedisResult, cmd};

type TestResult = Result<(), Box<dyn std::error::Error>>;

// The code under test: a lock with a 3 s lease.
fn acquire(redis: &mut Connection, token: &str) -> RedisResult<bool> {
    cmd("SET").arg(&["lock:invoice", token, "NX", "PX", "3000"]).query(redis)
}

fn release(redis: &mut Connection, token: &str) -> RedisResult<bool> {
    cmd("DELEX").arg(&["lock:invoice", "IFEQ", token]).query(redis)
}

#[test]
fn a_slow_holder_cannot_release_its_successor() -> TestResult {
    let yard = Lockyard::builder().frozen_clock().start()?;
    let redis = &mut redis::Client::open(yard.url())?.get_connection()?;

    assert!(acquire(redis, "slow")?);
    yard.advance(Duration::from_millis(2999))?;
    assert!(!acquire(redis, "successor")?);
    yard.advance(Duration::from_millis(1))?;
    assert!(acquire(redis, "successor")?);

    assert!(!release(redis, "slow")?);
    assert!(release(redis, "successor")?);
    Ok(())
}

#[test]
fn a_lock_whose_reply_was_lost_can_be_released() -> TestResult {
    let yard = Lockyard::builder().frozen_clock().option("audit", ["yes"]).start()?;
    let client = redis::Client::open(yard.url())?;

    yard.add_fault(Fault::after("SET", Action::Disconnect))?;
    assert!(acquire(&mut client.get_connection()?, "unsure").is_err());
    let redis = &mut client.get_connection()?;
    assert!(release(redis, "unsure")?);

    Ok(cmd("YARD.AUDIT").arg("CHECK").exec(redis)?)
}
