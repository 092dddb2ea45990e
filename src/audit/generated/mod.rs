//! Seeded lock programs, correct and buggy, run through the server's I/O-free layers.
//!
//! `page.md` tells the method. `GENERATED_PROGRAMS=500` runs so many of each family, and then looks
//! for false findings only.

mod captures;
mod companion;
mod one_lock;
mod score;
mod scripts;
mod server;
mod several_locks;

use std::thread;

use fastrand::Rng;

use crate::testing::assert_page_is_current;
use companion::Companion;
use score::{Outcome, Score};
use server::Servers;

struct Family {
    /// Stands for its figures in `page.md`.
    name: &'static str,
    run: fn(Rng, Option<Companion>, &mut Servers) -> Outcome,
    programs: usize,
    has_companion: bool,
    /// The most correct programs that may draw advice, in percent.
    advice_ceiling: usize,
}

const FAMILIES: [Family; 6] = [
    one_lock::FAMILY,
    several_locks::FAMILY,
    one_lock::WITH_COMPANION,
    several_locks::WITH_COMPANION,
    one_lock::DISTRACTED,
    one_lock::DISTRACTED_WITH_COMPANION,
];

impl Family {
    fn score(&self, programs: usize) -> Score {
        let threads = thread::available_parallelism().map_or(1, usize::from);
        let run_share = |first: usize| {
            let mut servers = Servers::default();
            let run = |seed| {
                let rng = Rng::with_seed(seed as u64);
                let companion = self.has_companion.then(|| Companion::random(&rng));
                (seed, (self.run)(rng, companion, &mut servers))
            };
            (first..programs).step_by(threads).map(run).collect::<Vec<_>>()
        };
        thread::scope(|scope| {
            let shares: Vec<_> =
                (0..threads).map(|first| scope.spawn(move || run_share(first))).collect();
            shares.into_iter().flat_map(|share| share.join().unwrap()).collect()
        })
    }
}

fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

#[test]
fn generated_programs_draw_no_false_finding_and_their_bugs_are_caught() {
    let asked_for = std::env::var("GENERATED_PROGRAMS").ok();
    let asked_for: Option<usize> = asked_for.map(|count| count.parse().unwrap());
    let mut page = include_str!("page.md").to_string();
    let mut failures = Vec::new();
    for family in FAMILIES {
        let score = family.score(asked_for.unwrap_or(family.programs));
        let figures = score.figures(family.advice_ceiling);
        println!("{figures}\n");
        page = page.replace(&format!("{{{}}}", family.name), &figures);
        if asked_for.is_none() {
            failures.extend(score.shortfalls(family.advice_ceiling));
        }
        failures.extend(score.false_findings);
    }
    assert!(failures.is_empty(), "{} failures:\n{}", failures.len(), failures.join("\n"));
    if asked_for.is_none() {
        assert_page_is_current("docs/catch-rates.md", &page);
    }
}
