//! What the rest of the server holds of the auditor: one for the run, for each yard, and for each connection.

use std::panic::resume_unwind;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::{iter, thread};

use parking_lot::Mutex;

use super::decode::Decoder;
use super::engine::Engine;
use super::event::{Ending, Hasher, YardId};
use super::observe::{FailedRequest, ObservedEvent, StepObserver, YardPosition};
use super::recognize::{Evidence, may_name_lock};
use super::report::{CommandEnd, Destination, Report, Traffic};
use super::state::{ClientState, InjectedFault, RunState, YardState};
use crate::config::AuditOptions;
use crate::node::audit::{AuditSink, CommandSink, Executed, Expired};
use crate::node::unsupported::UnsupportedCommands;

struct Shared {
    engine: Mutex<Engine>,
    hasher: Hasher,
    /// Those that ended no step, and so were counted without the engine.
    other_commands: AtomicU64,
    hides_values: AtomicBool,
    unsupported: Arc<UnsupportedCommands>,
    destinations: Vec<Destination>,
}

/// One run's audit, of a yard and all the private yards made from it.
#[derive(Clone)]
pub struct Auditor(Arc<Shared>);

impl Auditor {
    /// Fails on an option that cannot be read, and on a report that could not be written.
    pub fn new(
        options: &AuditOptions,
        unsupported: Arc<UnsupportedCommands>,
    ) -> Result<Self, String> {
        let engine = Engine::new(options)?;
        let destinations = options.reports.iter().map(|path| Destination::new(path));
        Ok(Self(Arc::new(Shared {
            hasher: engine.hasher(),
            engine: Mutex::new(engine),
            other_commands: AtomicU64::new(0),
            hides_values: AtomicBool::new(false),
            unsupported,
            destinations: destinations.collect::<Result<_, _>>()?,
        })))
    }

    /// Starts on one yard. `independent_nodes` is 1 for a cluster.
    pub fn open_yard(&self, test: Option<&[u8]>, independent_nodes: usize) -> Arc<YardAudit> {
        let id = self.0.engine.lock().open_yard(test, independent_nodes);
        Arc::new(YardAudit { auditor: self.clone(), id, follows_fields: Arc::default() })
    }

    /// The report as at the end of the run, when a lock that is still held has leaked.
    pub fn final_report(&self, command: Option<CommandEnd>) -> Report {
        Report { command, ..self.report(Ending::Run) }
    }

    /// Most of the work is done with nothing held, but it is long: keep it off the runtime's workers.
    pub fn report_so_far(&self) -> Report {
        self.report(Ending::Undecided)
    }

    fn report(&self, ending: Ending) -> Report {
        let mut snapshot = self.0.engine.lock().snapshot(ending);
        snapshot.hides_values = self.0.hides_values.load(Ordering::Relaxed);
        let commands = snapshot.commands + self.0.other_commands.load(Ordering::Relaxed);
        let traffic = Traffic { commands, steps: snapshot.steps };
        Report::new(snapshot, traffic, &self.0.unsupported)
    }

    /// Writes every `--report` file, each whole or not at all, and tells of those that failed.
    pub fn write(&self, report: &Report) -> Result<(), String> {
        let Some((first, others)) = self.0.destinations.split_first() else { return Ok(()) };
        // Side by side, since the tests' runner is waiting.
        let failures: Vec<String> = thread::scope(|scope| {
            let writers: Vec<_> =
                others.iter().map(|to| scope.spawn(|| to.write(report))).collect();
            let others =
                writers.into_iter().map(|it| it.join().unwrap_or_else(|p| resume_unwind(p)));
            iter::once(first.write(report)).chain(others).filter_map(Result::err).collect()
        });
        if failures.is_empty() { Ok(()) } else { Err(failures.join("; ")) }
    }

    /// Adds a companion's options to the run's.
    pub fn adopt(&self, options: &AuditOptions) -> Result<(), String> {
        self.0.engine.lock().adopt(options)
    }

    /// Its reports are to show keys, leases and the tokens of locks, and no other value.
    pub fn hide_values(&self) {
        self.0.hides_values.store(true, Ordering::Relaxed);
    }

    pub fn set_observer(&self, observer: Arc<dyn StepObserver>) {
        self.0.engine.lock().observer = Some(observer);
    }

    /// `YARD.AUDIT RESET`.
    pub fn forget_all(&self) {
        self.0.engine.lock().forget_all();
        self.0.other_commands.store(0, Ordering::Relaxed);
        self.0.unsupported.clear();
    }
}

/// The audit of all the nodes of one yard.
pub struct YardAudit {
    pub auditor: Auditor,
    id: YardId,
    follows_fields: Arc<AtomicBool>,
}

