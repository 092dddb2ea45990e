//! Points, lengths and units, as requests and replies spell them.

use super::area::Shape;
use super::point::{LATITUDE_MAX, LONGITUDE_MAX, Point};
use crate::command::handlers::prelude::*;
use crate::resp::{Reply, parse_double};

pub fn point(longitude: &[u8], latitude: &[u8]) -> Result<Point, Error> {
    let (longitude, latitude) = (args::double(longitude)?, args::double(latitude)?);
    if longitude.abs() > LONGITUDE_MAX || latitude.abs() > LATITUDE_MAX {
        return Err(
            format!("ERR invalid longitude,latitude pair {longitude:.6},{latitude:.6}").into()
        );
    }
    Ok(Point { longitude, latitude })
}

/// The meters in one of this unit.
pub fn unit(name: &[u8]) -> Result<f64, Error> {
    args::choose(name, &[("m", 1.0), ("km", 1000.0), ("ft", 0.3048), ("mi", 1609.34)])
        .ok_or(Error::new("ERR unsupported unit provided. please use M, KM, FT, MI"))
}

/// With the meters in its unit.
pub fn circle(radius: &[u8], unit_name: &[u8]) -> Result<(Shape, f64), Error> {
    let radius = length(radius, "radius")?;
    if radius < 0.0 {
        return Err(Error::new("ERR radius cannot be negative"));
    }
    let unit_m = unit(unit_name)?;
    Ok((Shape::Circle { radius_m: radius * unit_m }, unit_m))
}

/// With the meters in its unit.
pub fn rectangle(width: &[u8], height: &[u8], unit_name: &[u8]) -> Result<(Shape, f64), Error> {
    let (width, height) = (length(width, "width")?, length(height, "height")?);
    if width < 0.0 || height < 0.0 {
        return Err(Error::new("ERR height or width cannot be negative"));
    }
    let unit_m = unit(unit_name)?;
    let (half_width_m, half_height_m) = (width * unit_m / 2.0, height * unit_m / 2.0);
    Ok((Shape::Box { half_width_m, half_height_m }, unit_m))
}

fn length(arg: &[u8], name: &str) -> Result<f64, Error> {
    parse_double(arg).ok_or_else(|| format!("ERR need numeric {name}").into())
}

pub fn write_point(reply: &mut Reply, point: Point) {
    reply.array(2);
    reply.double(point.longitude);
    reply.double(point.latitude);
}

/// A string in both protocols.
pub fn write_distance(reply: &mut Reply, distance: f64) {
    reply.bulk(format!("{distance:.4}"));
}
