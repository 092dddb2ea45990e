//! Which node of a cluster a request belongs to.

use std::sync::atomic::Ordering;

use super::session::Session;
use crate::command::error::Error;
use crate::command::table::{Flags, Row};
use crate::node::Node;
use crate::node::topology::Cluster;
use crate::store::slot_of;

const CROSS_SLOT: Error = Error::new("CROSSSLOT Keys in request don't hash to the same slot");
const DOWN: Error = Error::new("CLUSTERDOWN The cluster is down");

/// The slot that all the keys share; `None` if there are no keys.
pub fn common_slot<'k>(keys: impl IntoIterator<Item = &'k [u8]>) -> Result<Option<usize>, Error> {
    let mut slots = keys.into_iter().map(slot_of);
    let first = slots.next();
    if slots.all(|slot| Some(slot) == first) { Ok(first) } else { Err(CROSS_SLOT) }
}

pub fn check(
    node: &Node,
    cluster: &Cluster,
    session: &Session,
    row: &Row,
    args: &[&[u8]],
) -> Result<(), Error> {
    let slot = match session.queued_for(row) {
        [] if row.flags.contains(Flags::ANY_NODE) => None,
        [] => common_slot(row.keys.of(args))?,
        _ => common_slot(session.keys_of(row, args))?,
    };
    let Some((slot, owner)) = slot.map(|slot| (slot, cluster.owner(slot))) else { return Ok(()) };
    match &cluster.members[owner] {
        _ if owner == node.number => Ok(()),
        member if !member.is_up.load(Ordering::SeqCst) => Err(DOWN),
        member => {
            let address = member.address(&session.host(), session.client.origin.is_tls);
            let host = address.endpoint(session.config.announce.cluster_endpoint).unwrap_or("");
            Err(format!("MOVED {slot} {host}:{}", address.port).into())
        }
    }
}

pub fn is_redirection(error: &Error) -> bool {
    [CROSS_SLOT, DOWN].contains(error) || error.as_ref().starts_with(b"MOVED ")
}
