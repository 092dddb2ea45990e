//! Points on a sphere, and the distances between them.

/// Redis's figure, which its distances depend on.
pub const EARTH_RADIUS_M: f64 = 6_372_797.560856;
pub const LONGITUDE_MAX: f64 = 180.0;
/// Where the Web Mercator map ends.
pub const LATITUDE_MAX: f64 = 85.05112878;

/// In degrees.
#[derive(Clone, Copy)]
pub struct Point {
    pub longitude: f64,
    pub latitude: f64,
}

impl Point {
    /// Along a great circle, by the haversine formula.
    pub fn meters_to(self, other: Self) -> f64 {
        let across = ((other.longitude.to_radians() - self.longitude.to_radians()) / 2.0).sin();
        let (from, to) = (self.latitude.to_radians(), other.latitude.to_radians());
        if across == 0.0 {
            return EARTH_RADIUS_M * (to - from).abs();
        }
        let along = ((to - from) / 2.0).sin();
        let haversine = along * along + from.cos() * to.cos() * across * across;
        2.0 * EARTH_RADIUS_M * haversine.min(1.0).sqrt().asin()
    }
}
