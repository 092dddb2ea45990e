//! The function that a generated program's tests call: it sells one of an item, under that item's lock.

use std::cell::Cell;

use super::lock::{Lock, random_id};
use super::program::{Bug, OnRefusal, Renewal, Work};
use super::world::{Failure, Thread};

/// Whether it sold one.
pub async fn sell(thread: Thread<'_>, item: &str) -> Result<bool, Failure> {
    let program = thread.world.program;
    let mut lock = Lock::new(thread, format!("lock:stock:{item}"));
    if program.has(Bug::HasPathWithNoLock) && thread.number == 2 {
        return work(thread, item, None, None).await;
    }
    let early_read = match program.has(Bug::ReadsBeforeLocking) {
        true => Some(read(thread, item).await?),
        false => None,
    };
    match lock.take().await {
        Ok(true) => {}
        Ok(false) if !program.has(Bug::IgnoresRefusal) => return refused(&lock, item).await,
        Err(failure) if !program.has(Bug::WorksAfterError) => return Err(failure),
        _ => return work(thread, item, None, early_read).await,
    }
    let is_done = Cell::new(false);
    let worker = async {
        let sold = work(thread, item, Some(&lock), early_read).await;
        is_done.set(true);
        sold
    };
    let (sold, ()) = tokio::join!(worker, watchdog(lock.clone(), &is_done));
    if sold.is_ok() || !program.has(Bug::HasNoFinally) {
        lock.release().await?;
    }
    sold
}

async fn read(thread: Thread<'_>, item: &str) -> Result<i64, Failure> {
    let stock = thread.send(&["GET", &format!("stock:{item}")]).await?;
    Ok(stock.and_then(|stock| stock.parse().ok()).unwrap_or(0))
}

async fn work(
    thread: Thread<'_>,
    item: &str,
    lock: Option<&Lock<'_>>,
    early_read: Option<i64>,
) -> Result<bool, Failure> {
    let (program, key) = (thread.world.program, format!("stock:{item}"));
    let stock = match (early_read, program.work) {
        (Some(stock), _) => stock,
        (None, Work::StoresResult | Work::Elsewhere) => 0,
        (None, _) => read(thread, item).await?,
    };
    thread.world.sleep(30).await;
    let is_owner = match (lock, program.renewal) {
        (Some(lock), Renewal::Inline) => lock.renew().await?,
        (Some(lock), Renewal::Check) => lock.is_owned().await?,
        _ => true,
    };
    if !is_owner && !program.has(Bug::IgnoresFailedRenewal) {
        if program.undoes && program.work == Work::ReadAndWrite {
            thread.send(&["SET", &key, &stock.to_string()]).await?;
        }
        count_call(thread).await?;
        return Ok(false);
    }
    let left = (stock - 1).to_string();
    match program.work {
        Work::ReadAndWrite => thread.send(&["SET", &key, &left]).await?,
        Work::ReadAndCount => thread.send(&["DECR", &key]).await?,
        Work::StoresResult => {
            thread
                .send(&["SET", &format!("receipt:{item}"), &format!("paid {}", random_id())])
                .await?
        }
        Work::Transaction => {
            let sold = ["RPUSH", "sold", item];
            thread.send_all(0, &[&["MULTI"], &["SET", &key, &left], &sold, &["EXEC"]]).await?
        }
        Work::Elsewhere => None,
    };
    thread.world.done_elsewhere.set(thread.world.done_elsewhere.get() + 1);
    match program.on_refusal {
        OnRefusal::Logs => thread.send(&["RPUSH", "log", &format!("asked for {item}")]).await?,
        OnRefusal::MarksAsSkipped => {
            thread.send(&["SET", &format!("status:{item}"), "done"]).await?
        }
        _ => None,
    };
    count_call(thread).await.map(|()| true)
}

async fn count_call(thread: Thread<'_>) -> Result<(), Failure> {
    if thread.world.program.counts_calls {
        thread.send(&["INCR", "calls"]).await?;
    }
    Ok(())
}

async fn refused(lock: &Lock<'_>, item: &str) -> Result<bool, Failure> {
    let (thread, program) = (lock.thread, lock.thread.world.program);
    if program.has(Bug::UnlocksWhenRefused) {
        for node in 0..program.nodes() {
            thread.send_all(node, &[&["DEL", &lock.key]]).await?;
        }
    }
    match program.on_refusal {
        OnRefusal::Nothing => None,
        OnRefusal::Logs => thread.send(&["RPUSH", "log", &format!("asked for {item}")]).await?,
        OnRefusal::Requeues => thread.send(&["RPUSH", &format!("retry:{item}"), "sell"]).await?,
        OnRefusal::MarksAsSkipped => {
            thread.send(&["SET", &format!("status:{item}"), "skipped"]).await?
        }
        OnRefusal::ReadsTheData => read(thread, item).await.map(|_| None)?,
        OnRefusal::ReleasesWithItsToken => lock.release().await?,
        OnRefusal::WorksUnderAnotherLock => {
            let mut whole_store = Lock::new(thread, "lock:all-stock".into());
            if whole_store.take().await? {
                let sold = work(thread, item, None, None).await;
                whole_store.release().await?;
                return sold;
            }
            None
        }
    };
    count_call(thread).await.map(|()| false)
}

async fn watchdog(mut lock: Lock<'_>, is_done: &Cell<bool>) {
    let world = lock.thread.world;
    lock.thread = Thread { number: 9, origin: "library", ..lock.thread };
    if world.program.renewal == Renewal::Watchdog {
        world.sleep(20).await;
        if !is_done.get() {
            _ = lock.renew().await;
        }
    }
}
