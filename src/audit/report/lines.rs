//! The lines of the user's code that make a finding.

use indexmap::IndexSet;

use super::model::ReportedEvent;
use crate::audit::event::{EventId, Intent};
use crate::audit::history::{RecordKind, Site};

/// Two clients' two steps each. Of a longer story, the last are named.
const LINES_MAX: usize = 4;

/// Each with what was done there, in the order in which they ran.
pub struct Lines<'a>(Vec<(&'static str, &'a Site)>);

impl<'a> Lines<'a> {
    pub fn of(events: &'a [ReportedEvent], culprits: Option<[EventId; 2]>) -> Self {
        let line = |event: &'a ReportedEvent| {
            Some((deed(event)?, event.sites.first().filter(|site| !site.file.is_empty())?))
        };
        let line_of = |id: &EventId| events.iter().find(|event| event.id == *id).and_then(line);
        let of_culprits = culprits.and_then(|ids| ids.iter().map(line_of).collect());
        Self(of_culprits.unwrap_or_else(|| {
            let all: IndexSet<_> = events.iter().filter_map(line).collect();
            all.iter().skip(all.len().saturating_sub(LINES_MAX)).copied().collect()
        }))
    }

    pub fn sites(&self) -> Vec<Site> {
        self.0.iter().map(|(_, site)| (*site).clone()).collect()
    }

    /// Such as `unlocked at OrderService.java:66, and written at OrderService.java:64`.
    pub fn sentence(&self) -> Option<String> {
        let has_several_threads = self.0.iter().any(|(_, site)| site.thread != self.0[0].1.thread);
        // If one line of the user's did it all, the mistake may be in what that line calls.
        let is_one_line = self.0.iter().all(|(_, site)| site.place() == self.0[0].1.place());
        let part = |(deed, site): &(&str, &Site)| {
            let mut place = site.place().unwrap_or_default();
            place.extend(site.called_from.as_ref().map(|outer| format!(" (from {outer})")));
            let library = site.library.as_ref().filter(|_| is_one_line);
            place.extend(library.map(|library| format!(" through {library}")));
            match has_several_threads && !site.thread.is_empty() {
                true => format!("{deed} at {place} by {}", site.thread),
                false => format!("{deed} at {place}"),
            }
        };
        let mut parts: Vec<_> = self.0.iter().map(part).collect();
        let last = parts.pop()?;
        Some(if parts.is_empty() { last } else { format!("{}, and {last}", parts.join(", ")) })
    }
}

fn deed(event: &ReportedEvent) -> Option<&'static str> {
    Some(match event.intent? {
        Intent::Take if event.action == RecordKind::Refused => "refused",
        Intent::Take => "locked",
        Intent::Renew => "renewed",
        Intent::Release => "unlocked",
        Intent::Check => "checked",
        Intent::Wait => "waiting",
        Intent::Read => "read",
        Intent::Write => "written",
    })
}
