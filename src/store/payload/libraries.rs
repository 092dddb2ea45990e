//! What `FUNCTION DUMP` answers: the source of each library.

use super::envelope;
use super::refusal::Refusal;

/// It comes first, where a key's payload has its type.
const MARK: u8 = 0x7f;

pub fn dump_libraries(sources: &[&[u8]]) -> Vec<u8> {
    envelope::seal(postcard::to_extend(sources, vec![MARK]).expect("every length is known"))
}

/// `None` for a key's payload.
pub fn restore_libraries(payload: &[u8]) -> Result<Option<Vec<&[u8]>>, Refusal> {
    let [MARK, body @ ..] = envelope::open(payload)? else { return Ok(None) };
    match postcard::take_from_bytes(body) {
        Ok((sources, [])) => Ok(Some(sources)),
        _ => Err(Refusal::Malformed),
    }
}

#[test]
fn the_format_is_the_mark_then_counted_sources_and_no_count_is_trusted() {
    let sources: [&[u8]; 2] = [b"ab", b""];
    let payload = envelope::seal(b"\x7f\x02\x02ab\x00".into());
    assert_eq!(dump_libraries(&sources), payload);
    assert_eq!(restore_libraries(&payload).ok().flatten(), Some(sources.into()));
    for body in [&b"\x7f"[..], b"\x7f\xff\xff\xff\xff\x7f", b"\x7f\x01\x09a", b"\x7f\x00\x00"] {
        assert!(matches!(restore_libraries(&envelope::seal(body.into())), Err(Refusal::Malformed)));
    }
}
