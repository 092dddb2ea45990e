//! One node's clients, by their addresses. `MONITOR` does not show that one has left.

use std::cell::RefCell;
use std::rc::Rc;

use foldhash::HashMap;

use crate::node::audit::CommandSink;

/// Twice this many are remembered. One that comes back later is taken for a new connection.
const CLIENTS_MAX: usize = 8192;
/// A socket's path is shorter.
const ADDRESS_BYTES_MAX: usize = 128;

pub type SharedClient = Rc<RefCell<Client>>;

#[derive(Default)]
pub struct Client {
    pub id: u64,
    pub address: String,
    pub name: Vec<u8>,
    /// Its `MULTI`s that have not ended, or `None` until a line of its shows whether it is in one.
    pub transactions: Option<u32>,
    /// When it sent its latest `MULTI`, and whether another was open then.
    pub multi_micros: i64,
    pub transactions_overlap: bool,
    pub sink: Option<Box<dyn CommandSink>>,
}

impl Client {
    /// All the clients of a Unix socket have its path as their address, and so are one to us.
    pub fn is_several(&self) -> bool {
        self.address.starts_with("unix:")
    }
}

#[derive(Default)]
pub struct Clients {
    recent: HashMap<Box<[u8]>, SharedClient>,
    older: HashMap<Box<[u8]>, SharedClient>,
    last_id: u64,
}

impl Clients {
    pub fn get(&mut self, address: &[u8]) -> SharedClient {
        let address = &address[..address.len().min(ADDRESS_BYTES_MAX)];
        if let Some(client) = self.recent.get(address) {
            return client.clone();
        }
        let client = self.older.remove(address).unwrap_or_else(|| {
            self.last_id += 1;
            let address = String::from_utf8_lossy(address).into();
            Rc::new(RefCell::new(Client { id: self.last_id, address, ..Client::default() }))
        });
        if self.recent.len() == CLIENTS_MAX {
            self.older = std::mem::take(&mut self.recent);
        }
        self.recent.insert(address.into(), client.clone());
        client
    }

    pub fn id_of(&self, address: &[u8]) -> Option<u64> {
        self.recent.get(address).or(self.older.get(address)).map(|client| client.borrow().id)
    }

    /// After a gap, nothing that they were in the middle of is known.
    pub fn forget_all(&mut self) {
        *self = Self { last_id: self.last_id, ..Self::default() };
    }
}
