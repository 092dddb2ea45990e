//! What a yard has and what it shares with the others: opening, serving and closing it.

use std::collections::HashMap;
use std::io;
use std::net::SocketAddr;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, OnceLock, Weak};

use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use super::error::StartError;
use super::fault_rule::FaultRule;
use super::faults::Faults;
use super::ports::{Addresses, Sockets};
use crate::audit::{Auditor, InjectedFault, YardAudit};
use crate::clock::RealTime;
use crate::command::Error;
use crate::command::{acl, table};
use crate::config::{Config, TlsOptions};
use crate::node::acl::UserMap;
use crate::node::control::{Moment, Pending, StagedRequest};
use crate::node::interest::Interest;
use crate::node::topology::{self, Cluster, ListenerRole, Member, SentinelGroup, Topology};
use crate::node::unsupported::UnsupportedCommands;
use crate::node::{Fences, Node, NodeOptions};
use crate::server::{self, Listener, Service};
use crate::tls;

/// Sees every request of every yard of a server, before the fault rules do.
pub trait Interceptor: Send + Sync {
    fn intercept(
        &self,
        yard: &Arc<Yard>,
        moment: Moment,
        request: &StagedRequest<'_>,
    ) -> Option<Pending>;
}

pub struct Yard {
    pub shared: Arc<Shared>,
    pub config: Arc<Config>,
    /// A private yard's test.
    name: Option<Vec<u8>>,
    pub addresses: Addresses,
    pub nodes: Vec<Arc<Node>>,
    pub(super) killed: Vec<AtomicBool>,
    /// Holds the clients of the Sentinels and of the control port. It has no keys and never fails.
    pub(super) auxiliary: Option<Arc<Node>>,
    pub faults: Faults,
    pub(super) audit: Option<Arc<YardAudit>>,
    /// The id of the last fault rule that the running test did not add.
    pub(super) last_rule_before_test: AtomicU64,
    /// Each with the number of the node that it goes down with. Whoever changes a node's state
    /// holds this throughout, so such changes come one at a time.
    pub(super) listeners: tokio::sync::Mutex<Vec<(Option<usize>, Listener)>>,
    pub stopping: CancellationToken,
    pub(super) this: Weak<Self>,
}

impl Yard {
    /// Touches no socket and starts no task.
    pub fn new(
        shared: Arc<Shared>,
        config: Arc<Config>,
        name: Option<&[u8]>,
        addresses: Addresses,
    ) -> Arc<Self> {
        let independent_nodes = if config.cluster { 1 } else { config.nodes };
        let audit =
            shared.auditor.as_ref().map(|auditor| auditor.open_yard(name, independent_nodes));
        let node = |number| {
            Arc::new(Node::new(NodeOptions {
                number,
                config: Arc::new(Config {
                    announce: config.announce.for_node(number),
                    ..Config::clone(&config)
                }),
                users: shared.users.clone(),
                real_time: shared.real_time,
                audit: audit.clone().filter(|_| number < config.nodes).map(|audit| audit as _),
                unsupported: shared.unsupported.clone(),
                fences: shared.fences.clone(),
                command_count: table::row_count(),
                lend_worker: server::lend_worker,
            }))
        };
        let nodes: Vec<_> = (0..config.nodes).map(node).collect();
        let has_auxiliary = config.sentinel.is_some() || addresses.control.is_some();
        let auxiliary = has_auxiliary.then(|| node(config.nodes));
        let real_micros = shared.real_time.micros();
        nodes.iter().for_each(|node| node.clock.reset(config.clock_frozen, real_micros));
        join(&config, &addresses, &nodes, auxiliary.as_ref());
        let faults = Faults::new(nodes.iter().map(|node| node.interests.clone()).collect());
        shared.rules.iter().for_each(|rule| _ = faults.add(rule.clone()));
        let is_staged = shared.interceptor.get().is_some();
        nodes
            .iter()
            .chain(&auxiliary)
            .for_each(|node| node.interests.set(Interest::STAGED, is_staged));
        Arc::new_cyclic(|this| Self {
            killed: nodes.iter().map(|_| false.into()).collect(),
            shared,
            config,
            name: name.map(Vec::from),
            addresses,
            nodes,
            auxiliary,
            last_rule_before_test: faults.last_id().into(),
            faults,
            audit,
            listeners: Default::default(),
            stopping: CancellationToken::new(),
            this: this.clone(),
        })
    }

