//! Killing, pausing and failing over nodes, and putting a yard back as it began.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use super::state::Yard;
use super::time::{LockedNode, with_locked};
use crate::audit::InjectedFault;
use crate::command::Error;
use crate::command::dispatch::blocked;
use crate::node::Node;
use crate::node::interest::Interest;
use crate::node::topology::{ListenerRole, Topology};
use crate::node::waiters::Wants;
use crate::server::Listener;

type Listeners = [(Option<usize>, Listener)];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NodeAction {
    Kill,
    Start,
    Pause,
    Resume,
    Lag,
    Failover,
}

impl Yard {
    /// `host` is the address by which Sentinels name the nodes, unless another is announced.
    pub async fn act_on_node(
        &self,
        action: NodeAction,
        number: usize,
        host: &str,
    ) -> Result<(), Error> {
        let alone = self.one_or_all(Some(number))?;
        let (node, mut listeners) = (&alone[0], self.listeners.lock().await);
        match (action, self.killed[number].load(SeqCst)) {
            (NodeAction::Kill, true) | (NodeAction::Start, false) => {}
            (NodeAction::Pause | NodeAction::Lag, true) => {
                return Err(format!("ERR node {number} is killed").into());
            }
            (NodeAction::Kill, false) => self.kill(node, &mut listeners).await?,
            (NodeAction::Start, true) => {
                // As in Redis, the replica follows its empty master.
                set_lagged(node, None);
                self.revive(node, &mut listeners)?;
            }
            (NodeAction::Pause, false) => {
                self.tell_auditor(InjectedFault::NodePaused(number));
                node.set_paused(true);
            }
            (NodeAction::Resume, _) => node.set_paused(false),
            (NodeAction::Lag, false) => {
                with_locked(alone, |locked| {
                    if keep_replica(&locked[0]) {
                        self.tell_auditor(InjectedFault::Lagged(number));
                    }
                })
                .await?
            }
            (NodeAction::Failover, killed) => {
                with_scripts_halted(alone, |locked| {
                    self.tell_auditor(InjectedFault::FailedOver(number));
                    promote_replica(&mut locked[0]);
                })
                .await?;
                if killed {
                    self.revive(node, &mut listeners)?;
                }
                self.announce_failover(host);
            }
        }
        Ok(())
    }

