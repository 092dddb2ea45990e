//! What the operating system knows about processes, and where it runs them.

use std::process::{Child, Command};
use std::thread::sleep;
use std::time::Duration;

use anyhow::{Context, Result};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use sysinfo::{CpuRefreshKind, Pid, ProcessRefreshKind, ProcessesToUpdate, System};

pub use platform::{Pin, cpu_time, spawn_without_io_uring};

/// Which cores a server and its client run on.
#[derive(Clone, Copy)]
pub enum Placement {
    /// One for both: the steadiest reading of CPU time.
    Together,
    /// One each, so that a latency is not the wait for the other to give up the core.
    Apart,
    Anywhere,
}

impl Placement {
    /// A child process stays where the thread that started it was.
    pub fn pin_server(self) -> Result<Option<Pin>> {
        match self {
            Placement::Together | Placement::Apart => Pin::to_core(0).map(Some),
            Placement::Anywhere => Ok(None),
        }
    }

    pub fn pin_client(self) -> Result<Option<Pin>> {
        match self {
            Placement::Apart => Pin::to_core(1).map(Some),
            Placement::Together | Placement::Anywhere => self.pin_server(),
        }
    }
}

#[cfg(target_os = "linux")]
mod platform {
    use nix::sched::{CpuSet, sched_getaffinity, sched_setaffinity};
    use nix::unistd::Pid;
    use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};

    use super::{Child, Command, Context, Duration, Result};

    const THIS_THREAD: Pid = Pid::from_raw(0);

    /// Keeps this thread on one core until it is dropped. Pins do not nest.
    pub struct Pin(CpuSet);

    impl Pin {
        /// Counts from the last core, since the first tends to take the interrupts.
        pub(super) fn to_core(nth: usize) -> Result<Self> {
            let allowed = sched_getaffinity(THIS_THREAD)?;
            let cores: Vec<_> =
                (0..CpuSet::count()).rev().filter(|&n| allowed.is_set(n) == Ok(true)).collect();
            let mut one = CpuSet::new();
            one.set(cores[nth % cores.len()])?;
            sched_setaffinity(THIS_THREAD, &one).context("cannot pin to a core")?;
            Ok(Pin(allowed))
        }
    }

    impl Drop for Pin {
        fn drop(&mut self) {
            sched_setaffinity(THIS_THREAD, &self.0).expect("these cores were ours before");
        }
    }

    /// User and system time of all of a process's threads, in nanoseconds.
    pub fn cpu_time(pid: u32) -> Result<Duration> {
        let clock = nix::time::clock_getcpuclockid(Pid::from_raw(pid.try_into()?))?;
        Ok(clock.now()?.into())
    }

    /// Forbids it as containers do, by a seccomp filter, which the child inherits from a thread.
    pub fn spawn_without_io_uring(command: &mut Command) -> Result<Child> {
        let filter: BpfProgram = SeccompFilter::new(
            [(nix::libc::SYS_io_uring_setup, Vec::new())].into(),
            SeccompAction::Allow,
            SeccompAction::Errno(nix::libc::EPERM as u32),
            std::env::consts::ARCH.try_into()?,
        )?
        .try_into()?;
        let spawn = || {
            seccompiler::apply_filter(&filter)?;
            Ok(command.spawn()?)
        };
        std::thread::scope(|scope| scope.spawn(spawn).join().expect("nothing in it panics"))
    }
}

#[cfg(not(target_os = "linux"))]
mod platform {
    use super::*;

    /// Only Linux pins.
    pub struct Pin;

    impl Pin {
        pub(super) fn to_core(_nth: usize) -> Result<Self> {
            Ok(Pin)
        }
    }

    pub fn cpu_time(pid: u32) -> Result<Duration> {
        read_process(pid, sysinfo::Process::accumulated_cpu_time).map(Duration::from_millis)
    }

    /// Only Linux has it.
    pub fn spawn_without_io_uring(command: &mut Command) -> Result<Child> {
        Ok(command.spawn()?)
    }
}

/// Waits for the process to go quiet first, so that work put off until after a reply counts.
pub fn cpu_time_once_quiet(pid: u32) -> Result<Duration> {
    const GLANCE: Duration = Duration::from_millis(3);
    let mut used = cpu_time(pid)?;
    for _ in 0..500 {
        sleep(GLANCE);
        let before = std::mem::replace(&mut used, cpu_time(pid)?);
        if used - before < GLANCE / 50 {
            break;
        }
    }
    Ok(used)
}

pub fn resident_bytes(pid: u32) -> Result<u64> {
    read_process(pid, sysinfo::Process::memory)
}

fn read_process(pid: u32, figure: fn(&sysinfo::Process) -> u64) -> Result<u64> {
    let (pid, mut system) = (Pid::from_u32(pid), System::new());
    let wanted = ProcessRefreshKind::nothing().with_memory().with_cpu();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), true, wanted);
    system.process(pid).map(figure).context("the server has gone")
}

/// Servers inherit the limit. If it stays too low, the connection that passes it says so.
pub fn raise_open_file_limit() {
    let maximum = getrlimit(Resource::Nofile).maximum;
    let _ = setrlimit(Resource::Nofile, Rlimit { current: maximum.or(Some(24_000)), maximum });
}

pub fn hardware() -> String {
    let mut system = System::new();
    system.refresh_cpu_list(CpuRefreshKind::nothing());
    system.refresh_memory();
    format!(
        "{} cores of {}, {:.0} GiB, {}",
        system.cpus().len(),
        system.cpus().first().map_or("an unknown processor", |cpu| cpu.brand().trim()),
        system.total_memory() as f64 / f64::from(1 << 30),
        System::kernel_long_version(),
    )
}
