//! The server as a running script meets it: which calls it may make, and what happens when it
//! runs long.

use std::time::{Duration, Instant};

use super::audit;
use super::call::{Call, Context};
use super::permission::{self, Route};
use super::session::Session;
use super::{routing, timing};
use crate::command::error::Error;
use crate::command::table::{Flags, Row, resolve, unsupported_name};
use crate::node::Node;
use crate::node::interest::Interest;
use crate::node::running::{RunningFunction, SlowScript};
use crate::node::topology::{ListenerRole, Topology};
use crate::resp::{OwnedArgs, Reply};
use crate::script::{self, Found, Host, LoadedBy};
use crate::store::{Keyspace, slot_of};

/// How often a long script makes sure that another thread serves the other clients.
const LEND_EVERY: Duration = Duration::from_millis(2);

pub const NO_SCRIPT: Error = Error::new("NOSCRIPT No matching script. Please use EVAL.");

/// The script that a row's first argument gives or names.
#[inline]
pub fn find_script(node: &Node, row: &Row, arg: &[u8]) -> Result<Found, Error> {
    if row.flags.contains(Flags::SCRIPT_SHA) {
        node.scripts.get(arg).ok_or(NO_SCRIPT)
    } else {
        Ok(node.scripts.load(arg, LoadedBy::Eval)?)
    }
}

pub struct ScriptHost<'a, 's> {
    node: &'a Node,
    keys: &'a mut Keyspace<'s>,
    session: &'a mut Session,
    /// The command that runs the script.
    row: &'static Row,
    request: &'a [&'a [u8]],
    context: Context,
    read_only: bool,
    /// Past `maxmemory` at the start, and not excused by a flag.
    full: bool,
    wrote: bool,
    /// In a cluster, for a script that must keep to one slot: that slot, once it is known.
    confined_to: Option<Option<usize>>,
    slow: Option<Slow<'a>>,
    /// When it first did something that may take long.
    pub timed_since: Option<Instant>,
}

struct Slow<'a> {
    entry: SlowScript<'a>,
    since: Instant,
    lent: Instant,
    is_busy: bool,
}

impl<'a, 's> ScriptHost<'a, 's> {
    /// A function, or a script with a shebang, has said what it will do, and may be refused before it starts.
    #[inline]
    pub fn new(
        call: &'a mut Call<'_, 's>,
        flags: Option<script::Flags>,
        keys: &[&[u8]],
    ) -> Result<(Self, &'a mut Reply), Error> {
        let mut read_only = call.row.flags.contains(Flags::READONLY);
        let mut full = call.node.is_full(&call.session.config);
        let mut confined_to = None;
        if let Some(flags) = flags {
            let writes = !flags.contains(script::Flags::NO_WRITES);
            if call.in_cluster() && flags.contains(script::Flags::NO_CLUSTER) {
                return Err(Error::new(
                    "ERR Can not run script on cluster, 'no-cluster' flag is set.",
                ));
            }
            if writes && call.session.role == ListenerRole::Replica {
                return Err(Error::READ_ONLY);
            }
            if writes && full && !flags.contains(script::Flags::ALLOW_OOM) {
                return Err(Error::OUT_OF_MEMORY);
            }
            if writes && read_only {
                return Err(Error::new(
                    "ERR Can not execute a script with write flag using *_ro command.",
                ));
            }
            (read_only, full) = (!writes, false);
            if !flags.contains(script::Flags::ALLOW_CROSS_SLOT_KEYS) {
                confined_to = Some(keys.first().map(|key| slot_of(key)));
            }
        }
        let context = Context { in_script: true, ..call.context };
        let (node, keys, session) = (call.node, &mut *call.keys, &mut *call.session);
        Ok((
            Self {
                node,
                keys,
                session,
                row: call.row,
                request: call.request,
                context,
                read_only,
                full,
                wrote: false,
                confined_to,
                slow: None,
                timed_since: None,
            },
            call.reply,
        ))
    }

