//! `lockyard explore` and `run --replay`, on a command that has no package.

#[cfg_attr(windows, path = "relay_windows.rs")]
mod relay;
mod rig;
mod seller;
mod verdicts;

use std::sync::mpsc;

use sysinfo::{Pid, ProcessesToUpdate, System};

use self::rig::{Outcome, Run, start};
use self::seller::{Bug, Form};
use crate::process::{Finished, eventually, lockyard};

fn run_seller(arguments: &[&str], form: Form, bug: Option<Bug>) -> Outcome {
    start(arguments, move |run| Some(seller::test(run, form, bug))).finish()
}

fn correct(run: &Run) -> u8 {
    seller::test(run, Form::String, None)
}

fn pid(text: &str) -> Pid {
    text.parse().unwrap()
}

fn has_ended(process: Pid) -> bool {
    let (mut system, ours) = (System::new(), Pid::from_u32(std::process::id()));
    system.refresh_processes(ProcessesToUpdate::Some(&[process, ours]), true);
    assert!(system.process(ours).is_some(), "processes cannot be listed");
    system.process(process).is_none()
}

fn assert_bugs_are_told_from_correct_code(options: &[&str], form: Form) {
    let arguments = [&["explore"], options].concat();
    run_seller(&arguments, form, Some(Bug::IgnoresRefusal))
        .assert_found(66, &["ignored-refusal under rival"]);
    let leaky = run_seller(&arguments, form, Some(Bug::HasNoFinally));
    leaky.assert_found(66, &["leaked-lock under work-error"]);
    leaky.assert_said("-> MISHAP ");
    let mended = run_seller(&arguments, form, None);
    mended.assert_found(0, &[]);
    for mishap in ["rival", "acquire-error", "lost-reply", "takeover", "work-error"] {
        assert_eq!(mended.outcomes(mishap), ["survived"], "{mishap}");
    }
}

#[test]
fn it_works_on_a_string_lock_behind_a_password() {
    assert_bugs_are_told_from_correct_code(&["--requirepass", "sesame"], Form::String);
}

#[test]
fn it_works_on_a_hash_lock() {
    assert_bugs_are_told_from_correct_code(&[], Form::Hash);
}

#[test]
fn it_works_on_a_sorted_set_that_marks_its_writer() {
    assert_bugs_are_told_from_correct_code(&[], Form::SortedSet);
}

#[test]
fn it_works_on_a_lock_whose_token_is_its_deadline() {
    assert_bugs_are_told_from_correct_code(&[], Form::Deadline);
}

#[test]
fn it_works_on_a_native_lock() {
    assert_bugs_are_told_from_correct_code(&[], Form::Native);
}

#[test]
fn it_works_on_redlock() {
    assert_bugs_are_told_from_correct_code(&["--nodes", "3"], Form::Redlock);
}

#[test]
fn it_works_in_a_cluster() {
    assert_bugs_are_told_from_correct_code(&["--nodes", "3", "--cluster"], Form::Hash);
}

#[test]
fn it_works_through_sentinel() {
    assert_bugs_are_told_from_correct_code(&["--sentinel", "mymaster"], Form::String);
}

#[test]
fn a_finding_says_how_to_replay_it_and_mended_code_passes_that() {
    let bug = Some(Bug::IgnoresRefusal);
    let found = run_seller(&["explore", "--mishaps", "Rival"], Form::String, bug);
    found.assert_said("Induced by: rival: another client held the lock first");
    let command = if cfg!(windows) { "./tests" } else { "sh -c " };
    found
        .assert_said(&format!("Replay: lockyard run --replay 'rival:lock:stock:7#1' -- {command}"));
    found.assert_said("SET lock:stock:7 rival PX 30000");
    found.assert_said("rival   lock\nFAILED  lock:stock:7");
    let replay = ["run", "--replay", found.report["findings"][0]["replay"].as_str().unwrap()];
    for _ in 0..20 {
        run_seller(&replay, Form::String, bug).assert_found(66, &["ignored-refusal under rival"]);
    }
    let mended = run_seller(&replay, Form::String, None);
    mended.assert_found(0, &[]);
    assert_eq!(mended.finished.output, ["the output"]);
}

#[test]
fn a_replay_that_finds_no_place_does_not_pass() {
    let lost = run_seller(&["run", "--replay", "rival:lock:other#1"], Form::String, None);
    lost.assert_said("The command has no hold number 1 of lock:other");
    assert_eq!(lost.finished.status, Some(67));
}

