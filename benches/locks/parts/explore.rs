//! How many runs `lockyard explore` makes of a correct suite, by the suite's size.

use std::env;
use std::time::Instant;

use anyhow::{Result, ensure};
use redis::{Commands, Connection, RedisResult, Script};
use serde_json::Value;
use tempfile::TempDir;

use crate::figures::{Figures, Table};
use crate::options::Options;
use crate::programs::LOCKYARD;
use crate::stats::figure;

/// With this set to a number of tests, the benchmark's binary is the suite.
pub const SUITE_VARIABLE: &str = "LOCKYARD_BENCHMARK_TESTS";
const RUNS_MAX: u64 = 15;
const RELEASE: &str =
    "if redis.call('get', KEYS[1]) == ARGV[1] then return redis.call('del', KEYS[1]) end return 0";

pub fn runs(options: &Options) -> Result<Figures> {
    let mut table = Table::new(["uses of locks", "mishaps survived", "runs", "seconds in all"]);
    for tests in options.size([50, 500], [2, 5]) {
        let (folder, started) = (TempDir::new()?, Instant::now());
        let path = folder.path().join("report.json");
        let mut command = LOCKYARD.command()?;
        command.arg("explore").arg("--report").arg(&path).arg("--").arg(env::current_exe()?);
        let output =
            command.env(SUITE_VARIABLE, tests.to_string()).env("TMPDIR", folder.path()).output()?;
        let seconds = started.elapsed().as_secs_f64();
        ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let report: Value = serde_json::from_slice(&std::fs::read(path)?)?;
        let cells = report["explored"].as_array().into_iter().flatten();
        let survived = cells.filter(|cell| cell["outcome"] == "survived").count();
        // Only a pause has no place in a test with one thread.
        ensure!(survived == 6 * tests, "{survived} mishaps were survived by {tests} tests");
        let runs = &report["runs"];
        ensure!(runs.as_u64().is_some_and(|runs| runs <= RUNS_MAX), "it took {runs} runs");
        table.row(tests, [survived.to_string(), runs.to_string(), figure(seconds)]);
    }
    Ok(table.into())
}

/// Marks its tests as a package does, and fails if any of them does.
pub fn suite(tests: usize) -> Result<()> {
    let server = redis::Client::open(env::var("REDIS_URL")?)?;
    let control = redis::Client::open(format!("redis://{}", env::var("LOCKYARD_CONTROL")?))?;
    let (mut control, mut failures) = (control.get_connection()?, 0);
    for item in 0..tests {
        redis::cmd("YARD.TEST").arg("BEGIN").arg(format!("sells_{item}")).exec(&mut control)?;
        failures += usize::from(sell(&mut server.get_connection()?, item).ok() != Some(true));
        redis::cmd("YARD.TEST").arg("END").arg("EXPLAIN").exec(&mut control)?;
    }
    ensure!(failures == 0, "{failures} tests failed");
    Ok(())
}

fn sell(client: &mut Connection, item: usize) -> RedisResult<bool> {
    let (lock, stock) = (format!("lock:stock:{item}"), format!("stock:{item}"));
    let token = format!("{:032x}", fastrand::u128(..));
    if !redis::cmd("SET").arg(&[&lock, &token, "NX", "PX", "30000"]).query(client)? {
        return Ok(false);
    }
    let had = client.get::<_, Option<i64>>(&stock);
    let sold = had.and_then(|had| client.set::<_, _, ()>(&stock, had.unwrap_or(5) - 1));
    Script::new(RELEASE).key(&lock).arg(&token).invoke::<()>(client)?;
    sold.map(|()| true)
}
