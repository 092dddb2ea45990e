//! Sells one item under rslock's lock, for `lockyard explore`.

use std::error::Error;
use std::time::Duration;

use redis::AsyncTypedCommands;
use rslock::LockManager;

const STOCK: &str = "stock:7";
const LEASE: Duration = Duration::from_secs(60);

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    let url = std::env::var("REDIS_URL")?;
    let mut redis = redis::Client::open(url.as_str())?.get_multiplexed_async_connection().await?;
    redis.set(STOCK, 5).await?;

    let manager = LockManager::new(vec![url]);
    let lock = manager.lock("lock:stock:7", LEASE).await?;
    let sold = async {
        let left = redis.get_int(STOCK).await?.unwrap_or(0);
        manager.extend(&lock, LEASE).await?;
        Ok(redis.set(STOCK, left - 1).await?)
    };
    let sold = sold.await;
    manager.unlock(&lock).await;
    sold
}
