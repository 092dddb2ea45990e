//! Any payload either is refused, or gives a value of a size like its own that can be dumped again.

use super::envelope::seal;
use super::value::{dump, restore};
use crate::store::collection::stream::NodeLimits;

const ENVELOPE_BYTES: usize = 10;
const LIMITS: NodeLimits = NodeLimits { entries: 2, bytes: 0 };

pub fn fuzz(data: &[u8]) {
    _ = restore(b"", data, LIMITS);
    // No fuzzer would find the checksum.
    let payload = seal(data[..data.len().saturating_sub(ENVELOPE_BYTES)].to_vec());
    let Ok(record) = restore(b"", &payload, LIMITS) else { return };
    assert!(record.heap_bytes() <= 1024 + 256 * data.len());
    let again = restore(b"", &dump(record.value()), LIMITS).expect("we wrote it");
    assert_eq!(again.value().type_name(), record.value().type_name());
    assert_eq!(dump(again.value()).len(), dump(record.value()).len());
}

#[cfg(test)]
proptest::proptest! {
    #![proptest_config(crate::testing::seeded(3000))]

    #[test]
    fn a_damaged_payload_is_refused_or_works(
        payload in proptest::sample::select(crate::testing::corpus("payloads")),
        damage in crate::testing::damage(),
    ) {
        fuzz(&damage.apply(payload));
    }
}
