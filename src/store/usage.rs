//! What a key costs, and when or how often it is used.

use super::keyspace::Keyspace;
use super::stamp::Stamp;
use super::table::ENTRY_BYTES;
use crate::config::FrequencyOptions;

impl Keyspace<'_> {
    /// All that `maxmemory` counts for the key.
    pub fn used_bytes(&self, key: &[u8]) -> Option<usize> {
        self.live(key).map(|(table, id)| ENTRY_BYTES + table.record(id).heap_bytes())
    }

    pub fn idle_seconds(&self, key: &[u8]) -> Option<u32> {
        self.stamp(key).map(|stamp| stamp.idle_seconds(self.now.ms))
    }

    pub fn frequency(&self, key: &[u8], options: FrequencyOptions) -> Option<u8> {
        self.stamp(key).map(|stamp| stamp.frequency(self.now.ms, options))
    }

    /// As if the key had last been used so long ago. No effect while uses are counted.
    pub fn set_idle_seconds(&mut self, key: &[u8], seconds: i64) {
        if self.stamping.frequency.is_none() {
            self.set_stamp(key, Stamp::idle_for(self.now.ms, seconds));
        }
    }

    /// No effect unless uses are counted.
    pub fn set_frequency(&mut self, key: &[u8], frequency: u8) {
        if self.stamping.frequency.is_some() {
            self.set_stamp(key, Stamp::counting(self.now.ms, frequency));
        }
    }

    fn set_stamp(&mut self, key: &[u8], stamp: Stamp) {
        if let Some((table, id)) = self.live(key) {
            table.restamp(id, |_| stamp);
        }
    }

    fn stamp(&self, key: &[u8]) -> Option<Stamp> {
        self.live(key).map(|(table, id)| table.stamp(id))
    }
}