    /// Starts the yard's tasks, on the current runtime.
    pub(super) fn serve(&self, sockets: Sockets) -> io::Result<()> {
        let mut listeners = self.listeners.try_lock().expect("nobody else has the yard yet");
        let mut listen = |socket, number: Option<usize>, role, is_tls| {
            let node = number.map_or(self.auxiliary.as_ref(), |number| self.nodes.get(number));
            let service = Service {
                node: node.expect("each port has a node").clone(),
                control: self.this.clone(),
                role,
                is_tls,
            };
            Listener::start(socket, service).map(|listener| listeners.push((number, listener)))
        };
        let is_tls = self.config.is_tls_only();
        for (number, port) in sockets.extra_tls.into_iter().enumerate() {
            port.into_iter()
                .try_for_each(|socket| listen(socket, Some(number), ListenerRole::Master, true))?;
        }
        for (index, port) in sockets.data.into_iter().enumerate() {
            // Under Sentinel both ports lead to the one node.
            port.into_iter().try_for_each(|socket| {
                listen(socket, Some(index % self.nodes.len()), ListenerRole::Master, is_tls)
            })?;
        }
        sockets
            .unix
            .into_iter()
            .try_for_each(|socket| listen(socket, Some(0), ListenerRole::Master, false))?;
        sockets
            .sentinels
            .into_iter()
            .flatten()
            .try_for_each(|socket| listen(socket, None, ListenerRole::Sentinel, is_tls))?;
        sockets
            .control
            .into_iter()
            .flatten()
            .try_for_each(|socket| listen(socket, None, ListenerRole::Control, false))?;
        for node in &self.nodes {
            tokio::spawn(
                self.stopping
                    .clone()
                    .run_until_cancelled_owned(server::expire_leases(node.clone())),
            );
        }
        Ok(())
    }

    /// When this returns the ports are free. The first yard takes the private ones with it.
    pub async fn close(&self) {
        let private = match &self.name {
            Some(name) => {
                self.audit.iter().for_each(|audit| audit.close());
                self.shared
                    .private
                    .lock()
                    .retain(|other, yard| other != name || !std::ptr::eq(&**yard, self));
                Default::default()
            }
            None => std::mem::take(&mut *self.shared.private.lock()),
        };
        // A test process's yard ends before the run does.
        if self.name.is_none() && self.shared.is_joined {
            let audits = private.values().flat_map(|yard| &yard.audit).chain(&self.audit);
            audits.for_each(|audit| audit.close());
        }
        let yards = || private.values().map(|yard| &**yard).chain([self]);
        // Scripts first: a control request that waits for one may be holding the listeners.
        yards().flat_map(|yard| &yard.nodes).for_each(|node| node.running.set_halted(true));
        for yard in yards() {
            yard.stopping.cancel();
            yard.faults.clear();
            for (_, listener) in yard.listeners.lock().await.drain(..) {
                listener.stop().await;
            }
            yard.nodes.iter().chain(&yard.auxiliary).for_each(|node| node.clients.close_all());
        }
    }

    pub fn audit(&self) -> Option<&YardAudit> {
        self.audit.as_deref()
    }

    /// Tells the auditor what the test is about to do to the yard.
    pub(super) fn tell_auditor(&self, fault: InjectedFault<'_>) {
        if let Some(audit) = &self.audit {
            audit.inject(self.nodes[0].clock.now().ms, fault);
        }
    }

    /// Where each node's master is now.
    pub fn node_addresses(&self) -> Vec<SocketAddr> {
        let mut addresses = self.addresses.data.clone();
        if let Topology::Sentinel(group) = self.nodes[0].topology() {
            addresses.retain(|address| address.port() == group.master_port());
        }
        addresses
    }
}

fn join(
    config: &Config,
    addresses: &Addresses,
    nodes: &[Arc<Node>],
    auxiliary: Option<&Arc<Node>>,
) {
    let port = |index: usize| addresses.data.get(index).map_or(0, SocketAddr::port);
    if let Some(master_name) = config.sentinel.clone() {
        let group = Arc::new(SentinelGroup {
            master_name,
            data_ports: [port(0), port(1)],
            run_ids: [topology::random_id(), topology::random_id()],
            config: nodes[0].live_config(),
            sentinels: addresses
                .sentinels
                .iter()
                .map(|address| (topology::random_id(), address.port()))
                .collect(),
            failovers: 0.into(),
            is_up: true.into(),
            is_lagging: false.into(),
        });
        nodes
            .iter()
            .chain(auxiliary)
            .for_each(|node| _ = node.topology.set(Topology::Sentinel(group.clone())));
    } else if config.cluster {
        let member = |node: &Arc<Node>| Member {
            id: topology::random_id(),
            port: port(node.number),
            tls_port: addresses
                .extra_tls
                .get(node.number)
                .map_or(port(node.number), SocketAddr::port),
            config: node.live_config(),
            channels: node.channels.clone(),
            is_up: true.into(),
        };
        let cluster = Arc::new(Cluster { members: nodes.iter().map(member).collect() });
        nodes.iter().for_each(|node| _ = node.topology.set(Topology::Cluster(cluster.clone())));
    }
}

