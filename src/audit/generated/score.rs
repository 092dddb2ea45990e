//! What the auditor said of many programs, set against what they really did.

use std::collections::BTreeMap;

/// A bug's row in the table of catch rates.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Row {
    pub place: usize,
    pub description: &'static str,
    /// What counts as catching it.
    pub rule: &'static str,
    /// The least catch rate of each of the family's two columns, in percent.
    pub floors: [usize; 2],
}

/// Of one program.
pub struct Outcome {
    /// If it broke its bug's rule: for each column that it counts in, whether it was caught.
    pub caught: Option<(Row, [Option<bool>; 2])>,
    /// If it is correct: whether it drew advice.
    pub drew_advice: Option<bool>,
    pub false_findings: Vec<String>,
}

#[derive(Clone, Copy, Default)]
struct Rate {
    hits: usize,
    total: usize,
}

impl Rate {
    fn count(&mut self, is_hit: Option<bool>) {
        self.total += usize::from(is_hit.is_some());
        self.hits += usize::from(is_hit == Some(true));
    }

    fn percent(self) -> usize {
        100 * self.hits / self.total.max(1)
    }
}

#[derive(Default)]
pub struct Score {
    caught: BTreeMap<Row, [Rate; 2]>,
    advised: Rate,
    pub false_findings: Vec<String>,
}

/// From outcomes, each with its seed.
impl FromIterator<(usize, Outcome)> for Score {
    fn from_iter<I: IntoIterator<Item = (usize, Outcome)>>(outcomes: I) -> Self {
        let mut score = Self::default();
        for (seed, outcome) in outcomes {
            if let Some((row, columns)) = outcome.caught {
                let rates = score.caught.entry(row).or_default();
                rates.iter_mut().zip(columns).for_each(|(rate, is_caught)| rate.count(is_caught));
            }
            score.advised.count(outcome.drew_advice);
            let told = outcome.false_findings.iter().map(|text| format!("seed {seed}: {text}"));
            score.false_findings.extend(told);
        }
        score
    }
}

impl Score {
    /// The rows of the table, and a sentence on advice.
    pub fn figures(&self, advice_ceiling: usize) -> String {
        let row = |(row, rates): (&Row, &[Rate; 2])| {
            let [first, second] =
                rates.map(|rate| format!("{}% of {}", rate.percent(), rate.total));
            format!("| {} | `{}` | {first} | {second} |\n", row.description, row.rule)
        };
        let table: String = self.caught.iter().map(row).collect();
        let Rate { hits, total } = self.advised;
        format!(
            "{table}\nOf the {total} correct programs, {hits} drew advice. The test allows {advice_ceiling}%."
        )
    }

    pub fn shortfalls(&self, advice_ceiling: usize) -> Vec<String> {
        let mut shortfalls = Vec::new();
        for (Row { description, floors, .. }, rates) in &self.caught {
            let percents = rates.map(Rate::percent);
            if percents.iter().zip(floors).any(|(percent, floor)| percent < floor) {
                shortfalls.push(format!("{description}: {percents:?}% caught, under {floors:?}%"));
            }
        }
        if 100 * self.advised.hits > advice_ceiling * self.advised.total {
            shortfalls.push(format!("over {advice_ceiling}% of correct programs drew advice"));
        }
        shortfalls
    }
}
