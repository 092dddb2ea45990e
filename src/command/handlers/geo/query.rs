//! What a search asks for.

use super::area::Shape;
use super::arguments;
use super::cell::point_of;
use super::point::Point;
use crate::command::handlers::prelude::*;
use crate::store::collection::SortedSet;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    /// `GEORADIUS`: a point and a radius, then options.
    Radius,
    /// `GEORADIUSBYMEMBER`: a member and a radius, then options.
    RadiusByMember,
    Search,
    SearchStore,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Order {
    NearestFirst,
    FarthestFirst,
}

#[derive(Default)]
pub struct Query<'a> {
    /// With the shape, there whenever the key is.
    pub center: Option<Point>,
    /// With the meters in the unit of its distances.
    pub shape: Option<(Shape, f64)>,
    from_member: bool,
    pub order: Option<Order>,
    pub count: Option<usize>,
    /// The first `count` that are found will do.
    pub any: bool,
    pub with_distance: bool,
    pub with_hash: bool,
    pub with_point: bool,
    pub destination: Option<&'a [u8]>,
    pub stores_distance: bool,
}

impl<'a> Query<'a> {
    pub fn parse(
        args: &[&'a [u8]],
        form: Form,
        may_store: bool,
        set: Option<&SortedSet>,
    ) -> Result<Self, Error> {
        let mut query = Self::default();
        let mut words = match form {
            Form::Radius => {
                query.center = Some(arguments::point(args[2], args[3])?);
                query.shape = Some(arguments::circle(args[4], args[5])?);
                &args[6..]
            }
            Form::RadiusByMember => {
                query.center_on(args[2], set)?;
                query.shape = set.map(|_| arguments::circle(args[3], args[4])).transpose()?;
                &args[5..]
            }
            Form::Search => &args[2..],
            Form::SearchStore => {
                query.destination = Some(args[1]);
                &args[3..]
            }
        };
        let is_search = matches!(form, Form::Search | Form::SearchStore);
        while !words.is_empty() {
            let used = match query.common_option(words)? {
                Some(used) => used,
                None if is_search => query.search_option(words, set)?,
                None if may_store => query.store_option(words)?,
                None => return Err(Error::SYNTAX),
            };
            words = &words[used..];
        }
        query.check(args[0], is_search)?;
        Ok(query)
    }

    pub fn details(&self) -> usize {
        [self.with_distance, self.with_hash, self.with_point].into_iter().map(usize::from).sum()
    }

    /// How many words it took, if it knows the first.
    fn common_option(&mut self, words: &[&[u8]]) -> Result<Option<usize>, Error> {
        match (&words[0].to_ascii_lowercase()[..], &words[1..]) {
            (b"withdist", _) => self.with_distance = true,
            (b"withhash", _) => self.with_hash = true,
            (b"withcoord", _) => self.with_point = true,
            (b"any", _) => self.any = true,
            (b"asc", _) => self.order = Some(Order::NearestFirst),
            (b"desc", _) => self.order = Some(Order::FarthestFirst),
            (b"count", [count, ..]) => {
                let count = usize::try_from(args::integer(count)?).ok().filter(|count| *count > 0);
                self.count = Some(count.ok_or(Error::new("ERR COUNT must be > 0"))?);
                return Ok(Some(2));
            }
            _ => return Ok(None),
        }
        Ok(Some(1))
    }

    fn store_option(&mut self, words: &[&'a [u8]]) -> Result<usize, Error> {
        let [option, key, ..] = words else { return Err(Error::SYNTAX) };
        self.stores_distance =
            args::choose(option, &[("store", false), ("storedist", true)]).ok_or(Error::SYNTAX)?;
        self.destination = Some(key);
        Ok(2)
    }

    fn search_option(&mut self, words: &[&[u8]], set: Option<&SortedSet>) -> Result<usize, Error> {
        let shape = self.shape.map(|(shape, _)| shape);
        Ok(match (&words[0].to_ascii_lowercase()[..], &words[1..], shape) {
            (b"storedist", ..) if self.destination.is_some() => {
                self.stores_distance = true;
                1
            }
            (b"frommember", [member, ..], _) if self.from_member || self.center.is_none() => {
                self.center_on(member, set)?;
                2
            }
            (b"fromlonlat", [longitude, latitude, ..], _) if !self.from_member => {
                self.center = Some(arguments::point(longitude, latitude)?);
                3
            }
            (b"byradius", [radius, unit, ..], None | Some(Shape::Circle { .. })) => {
                self.shape = Some(arguments::circle(radius, unit)?);
                3
            }
            (b"bybox", [width, height, unit, ..], None | Some(Shape::Box { .. })) => {
                self.shape = Some(arguments::rectangle(width, height, unit)?);
                4
            }
            _ => return Err(Error::SYNTAX),
        })
    }

    fn center_on(&mut self, member: &[u8], set: Option<&SortedSet>) -> CommandResult {
        const UNKNOWN: Error = Error::new("ERR could not decode requested zset member");
        self.center = set.map(|set| set.score(member).map(point_of).ok_or(UNKNOWN)).transpose()?;
        self.from_member = true;
        Ok(())
    }

    fn check(&self, name: &[u8], is_search: bool) -> CommandResult {
        if self.destination.is_some() && self.details() > 0 {
            let what = if is_search { "GEOSEARCHSTORE" } else { "STORE option in GEORADIUS" };
            let options = "WITHDIST, WITHHASH and WITHCOORD options";
            Err(format!("ERR {what} is not compatible with {options}").into())
        } else if self.center.is_none() && !self.from_member {
            let text = "ERR exactly one of FROMMEMBER or FROMLONLAT can be specified for ";
            Err(Error::quoting(text, name, ""))
        } else if is_search && self.shape.is_none() {
            let text = "ERR exactly one of BYRADIUS and BYBOX can be specified for ";
            Err(Error::quoting(text, name, ""))
        } else if self.any && self.count.is_none() {
            Err(Error::new("ERR the ANY argument requires COUNT argument"))
        } else {
            Ok(())
        }
    }
}
