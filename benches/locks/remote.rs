//! The lock cycles on a server that someone else runs.

use std::net::{TcpStream, ToSocketAddrs};

use anyhow::{Context, Result};

use crate::figures::Table;
use crate::load::{Generator, TIMEOUT};
use crate::options::{Options, Remote};
use crate::rounds::{Measurement, ROUNDS, cycles_per_round};
use crate::workload::Workload;

pub fn measure(remote: &Remote, options: &Options) -> Result<()> {
    let Remote { address, credentials, shape } = remote;
    // A name such as `localhost` has several addresses, and the server may listen on only one.
    let reachable = address
        .to_socket_addrs()
        .with_context(|| format!("cannot use {address:?} as HOST:PORT"))?
        .find(|address| TcpStream::connect_timeout(address, TIMEOUT).is_ok())
        .with_context(|| format!("cannot connect to {address}"))?;
    let mut generator = Generator::connect(reachable, credentials, *shape)?;

    let prefix = format!("lockyard-bench:{:08x}:", fastrand::u32(..));
    println!(
        "{} connections, pipeline {}, keys under {prefix}\n",
        shape.connections, shape.pipeline
    );
    let cycles = cycles_per_round(options, shape.pipeline).max(shape.connections * shape.pipeline);
    let mut table = Table::new(["workload"].into_iter().chain(Measurement::CLIENT_COLUMNS));
    for (name, workload) in [
        ("lock cycle", Workload::lock_cycle(&prefix)),
        ("Redisson-style cycle", Workload::redisson_cycle(&prefix)),
    ] {
        let mut measurement = Measurement::default();
        for _ in 0..options.rounds(ROUNDS) {
            measurement.add(generator.run(&workload, cycles).context(name)?);
        }
        table.row(name, measurement.client_cells());
    }
    print!("{table}");
    Ok(())
}
