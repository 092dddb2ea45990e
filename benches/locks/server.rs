//! A server in a child process, on a free loopback port.

use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::process::{Child, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use tempfile::{NamedTempFile, TempDir};

use crate::canned;
use crate::load::{Generator, Shape, TIMEOUT};
use crate::os::{self, Placement};
use crate::programs::Program;

pub struct Server {
    pub name: &'static str,
    pub address: SocketAddr,
    pub launched: Instant,
    child: Child,
    log: NamedTempFile,
    /// Empty, so that a peer finds no dump to load.
    _folder: TempDir,
}

impl Server {
    pub fn start(program: Program, placement: Placement) -> Result<Self> {
        let server = Server::launch(program, placement)?;
        if !program.is_canned() {
            server.check_identity()?;
        }
        Ok(server)
    }

    /// Returns as soon as the port takes a connection.
    pub fn launch(program: Program, placement: Placement) -> Result<Self> {
        let address = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?;
        let (folder, log) = (TempDir::new()?, NamedTempFile::new()?);
        let mut command = program.command()?;
        command.args(["--bind", "127.0.0.1", "--port", &address.port().to_string()]);
        if program.is_canned() {
            command.env(canned::PORT_VARIABLE, address.port().to_string());
        }
        command.arg("--dir").arg(folder.path()).stdin(Stdio::null());
        command.stdout(log.as_file().try_clone()?).stderr(log.as_file().try_clone()?);

        let pin = placement.pin_server()?;
        let launched = Instant::now();
        let child = match program.may_use_io_uring {
            true => command.spawn().map_err(Into::into),
            false => os::spawn_without_io_uring(&mut command),
        };
        let child = child.with_context(|| format!("cannot start {}", program.name))?;
        drop(pin);
        let mut server =
            Server { name: program.name, address, launched, child, log, _folder: folder };
        while TcpStream::connect(address).is_err() {
            if server.child.try_wait()?.is_some() || launched.elapsed() > TIMEOUT {
                let log = std::fs::read_to_string(&server.log)?;
                bail!("{} did not start: {}", program.name, log.trim());
            }
            sleep(Duration::from_micros(50));
        }
        Ok(server)
    }

    /// Behind a wrapper that forks, we would read the wrong process's CPU time and memory.
    fn check_identity(&self) -> Result<()> {
        let pid = info_field(&mut self.connect()?, "server", "process_id")?;
        ensure!(
            pid == u64::from(self.child.id()),
            "{} is not the process that we started",
            self.name
        );
        Ok(())
    }

    pub fn connect(&self) -> Result<redis::Connection> {
        let connection =
            redis::Client::open(format!("redis://{}", self.address))?.get_connection()?;
        connection.set_read_timeout(Some(TIMEOUT))?;
        Ok(connection)
    }

    pub fn generator(&self, shape: Shape) -> Result<Generator> {
        Generator::connect(self.address, &[], shape).with_context(|| self.name)
    }

    pub fn cpu_time(&self) -> Result<Duration> {
        os::cpu_time_once_quiet(self.child.id())
    }

    pub fn resident_bytes(&self) -> Result<f64> {
        Ok(os::resident_bytes(self.child.id())? as f64)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

pub fn info_field(connection: &mut redis::Connection, section: &str, name: &str) -> Result<u64> {
    let info: redis::InfoDict = redis::cmd("INFO").arg(section).query(connection)?;
    info.get(name).with_context(|| format!("INFO has no {name}"))
}
