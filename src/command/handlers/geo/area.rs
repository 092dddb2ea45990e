//! The circle or box of a search, and the cells that cover it.

use std::ops::Range;

use super::cell::{Cell, FINEST};
use super::point::{EARTH_RADIUS_M, Point};

/// Half the way around the equator.
const MAP_HALF_WIDTH_M: f64 = 20_037_726.37;
/// Steps east and north from the middle cell. An unsorted search answers in this order.
const NEIGHBOURS: [(i32, i32); 9] =
    [(0, 0), (0, 1), (0, -1), (1, 0), (-1, 0), (1, 1), (-1, 1), (1, -1), (-1, -1)];

#[derive(Clone, Copy)]
pub enum Shape {
    Circle { radius_m: f64 },
    Box { half_width_m: f64, half_height_m: f64 },
}

pub struct Area {
    pub center: Point,
    pub shape: Shape,
}

impl Area {
    /// How far a point is from the center, if it is inside.
    pub fn meters_to(&self, point: Point) -> Option<f64> {
        let meters = self.center.meters_to(point);
        let is_inside = match self.shape {
            Shape::Circle { radius_m } => meters <= radius_m,
            Shape::Box { half_width_m, half_height_m } => {
                let corner = Point { latitude: point.latitude, ..self.center };
                corner.meters_to(self.center) <= half_height_m
                    && point.meters_to(corner) <= half_width_m
            }
        };
        is_inside.then_some(meters)
    }

    /// The center's cell and those around it that the area reaches into.
    pub fn cells(&self) -> Vec<Cell> {
        let (longitudes, latitudes) = self.bounds();
        let mut level = self.level();
        let cell = Cell::around(self.center, level);
        let falls_short = cell.neighbour(0, 1).latitudes().end < latitudes.end
            || cell.neighbour(0, -1).latitudes().start > latitudes.start
            || cell.neighbour(1, 0).longitudes().end < longitudes.end
            || cell.neighbour(-1, 0).longitudes().start > longitudes.start;
        level -= u32::from(falls_short && level > 1);

        let middle = Cell::around(self.center, level);
        let stops_before = |step: i32, cell: Range<f64>, area: &Range<f64>| {
            level > 1 && (step < 0 && cell.start < area.start || step > 0 && cell.end > area.end)
        };
        let mut cells = Vec::new();
        for (east, north) in NEIGHBOURS {
            let cell = middle.neighbour(east, north);
            if !stops_before(east, middle.longitudes(), &longitudes)
                && !stops_before(north, middle.latitudes(), &latitudes)
                && !cells.contains(&cell)
            {
                cells.push(cell);
            }
        }
        cells
    }

    /// A grid whose cells are about as large as the area. They narrow towards the poles.
    fn level(&self) -> u32 {
        let reach_m = match self.shape {
            Shape::Circle { radius_m } => radius_m,
            Shape::Box { half_width_m, half_height_m } => half_width_m.hypot(half_height_m),
        };
        let doublings = (0..64).take_while(|n| reach_m * 2f64.powi(*n) < MAP_HALF_WIDTH_M).count();
        let polar = [66.0, 80.0].iter().filter(|from| self.center.latitude.abs() > **from).count();
        (doublings.saturating_sub(1 + polar) as u32).clamp(1, FINEST)
    }

    /// The longitudes and latitudes that it spans. It is widest on the side of the nearer pole.
    fn bounds(&self) -> (Range<f64>, Range<f64>) {
        let (across_m, along_m) = match self.shape {
            Shape::Circle { radius_m } => (radius_m, radius_m),
            Shape::Box { half_width_m, half_height_m } => (half_width_m, half_height_m),
        };
        let Point { longitude, latitude } = self.center;
        let along = (along_m / EARTH_RADIUS_M).to_degrees();
        let widest_at = (latitude.abs() + along).to_radians();
        let across = (across_m / EARTH_RADIUS_M / widest_at.cos()).to_degrees();
        (longitude - across..longitude + across, latitude - along..latitude + along)
    }
}
