//! The 24 bits in which a key keeps either when it was last used, or how often it is.

use crate::config::FrequencyOptions;

pub const STAMP_BITS: u32 = 24;
/// Seconds wrap around after 194 days, as Redis's do.
const SECONDS_MASK: u32 = (1 << STAMP_BITS) - 1;
const FIRST_FREQUENCY: u8 = 5;

/// What a use of a key leaves in its stamp.
#[derive(Clone, Copy, Debug, Default)]
pub struct Stamping {
    /// With these, a count in place of the time.
    pub frequency: Option<FrequencyOptions>,
    /// By `CLIENT NO-TOUCH`: only a new key is stamped.
    pub is_off: bool,
}

/// The second of the last use, or else its minute above an 8-bit logarithmic counter.
#[derive(Clone, Copy, Debug, Default)]
pub struct Stamp(pub u32);

impl Stamping {
    #[inline(always)]
    pub fn first(&self, now_ms: i64) -> Stamp {
        match self.frequency {
            None => Stamp::used_at(now_ms),
            Some(_) => Stamp::counting(now_ms, FIRST_FREQUENCY),
        }
    }

    #[inline(always)]
    pub fn next(&self, stamp: Stamp, now_ms: i64) -> Stamp {
        match self.frequency {
            _ if self.is_off => stamp,
            None => Stamp::used_at(now_ms),
            Some(options) => stamp.counted(now_ms, options),
        }
    }
}

impl Stamp {
    #[inline(always)]
    pub fn used_at(ms: i64) -> Self {
        Self((ms as u64 / 1000) as u32 & SECONDS_MASK)
    }

    pub fn idle_for(now_ms: i64, seconds: i64) -> Self {
        Self(Self::used_at(now_ms).0.wrapping_sub(seconds as u32) & SECONDS_MASK)
    }

    pub fn counting(now_ms: i64, frequency: u8) -> Self {
        Self(u32::from(minute(now_ms)) << 8 | u32::from(frequency))
    }

    pub fn idle_seconds(self, now_ms: i64) -> u32 {
        Self::used_at(now_ms).0.wrapping_sub(self.0) & SECONDS_MASK
    }

    pub fn frequency(self, now_ms: i64, options: FrequencyOptions) -> u8 {
        let idle_minutes = u32::from(minute(now_ms).wrapping_sub((self.0 >> 8) as u16));
        let periods = idle_minutes.checked_div(options.decay_minutes).unwrap_or(0);
        (self.0 as u8).saturating_sub(periods.try_into().unwrap_or(u8::MAX))
    }

    /// The higher the counter, the smaller the chance that one more use raises it.
    #[cold]
    fn counted(self, now_ms: i64, options: FrequencyOptions) -> Self {
        let frequency = self.frequency(now_ms, options);
        let odds =
            u64::from(frequency.saturating_sub(FIRST_FREQUENCY)) * u64::from(options.log_factor);
        Self::counting(now_ms, frequency.saturating_add((fastrand::u64(..=odds) == 0).into()))
    }
}

fn minute(ms: i64) -> u16 {
    (ms / 60_000) as u16
}
