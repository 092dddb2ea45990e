//! The two ends of a sorted set, and how its members are written.

use crate::command::handlers::shared::visit::{self, Detail};
use crate::resp::Reply;
use crate::store::collection::End;

pub const LOWEST: End = End::Left;
pub const HIGHEST: End = End::Right;

pub fn write_score(reply: &mut Reply, score: Option<f64>) {
    match score {
        Some(score) => reply.double(score),
        None => reply.null(),
    }
}

pub fn write_members<'a>(
    reply: &mut Reply,
    members: impl ExactSizeIterator<Item = (&'a [u8], f64)>,
    with_scores: bool,
) {
    let elements = members.map(|(member, score)| (member, Detail::Score(score)));
    visit::write_elements(reply, elements, with_scores);
}
