//! What a write would do to its key, as far as its words alone say.

use super::operation::{Expiry, SetCondition};
use super::options::{Options, expiry};
use crate::node::key_effect::KeyEffect;

#[derive(Clone, Copy, Default)]
pub struct Outline {
    /// What its keys were before makes no difference to what they are after.
    pub replaces: bool,
    /// Though its reply depends on that.
    pub answers_old: bool,
    /// It stores its second argument if there is no key.
    pub claims: bool,
    /// The lease that it gives.
    pub deadline_ms: Option<i64>,
    /// It gives that lease to the key if there is one, whatever lease that had.
    pub is_unconditional: bool,
}

/// `words` have the arity that the effect's row asks for.
#[inline]
pub fn outline(effect: KeyEffect, words: &[&[u8]], now_ms: i64) -> Outline {
    let deadline = |expiry| if let Some(Expiry::At(ms)) = expiry { Some(ms) } else { None };
    let replacing = Outline { replaces: true, ..Outline::default() };
    match effect {
        KeyEffect::Set => {
            let options = Options::read(&words[3..], 0, now_ms);
            let is_plain = options.condition == SetCondition::Always && !options.if_different;
            Outline {
                replaces: is_plain && !options.keeps_lease,
                answers_old: options.gets,
                claims: options.condition == SetCondition::Absent,
                deadline_ms: deadline(options.expiry),
                is_unconditional: is_plain,
            }
        }
        KeyEffect::SetWithLease(unit) => {
            Outline { deadline_ms: deadline(expiry(unit, words[2], now_ms)), ..replacing }
        }
        KeyEffect::SetIfAbsent => Outline { claims: true, ..Outline::default() },
        KeyEffect::SetMany => replacing,
        KeyEffect::Swap | KeyEffect::Delete => Outline { answers_old: true, ..replacing },
        KeyEffect::Expire(unit) => Outline {
            deadline_ms: deadline(expiry(unit, words[2], now_ms)),
            is_unconditional: words.len() == 3,
            ..Outline::default()
        },
        _ => Outline::default(),
    }
}
