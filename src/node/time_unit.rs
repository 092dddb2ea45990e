//! How a command counts time: in what steps, and from now or from 1970.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TimeUnit {
    Seconds,
    Milliseconds,
    UnixSeconds,
    UnixMilliseconds,
}

impl TimeUnit {
    #[inline]
    pub fn step_ms(self) -> i64 {
        if matches!(self, Self::Seconds | Self::UnixSeconds) { 1000 } else { 1 }
    }

    #[inline]
    pub fn origin_ms(self, now_ms: i64) -> i64 {
        if matches!(self, Self::Seconds | Self::Milliseconds) { now_ms } else { 0 }
    }
}
