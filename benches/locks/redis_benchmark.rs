//! Redis's own load generator, which is installed beside its server.

use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::programs::REDIS;
use crate::server::Server;

/// On 50 connections and 100,000 keys. An error reply fails it.
pub fn run(server: &Server, arguments: &str) -> Result<()> {
    let mut command = Command::new(REDIS.binary()?.with_file_name("redis-benchmark"));
    command.args(["-h", "127.0.0.1", "-p", &server.address.port().to_string()]);
    command.args(["-q", "-r", "100000"]).args(arguments.split(' '));
    let output = command.output().context("no redis-benchmark")?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(())
}
