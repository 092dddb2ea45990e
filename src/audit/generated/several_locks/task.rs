//! A program's code: the steps of one task, such as one request to a shop.

use fastrand::Rng;

use super::program::{Bug, Form, Order, Program, Releases, Resource, SideWork};

const GATE: &str = "lock:maintenance";
/// No task locks it, though it has the pattern of data that is locked.
pub const LOCK_FREE_DATA: &str = "item:900";
pub const CACHE: Resource = Resource { lock: "lock:page:5", data: "page:5" };

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OnRefusal {
    /// For some attempts, and then as `GiveUp`.
    Wait,
    /// Release all that is held, and end the task.
    GiveUp,
    Ignore,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
    Take(String, OnRefusal),
    /// The write of a take whose read found the lock free.
    Claim(String),
    TakeTwice(String),
    Reenter(String),
    Release(String),
    ReleaseWithWrongToken(String),
    StoreDataIn(String),
    /// Work for longer than the lease.
    Stall(String),
    Renew(String),
    /// A read on which no write rests.
    Look(&'static str),
    /// Of data, and the lock that should be over it.
    Read(&'static str, &'static str),
    Save(&'static str, &'static str),
    Increment(&'static str),
    UpdateByScript,
    Watch,
    Commit,
    /// End the task if the page is cached.
    CheckCache,
    FillCache,
}

pub fn random(program: &Program, rng: &mut Rng) -> Vec<Step> {
    let resource = program.resources[rng.usize(..program.resources.len())];
    let is_on_every_path =
        matches!(program.mistake, Some(Bug::RandomIdInKey | Bug::IgnoredRefusal));
    match program.mistake.filter(|_| is_on_every_path || rng.bool()) {
        _ if program.order != Order::OneAtATime => nested(program, rng),
        Some(mistake) => mistaken(program, mistake, resource, rng),
        None => under_lock(program, resource, resource.lock.into(), rng),
    }
}

pub fn side_work(work: SideWork) -> Vec<Step> {
    match work {
        SideWork::Script => vec![Step::UpdateByScript],
        SideWork::Watch => vec![Step::Watch, Step::Commit],
        SideWork::CacheFill => vec![Step::CheckCache, Step::FillCache],
        SideWork::LockedCacheFill { looks_again } => {
            let mut steps = vec![Step::CheckCache, Step::Take(CACHE.lock.into(), OnRefusal::Wait)];
            steps.extend(looks_again.then_some(Step::CheckCache));
            steps.extend([Step::FillCache, Step::Release(CACHE.lock.into())]);
            steps
        }
    }
}

fn update(program: &Program, Resource { lock, data }: Resource) -> Vec<Step> {
    let mut steps = vec![Step::Read(data, lock), Step::Save(data, lock)];
    steps.extend(program.saves_twice.then_some(Step::Save(data, lock)));
    steps
}

fn work(program: &Program, resource: Resource, rng: &mut Rng) -> Vec<Step> {
    match rng.u8(..8) {
        0 => vec![Step::Look(resource.data)],
        1 if program.mistake.is_none() => vec![Step::Increment(resource.data)],
        2 if program.form == Form::Hash && program.mistake.is_none() => {
            [vec![Step::Reenter(resource.lock.into())], update(program, resource)].concat()
        }
        _ => update(program, resource),
    }
}

fn under_lock(program: &Program, resource: Resource, key: String, rng: &mut Rng) -> Vec<Step> {
    let on_refusal = if rng.u8(..3) == 0 { OnRefusal::GiveUp } else { OnRefusal::Wait };
    let mut steps = Vec::from_iter(program.looks_first.then_some(Step::Look(resource.data)));
    steps.push(Step::Take(key.clone(), on_refusal));
    steps.extend(work(program, resource, rng));
    steps.push(Step::Release(key));
    steps
}

fn mistaken(program: &Program, mistake: Bug, resource: Resource, rng: &mut Rng) -> Vec<Step> {
    let Resource { lock, data } = resource;
    let (take, release) = (Step::Take(lock.into(), OnRefusal::Wait), Step::Release(lock.into()));
    let (read, save) = (Step::Read(data, lock), Step::Save(data, lock));
    match mistake {
        Bug::ReadBeforeLock => vec![read, take, save, release],
        Bug::WriteAfterUnlock => vec![take, read, release, save],
        Bug::PathWithNoLock => update(program, resource),
        Bug::RandomIdInKey => {
            under_lock(program, resource, format!("{lock}:{:032x}", rng.u128(..)), rng)
        }
        Bug::IgnoredRefusal => {
            vec![Step::Take(lock.into(), OnRefusal::Ignore), read, save, release]
        }
        Bug::IgnoredLoss | Bug::SlowWork => {
            let (stall, renew) = (Step::Stall(lock.into()), Step::Renew(lock.into()));
            vec![take, read.clone(), save.clone(), stall, renew, read, save, release]
        }
        Bug::WrongTokenInRelease => {
            vec![take, read, save, Step::ReleaseWithWrongToken(lock.into())]
        }
        Bug::RetryAfterLostReply => vec![Step::TakeTwice(lock.into())],
        Bug::DataInLockKey => vec![take, Step::StoreDataIn(lock.into()), release],
        // The mistake is in how it takes any lock, or in the order of several.
        Bug::GetThenSet | Bug::OppositeOrders | Bug::Deadlock | Bug::LostUpdate => {
            under_lock(program, resource, lock.into(), rng)
        }
    }
}

fn nested(program: &Program, rng: &mut Rng) -> Vec<Step> {
    let mut path: Vec<usize> = (0..program.resources.len()).collect();
    rng.shuffle(&mut path);
    path.truncate(rng.usize(1..=3).max(rng.usize(1..=2)));
    if program.order == Order::Consistent {
        path.sort_unstable();
    }
    let mut held = Vec::from_iter((program.order == Order::Gated).then_some(GATE));
    let mut steps: Vec<_> =
        held.iter().map(|&gate| Step::Take(gate.into(), OnRefusal::Wait)).collect();
    let mut work_under_all = Vec::new();
    for (place, &index) in path.iter().enumerate() {
        let resource = program.resources[index];
        let backs_off =
            program.order == Order::BackOff && path[..place].iter().any(|earlier| *earlier > index);
        let on_refusal = if backs_off { OnRefusal::GiveUp } else { OnRefusal::Wait };
        steps.push(Step::Take(resource.lock.into(), on_refusal));
        if program.releases == Releases::HandOverHand {
            steps.extend(held.pop_if(|_| place > 0).map(|lock| Step::Release(lock.into())));
            steps.extend(work(program, resource, rng));
        } else {
            work_under_all.extend(work(program, resource, rng));
        }
        held.push(resource.lock);
    }
    if program.releases != Releases::FirstFirst {
        held.reverse();
    }
    steps.extend(work_under_all);
    steps.extend(held.into_iter().map(|lock| Step::Release(lock.into())));
    steps
}
