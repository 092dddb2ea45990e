//! The output of a running server's nodes, put into one order.
//!
//! Whoever reads a node also sends it a *marker* several times a second: a command whose line ends with
//! a word of ours. It shows that all earlier lines have come, and moves an idle shadow's clock.

use std::collections::VecDeque;

use super::assembler::Assembler;
use super::line::{Line, LineError};
use super::lines::{Lines, RawLine};
use super::step::Step;
use super::watcher::Watcher;
use crate::audit::Auditor;
use crate::audit::report::{CommandEnd, Report};

/// Past this, one node's steps no longer wait for a silent node's, and that node has a gap.
const QUEUED_BYTES_MAX: usize = 64 * 1024 * 1024;
/// What a queued step costs beside its commands.
const ITEM_BYTES: usize = 256;
/// The other commands that are sent beside each marker.
const OWN_COMMANDS: [&[u8]; 2] = [b"] \"HELLO\" \"2\"", b"] \"TIME\""];

/// What the reader of one node has to tell, in order.
pub enum News {
    /// `MONITOR` has begun. The node's keys are listed between this and the first marker.
    Connected,
    Listed {
        db: usize,
        keys: Vec<Vec<u8>>,
    },
    /// It may have keys that were not listed.
    NotAllListed,
    /// How far its clock is ahead of ours.
    ClockOffset {
        micros: i64,
    },
    Output(Vec<u8>),
    /// The output has broken off.
    Lost,
}

enum Item {
    Step(Step),
    Marker { micros: i64 },
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Phase {
    #[default]
    Disconnected,
    Listing,
    Following,
}

#[derive(Default)]
struct Feed {
    phase: Phase,
    lines: Lines,
    assembler: Assembler,
    offset_micros: i64,
    queue: VecDeque<Item>,
    queued_bytes: usize,
}

pub struct Live {
    watcher: Watcher,
    feeds: Vec<Feed>,
    /// The end of a marker's line.
    marker: Vec<u8>,
}

impl Item {
    fn micros(&self) -> i64 {
        match self {
            Self::Step(step) => step.micros(),
            Self::Marker { micros } => *micros,
        }
    }

    fn bytes(&self) -> usize {
        ITEM_BYTES + if let Self::Step(step) = self { step.commands.heap_bytes() } else { 0 }
    }
}

impl Live {
    pub fn new(auditor: Auditor, nodes: usize, is_cluster: bool, marker: &str) -> Self {
        Self {
            watcher: Watcher::new(auditor, nodes, is_cluster),
            feeds: (0..nodes).map(|_| Feed::default()).collect(),
            marker: format!("\"{marker}\"").into(),
        }
    }

    pub fn watcher(&self) -> &Watcher {
        &self.watcher
    }

    /// Whether every node's keys are listed, so that all that is sent from now on is judged.
    pub fn is_following(&self) -> bool {
        self.feeds.iter().all(|feed| feed.phase == Phase::Following)
    }

    pub fn hear(&mut self, node: usize, news: News) {
        match news {
            News::Connected => {
                self.lose(node);
                self.watcher.replays[node].assume_empty();
                self.feeds[node].phase = Phase::Listing;
            }
            _ if self.feeds[node].phase == Phase::Disconnected => {}
            News::Listed { db, keys } => {
                keys.iter().for_each(|key| self.watcher.replays[node].list(db, key));
            }
            News::NotAllListed => self.watcher.replays[node].doubt_the_rest(),
            News::ClockOffset { micros } => self.feeds[node].offset_micros = micros,
            News::Output(bytes) => self.read(node, &bytes),
            News::Lost => self.lose(node),
        }
        self.replay_in_order(false);
    }

