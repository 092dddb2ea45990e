//! A lock's holders: those who have it, and those who lost it and have not yet found out.

use std::sync::Arc;

use smallvec::SmallVec;

use super::ids::{Connection, Connections, EventId, TokenId};
use super::naming::Look;
use super::pattern::PatternId;
use super::report::Form;

#[derive(Debug, Default)]
pub struct Lock {
    pub pattern: PatternId,
    pub db: usize,
    /// Oldest first.
    pub holds: Vec<Hold>,
    pub last_event: EventId,
    /// The latest read of the owner in a step of its own, which `WATCH` may guard.
    pub last_read: EventId,
    pub last_refused: Option<(TokenId, Connection)>,
    /// Kept while it is in doubt whether this is a lock.
    pub awaited: Option<Awaited>,
}

/// The last hold of a key, and who was refused during it.
#[derive(Clone, Copy, Debug)]
pub struct Awaited {
    pub refusals: Refusals,
    pub taker: Connection,
    pub token: TokenId,
}

impl Lock {
    pub fn is_idle(&self) -> bool {
        self.holds.is_empty() && self.awaited.is_none()
    }
}

#[derive(Debug)]
pub struct Hold {
    /// The event that began it.
    pub id: EventId,
    pub token: TokenId,
    pub look: Look,
    pub form: Form,
    pub state: State,
    /// One for each node that granted it.
    pub seats: SmallVec<[Seat; 1]>,
    /// The most nodes that it had at once.
    pub peak: usize,
    pub counted: bool,
    pub shared: bool,
    /// It cut its own lease short, and so means the key to expire.
    pub winding_down: bool,
    /// Its connection was refused during the hold before.
    pub won_by_retry: bool,
    /// The latest event that gave it a lease.
    pub leased: EventId,
    /// The latest read of its token in a step of its own.
    pub read: Option<Sighting>,
    pub reads: u32,
    /// Someone asked, in a step of its own, about the key but not its owner.
    pub probed: bool,
    /// Another connection was refused with this very token: a rival, or the holder's own retry.
    pub twin: Option<Sighting>,
    pub refusals: Refusals,
    /// One bit for each rule that it has broken, so that each counts once.
    pub breached: u16,
    pub induced_by: Option<Arc<str>>,
}

#[derive(Clone, Copy, Debug)]
pub struct Sighting {
    pub event: EventId,
    pub connection: Connection,
    /// Under `WATCH`, and so for that connection's use alone.
    pub watched: bool,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Refusals {
    pub count: u32,
    pub by: Connections,
}

#[derive(Clone, Copy, Debug)]
pub struct Seat {
    /// The one that took it, which also tells the node.
    pub connection: Connection,
    pub granted: EventId,
    /// On the yard's clock; `i64::MAX` without a lease.
    pub deadline_ms: i64,
    pub state: SeatState,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SeatState {
    Live,
    Gone,
    /// The holder has given it up, in time or not.
    Yielded,
}

#[derive(Debug)]
pub enum State {
    Holding,
    /// Released on some node, and perhaps not yet on the others.
    Leaving,
    Lost(Box<Loss>),
}

#[derive(Debug)]
pub struct Loss {
    pub cause: Cause,
    pub event: EventId,
    pub at_ms: i64,
    /// Whoever was given the lock next.
    pub successor: Option<Successor>,
    /// The holder has come back, so it did not leak the lock.
    pub returned: bool,
    /// Someone deleted the key when it was free, which through a pool may have been the holder.
    pub maybe_returned: bool,
    /// Its connection read the key afterwards, at this time.
    pub looked_back: Option<(EventId, i64)>,
    /// Likewise, but it did not ask for the owner.
    pub probed_back: Option<(EventId, i64)>,
}

impl Loss {
    pub fn new(cause: Cause, event: EventId, at_ms: i64) -> Self {
        Self {
            cause,
            event,
            at_ms,
            successor: None,
            returned: false,
            maybe_returned: false,
            looked_back: None,
            probed_back: None,
        }
    }

