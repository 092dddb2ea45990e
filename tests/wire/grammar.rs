//! Expands `script_grammar.txt`, which explains its own format.

use std::collections::HashMap;

const DEPTH_MAX: usize = 7;

/// Each rule's ways to expand, each as often as its weight says.
pub struct Grammar(HashMap<&'static str, Vec<&'static str>>);

impl Grammar {
    pub fn of_scripts() -> Self {
        let mut rules = HashMap::<_, Vec<_>>::new();
        let mut rule = "";
        for line in include_str!("script_grammar.txt").lines() {
            match line.strip_prefix("  ").and_then(|way| way.split_once(' ')) {
                Some((weight, way)) => {
                    rules.entry(rule).or_default().extend([way].repeat(weight.parse().unwrap()));
                }
                None => rule = line,
            }
        }
        Self(rules)
    }

    pub fn expand(&self, text: &str, random: &mut fastrand::Rng) -> String {
        self.expand_at(0, text, random).replace("\\n", "\n")
    }

    fn expand_at(&self, depth: usize, text: &str, random: &mut fastrand::Rng) -> String {
        let mut pieces = text.split('$');
        let mut expanded = pieces.next().unwrap().to_owned();
        for piece in pieces {
            let rest = piece.trim_start_matches(|letter: char| letter.is_ascii_lowercase());
            let ways = &self.0[&piece[..piece.len() - rest.len()]];
            let way = if depth > DEPTH_MAX { ways[0] } else { ways[random.usize(..ways.len())] };
            expanded += &self.expand_at(depth + 1, way, random);
            expanded += rest;
        }
        expanded
    }
}
