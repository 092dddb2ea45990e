//! The tokens that lately released a lock or were refused one, so that a stray release can be traced.

use prefetch_index::prefetch_index;

use super::refused::RefusedThreads;
use crate::audit::event::{EventId, KeyId, PatternId, TokenHistory, TokenId};

/// A release follows its refusal, and a second release the first, far sooner than this.
const TOKENS_MAX: usize = 1024;
const BUCKETS: usize = 4 * TOKENS_MAX;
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
    /// A ring, once it is full.
    tokens: Vec<FormerToken>,
    added: usize,
    /// For each bucket of keys, the low bits of `added` at its latest token. Most other keys then need no search.
    stamps: Vec<u16>,
    /// A ring of the very latest, with `None` for those that were refused.
    just_released: [Option<TokenId>; REUSE_DISTANCE_MAX],
    pub refused_threads: RefusedThreads,
}

impl FormerTokens {
    #[inline]
    pub fn add(&mut self, former: FormerToken) {
        match self.tokens.get_mut(self.added % TOKENS_MAX) {
            Some(oldest) => *oldest = former,
            None => {
                self.tokens.push(former);
                self.stamps.resize(BUCKETS, 0);
            }
        }
        let is_release = matches!(former.history, TokenHistory::Released { .. });
        self.just_released[self.added % REUSE_DISTANCE_MAX] = is_release.then_some(former.token);
        self.added += 1;
        self.stamps[former.key.bucket(BUCKETS)] = self.added as u16;
        prefetch_index(&self.tokens, (self.added + 2) % TOKENS_MAX);
    }

    fn latest_first(&self) -> impl Iterator<Item = &FormerToken> {
        let (newer, older) = self.tokens.split_at((self.added % TOKENS_MAX).min(self.tokens.len()));
        newer.iter().rev().chain(older.iter().rev())
    }

    /// Latest first.
    #[inline]
    fn on(&self, key: KeyId) -> impl Iterator<Item = &FormerToken> {
        let age = |stamp: &u16| usize::from((self.added as u16).wrapping_sub(*stamp));
        let skipped = self.stamps.get(key.bucket(BUCKETS)).map_or(TOKENS_MAX, age);
        let searched = TOKENS_MAX.saturating_sub(skipped);
        self.latest_first().skip(skipped).take(searched).filter(move |former| former.key == key)
    }

    /// The latest on this key whose token passes the test.
    #[inline]
    pub fn find(&self, key: KeyId, test: impl Fn(TokenId) -> bool) -> Option<FormerToken> {
        self.on(key).find(|former| test(former.token)).copied()
    }

    pub fn release_of(&self, key: KeyId, hold_id: EventId) -> Option<EventId> {
        self.on(key).find_map(|former| match former.history {
            TokenHistory::Released { hold, event, .. } if hold == hold_id => Some(event),
            _ => None,
        })
    }

    #[inline]
    pub fn was_just_released(&self, token: TokenId) -> bool {
        self.just_released.contains(&Some(token))
    }
}
