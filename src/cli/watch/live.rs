//! Watching a running server: finding its nodes, judging what their feeds send, and running the command.

use std::error::Error;
use std::ffi::OsString;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, Instant};

use tokio::runtime::Builder;
use tokio::task::LocalSet;

use super::feed::{Event, Feed, Shared};
use super::progress::Progress;
use super::server::{Endpoint, Failure};
use super::stop::{POLL, Stop};
use crate::audit::Auditor;
use crate::audit::report::{CommandEnd, Report};
use crate::cli::environment::WATCH_VARIABLE;
use crate::cli::job::{Ended, Job};
use crate::cli::output::say;
use crate::cli::remote::Url;
use crate::watch::{Live, News};

/// The auditor numbers nodes with one byte.
const NODES_MAX: usize = 255;
/// We say that we are behind by more than this, and again after each interval.
const LAG_MAX: Duration = Duration::from_secs(2);
const LAG_WARNING_INTERVAL: Duration = Duration::from_secs(30);

/// The nodes to follow, each with one of its slots if they are a cluster's masters.
struct Nodes {
    followed: Vec<(Endpoint, Option<i64>)>,
    cluster_members: Vec<Endpoint>,
}

/// The side of a watch that judges. The feeds run on a thread of their own, so that they always read.
struct Judge {
    live: Live,
    events: Receiver<Event>,
    shared: Arc<Shared>,
    /// For each node that has finished, its other clients.
    finished: Vec<(usize, Option<Vec<Vec<u8>>>)>,
    progress: Progress,
    next_lag_warning: Instant,
}

pub fn audit(
    auditor: &Auditor,
    urls: Vec<Url>,
    command: &[OsString],
    duration: Option<Duration>,
) -> Result<(Report, Option<Ended>), Box<dyn Error>> {
    let runtime = Builder::new_current_thread().enable_all().build()?;
    let Nodes { followed, cluster_members } = runtime.block_on(find_nodes(urls))?;
    let (count, is_cluster) = (followed.len(), !cluster_members.is_empty());
    let addresses: Vec<_> =
        followed.iter().map(|(endpoint, _)| endpoint.address.to_string()).collect();
    let (sender, events) = mpsc::channel();
    let shared = Arc::new(Shared {
        events: sender,
        marker: format!("lockyard-watch-{:016x}", fastrand::u64(..)),
        backlog_bytes: 0.into(),
        finishing: Default::default(),
        has_several_nodes: count > 1,
        members: cluster_members,
    });
    let feeds = followed.into_iter().enumerate();
    let feeds: Vec<_> = feeds
        .map(|(node, (endpoint, slot))| Feed { node, endpoint, slot, shared: shared.clone() })
        .collect();
    thread::spawn(move || {
        let tasks = LocalSet::new();
        feeds.into_iter().for_each(|feed| _ = tasks.spawn_local(feed.follow()));
        runtime.block_on(tasks);
    });
    let live = Live::new(auditor.clone(), count, is_cluster, &shared.marker);
    let (finished, progress, next_lag_warning) = (Vec::new(), Progress::new(), Instant::now());
    let mut judge = Judge { live, events, shared, finished, progress, next_lag_warning };
    judge.run_until(|judge| judge.live.is_following())?;

    let stop = Stop::after(duration);
    // A command is passed the signals, and the watch ends when it does.
    let stop = if command.is_empty() { stop.or_on_signal()? } else { stop };
    say(format_args!(
        "watching {}. MONITOR slows a busy server, by half or more",
        addresses.join(", ")
    ));
    let job = (!command.is_empty())
        .then(|| Job::start(command, &[(WATCH_VARIABLE.into(), Some("1".into()))], None, None));
    let waiter = job.transpose()?.map(|job| thread::spawn(move || job.wait()));
    let has_command_ended = || waiter.as_ref().is_some_and(|waiter| waiter.is_finished());
    judge.run_until(|_| stop.is_due() || has_command_ended())?;
    let saw_the_end = has_command_ended();
    judge.shared.finishing.cancel();
    judge.run_until(|judge| judge.finished.len() == count)?;

    let ended = waiter.map(|waiter| waiter.join().expect("waiting does not panic")).transpose()?;
    judge.finished.sort_unstable();
    let clients: Option<_> = judge.finished.into_iter().map(|(_, clients)| clients).collect();
    let command = ended.as_ref().map(|ended| CommandEnd { status: ended.status });
    Ok((judge.live.finish(command, clients.filter(|_| saw_the_end)), ended))
}

async fn find_nodes(urls: Vec<Url>) -> Result<Nodes, String> {
    let endpoints: Vec<_> = urls.into_iter().map(Endpoint::new).collect::<Result<_, _>>()?;
    let first = &endpoints[0];
    let refuse = |endpoint: &Endpoint, failure: Failure| {
        format!("cannot watch {}: {failure}", endpoint.address)
    };
    let mut is_cluster = false;
    for endpoint in &endpoints {
        let identity = async { endpoint.connect().await?.identify().await };
        is_cluster = identity.await.map_err(|failure| refuse(endpoint, failure))?.is_in_cluster;
        if is_cluster && endpoints.len() > 1 {
            return Err(refuse(endpoint, Failure::ClusterAmongOthers));
        }
    }
    let mut nodes = Nodes { followed: Vec::new(), cluster_members: Vec::new() };
    if is_cluster {
        for member in first.cluster_members().await.map_err(|failure| refuse(first, failure))? {
            let slot = member.slots.first().map(|range| *range.start());
            nodes.followed.extend(slot.map(|slot| (member.endpoint.clone(), Some(slot))));
            nodes.cluster_members.push(member.endpoint);
        }
    } else {
        nodes.followed = endpoints.iter().map(|endpoint| (endpoint.clone(), None)).collect();
    }
    let addresses: Vec<_> = nodes.followed.iter().map(|(endpoint, _)| &endpoint.address).collect();
    match (1..addresses.len()).find(|at| addresses[..*at].contains(&addresses[*at])) {
        Some(at) => {
            Err(format!("{} is given twice; one URL covers all its databases", addresses[at]))
        }
        None if addresses.is_empty() => {
            Err(format!("cannot watch {}: no master of its cluster has a slot", first.address))
        }
        None if addresses.len() > NODES_MAX => {
            Err(format!("at most {NODES_MAX} nodes can be watched"))
        }
        None => Ok(nodes),
    }
}

impl Judge {
    fn run_until(&mut self, is_done: impl Fn(&Self) -> bool) -> Result<(), String> {
        while !is_done(self) {
            match self.events.recv_timeout(POLL) {
                Ok(Event::News { node, news, at }) => self.hear(node, news, at),
                Ok(Event::Finished { node, clients }) => self.finished.push((node, clients)),
                Ok(Event::Failed(message)) => return Err(message),
                Err(_) => {}
            }
            if !self.shared.finishing.is_cancelled() {
                self.progress.print_new_findings(self.live.watcher());
            }
        }
        Ok(())
    }

    fn hear(&mut self, node: usize, news: News, at: Instant) {
        if let News::Output(bytes) = &news {
            self.shared.backlog_bytes.fetch_sub(bytes.len(), Ordering::Relaxed);
        }
        if at.elapsed() > LAG_MAX && Instant::now() >= self.next_lag_warning {
            say(format_args!("the watch is {} s behind the server", at.elapsed().as_secs()));
            self.next_lag_warning = Instant::now() + LAG_WARNING_INTERVAL;
        }
        self.live.hear(node, news);
    }
}
