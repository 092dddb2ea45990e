//! A lock that is one field of a shared hash, with a lease of its own.

use super::Story;

const TAKE: &str =
    "a HSETNX tasks app.lock.backup $A; a HPEXPIRE tasks 3000 FIELDS 1 app.lock.backup";
const RELEASE: &str = "a HDEL tasks app.lock.backup";

fn overruns(between: &str) -> Option<String> {
    let story = Story::told(&format!("{TAKE}; {between}; {RELEASE}"));
    let overran = story.rules().contains("lease-overrun");
    overran.then(|| story.finding("lease-overrun")["induced_by"].as_str().unwrap_or("").into())
}

#[test]
fn a_release_after_the_fields_lease_has_ended_is_an_overrun() {
    assert_eq!(overruns("wait 2999"), None);
    assert_eq!(overruns("wait 3000").unwrap(), "YARD.CLOCK ADVANCE 3000");
    assert_eq!(overruns("b HSET tasks result 1; wait 5000").unwrap(), "YARD.CLOCK ADVANCE 5000");
    assert_eq!(overruns("wait 2000; a HEXPIRE tasks 3 FIELDS 1 app.lock.backup; wait 2000"), None);
}

#[test]
fn a_lease_that_a_test_ends_is_laid_to_that_test() {
    for fault in ["YARD.EXPIRE tasks FIELD app.lock.backup", "YARD.EXPIRE tasks"] {
        assert_eq!(overruns(&format!("test {fault}")).unwrap(), fault);
    }
    let cause = overruns("test YARD.FAULT ADD BEFORE HDEL EXPIRE").unwrap();
    assert!(cause.contains("BEFORE HDEL EXPIRE"), "{cause}");
}

#[test]
fn the_end_of_another_fields_lease_leaves_the_lock_alone() {
    let other = "b HSETEX tasks PX 100 FIELDS 1 result 1";
    assert_eq!(overruns(&format!("{other}; wait 200")), None);
    assert_eq!(overruns(&format!("{other}; test YARD.EXPIRE tasks FIELD result; wait 200")), None);
}
