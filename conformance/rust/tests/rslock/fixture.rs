use std::time::Duration;

use redis::aio::MultiplexedConnection;
use redis::{AsyncConnectionConfig, AsyncTypedCommands, Client};

/// Bounds every wait for something that should happen. Only a failing test waits this long.
pub const PATIENCE: Duration = Duration::from_secs(60);

pub fn url() -> String {
    format!("redis://{}", std::env::var("REDIS_ADDRESS").expect("REDIS_ADDRESS"))
}

/// Runs one test. It starts on an empty server, and must leave it answering.
pub async fn story(body: impl AsyncFnOnce(&mut MultiplexedConnection)) {
    let unhurried =
        AsyncConnectionConfig::new().set_connection_timeout(None).set_response_timeout(None);
    let test = async {
        let client = Client::open(url()).unwrap();
        let mut redis =
            client.get_multiplexed_async_connection_with_config(&unhurried).await.unwrap();
        redis.flushall().await.unwrap();
        body(&mut redis).await;
        redis.ping().await.unwrap();
    };
    tokio::time::timeout(PATIENCE, test).await.expect("the test took too long");
}