    pub fn node_state(&self, number: usize) -> &'static str {
        match &self.nodes[number] {
            _ if self.killed[number].load(SeqCst) => "killed",
            node if node.interests.any(Interest::NODE_PAUSED) => "paused",
            node if node.lagged.read().is_some() => "lagging",
            _ => "up",
        }
    }

    /// Connections stay, but nothing that the last test left waiting may act in the next.
    pub async fn reset(&self, test: Option<&[u8]>) -> Result<(), Error> {
        let mut listeners = self.listeners.lock().await;
        for node in &self.nodes {
            node.resets.add(1);
            let delayed = node.clients.all().into_iter();
            delayed
                .filter(|client| client.details.lock().activity.is_delayed)
                .for_each(|client| client.wake());
        }
        self.faults.clear();
        with_scripts_halted(&self.nodes, |nodes| {
            let real_micros = self.shared.real_time.micros();
            for LockedNode { node, keys } in nodes {
                if node.interests.any(Interest::NODE_PAUSED) {
                    node.clients.close_all();
                }
                // A listener that blocks for ever has no deadline to outlive and takes no lock.
                for waiter in node
                    .waiters
                    .claim_all(|waiter| waiter.wants == Wants::Lock || waiter.deadline_ms.is_some())
                {
                    blocked::time_out(node, keys, &waiter);
                }
                node.flush(keys, None);
                node.clock.reset(self.config.clock_frozen, real_micros);
                set_lagged(node, None);
                node.set_paused(false);
                node.stalled.unpause_clients();
            }
            self.audit.iter().for_each(|audit| audit.reset(test));
        })
        .await?;
        self.nodes.iter().try_for_each(|node| self.revive(node, &mut listeners))
    }

    async fn kill(&self, node: &Arc<Node>, listeners: &mut Listeners) -> Result<(), Error> {
        for listener in master_listeners(node, listeners) {
            listener
                .close()
                .await
                .map_err(|error| format!("ERR cannot close the node's port: {error}"))?;
        }
        self.set_up(node, false);
        node.clients.close_all();
        with_scripts_halted(std::slice::from_ref(node), |locked| {
            self.tell_auditor(InjectedFault::NodeKilled(node.number));
            keep_replica(&locked[0]);
            node.flush(&mut locked[0].keys, None);
            node.scripts.flush();
            // A Sentinel's replica still has them.
            if !matches!(node.topology(), Topology::Sentinel(_)) {
                node.functions.flush();
            }
            node.set_paused(false);
            node.stalled.unpause_clients();
        })
        .await
    }

    fn revive(&self, node: &Node, listeners: &mut Listeners) -> Result<(), Error> {
        for (_, listener) in listeners.iter_mut().filter(|(owner, _)| *owner == Some(node.number)) {
            listener
                .reopen()
                .map_err(|error| format!("ERR cannot open the node's port: {error}"))?;
        }
        self.set_up(node, true);
        Ok(())
    }

    fn set_up(&self, node: &Node, is_up: bool) {
        self.killed[node.number].store(!is_up, SeqCst);
        match node.topology() {
            Topology::Standalone => {}
            Topology::Cluster(cluster) => cluster.members[node.number].is_up.store(is_up, SeqCst),
            Topology::Sentinel(group) => group.is_up.store(is_up, SeqCst),
        }
    }

    fn announce_failover(&self, host: &str) {
        let Some((auxiliary, Topology::Sentinel(group))) =
            self.auxiliary.as_ref().map(|auxiliary| (auxiliary, auxiliary.topology()))
        else {
            return;
        };
        let name = &group.master_name;
        let (_, old) = group.address(ListenerRole::Replica, host);
        let (host, new) = group.address(ListenerRole::Master, host);
        auxiliary
            .channels
            .publish(b"+switch-master", format!("{name} {host} {old} {host} {new}").as_bytes());
        auxiliary.channels.publish(
            b"+slave",
            format!("slave {host}:{old} {host} {old} @ {name} {host} {new}").as_bytes(),
        );
    }
}

/// A Sentinel's replica outlives its master.
fn master_listeners<'l>(
    node: &'l Node,
    listeners: &'l mut Listeners,
) -> impl Iterator<Item = &'l mut Listener> {
    let replica_port = if let Topology::Sentinel(group) = node.topology() {
        Some(group.replica_port())
    } else {
        None
    };
    let own = listeners
        .iter_mut()
        .filter(|(owner, _)| *owner == Some(node.number))
        .map(|(_, listener)| listener);
    own.filter(move |listener| {
        listener.address.is_none_or(|address| Some(address.port()) != replica_port)
    })
}

/// As `with_locked`, for work that discards the data: it ends the scripts that are in its way.
async fn with_scripts_halted<T>(
    nodes: &[Arc<Node>],
    work: impl FnOnce(&mut [LockedNode<'_>]) -> T,
) -> Result<T, Error> {
    nodes.iter().for_each(|node| node.running.set_halted(true));
    with_locked(nodes, |locked| {
        nodes.iter().for_each(|node| node.running.set_halted(false));
        work(locked)
    })
    .await
}

/// Leaves the replica with the keys as they are now, and says whether it was still following.
fn keep_replica(locked: &LockedNode<'_>) -> bool {
    let was_following = locked.node.lagged.read().is_none();
    if was_following {
        set_lagged(locked.node, Some(Arc::new(locked.keys.snapshot())));
    }
    was_following
}

fn set_lagged(node: &Node, keys: Option<Arc<crate::store::Store>>) {
    if let Topology::Sentinel(group) = node.topology() {
        group.is_lagging.store(keys.is_some(), SeqCst);
    }
    *node.lagged.write() = keys;
}

fn promote_replica(LockedNode { node, keys }: &mut LockedNode<'_>) {
    if let Topology::Sentinel(group) = node.topology() {
        group.failovers.fetch_add(1, SeqCst);
    }
    node.clients.close_all();
    if let Some(lagged) = node.lagged.read().as_ref() {
        node.replace_databases(keys, |_| true, |keys| keys.restore(lagged));
    }
    set_lagged(node, None);
    // Redis sends a replica the effects of scripts, and not the scripts.
    node.scripts.flush();
    node.set_paused(false);
}
