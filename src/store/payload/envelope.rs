//! The version and the checksum that follow a value. They are where Redis has its own, so that each
//! server can tell the other's payload from a damaged one.

use crc::{CRC_64_REDIS, CRC_64_XZ, Crc};

use super::refusal::Refusal;

/// Redis's versions count up from 1, and it refuses any above its own.
const REDIS_VERSION_MAX: u16 = 0x7fff;
const VERSION: u16 = 0x8001;

static CHECKSUM: Crc<u64> = Crc::<u64>::new(&CRC_64_XZ);
/// Not ours too, since it is blind to zeros that are lost or gained at the start.
static REDIS_CHECKSUM: Crc<u64> = Crc::<u64>::new(&CRC_64_REDIS);

pub fn seal(mut body: Vec<u8>) -> Vec<u8> {
    body.extend(VERSION.to_le_bytes());
    body.extend(CHECKSUM.checksum(&body).to_le_bytes());
    body
}

pub fn open(payload: &[u8]) -> Result<&[u8], Refusal> {
    let (summed, checksum) = payload.split_last_chunk().ok_or(Refusal::VersionOrChecksum)?;
    let (body, version) = summed.split_last_chunk().ok_or(Refusal::VersionOrChecksum)?;
    let checksum = u64::from_le_bytes(*checksum);
    match u16::from_le_bytes(*version) {
        VERSION if checksum == CHECKSUM.checksum(summed) => Ok(body),
        // Redis can be told to write no checksum.
        1..=REDIS_VERSION_MAX if checksum == 0 || checksum == REDIS_CHECKSUM.checksum(summed) => {
            Err(Refusal::FromRedis)
        }
        _ => Err(Refusal::VersionOrChecksum),
    }
}
