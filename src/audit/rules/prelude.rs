//! What nearly every rule needs.

pub(super) use super::fixes;
pub(super) use super::rule::{Check, Context, Manual, Rule, register};
pub(super) use crate::audit::event::*;
pub(super) use crate::audit::findings::{Cause, Detection, Kind};
pub(super) use crate::audit::recognize::Evidence;
pub(super) use crate::audit::text::duration;
