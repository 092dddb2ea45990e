use std::time::Duration;

use redis::aio::MultiplexedConnection;
use redis::{AsyncConnectionConfig, Client};

/// Bounds every wait for something that should happen. Only a failing test waits this long.
pub const PATIENCE: Duration = Duration::from_secs(60);

pub fn on_lockyard() -> bool {
    std::env::var("SERVER_KIND").expect("SERVER_KIND") == "lockyard"
}

pub fn urls(variable: &str) -> Vec<String> {
    let addresses = std::env::var(variable).expect(variable);
    addresses.split(',').map(|address| format!("redis://{address}")).collect()
}

pub fn url() -> String {
    urls("REDIS_ADDRESS").remove(0)
}

/// Sends a command whose words are separated by spaces.
pub async fn send(redis: &mut MultiplexedConnection, command: &str) {
    let words: Vec<_> = command.split(' ').collect();
    redis::cmd(words[0]).arg(&words[1..]).exec_async(redis).await.unwrap();
}

pub async fn story(body: impl AsyncFnOnce(&mut MultiplexedConnection)) {
    story_on("REDIS_ADDRESS", body).await;
}

/// Runs one test. It starts on an empty server, and must leave it answering and the auditor content.
pub async fn story_on(variable: &str, body: impl AsyncFnOnce(&mut MultiplexedConnection)) {
    let reset = format!("YARD.RESET {}", std::thread::current().name().unwrap_or_default());
    let (before, after) =
        if on_lockyard() { (&*reset, "YARD.AUDIT CHECK") } else { ("FLUSHALL", "PING") };
    let unhurried =
        AsyncConnectionConfig::new().set_connection_timeout(None).set_response_timeout(None);
    let test = async {
        let client = Client::open(urls(variable).remove(0)).unwrap();
        let mut redis =
            client.get_multiplexed_async_connection_with_config(&unhurried).await.unwrap();
        send(&mut redis, before).await;
        body(&mut redis).await;
        send(&mut redis, after).await;
    };
    tokio::time::timeout(PATIENCE, test).await.expect("the test took too long");
}