    #[inline]
    fn admit(&mut self, row: &Row, args: &[&[u8]]) -> Result<(), Error> {
        let writes = row.flags.contains(Flags::WRITE);
        if !row.takes(args.len()) {
            return Err(Error::new("ERR Wrong number of args calling Redis command from script"));
        }
        if row.flags.contains(Flags::NOSCRIPT) {
            return Err(Error::new("ERR This Redis command is not allowed from script"));
        }
        permission::check(self.node, self.session, row, args, Route::Script(self.row.name))?;
        if self.read_only && row.flags.intersects(Flags::WRITE | Flags::MAY_WRITE) {
            return Err(Error::new("ERR Write commands are not allowed from read-only scripts."));
        }
        if writes && self.session.role == ListenerRole::Replica {
            return Err(Error::READ_ONLY);
        }
        // Once it has written it must be let finish, or it would be left half done.
        if self.full && !self.wrote && row.flags.contains(Flags::DENYOOM) {
            return Err(Error::OUT_OF_MEMORY);
        }
        self.check_slot(row, args)?;
        if writes && !self.wrote {
            if self.slow.as_ref().is_some_and(|slow| slow.entry.check(true)) {
                return Err(Error::new("ERR Script killed by user with SCRIPT KILL..."));
            }
            self.wrote = true;
        }
        Ok(())
    }

    #[inline]
    fn check_slot(&mut self, row: &Row, args: &[&[u8]]) -> Result<(), Error> {
        let Topology::Cluster(cluster) = self.node.topology() else { return Ok(()) };
        let slot = routing::common_slot(row.keys.of(args)).map_err(|_| {
            format!("ERR Command '{}' in script attempted to access keys that don't hash to the same slot", row.name)
        })?;
        let Some(slot) = slot else { return Ok(()) };
        if cluster.owner(slot) != self.node.number {
            return Err(Error::new(
                "ERR Script attempted to access a non local key in a cluster node",
            ));
        }
        if self.confined_to.as_mut().is_some_and(|first| *first.get_or_insert(slot) != slot) {
            return Err(Error::new(
                "ERR Script attempted to access keys that do not hash to the same slot",
            ));
        }
        Ok(())
    }
}

fn running_function(node: &Node, row: &Row, request: &[&[u8]]) -> Option<RunningFunction> {
    let function =
        row.flags.contains(Flags::FUNCTION_NAME).then(|| node.functions.get(request[1]))?;
    let name = function.map_or(request[1].into(), |function| function.declaration().name.clone());
    Some(RunningFunction { name, request: OwnedArgs::new(request), since: Instant::now() })
}

impl Host for ScriptHost<'_, '_> {
    fn call(&mut self, request: &[&[u8]], reply: &mut Reply) {
        let Ok(row) = resolve(request) else {
            audit::unknown(self.node, request);
            // Redis's words name neither the command nor the server, and clients probe by them.
            let cause = unsupported_name(request)
                .map(|name| format!(": lockyard does not support '{name}'"));
            let cause = cause.unwrap_or_default();
            return reply.error(format!("ERR Unknown Redis command called from script{cause}"));
        };
        if let Err(error) = self.admit(row, request) {
            self.node.stats.command(row.id).rejected.add(1);
            return reply.error(error);
        }
        if timing::is_timed(row.flags, Interest::empty()) {
            self.timed_since.get_or_insert_with(Instant::now);
        }
        let (node, context) = (self.node, self.context);
        Call {
            node,
            keys: self.keys,
            session: self.session,
            reply,
            row,
            request,
            context,
            script: None,
        }
        .execute();
    }

    fn check(&self, args: &[&[u8]]) -> Result<bool, Vec<u8>> {
        let user = self.session.restricted_user.as_ref();
        match resolve(args) {
            Ok(row) if row.takes(args.len()) => {
                Ok(user.is_none_or(|user| permission::denial(user, row, args).is_none()))
            }
            Ok(_) => Err(b"ERR Wrong number of args for redis.acl_check_cmd()".into()),
            Err(_) => Err(b"ERR Invalid command passed to redis.acl_check_cmd()".into()),
        }
    }

    fn is_killed(&mut self) -> bool {
        let now = Instant::now();
        self.timed_since.get_or_insert(now);
        let slow = self.slow.get_or_insert_with(|| Slow {
            entry: self.node.running.enter(
                self.session.client.id,
                self.wrote,
                running_function(self.node, self.row, self.request),
            ),
            since: now,
            lent: now,
            is_busy: false,
        });
        let threshold = self.session.config.busy_threshold;
        if !slow.is_busy && !threshold.is_zero() && now - slow.since >= threshold {
            tracing::warn!(
                "a script has run for {threshold:?}; clients are answered BUSY until it ends"
            );
            slow.is_busy = true;
            slow.entry.mark_busy();
        }
        if now - slow.lent >= LEND_EVERY {
            (self.node.lend_worker)();
            slow.lent = Instant::now();
        }
        slow.entry.check(false)
    }
}
