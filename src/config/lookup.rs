//! Finding a directive among those that work here and those that only Redis has.

use super::directive::Directive;
use super::redis_only;
use super::table::SECTIONS;

impl Directive {
    pub fn all() -> impl Iterator<Item = &'static Self> {
        SECTIONS.iter().flat_map(|section| section.directives).chain(redis_only::DIRECTIVES)
    }

    pub fn find(name: &[u8]) -> Option<&'static Self> {
        Self::all().find(|row| row.names().any(|known| name.eq_ignore_ascii_case(known.as_bytes())))
    }
}
