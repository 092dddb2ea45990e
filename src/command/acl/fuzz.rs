//! Any bytes as an ACL file.

use super::load::read_lines;
use super::rules::RuleReader;
use crate::config::Config;
use crate::node::acl::{KeyPermission, User};

/// An error must be one line, and users that load must load the same from what `ACL SAVE` writes.
pub fn fuzz(data: &[u8]) {
    let reader = RuleReader::new(&Config::default());
    let users = match read_lines(reader, data) {
        Ok(users) => users,
        Err((_, reason)) => return assert!(!reason.contains(char::is_control), "{reason:?}"),
    };
    for user in users.values() {
        for selector in user.all_selectors() {
            selector.allows_key(data, KeyPermission::READ);
            selector.allows_channel(data, false);
        }
        let again = read_lines(reader, &user.saved_line()).expect("a saved user loads");
        assert_eq!(again[&user.name].saved_line(), user.saved_line());
        assert_eq!(allowed_rows(&again[&user.name]), allowed_rows(user));
    }
}

fn allowed_rows(user: &User) -> Vec<bool> {
    let rows = || 0..crate::command::table::row_count();
    let selectors = user.all_selectors();
    selectors.flat_map(|one| rows().map(|id| one.commands.allows(id, Some(b"0")))).collect()
}

#[test]
fn random_rules_are_refused_or_survive_a_save() {
    let words: Vec<_> = "on off nopass resetpass reset >a <a >b #00 ~* ~a* %R~* %W~* %RW~* %R~a %W~a \
        %R % ~ allkeys resetkeys &* &c & resetchannels +@all -@all +@read -@slow +@admin -@connection \
        +get -GET +config -config +config|get -config|set +select|0 -select +select| -bgsave \
        +latency|latest +nope + ( ) () (+get (~* ~b) +set) (\"+get\") ~\"a ~'a' ~a\\ ~\u{e9} \x01 \
        clearselectors"
        .split(' ')
        .collect();
    let (mut random, mut loaded) = (fastrand::Rng::with_seed(1), 0);
    for _ in 0..3000 {
        let rules: Vec<_> = (0..random.usize(..7)).filter_map(|_| random.choice(&words)).collect();
        let line = rules.iter().fold("user u".to_owned(), |line, rule| line + " " + rule);
        println!("{line}");
        fuzz(line.as_bytes());
        loaded +=
            usize::from(read_lines(RuleReader::new(&Config::default()), line.as_bytes()).is_ok());
    }
    assert!((1000..2500).contains(&loaded), "{loaded}");
}
