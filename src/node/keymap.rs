//! A map from a database's key to whoever is interested in it.

use hashbrown::HashMap;

#[derive(Default)]
pub struct KeyMap<T>(HashMap<usize, HashMap<Vec<u8>, T>>);

impl<T: Default> KeyMap<T> {
    pub fn get(&self, db: usize, key: &[u8]) -> Option<&T> {
        self.0.get(&db)?.get(key)
    }

    pub fn get_or_default(&mut self, db: usize, key: &[u8]) -> &mut T {
        self.0.entry(db).or_default().entry_ref(key).or_default()
    }

    /// Changes the key's value, and forgets the key if `shrink` says that nothing is left.
    pub fn shrink(&mut self, db: usize, key: &[u8], shrink: impl FnOnce(&mut T) -> bool) {
        let Some(keys) = self.0.get_mut(&db) else { return };
        if keys.get_mut(key).is_some_and(shrink) {
            keys.remove(key);
            if keys.is_empty() {
                self.0.remove(&db);
            }
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = (usize, &[u8], &T)> {
        self.0.iter().flat_map(|(db, keys)| keys.iter().map(|(key, value)| (*db, &**key, value)))
    }

    pub fn len(&self) -> usize {
        self.0.values().map(HashMap::len).sum()
    }
}
