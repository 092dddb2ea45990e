//! Runs a program: in each round the test seeds, the workers take turns at random, and it asserts.

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};

use fastrand::Rng;

use super::client::{Client, LEASE_MS, Purpose};
use super::program::{Bug, Form, Order, Program, Tokens};
use super::task::{self, CACHE, LOCK_FREE_DATA, OnRefusal, Step};
use super::truth::Truth;
use crate::audit::generated::companion::Doing;
use crate::audit::generated::server::Server;

const ATTEMPTS_MAX: usize = 6;
const RETRY_PAUSE_MS: i64 = 25;
/// The lease of a task that stalls. A run's few stalls together are shorter than any other lease.
const SHORT_LEASE_MS: i64 = 1500;
const SEED: i64 = 100;
const DECREMENT: &str = "return redis.call('set',KEYS[1],(redis.call('get',KEYS[1]) or 50)-1)";

#[derive(Default)]
struct Worker {
    /// What is left of its task, and the tasks after that.
    steps: VecDeque<Step>,
    tasks: Vec<Vec<Step>>,
    thread_token: String,
    task_token: String,
    /// The token of its present take, which stays the same from one attempt to the next.
    offer: Option<String>,
    refusals: usize,
    is_subscribed: bool,
    /// The locks that it will release, oldest first, each with its token.
    held: Vec<(String, String)>,
    /// What it will save, and the connection of its latest save if it has not read since.
    result: i64,
    saved_on: Option<usize>,
    /// It has left a lock behind, and does no more.
    has_crashed: bool,
}

pub struct Run<'a> {
    program: &'a Program,
    client: Client<'a>,
    rng: Rng,
    /// The last is the test.
    workers: Vec<Worker>,
    process_tokens: Vec<String>,
    /// Where a token is a process's: by process and lock, the thread that may ask the server.
    local_locks: BTreeMap<(usize, String), usize>,
    /// By lock, the connection of its latest take.
    taken_on: BTreeMap<String, usize>,
    /// The locks that have been taken on one connection and released on another.
    seen_pooled: BTreeSet<String>,
    /// By lock, when a short lease ends.
    deadlines_ms: HashMap<String, i64>,
    now_ms: i64,
    truth: Truth,
}

fn random_token(rng: &mut Rng) -> String {
    format!("{:032x}", rng.u128(..))
}