impl YardAudit {
    fn engine(&self) -> parking_lot::MutexGuard<'_, Engine> {
        self.auditor.0.engine.lock()
    }

    pub fn position(&self) -> YardPosition {
        self.engine().position(self.id)
    }

    pub fn record_failure(&self, failed: &FailedRequest<'_>) -> Option<ObservedEvent> {
        self.engine().recorder(self.id)?.record_failure(failed)
    }

    /// `YARD.RESET`.
    pub fn reset(&self, test: Option<&[u8]>) {
        self.engine().reset_yard(self.id, test);
    }

    /// `YARD.DROP`.
    pub fn close(&self) {
        self.engine().close_yard(self.id);
    }

    /// To be called before the effect. `now_ms` is the time on node 0.
    pub fn inject(&self, now_ms: i64, fault: InjectedFault<'_>) {
        self.engine().follow(self.id, |state, cx| state.inject(cx, now_ms, fault));
    }

    pub fn expect(&self, rule: &[u8], glob: Option<&[u8]>) -> Result<(), String> {
        self.engine().expect(self.id, rule, glob)
    }

    /// Fails on the test's unexpected findings, its unmet expectations, and these fault rules.
    pub fn check(&self, unfired_rules: &[String]) -> Result<(), String> {
        self.engine().check(self.id, unfired_rules)
    }

    pub fn begin_test(&self, name: &[u8]) {
        self.engine().begin_test(self.id, Some(name));
    }

    /// Answers as [`Self::check`] does.
    pub fn end_test(&self, unfired_rules: &[String]) -> Result<(), String> {
        let mut engine = self.engine();
        let verdict = engine.check(self.id, unfired_rules);
        engine.begin_test(self.id, None);
        verdict
    }

    /// Ends the test, and gives the text to fail it with, if it is to fail.
    pub fn end_test_and_explain(&self, unfired_rules: &[String]) -> Option<String> {
        let mut engine = self.engine();
        let failures = engine.test_failures(self.id, Ending::Undecided, unfired_rules);
        engine.begin_test(self.id, None);
        drop(engine);
        failures.explain()
    }

    pub fn awaits_a_release(&self) -> bool {
        self.follow(|state, cx| state.awaits_a_release(cx))
    }

    /// As [`Self::end_test_and_explain`], for a private yard that is about to close. A lock that is held
    /// has then leaked.
    pub fn explain_at_close(&self, unfired_rules: &[String]) -> Option<String> {
        let failures = self.engine().test_failures(self.id, Ending::Run, unfired_rules);
        failures.explain()
    }
}

/// For a server that is watched from outside. Those that forget give how many holders that was.
impl YardAudit {
    fn follow<T: Default>(&self, work: impl FnOnce(&mut YardState, &mut RunState<'_>) -> T) -> T {
        let mut result = T::default();
        self.engine().follow(self.id, |state, cx| result = work(state, cx));
        result
    }

    pub fn forget_key(&self, db: usize, key: &[u8]) -> u64 {
        self.follow(|state, cx| state.forget_key(cx, cx.hasher.key(db, key)))
    }

    pub fn forget_keys(&self) -> u64 {
        self.follow(|state, cx| state.forget_keys(cx, |_| true))
    }

    /// Forgets data, and locks that are not whole keys. Gives the names of the others too.
    pub fn keep_only_locks(&self) -> (Vec<(usize, Vec<u8>)>, u64) {
        self.follow(|state, cx| {
            let hasher = cx.hasher;
            let holders = state.forget_keys(cx, |lock| hasher.key(lock.db, &lock.name) != lock.id);
            (state.lock_names(), holders)
        })
    }

    /// A client that was refused may since have won, out of our sight.
    pub fn forget_refusals(&self) {
        self.follow(|state, cx| state.forget_refusals(cx));
    }

    /// The key was used in a step that we are not told of.
    pub fn note_unjudged(&self, key: &[u8]) {
        if may_name_lock(key) {
            self.follow(|_, cx| cx.patterns.note_unjudged(key));
        }
    }

    /// The key's holder may in truth have been refused.
    pub fn note_presumed(&self, db: usize, key: &[u8]) {
        self.follow(|state, cx| state.note_presumed(cx.hasher.key(db, key)));
    }

    /// What a single step that we missed could have cleared is only advice from now on.
    pub fn note_missed_evidence(&self, has_independent_nodes: bool) {
        let mut missed = Evidence::BACKS_OFF | Evidence::TOKEN_REUSED;
        missed.set(Evidence::REDLOCK, has_independent_nodes);
        self.follow(|_, cx| cx.patterns.missed |= missed);
    }

    /// These clients, each a node and an id, outlive the run.
    pub fn stop_awaiting(&self, clients: &[(usize, u64)]) {
        self.follow(|state, _| state.stop_awaiting_clients(clients));
    }
}

impl AuditSink for YardAudit {
    fn connection(&self) -> Box<dyn CommandSink> {
        let shared = self.auditor.0.clone();
        let decoder = Decoder::new(self.id, shared.hasher, self.follows_fields.clone());
        Box::new(ConnectionAudit { shared, decoder, client: ClientState::default() })
    }

    fn expired(&self, expired: &Expired<'_>) {
        self.engine().follow(self.id, |state, cx| state.expired(cx, expired));
    }
}

struct ConnectionAudit {
    shared: Arc<Shared>,
    decoder: Decoder,
    client: ClientState,
}

impl CommandSink for ConnectionAudit {
    fn executed(&mut self, command: &Executed<'_>) {
        // A waiter's command is counted when it is answered.
        let mut uncounted = u64::from(!command.in_script && !command.reply.is_empty());
        self.decoder.decode(command, |step| {
            let mut engine = self.shared.engine.lock();
            engine.commands += std::mem::take(&mut uncounted);
            engine.step(&mut self.client, step);
        });
        if uncounted > 0 {
            self.shared.other_commands.fetch_add(uncounted, Ordering::Relaxed);
        }
    }
}