    /// The report at the end. `ended` is for a command that has ended while we watched, and has the
    /// addresses of the clients that each node still has: any other's lock can no longer be released.
    pub fn finish(
        mut self,
        command: Option<CommandEnd>,
        connected: Option<Vec<Vec<Vec<u8>>>>,
    ) -> Report {
        self.replay_in_order(true);
        let Some((command, connected)) = command.zip(connected).filter(|_| self.is_following())
        else {
            return self.watcher.report(command);
        };
        let ids =
            self.feeds.iter().zip(&connected).enumerate().flat_map(|(node, (feed, addresses))| {
                addresses
                    .iter()
                    .filter_map(move |address| Some((node, feed.assembler.clients.id_of(address)?)))
            });
        self.watcher.final_report(command, &ids.collect::<Vec<_>>())
    }

    fn read(&mut self, node: usize, bytes: &[u8]) {
        let mut lines = std::mem::take(&mut self.feeds[node].lines);
        let outcome = lines.split(bytes, |raw| self.read_line(node, raw));
        self.feeds[node].lines = lines;
        if outcome.is_err() {
            // No server is known to send such a line, and nothing says what it stood for.
            self.lose(node);
            self.feeds[node].phase = Phase::Following;
        }
    }

    fn read_line(&mut self, node: usize, raw: RawLine<'_>) -> Result<(), LineError> {
        let Some(line) = Line::parse(raw.text)? else { return Ok(()) };
        let is_alone = self.feeds.len() == 1;
        let (watcher, Feed { phase, assembler, queue, queued_bytes, .. }) =
            (&mut self.watcher, &mut self.feeds[node]);
        let mut enqueue = |item: Item| {
            *queued_bytes += item.bytes();
            queue.push_back(item);
        };
        let mut emit = |step: &Step| match *phase {
            Phase::Listing => watcher.replays[node].skip(step, &mut watcher.counts),
            _ if is_alone => watcher.step(node, step),
            _ => enqueue(Item::Step(step.clone())),
        };
        if line.is_in_script() {
            return assembler.push(&line, raw.is_clipped, &mut emit);
        }
        if raw.text.ends_with(&self.marker) {
            assembler.interrupt(&mut emit);
            *phase = Phase::Following;
            match is_alone {
                true => watcher.replays[node].advance_to(line.micros),
                false => enqueue(Item::Marker { micros: line.micros }),
            }
        } else if !OWN_COMMANDS.iter().any(|own| raw.text.ends_with(own)) {
            assembler.push(&line, raw.is_clipped, &mut emit)?;
        }
        Ok(())
    }

    fn lose(&mut self, node: usize) {
        if self.feeds[node].phase == Phase::Disconnected {
            return;
        }
        self.replay_in_order(false);
        let feed = &mut self.feeds[node];
        feed.assembler.finish(true, &mut |_| {});
        feed.assembler.clients.forget_all();
        (feed.phase, feed.lines, feed.queue, feed.queued_bytes) = Default::default();
        self.watcher.gap(node);
    }

    /// Replays the earliest step, for as long as no node can still send an earlier one.
    fn replay_in_order(&mut self, is_final: bool) {
        loop {
            let is_silent = |feed: &Feed| feed.phase == Phase::Following && feed.queue.is_empty();
            if let Some(silent) = self.feeds.iter().position(is_silent) {
                let queued_bytes: usize = self.feeds.iter().map(|feed| feed.queued_bytes).sum();
                if !is_final && queued_bytes <= QUEUED_BYTES_MAX {
                    return;
                }
                if !is_final {
                    self.watcher.gap(silent);
                    return self.replay_in_order(true);
                }
            }
            let heads = self.feeds.iter().enumerate().filter_map(|(node, feed)| {
                Some((feed.queue.front()?.micros() - feed.offset_micros, node))
            });
            let Some((micros, node)) = heads.min() else { return };
            // A lease that ends on one node is told before a later step on another.
            for (feed, replay) in self.feeds.iter().zip(&mut self.watcher.replays) {
                if let Some(next) = feed.queue.front() {
                    replay.advance_to(next.micros().min(micros + feed.offset_micros));
                }
            }
            let feed = &mut self.feeds[node];
            let Some(item) = feed.queue.pop_front() else { return };
            feed.queued_bytes -= item.bytes();
            if let Item::Step(step) = item {
                self.watcher.step(node, &step);
            }
        }
    }
}
