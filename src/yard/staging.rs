//! Where the explorer steps into a server's requests.

use std::sync::Arc;

use super::state::{Interceptor, Yard};
use crate::node::interest::Interest;

impl Yard {
    /// For this yard, and for the private ones that are opened from now on. A server has at most one.
    pub fn set_interceptor(&self, interceptor: Arc<dyn Interceptor>) {
        _ = self.shared.interceptor.set(interceptor);
        self.nodes
            .iter()
            .chain(&self.auxiliary)
            .for_each(|node| node.interests.set(Interest::STAGED, true));
    }

    /// The explorer tells of every finding at the end, and a test that a mishap strikes has drawn none.
    pub(super) fn fails_tests(&self) -> bool {
        self.shared.interceptor.get().is_none()
    }
}