    /// The lease ended and the holder has not come back: a leak, or an overrun yet to show.
    pub fn is_open_expiry(&self) -> bool {
        self.cause == Cause::Expired && !self.returned
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    Expired,
    /// A restart, a failover or one node's clock took it before its time.
    Vanished,
    /// Another holder is known to have removed it.
    Stolen,
    /// Deleted from another connection: by a rival, or by the holder through a pool.
    Deleted {
        by_waiter: bool,
    },
    Flushed,
}

#[derive(Clone, Copy, Debug)]
pub struct Successor {
    pub hold: EventId,
    /// It may be the same holder, taking the lock again, or one who may share it.
    pub compatible: bool,
    pub same_token: bool,
}

impl Hold {
    /// As its first seat is granted.
    #[inline]
    pub fn new(token: TokenId, look: Look, form: Form, seat: Seat) -> Self {
        Self {
            id: seat.granted,
            token,
            look,
            form,
            state: State::Holding,
            seats: SmallVec::from_buf([seat]),
            peak: 0,
            counted: false,
            shared: false,
            winding_down: false,
            won_by_retry: false,
            leased: seat.granted,
            read: None,
            reads: 0,
            probed: false,
            twin: None,
            refusals: Refusals::default(),
            breached: 0,
            induced_by: None,
        }
    }

    pub fn seat(&self, node: usize) -> Option<&Seat> {
        self.seats.iter().rfind(|seat| seat.connection.node() == node)
    }

    pub fn seat_mut(&mut self, node: usize) -> Option<&mut Seat> {
        self.seats.iter_mut().rfind(|seat| seat.connection.node() == node)
    }

    pub fn is_live_on(&self, node: usize) -> bool {
        self.seat(node).is_some_and(|seat| seat.state == SeatState::Live)
    }

    pub fn live_seats(&self) -> usize {
        self.seats.iter().filter(|seat| seat.state == SeatState::Live).count()
    }

    /// Whether this connection took a seat that the holder has yet to give up.
    pub fn came_by(&self, connection: Connection) -> bool {
        let open = |seat: &Seat| seat.connection == connection && seat.state != SeatState::Yielded;
        self.seats.iter().any(open)
    }

    pub fn is_holding(&self) -> bool {
        matches!(self.state, State::Holding)
    }

    pub fn loss(&self) -> Option<&Loss> {
        if let State::Lost(loss) = &self.state { Some(loss) } else { None }
    }

    pub fn loss_mut(&mut self) -> Option<&mut Loss> {
        if let State::Lost(loss) = &mut self.state { Some(loss) } else { None }
    }

    /// It lost the lock to a deletion from another connection, which may have been its own pool's.
    pub fn was_deleted(&self) -> bool {
        self.loss().is_some_and(|loss| matches!(loss.cause, Cause::Deleted { .. }))
    }

    /// Whether anyone else could be expected to present the same token.
    pub fn is_anonymous(&self) -> bool {
        matches!(self.look, Look::Constant | Look::SmallNumber)
    }

    /// Until when the holder was told that it would have `quorum` nodes.
    pub fn promised_ms(&self, quorum: usize) -> i64 {
        let mut deadlines: Vec<i64> = self.seats.iter().map(|seat| seat.deadline_ms).collect();
        deadlines.sort_unstable();
        deadlines[deadlines.len().saturating_sub(quorum)]
    }

    /// A value that is read again and again is a cache's.
    pub fn waiters(&self) -> Option<Awaited> {
        let (refusals, taker, token) = (self.refusals, self.seats[0].connection, self.token);
        (refusals.count > 0 && self.reads <= 1).then_some(Awaited { refusals, taker, token })
    }

    /// It holds the lock, or let it expire and has not been heard from since.
    pub fn is_awaited(&self) -> bool {
        self.is_holding() || self.loss().is_some_and(Loss::is_open_expiry)
    }

    /// Nothing more can come of it.
    pub fn is_over(&self) -> bool {
        match self.state {
            State::Lost(_) => self.seats.iter().all(|seat| seat.state == SeatState::Yielded),
            _ => self.live_seats() == 0,
        }
    }

    /// The events that a finding about it may yet cite.
    pub fn cited(&self) -> impl Iterator<Item = EventId> {
        let loss = self.loss();
        let later = [
            self.read.map(|read| read.event),
            self.twin.map(|twin| twin.event),
            loss.map(|loss| loss.event),
            loss.and_then(|loss| Some(loss.successor?.hold)),
            loss.and_then(|loss| Some(loss.looked_back?.0)),
            loss.and_then(|loss| Some(loss.probed_back?.0)),
        ];
        [self.id, self.leased].into_iter().chain(later.into_iter().flatten())
    }
}