/// What a server's first yard and its private yards share.
pub struct Shared {
    pub(super) config: Arc<Config>,
    pub(super) real_time: RealTime,
    fences: Arc<Fences>,
    pub auditor: Option<Auditor>,
    /// In a run with no `--audit`, that of the test processes that have joined it.
    pub(super) companions_auditor: OnceLock<Auditor>,
    /// It is of a test process's yard, and not of the server's first.
    is_joined: bool,
    /// The explorer's, under `explore` and `run --replay`.
    pub(super) interceptor: OnceLock<Arc<dyn Interceptor>>,
    pub unsupported: Arc<UnsupportedCommands>,
    /// Those of `--fault`, which each yard starts with.
    rules: Vec<FaultRule>,
    /// Those that each node starts with.
    users: UserMap,
    private: Mutex<HashMap<Vec<u8>, Arc<Yard>>>,
}

impl Shared {
    pub fn new(mut config: Config) -> Result<Arc<Self>, StartError> {
        config.validate()?;
        match tls::server_config(&config) {
            Ok(loaded) => config.loaded_tls = loaded,
            Err(reason) if config.tls.may_stay_off() => {
                tracing::warn!("'tls-port' stays closed, so traffic is not encrypted: {reason}");
                config.tls.port = 0;
            }
            Err(reason) => return Err(StartError::Tls(reason)),
        }
        let unsupported = Arc::<UnsupportedCommands>::default();
        Ok(Arc::new(Self {
            rules: starting_rules(&config)?,
            users: acl::configured_users(&config).map_err(StartError::Users)?,
            auditor: config
                .audit
                .enabled
                .then(|| Auditor::new(&config.audit, unsupported.clone()))
                .transpose()
                .map_err(StartError::Audit)?,
            companions_auditor: OnceLock::new(),
            is_joined: false,
            interceptor: OnceLock::new(),
            unsupported,
            config: Arc::new(config),
            real_time: RealTime::start(),
            fences: Arc::default(),
            private: Mutex::default(),
        }))
    }

    /// For a test process, whose yard has options and private yards of its own.
    pub(super) fn for_process(
        &self,
        config: Config,
        auditor: Option<Auditor>,
    ) -> Result<Arc<Self>, StartError> {
        config.validate()?;
        Ok(Arc::new(Self {
            rules: starting_rules(&config)?,
            users: acl::configured_users(&config).map_err(StartError::Users)?,
            auditor,
            companions_auditor: OnceLock::new(),
            is_joined: true,
            interceptor: self.interceptor.clone(),
            unsupported: self.unsupported.clone(),
            config: Arc::new(config),
            real_time: self.real_time,
            fences: self.fences.clone(),
            private: Mutex::default(),
        }))
    }

    /// A yard with the first one's options, on free ports.
    pub fn open_private(self: &Arc<Self>, test: &[u8]) -> Result<Arc<Yard>, Error> {
        self.keep_private(test, || self.open_on_free_ports(Some(test)))
    }

    pub(super) fn keep_private(
        &self,
        test: &[u8],
        open: impl FnOnce() -> Result<Arc<Yard>, Error>,
    ) -> Result<Arc<Yard>, Error> {
        let mut private = self.private.lock();
        if private.contains_key(test) {
            return Err(Error::quoting("ERR there is a yard named '", test, "' already"));
        }
        if private.len() >= self.config.yards_max {
            let most = self.config.yards_max;
            return Err(format!(
                "ERR {most} private yards are open; send YARD.DROP for some, or raise yards-max"
            )
            .into());
        }
        let yard = open()?;
        private.insert(test.into(), yard.clone());
        Ok(yard)
    }

    pub(super) fn open_on_free_ports(
        self: &Arc<Self>,
        test: Option<&[u8]>,
    ) -> Result<Arc<Yard>, Error> {
        let control_port = self.config.control_port.map(|_| 0);
        let config = Arc::new(Config {
            port: 0,
            tls: TlsOptions {
                replaces_tcp: self.config.is_tls_only(),
                port: 0,
                ..self.config.tls.clone()
            },
            unix_socket: None,
            announce: self.config.announce.without_ports(),
            control_port,
            ..Config::clone(&self.config)
        });
        let sockets = Sockets::bind(&config).map_err(|error| format!("ERR {error}"))?;
        let yard = Yard::new(self.clone(), config, test, sockets.addresses());
        yard.serve(sockets).map_err(|error| format!("ERR {error}"))?;
        Ok(yard)
    }

    /// It is the caller's to close.
    pub(super) fn take_private(&self, test: &[u8]) -> Result<Arc<Yard>, Error> {
        let yard = self.private.lock().remove(test);
        yard.ok_or_else(|| Error::quoting("ERR no yard is named '", test, "'"))
    }
}

fn starting_rules(config: &Config) -> Result<Vec<FaultRule>, StartError> {
    let parse = |words: &Vec<Vec<u8>>| {
        FaultRule::parse(&words.iter().map(Vec::as_slice).collect::<Vec<_>>(), config.nodes)
    };
    let rules = config.faults.iter().map(parse).collect::<Result<_, _>>();
    rules.map_err(|error| StartError::Fault(error.message()))
}