#[test]
fn an_allowance_accepts_a_finding() {
    let arguments = ["explore", "--audit-allow", "ignored-refusal=lock:stock:*"];
    let outcome = run_seller(&arguments, Form::String, Some(Bug::IgnoresRefusal));
    outcome.assert_found(0, &["ignored-refusal under rival"]);
    assert_eq!(outcome.report["warnings"], serde_json::json!([]));
}

#[test]
fn a_first_run_that_fails_is_shown_and_gives_its_status() {
    let outcome = start(&["explore"], |run| Some(correct(run) + 3)).finish();
    outcome.assert_found(3, &[]);
    outcome.assert_said("| the output");
    outcome.assert_said("the command must pass before it can be explored");
    assert_eq!(outcome.report["runs"], 1);
}

#[test]
fn a_command_with_no_lock_is_run_once() {
    let outcome = start(&["explore"], |_| Some(0)).finish();
    outcome.assert_found(67, &[]);
    assert_eq!(outcome.report["runs"], 1);
}

#[test]
fn a_flaky_command_is_called_so_and_no_mishap_is_blamed() {
    let outcome = start(&["explore"], |run| Some(correct(run) | u8::from(run.number % 2 == 0)));
    let outcome = outcome.finish();
    outcome.assert_found(0, &[]);
    outcome.assert_said("The command is flaky");
}

#[test]
fn the_budget_lists_what_was_not_tried() {
    let outcome = run_seller(&["explore", "--budget", "0s"], Form::String, None);
    outcome.assert_found(0, &[]);
    outcome.assert_said("The budget ran out");
    assert_eq!(
        (outcome.outcomes("rival"), &outcome.report["runs"]),
        (vec!["not-tried"], &1.into())
    );
}

#[test]
fn a_run_that_hangs_is_ended_with_its_processes_and_the_rest_are_made() {
    let (hung, children) = mpsc::channel();
    let waits_for_the_sale = move |run: &Run| match correct(run) {
        1 if run.number == 3 => hung.send(pid(run.variable("CHILD"))).map(|()| None).unwrap(),
        status => Some(status),
    };
    let outcome = start(&["explore"], waits_for_the_sale).finish();
    outcome.assert_found(0, &[]);
    outcome.assert_said("A run under rival hung, and was ended");
    assert_eq!(
        [outcome.outcomes("rival"), outcome.outcomes("takeover")],
        [["failed"], ["survived"]]
    );
    let child = children.recv().unwrap();
    eventually(|| has_ended(child));
}

#[test]
fn an_interrupt_keeps_what_was_found() {
    let (waiting, children) = mpsc::channel();
    // Two runs with no mishap, one with the rival, and its repetition.
    let running = start(&["explore"], move |run| match run.number {
        ..=4 => Some(seller::test(run, Form::String, Some(Bug::IgnoresRefusal))),
        _ => waiting.send(pid(run.variable("CHILD"))).map(|()| None).unwrap(),
    });
    let child = children.recv().unwrap();
    running.process.interrupt();
    let outcome = running.finish();
    outcome.assert_said("violation ignored-refusal on lock:stock:7");
    outcome.assert_said("It was interrupted");
    #[cfg(unix)]
    assert_eq!(outcome.finished.killed_by, Some(rustix::process::Signal::INT));
    #[cfg(windows)]
    assert_eq!(outcome.finished.status, Some(130));
    assert_eq!(
        [outcome.outcomes("rival"), outcome.outcomes("takeover")],
        [["failed"], ["not-tried"]]
    );
    eventually(|| has_ended(child));
}

#[test]
fn a_wrong_option_is_refused_with_the_reason() {
    for (arguments, words) in [
        ("explore", "give the command after '--'"),
        ("explore --mishaps rivals -- true", "unknown mishap 'rivals'; the mishaps are rival,"),
        ("explore --mishaps -- true", "'--mishaps' takes one value"),
        ("explore --replay rival:lock#1 -- true", "'--replay' is an option of 'run'"),
        ("explore --budget 10 -- true", "'--budget' takes a time with its unit"),
        ("run --replay rival -- true", "MISHAP:KEY#NUMBER[@TEST]"),
    ] {
        let arguments: Vec<_> = arguments.split(' ').collect();
        Finished::of(&mut lockyard(&arguments)).assert_said(125, words);
    }
}
