//! Geohashes: the map as a grid, whose cells are numbered by interleaving their column and row.

use std::ops::Range;

use super::point::{LATITUDE_MAX, LONGITUDE_MAX, Point};

/// A score has this many bits for each axis, which a double holds exactly.
pub const FINEST: u32 = 26;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Cell {
    column: u32,
    row: u32,
    /// The grid has 2^level columns, and as many rows.
    level: u32,
}

pub fn score_of(point: Point) -> u64 {
    Cell::around(point, FINEST).number()
}

/// The middle of the cell that a score names.
pub fn point_of(score: f64) -> Point {
    let every_other =
        |bits: u64| (0..32).fold(0, |sum, at| sum | (bits >> (2 * at) & 1) << at) as u32;
    let number = score as i64 as u64;
    let cell = Cell { column: every_other(number >> 1), row: every_other(number), level: FINEST };
    let middle = |span: Range<f64>, most: f64| ((span.start + span.end) / 2.0).clamp(-most, most);
    Point {
        longitude: middle(cell.longitudes(), LONGITUDE_MAX),
        latitude: middle(cell.latitudes(), LATITUDE_MAX),
    }
}

/// The standard spelling, whose grid reaches the poles. A score has no bits for the last letter.
pub fn text_of(point: Point) -> [u8; 11] {
    const LETTERS: &[u8; 32] = b"0123456789bcdefghjkmnpqrstuvwxyz";
    let cell = Cell { row: index(point.latitude, 90.0, FINEST), ..Cell::around(point, FINEST) };
    std::array::from_fn(|at| {
        let shift = (2 * FINEST as usize).checked_sub(5 * (at + 1));
        LETTERS[shift.map_or(0, |shift| (cell.number() >> shift) as usize % 32)]
    })
}

impl Cell {
    pub fn around(point: Point, level: u32) -> Self {
        let column = index(point.longitude, LONGITUDE_MAX, level);
        Self { column, row: index(point.latitude, LATITUDE_MAX, level), level }
    }

    /// The grid wraps around at each edge.
    pub fn neighbour(self, east: i32, north: i32) -> Self {
        let moved = |index: u32, by: i32| match by {
            0 => index,
            _ => index.wrapping_add_signed(by) % (1 << self.level),
        };
        Self { column: moved(self.column, east), row: moved(self.row, north), ..self }
    }

    pub fn longitudes(self) -> Range<f64> {
        degrees(self.column, LONGITUDE_MAX, self.level)
    }

    pub fn latitudes(self) -> Range<f64> {
        degrees(self.row, LATITUDE_MAX, self.level)
    }

    /// The scores of all the points inside.
    pub fn scores(self) -> Range<f64> {
        let score = |number: u64| (number << (2 * (FINEST - self.level))) as f64;
        score(self.number())..score(self.number() + 1)
    }

    fn number(self) -> u64 {
        let spread =
            |bits: u32| (0..32).fold(0, |sum, at| sum | u64::from(bits >> at & 1) << (2 * at));
        spread(self.column) << 1 | spread(self.row)
    }
}

/// The column or row, on an axis from `-most` to `most`.
fn index(degrees: f64, most: f64, level: u32) -> u32 {
    ((degrees + most) / (2.0 * most) * f64::from(1 << level)) as u32
}

fn degrees(index: u32, most: f64, level: u32) -> Range<f64> {
    let edge = |index: f64| -most + index / f64::from(1 << level) * (2.0 * most);
    edge(index.into())..edge(f64::from(index) + 1.0)
}
