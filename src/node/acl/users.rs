//! A node's users, by name.

use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::Bytes;
use parking_lot::RwLock;

use super::user::{DEFAULT_USER, User};

/// Always has `default`. A user is replaced and never changed, so a session can keep its own.
pub type UserMap = BTreeMap<Bytes, Arc<User>>;

pub struct Users(RwLock<UserMap>);

impl Users {
    pub fn new(users: UserMap) -> Self {
        Self(RwLock::new(users))
    }

    pub fn get(&self, name: &[u8]) -> Option<Arc<User>> {
        self.0.read().get(name).cloned()
    }

    pub fn default_user(&self) -> Arc<User> {
        self.get(DEFAULT_USER).expect("it cannot be deleted")
    }

    /// In the order of their names.
    pub fn all(&self) -> Vec<Arc<User>> {
        self.0.read().values().cloned().collect()
    }

    /// Sessions see nothing of it until told, as `Node::change_users` does.
    pub fn change<T>(&self, change: impl FnOnce(&mut UserMap) -> T) -> T {
        change(&mut self.0.write())
    }
}
