//! A node's libraries, and their functions by name.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::RwLock;

use super::library::{Function, Library};

/// What becomes of the libraries that are there when others are added.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Policy {
    Append,
    /// Those of the same names go.
    Replace,
    /// All go.
    Flush,
}

/// The name that is taken.
pub enum Collision {
    Library(Vec<u8>),
    Function(Vec<u8>),
}

#[derive(Default)]
struct State {
    libraries: BTreeMap<Vec<u8>, Arc<Library>>,
    /// By their names in lower case.
    functions: HashMap<Vec<u8>, Function>,
}

#[derive(Default)]
pub struct Functions {
    state: RwLock<State>,
    /// Kept apart, since under `maxmemory` every command asks.
    heap_bytes: AtomicUsize,
}

impl Functions {
    /// In any letter case.
    pub fn get(&self, name: &[u8]) -> Option<Function> {
        self.state.read().functions.get(&name.to_ascii_lowercase()).cloned()
    }

    pub fn has_library(&self, name: &[u8]) -> bool {
        self.state.read().libraries.contains_key(name)
    }

    /// In the order of their names.
    pub fn libraries(&self) -> Vec<Arc<Library>> {
        self.state.read().libraries.values().cloned().collect()
    }

    /// Libraries, and functions.
    pub fn counts(&self) -> (usize, usize) {
        let state = self.state.read();
        (state.libraries.len(), state.functions.len())
    }

    pub fn heap_bytes(&self) -> usize {
        self.heap_bytes.load(Ordering::Relaxed)
    }

    /// Call it after a function has run, which may have changed what its library keeps.
    pub fn recount(&self) {
        let state = self.state.read();
        let bytes = state.libraries.values().map(|library| library.heap_bytes()).sum();
        self.heap_bytes.store(bytes, Ordering::Relaxed);
    }

    /// Adds all of them, or changes nothing.
    pub fn add(&self, added: &[Arc<Library>], policy: Policy) -> Result<(), Collision> {
        let mut state = self.state.write();
        state.check(added, policy)?;
        if policy == Policy::Flush {
            *state = State::default();
        }
        added.iter().for_each(|library| _ = state.remove(&library.name));
        for library in added {
            state.libraries.insert(library.name.clone(), library.clone());
            for (index, declaration) in library.functions.iter().enumerate() {
                let function = Function { library: library.clone(), index };
                state.functions.insert(declaration.name.to_ascii_lowercase(), function);
            }
        }
        drop(state);
        self.recount();
        Ok(())
    }

    /// Whether it was there.
    pub fn remove(&self, library: &[u8]) -> bool {
        let was_there = self.state.write().remove(library);
        self.recount();
        was_there
    }

    pub fn flush(&self) {
        *self.state.write() = State::default();
        self.recount();
    }
}

impl State {
    fn check(&self, added: &[Arc<Library>], policy: Policy) -> Result<(), Collision> {
        let (mut libraries, mut functions) = (BTreeSet::new(), BTreeSet::new());
        for Library { name, .. } in added.iter().map(Arc::as_ref) {
            if !libraries.insert(name)
                || (policy == Policy::Append && self.libraries.contains_key(name))
            {
                return Err(Collision::Library(name.clone()));
            }
        }
        let stays =
            |old: &Function| policy != Policy::Flush && !libraries.contains(&old.library.name);
        for declaration in added.iter().flat_map(|library| &library.functions) {
            let name = declaration.name.to_ascii_lowercase();
            if self.functions.get(&name).is_some_and(stays) || !functions.insert(name) {
                return Err(Collision::Function(declaration.name.clone()));
            }
        }
        Ok(())
    }

    fn remove(&mut self, name: &[u8]) -> bool {
        let Some(library) = self.libraries.remove(name) else { return false };
        for declaration in &library.functions {
            self.functions.remove(&declaration.name.to_ascii_lowercase());
        }
        true
    }
}
