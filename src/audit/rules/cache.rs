//! What the rules on guarded data leave to a cache.

use super::prelude::*;
use crate::audit::recognize::sounds_like_cache;

/// A stale value is read only to see that it is stale, and what replaces it does not rest on it.
pub fn may_refresh_a_cache(event: &Event<'_>, data: &DataWrite<'_>, read: &DataAccess) -> bool {
    let is_cache = || match data.write.is_number {
        true => data.sets_expiry && sounds_like_cache(event.key_name),
        false => data.sets_expiry || sounds_like_cache(event.key_name),
    };
    !data.is_declared && !read.lock.is_some_and(|lock| lock.is_own()) && is_cache()
}
