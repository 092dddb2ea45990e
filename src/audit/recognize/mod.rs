//! Which keys are locks, what a token is, and which keys belong together as a pattern.

mod folding;
mod guard;
mod method;
mod name;
mod pattern;
mod patterns;
mod shape;
mod subject;
mod token;
mod words;

pub use folding::reported_shapes;
pub use guard::{Guard, suggest_guard};
pub use method::{Stack, is_a_take, is_a_wrapper, is_test_file};
pub use name::{
    Naming, is_derived, is_owner_field, is_time_field, may_be_meant_for, may_name_lock,
    names_lock_field, says_work_stopped, sounds_like_bookkeeping, sounds_like_cache,
};
pub use pattern::{Certainty, Evidence, Pattern, Recognition};
pub use patterns::{Patterns, Purpose};
pub use shape::{differ_only_in_ids, shape_of};
pub use subject::Subject;
pub use token::{
    is_deadline, is_spelt_as_token, is_time, may_be_lease, repeats_key, share_an_id, token_kind,
    unwrapped,
};
