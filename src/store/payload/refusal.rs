//! Why a payload cannot be restored.

#[derive(Debug, PartialEq, Eq)]
pub enum Refusal {
    /// It is damaged, or from a later lockyard.
    VersionOrChecksum,
    FromRedis,
    /// Its checksum is right, but no key could hold its value.
    Malformed,
}

pub fn require(holds: bool) -> Result<(), Refusal> {
    if holds { Ok(()) } else { Err(Refusal::Malformed) }
}
