//! The tokens that lately released a lock or were refused one, so that a stray release can be traced.

use std::collections::VecDeque;

use crate::audit::event::{EventId, KeyId, PatternId, TokenHistory, TokenId};

/// A release follows its refusal, and a second release the first, far sooner than this.
const TOKENS_MAX: usize = 1024;
const BUCKETS: usize = 8 * TOKENS_MAX;
/// A token that serves a whole process comes round again within so many.
const REUSE_DISTANCE_MAX: usize = 8;

#[derive(Clone, Copy)]
pub struct FormerToken {
    pub key: KeyId,
    pub pattern: PatternId,
    pub token: TokenId,
    pub history: TokenHistory,
}

#[derive(Default)]
pub struct FormerTokens {
    /// Oldest first.
    tokens: VecDeque<FormerToken>,
    /// How many of them have a key in each bucket, so that most other keys need no search.
    counts: Vec<u16>,
}

impl FormerTokens {
    #[inline]
    pub fn add(&mut self, former: FormerToken) {
        if self.tokens.len() == TOKENS_MAX
            && let Some(oldest) = self.tokens.pop_front()
        {
            self.counts[oldest.key.bucket(BUCKETS)] -= 1;
        }
        self.counts.resize(BUCKETS, 0);
        self.counts[former.key.bucket(BUCKETS)] += 1;
        self.tokens.push_back(former);
    }

    /// The latest on this key whose token passes the test.
    #[inline]
    pub fn find(&self, key: KeyId, test: impl Fn(TokenId) -> bool) -> Option<FormerToken> {
        self.counts.get(key.bucket(BUCKETS)).filter(|count| **count > 0)?;
        self.tokens.iter().rfind(|former| former.key == key && test(former.token)).copied()
    }

    pub fn release_of(&self, key: KeyId, hold_id: EventId) -> Option<EventId> {
        self.counts.get(key.bucket(BUCKETS)).filter(|count| **count > 0)?;
        self.tokens.iter().rev().find_map(|former| match former.history {
            TokenHistory::Released { hold, event, .. } if hold == hold_id => Some(event),
            _ => None,
        })
    }

    #[inline]
    pub fn was_just_released(&self, token: TokenId) -> bool {
        self.tokens.iter().rev().take(REUSE_DISTANCE_MAX).any(|former| {
            former.token == token && matches!(former.history, TokenHistory::Released { .. })
        })
    }
}
