//! Random harm to valid input, which gets further into a parser than random bytes do.

use proptest::prelude::*;
use proptest::sample::Index;

#[derive(Clone, Debug)]
pub struct Damage(Vec<(Index, usize, Vec<u8>)>);

/// A few places, at each of which some bytes give way to others.
pub fn damage() -> impl Strategy<Value = Damage> {
    let byte = prop_oneof![any::<u8>(), 0..4u8, Just(u8::MAX)];
    let edit = (any::<Index>(), 0..3usize, prop::collection::vec(byte, 0..3));
    prop::collection::vec(edit, 0..3).prop_map(Damage)
}

impl Damage {
    pub fn apply(self, mut bytes: Vec<u8>) -> Vec<u8> {
        for (place, removed, added) in self.0 {
            let start = place.index(bytes.len() + 1);
            bytes.splice(start..bytes.len().min(start + removed), added);
        }
        bytes
    }
}