impl<'a> Run<'a> {
    /// The rules that the program broke.
    pub fn run(
        program: &'a Program,
        server: &'a mut Server,
        mut rng: Rng,
    ) -> BTreeSet<&'static str> {
        let new_worker = |_| Worker { thread_token: random_token(&mut rng), ..Worker::default() };
        let mut run = Self {
            program,
            workers: (0..=program.workers).map(new_worker).collect(),
            process_tokens: (0..=program.processes).map(|_| random_token(&mut rng)).collect(),
            client: Client::new(program, server, rng.fork()),
            rng,
            local_locks: BTreeMap::new(),
            taken_on: BTreeMap::new(),
            seen_pooled: BTreeSet::new(),
            deadlines_ms: HashMap::new(),
            now_ms: 0,
            truth: Truth::default(),
        };
        if program.order == Order::BackOff {
            run.show_back_off();
        }
        if program.tokens == Tokens::Process {
            run.show_token_reuse();
        }
        (0..program.rounds).for_each(|round| run.round(round));
        if run.rng.bool() {
            run.advance(2 * LEASE_MS);
        }
        run.truth.broken
    }

    /// Code that backs off and is never refused sends just what code that waits would send.
    fn show_back_off(&mut self) {
        let (resources, test) = (&self.program.resources, self.program.workers);
        for (place, first) in resources.iter().enumerate() {
            for second in &resources[place + 1..] {
                let take = |lock: &str| Step::Take(lock.into(), OnRefusal::GiveUp);
                self.run_alone(test, vec![take(first.lock)]);
                self.run_alone(0, vec![take(second.lock), take(first.lock)]);
                self.run_alone(test, vec![Step::Release(first.lock.into())]);
            }
        }
    }

    /// Until it is used again, the token of a process looks just like that of a task.
    fn show_token_reuse(&mut self) {
        let resources = &self.program.resources;
        for lock in resources.iter().chain(&resources[..1]).map(|resource| resource.lock) {
            self.run_alone(
                0,
                vec![Step::Take(lock.into(), OnRefusal::GiveUp), Step::Release(lock.into())],
            );
        }
    }

    fn run_alone(&mut self, worker: usize, task: Vec<Step>) {
        self.client.worker = worker;
        self.worker().tasks.push(task);
        while self.step() {}
    }

    fn round(&mut self, round: usize) {
        let program = self.program;
        let test = if program.test_shares_client { 0 } else { program.workers };
        self.client.worker = test;
        self.client.server.now(test, Doing::Testing);
        if round == 0 || program.seeds_each_round {
            let seed = SEED + if program.asserts { 50 * round as i64 } else { 0 };
            program.resources.iter().for_each(|one| self.client.write(one.data, seed, None));
        }
        for worker in self.workers[..program.workers].iter_mut().filter(|one| !one.has_crashed) {
            worker.tasks.push(task::random(program, &mut self.rng));
            worker.tasks.extend(program.side_work.map(task::side_work));
            self.rng.shuffle(&mut worker.tasks);
        }
        while self.workers.iter().any(|one| !one.steps.is_empty() || !one.tasks.is_empty()) {
            if !self.step()
                || self.worker().refusals > 0
                || self.rng.u8(..100) >= program.stickiness
            {
                self.client.worker = self.rng.usize(..program.workers);
            }
        }
        self.client.worker = test;
        self.client.server.now(test, Doing::Testing);
        if program.asserts {
            program.resources.iter().for_each(|one| _ = self.client.read(one.data));
        }
    }

    fn worker(&mut self) -> &mut Worker {
        &mut self.workers[self.client.worker]
    }

    /// Says whether the worker had anything left to do.
    fn step(&mut self) -> bool {
        if self.worker().steps.is_empty() {
            let Some(task) = self.worker().tasks.pop() else { return false };
            self.truth.ends_task(self.client.worker);
            self.client.server.begin_task(self.client.worker);
            (self.worker().steps, self.worker().task_token) =
                (task.into(), random_token(&mut self.rng));
        }
        let step = self.worker().steps.pop_front().unwrap();
        self.perform(step);
        true
    }

    fn advance(&mut self, ms: i64) {
        self.now_ms += ms;
        self.client.server.advance(ms);
        let ended = self.deadlines_ms.extract_if(|_, at_ms| *at_ms <= self.now_ms);
        ended.for_each(|(lock, _)| self.truth.expired(&lock));
    }

    fn perform(&mut self, step: Step) {
        let worker = self.client.worker;
        let doing = match &step {
            Step::Take(_, on_refusal) => Doing::Take { waits: *on_refusal == OnRefusal::Wait },
            Step::Claim(_) | Step::TakeTwice(_) => Doing::Take { waits: false },
            Step::Release(_) => Doing::Release,
            Step::Look(_) | Step::Read(..) | Step::Save(..) | Step::Increment(_) => Doing::Data,
            _ => Doing::Other,
        };
        self.client.server.now(worker, doing);
        match step {
            Step::Take(lock, on_refusal) => self.take(lock, on_refusal),
            Step::Claim(lock) => {
                let token = self.offer();
                self.client
                    .send(Purpose::Locks, &["SET", &lock, &token, "PX", &LEASE_MS.to_string()]);
                self.truth.broken.insert("racy-acquire");
                self.granted(lock, token);
            }
            Step::TakeTwice(lock) => self.take_twice(lock),
            Step::Reenter(lock) => {
                let token = self.token_of(&lock).unwrap();
                self.client.take(&lock, &token, LEASE_MS);
                self.client.release(&lock, &token);
            }
            Step::Release(lock) => self.release(&lock),
            Step::ReleaseWithWrongToken(lock) => {
                let token = self.token_of(&lock).unwrap();
                self.client.release(&lock, &format!("\"{token}\""));
                self.crash("failed-release");
            }
            Step::StoreDataIn(lock) => {
                self.client.send(Purpose::Data, &["SET", &lock, "{\"stock\":9}"]);
                self.truth.broken.insert("key-collision");
            }
            Step::Stall(lock) => {
                let left_ms = self.deadlines_ms.get(&lock).map_or(0, |at_ms| at_ms - self.now_ms);
                self.advance(left_ms + RETRY_PAUSE_MS);
            }
            Step::Renew(lock) => {
                let token = self.token_of(&lock).unwrap();
                assert!(!self.client.renew(&lock, &token), "{lock} should have expired");
                self.truth.warned(worker, "ignored-loss");
                if self.program.mistake != Some(Bug::IgnoredLoss) {
                    self.give_up();
                }
            }
            Step::Look(data) => _ = self.client.read(data),
            Step::Read(data, lock) => {
                (self.worker().result, self.worker().saved_on) = (self.client.read(data), None);
                self.truth.read(worker, data, lock);
            }
            Step::Save(data, lock) => self.save(data, lock),
            Step::Increment(data) => self.client.increment(data),
            Step::UpdateByScript => {
                self.client.send(Purpose::Data, &["EVAL", DECREMENT, "1", LOCK_FREE_DATA]);
            }
            Step::Watch => {
                self.client.send(Purpose::Apart, &["WATCH", LOCK_FREE_DATA]);
                let value = self.client.send(Purpose::Apart, &["GET", LOCK_FREE_DATA]);
                self.worker().result = value.map_or(SEED, |value| value.parse().unwrap());
            }
            Step::Commit => {
                let value = (self.worker().result - 1).to_string();
                for words in [&["MULTI"][..], &["SET", LOCK_FREE_DATA, &value], &["EXEC"]] {
                    self.client.send(Purpose::Apart, words);
                }
            }
            Step::CheckCache => {
                if self.client.send(Purpose::Data, &["GET", CACHE.data]).is_some() {
                    self.give_up();
                }
            }
            Step::FillCache => {
                self.client.send(Purpose::Data, &["SET", CACHE.data, "<p>Sale</p>", "EX", "600"]);
            }
        }
    }

    fn save(&mut self, data: &'static str, lock: &'static str) {
        // Until a pool has shown itself, saves on two connections are just what two clients send.
        let connection = self.worker().saved_on.filter(|_| !self.seen_pooled.contains(lock));
        if self.worker().saved_on.is_none() || self.rng.bool() {
            self.worker().result -= 1;
        }
        let value = self.worker().result;
        self.client.write(data, value, connection);
        self.worker().saved_on = Some(self.client.latest);
        self.truth.saved(self.client.worker, data, lock);
    }

    fn offer(&mut self) -> String {
        let token = match self.program.tokens {
            Tokens::Hold => random_token(&mut self.rng),
            Tokens::Task => self.worker().task_token.clone(),
            Tokens::Thread => self.worker().thread_token.clone(),
            Tokens::Process => self.process_tokens[self.client.process()].clone(),
        };
        self.worker().offer.get_or_insert(token).clone()
    }

    fn token_of(&mut self, lock: &str) -> Option<String> {
        self.worker().held.iter().find(|(held, _)| held == lock).map(|(_, token)| token.clone())
    }

    /// Whether the threads of its own process let this one ask the server.
    fn lock_locally(&mut self, lock: &str) -> bool {
        let (key, worker) = ((self.client.process(), lock.into()), self.client.worker);
        self.program.tokens != Tokens::Process
            || *self.local_locks.entry(key).or_insert(worker) == worker
    }

    fn unlock_locally(&mut self, lock: &str) {
        self.local_locks.retain(|(_, key), worker| key != lock || *worker != self.client.worker);
    }

    fn take(&mut self, lock: String, on_refusal: OnRefusal) {
        if on_refusal == OnRefusal::Wait && self.program.order != Order::Gated {
            self.truth.would_wait_for(self.client.worker, &lock);
        }
        let (token, asks) = (self.offer(), self.lock_locally(&lock));
        let stalls = self.worker().steps.contains(&Step::Stall(lock.clone()));
        let lease_ms = if stalls { SHORT_LEASE_MS } else { LEASE_MS };
        if asks && self.program.mistake == Some(Bug::GetThenSet) {
            if self.client.send(Purpose::Locks, &["GET", &lock]).is_none() {
                return self.worker().steps.push_front(Step::Claim(lock));
            }
        } else if asks && let Some(token) = self.client.take(&lock, &token, lease_ms) {
            self.deadlines_ms.extend(stalls.then(|| (lock.clone(), self.now_ms + lease_ms)));
            return self.granted(lock, token);
        }
        self.refused(lock, on_refusal, asks.then_some(token));
    }

    fn granted(&mut self, lock: String, token: String) {
        self.taken_on.insert(lock.clone(), self.client.latest);
        self.truth.granted(self.client.worker, &lock);
        self.stop_asking(&lock);
        self.worker().held.push((lock, token));
    }

    /// `token` is what the server was offered, if it was asked.
    fn refused(&mut self, lock: String, on_refusal: OnRefusal, token: Option<String>) {
        let (program, worker) = (self.program, self.client.worker);
        if on_refusal == OnRefusal::Wait && self.worker().refusals < ATTEMPTS_MAX {
            self.truth.waits_for(worker, &lock);
            self.worker().refusals += 1;
            if program.form == Form::Hash && !self.worker().is_subscribed {
                self.worker().is_subscribed = true;
                self.client.listen("SUBSCRIBE", &lock);
            }
            self.advance(RETRY_PAUSE_MS);
            return self.worker().steps.push_front(Step::Take(lock, on_refusal));
        }
        if on_refusal == OnRefusal::Wait {
            self.truth.waits_for(worker, &lock);
        }
        self.stop_asking(&lock);
        self.truth.ends_task(worker);
        // A native lock gives no fence to release with.
        let releases = on_refusal == OnRefusal::Ignore || program.releases_when_refused;
        match token.filter(|_| releases && program.form != Form::Native) {
            Some(token) => self.worker().held.push((lock, token)),
            None => self.unlock_locally(&lock),
        }
        match on_refusal {
            OnRefusal::Ignore => self.truth.warned(worker, "ignored-refusal"),
            _ => self.give_up(),
        }
    }

    fn stop_asking(&mut self, lock: &str) {
        (self.worker().offer, self.worker().refusals) = (None, 0);
        if std::mem::take(&mut self.worker().is_subscribed) {
            self.client.listen("UNSUBSCRIBE", lock);
        }
    }

    fn give_up(&mut self) {
        let worker = self.worker();
        worker.steps =
            worker.held.iter().rev().map(|(lock, _)| Step::Release(lock.clone())).collect();
    }

    fn release(&mut self, lock: &str) {
        let Some(token) = self.token_of(lock) else { return };
        self.worker().held.retain(|(held, _)| held != lock);
        self.client.release(lock, &token);
        let was_held = self.truth.released(self.client.worker, lock);
        if was_held && self.taken_on[lock] != self.client.latest {
            self.seen_pooled.insert(lock.into());
        }
        self.unlock_locally(lock);
    }

    /// The reply to the first attempt is lost with its connection, and the second is refused.
    fn take_twice(&mut self, lock: String) {
        let token = self.offer();
        self.worker().offer = None;
        if self.lock_locally(&lock) && self.client.take(&lock, &token, LEASE_MS).is_some() {
            self.truth.granted(self.client.worker, &lock);
            self.client
                .send(Purpose::Apart, &["SET", &lock, &token, "NX", "PX", &LEASE_MS.to_string()]);
            return self.crash("self-refusal");
        }
        self.unlock_locally(&lock);
    }

    fn crash(&mut self, rule: &'static str) {
        self.truth.broken.extend([rule, "leaked-lock"]);
        self.worker().has_crashed = true;
        self.worker().tasks.clear();
    }
}
