//! Runs the user's command once for each run of the search, against a new server each time.

use std::error::Error;
use std::ffi::OsString;
use std::fs::File;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use super::options::ServerSettings;
use super::progress::Progress;
use crate::cli::flags::EnvOption;
use crate::cli::job::{Deadline, Job};
use crate::cli::startup::{raise_open_files_limit, start_server};
use crate::config::Config;
use crate::explore::{Clock, RunEnd, RunOrder, Runner, Stage, Stop};
use crate::os::process::{empty_standard_input, now};
use crate::os::signals;
use crate::yard::Server;

/// How often the stage is asked what is due.
const TICK: Duration = Duration::from_millis(10);
/// Between a signal and `SIGTERM`, and between that and `SIGKILL`.
const GRACE: Duration = Duration::from_secs(2);

pub struct CommandRunner<'a> {
    config: Config,
    env_options: Vec<EnvOption>,
    command: &'a [OsString],
    /// No run starts after this.
    ends_at: Option<Duration>,
    /// It has a file of output for each run.
    pub folder: PathBuf,
    pub runs: usize,
    time_spent: Duration,
    /// The signal that asked us to stop, or 0.
    signal: Arc<AtomicUsize>,
    progress: Progress,
}

impl<'a> CommandRunner<'a> {
    pub fn new(
        (config, env_options): ServerSettings,
        command: &'a [OsString],
        budget: Option<Duration>,
    ) -> Result<Self, Box<dyn Error>> {
        let signal = Arc::<AtomicUsize>::default();
        signals::record_stop(&signal)?;
        // Every run must have the same input.
        empty_standard_input()?;
        Ok(Self {
            config,
            env_options,
            command,
            ends_at: budget.and_then(|budget| now().checked_add(budget)),
            folder: PathBuf::new(),
            runs: 0,
            time_spent: Duration::ZERO,
            signal,
            progress: Progress::new(),
        })
    }

    fn signal(&self) -> Result<(), Stop> {
        match self.signal.load(Ordering::SeqCst) {
            0 => Ok(()),
            number => Err(Stop::Signal(number as i32)),
        }
    }

    fn start_server(&mut self) -> Result<Server, Box<dyn Error>> {
        if self.runs > 1 {
            return Ok(Server::start(self.config.clone())?);
        }
        let server = start_server(&mut self.config)?;
        raise_open_files_limit();
        self.folder = tempfile::Builder::new().prefix("lockyard-explore-").tempdir()?.keep();
        Ok(server)
    }

    fn run_once(
        &mut self,
        stage: &Arc<Stage>,
        order: &RunOrder<'_>,
    ) -> Result<RunEnd, Box<dyn Error>> {
        let server = self.start_server()?;
        stage.attach(server.first_yard());
        let variables = server.first_yard().endpoints()?.variables(&self.env_options)?;
        let path =
            (!order.shows_output).then(|| self.folder.join(format!("run-{}.log", self.runs)));
        let started = now();
        self.show_progress(order, started);
        if order.shows_output {
            self.progress.clear();
        }
        let output = path.as_ref().map(File::create).transpose()?;
        let job = Job::start(self.command, &variables, output, None)?;
        let (handle, (sender, receiver)) = (job.handle(), mpsc::channel());
        thread::spawn(move || sender.send(job.wait()));
        let mut is_ending = false;
        let ended = loop {
            match receiver.recv_timeout(TICK) {
                Err(RecvTimeoutError::Timeout) => {}
                ended => break ended??,
            }
            let busy_until = stage.tick();
            let has_hung = order.time_limit.is_some_and(|limit| now() > busy_until + limit);
            if !is_ending && (has_hung || self.signal().is_err()) {
                is_ending = true;
                let terminate_at = if has_hung { now() } else { now() + GRACE };
                handle.move_deadline(Deadline { terminate_at, kill_at: terminate_at + GRACE });
            }
            if self.progress.is_live() && !order.shows_output {
                self.show_progress(order, started);
            }
        };
        let elapsed = now() - started;
        self.time_spent += elapsed;
        Ok(RunEnd {
            status: ended.status,
            is_overdue: ended.overdue,
            elapsed,
            auditor: server.auditor().ok_or("the auditor is off")?.clone(),
            output: path.map(|path| path.display().to_string()),
        })
    }

    fn show_progress(&mut self, order: &RunOrder<'_>, started: Duration) {
        let time_left = order.runs_left.map(|left| {
            let each = self.time_spent / (self.runs as u32 - 1).max(1);
            let later = each * (left.max(1) as u32 - 1);
            let in_budget = self.ends_at.map_or(later, |end| end.saturating_sub(now()));
            each.saturating_sub(now() - started) + later.min(in_budget)
        });
        self.progress.show(self.runs, order, time_left);
    }
}

impl Runner for CommandRunner<'_> {
    fn clock(&self) -> Clock {
        Arc::new(now)
    }

    fn run(&mut self, stage: &Arc<Stage>, order: &RunOrder<'_>) -> Result<RunEnd, Stop> {
        self.signal()?;
        if self.runs > 0 && self.ends_at.is_some_and(|end| now() >= end) {
            return Err(Stop::Budget);
        }
        self.runs += 1;
        let end = self.run_once(stage, order);
        self.progress.clear();
        // A run that was interrupted shows nothing: any holder may have been about to release.
        self.signal()?;
        end.map_err(|error| Stop::Error(error.to_string()))
    }
}
