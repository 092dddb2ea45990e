//! Ending a wait: serving a waiter, timing it out, or taking back a grant that came too late.

use std::sync::Arc;

use super::admission::refuse;
use super::call::{Call, Context};
use super::hooks;
use super::invoke::invoke;
use super::permission::{self, Route};
use super::session::Session;
use crate::command::table::resolve;
use crate::node::Node;
use crate::node::clients::{ClientHandle, Mail};
use crate::node::topology::ListenerRole;
use crate::node::waiters::{Waiter, Wants};
use crate::resp::{Reply, Token};
use crate::store::{Collection, Keyspace, ValueRef};

/// Serves the waiters on every key that has changed, and tells the clients that track prefixes.
/// Call it before letting go of the shards.
#[inline]
pub fn serve_ready(node: &Node, keys: &mut Keyspace<'_>) {
    while let Some((db, key)) = keys.ready.pop_front() {
        keys.in_db(db, |keys| serve_key(node, keys, &key));
    }
    node.tracking.send_broadcasts();
}

/// Serves a key's waiters in order, for as long as it has what they want.
pub fn serve_key(node: &Node, keys: &mut Keyspace<'_>, key: &[u8]) {
    serve_stream_readers(node, keys, key);
    loop {
        let wants = match keys.peek(key) {
            None => Wants::Lock,
            Some(ValueRef::Collection(Collection::List(_))) => Wants::List,
            Some(ValueRef::Collection(Collection::SortedSet(_))) => Wants::SortedSet,
            Some(_) => return,
        };
        let Some(waiter) = node.waiters.claim_first(keys.db, key, wants) else { return };
        serve(node, keys, &waiter);
    }
}

/// Readers of one stream want different entries, so one that must wait on holds up no other.
fn serve_stream_readers(node: &Node, keys: &mut Keyspace<'_>, key: &[u8]) {
    for position in node.waiters.positions(keys.db, key, Wants::Stream) {
        let stream = match keys.peek(key) {
            Some(ValueRef::Collection(Collection::Stream(stream))) => Some(stream),
            _ => None,
        };
        let is_lagging = node.lagged.read().is_some();
        let claimed = node.waiters.claim_if_ready(position, keys.now.ms, |waiter, key_number| {
            let read = waiter.stream_read.as_ref().filter(|it| !(it.on_replica && is_lagging))?;
            read.cursors[key_number].answered_at_ms(stream)
        });
        match claimed {
            Ok(waiter) => serve(node, keys, &waiter),
            Err(recheck_ms) => node.store.alarm.ring_by(recheck_ms),
        }
    }
}

fn serve(node: &Node, keys: &mut Keyspace<'_>, waiter: &Waiter) {
    // The expiry task may be behind. At the very deadline, the grant wins.
    if waiter.client.is_closed()
        || waiter.deadline_ms.is_some_and(|deadline| deadline < keys.now.passed_ms)
    {
        return time_out(node, keys, waiter);
    }
    let request = waiter.request.args();
    let answer = on_behalf(node, keys, &waiter.client, &request, |call| {
        call.session.sender = waiter.sender.clone();
        invoke_if_permitted(call);
    });
    if waiter.stream_read.as_ref().is_some_and(|read| read.is_tracked) {
        waiter.keys.args().iter().for_each(|key| node.tracking.remember(key, waiter.client.id));
    }
    waiter.client.post(Mail::Answer(answer));
    if waiter.client.is_closed() {
        take_back_grant(node, keys, &waiter.client, &request);
    }
}

/// The user may have lost the right while it waited.
fn invoke_if_permitted(call: &mut Call) {
    match permission::check(call.node, call.session, call.row, call.request, Route::Direct) {
        Ok(()) => invoke(call, call.node.interests.get()),
        Err(error) => _ = refuse(call.node, call.session, Some(call.row), error, call.reply),
    }
}

/// Times out the waiters whose deadlines have passed. No shard need be held.
pub fn time_out_overdue(node: &Node, keys: &mut Keyspace<'_>) {
    while let Some(waiter) = node.waiters.claim_overdue(keys.now.passed_ms) {
        time_out(node, keys, &waiter);
    }
}

pub fn time_out(node: &Node, keys: &mut Keyspace<'_>, waiter: &Waiter) {
    let answer = keys.in_db(waiter.db, |keys| {
        on_behalf(node, keys, &waiter.client, &waiter.request.args(), |call| {
            if waiter.wants == Wants::Lock {
                call.reply.null()
            } else {
                call.reply.null_array()
            }
            call.session.sender = waiter.sender.clone();
            hooks::after(call, 0);
        })
    });
    waiter.client.post(Mail::Answer(answer));
}

/// Releases a lock that was granted to a client as it left. Both the granter and the closing
/// connection call this, and the mailbox gives the answer to only one of them.
pub fn take_back_grant(
    node: &Node,
    keys: &mut Keyspace<'_>,
    client: &Arc<ClientHandle>,
    request: &[&[u8]],
) {
    for mail in client.take_mail() {
        if let Mail::Answer(answer) = mail
            && let Some(Token::Integer(fence)) = Token::take(&mut answer.as_slice())
        {
            let fence = fence.to_string();
            on_behalf(
                node,
                keys,
                client,
                &[b"LOCK.RELEASE", request[1], fence.as_bytes()],
                |call| invoke(call, node.interests.get()),
            );
        }
    }
}

/// Does `work` as another client's command, and gives its reply.
fn on_behalf(
    node: &Node,
    keys: &mut Keyspace<'_>,
    client: &Arc<ClientHandle>,
    request: &[&[u8]],
    work: impl FnOnce(&mut Call),
) -> Vec<u8> {
    let mut session = Session::new(node, client.clone(), ListenerRole::Master);
    session.name = client.details.lock().name.clone();
    let row = resolve(request).expect("it was admitted before");
    let context = Context { woken: true, ..Context::default() };
    let own_id = keys.client_id.replace(client.id);
    let own_stamping = std::mem::replace(&mut keys.stamping, session.stamping);
    let answer = Reply::encode(client.protocol(), |reply| {
        work(&mut Call {
            node,
            keys,
            session: &mut session,
            reply,
            row,
            request,
            context,
            script: None,
        });
    });
    (keys.client_id, keys.stamping) = (own_id, own_stamping);
    answer
}
