//! The vocabulary that the rest of the auditor shares: what happened, to which hold, by whom.

mod caller;
mod data;
mod fields;
mod hold;
mod id;
mod kinds;
mod lock;

pub use caller::{Caller, Code, Method};
pub use data::{DataAccess, DataUse, DataWrite, HeldLock, Link};
pub use fields::{FieldHash, Fields};
pub use hold::{
    Form, GrantState, Hold, HoldState, Loss, LossCause, NodeGrant, Observation, Overwrite,
    Refusals, Successor, Text, TokenKind,
};
pub use id::{
    Connection, Connections, EventId, Hasher, KeyId, PatternId, TestId, ThreadId, TokenId, YardId,
};
pub use kinds::{Event, EventKinds, What};
pub use lock::{
    Abandonment, Actor, Ending, Intent, Intrusion, LateReturn, LeaseChange, NotOwner, OpenHold,
    OuterHold, OwnerCheck, Refusal, Renewal, ShownBy, Take, TakeMethod, TokenHistory, Wait,
};
