//! Seeded lock programs, correct and buggy, run through the server's I/O-free layers.

mod noise;
mod program;
mod run;
mod stage;
mod truth;

use std::collections::BTreeMap;

use fastrand::Rng;

use super::report::Finding;
use program::{Bug, Program};
use run::Run;
use stage::Stage;

const PROGRAMS: u64 = 10_000;

/// Programs in which the bug's rule was really broken, and those of them that drew it.
#[derive(Clone, Copy, Default)]
struct Tally {
    broken: u32,
    caught: u32,
}

impl Tally {
    fn spell(self) -> String {
        format!("{}% of {}", 100 * self.caught / self.broken.max(1), self.broken)
    }
}

#[test]
fn generated_programs_draw_no_false_finding_and_the_docs_say_what_is_caught() {
    let mut stages = BTreeMap::new();
    let mut tallies = BTreeMap::<Bug, [Tally; 2]>::new();
    let mut false_findings = Vec::new();
    for seed in 0..PROGRAMS {
        let mut rng = Rng::with_seed(seed);
        let program = Program::random(&mut rng);
        let stage = stages.entry(program.nodes).or_insert_with(|| Stage::new(program.nodes));
        stage.reset();
        let broken = Run::run(&program, stage, rng);
        let is_as_meant = program.bug.is_some() || broken.is_empty();
        assert!(is_as_meant, "seed {seed} should be correct, but broke {broken:?}: {program:?}");

        let findings = stage.auditor().final_report(None).findings;
        let lock_keys: Vec<_> =
            (0..program.keys).map(|key| program.key.replace("{}", &key.to_string())).collect();
        let is_true = |finding: &&Finding| {
            broken.contains(&finding.rule.name) && lock_keys.contains(&finding.key)
        };
        let tell =
            |finding| format!("seed {seed}: {program:?}\nbroke {broken:?}, and drew\n{finding}");
        false_findings.extend(findings.iter().filter(|finding| !is_true(finding)).map(tell));
        if let Some(bug) = program.bug.filter(|bug| broken.contains(&bug.rule())) {
            let tally =
                &mut tallies.entry(bug).or_default()[usize::from(!program.has_telling_name)];
            tally.broken += 1;
            tally.caught +=
                u32::from(findings.iter().any(|finding| finding.rule.name == bug.rule()));
        }
    }
    let row = |(bug, [named, unnamed]): (&Bug, &[Tally; 2])| {
        format!(
            "| {} | `{}` | {} | {} |\n",
            bug.description(),
            bug.rule(),
            named.spell(),
            unnamed.spell()
        )
    };
    let table: String = tallies.iter().map(row).collect();
    println!("{table}");
    let count = false_findings.len();
    assert!(count == 0, "{count} false findings:\n{}", false_findings[..count.min(5)].join("\n"));
    let page = include_str!("page.md").replace("{one_lock}\n", &table);
    crate::testing::assert_page_is_current("docs/catch-rates.md", &page);
}
