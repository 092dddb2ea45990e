//! The auditor, told stories of who sent what.

mod across_keys;
mod callers;
mod correct;
mod data_shapes;
mod field_leases;
mod forms;
mod hazards;
mod limits;
mod programs;
mod recognition;
mod report;
mod sites;
mod staging;
mod suite;
mod violations;

use std::collections::HashMap;
use std::fs::File;
use std::io::Write;
use std::{env, thread};

use lockyard::{Builder, Lockyard};
use serde_json::Value;

use crate::rig::{CLOSED, Wire, frozen};

/// Words that stand for longer ones in a story.
const SHORT_FOR: &[(&str, &str)] = &[
    ("$A", "5f0c1b9e-41d7-4c1a-8a55-0d6a4f1b7c2e"),
    ("$B", "b7e2a6d3-90c4-47fb-b1de-63f5c8a02d19"),
    ("$C", "2d94c7f1-6ab8-4e03-9c27-e8b15a7d30f6"),
    (
        "RELEASE!",
        r#"EVAL "if redis.call('get',KEYS[1])==ARGV[1] then return redis.call('del',KEYS[1]) end return 0" 1"#,
    ),
    (
        "RENEW!",
        r#"EVAL "if redis.call('get',KEYS[1])==ARGV[1] then return redis.call('pexpire',KEYS[1],3000) end return 0" 1"#,
    ),
    (
        "ENTER!",
        r#"EVAL "if redis.call('exists',KEYS[1])==1 and redis.call('hexists',KEYS[1],ARGV[1])==0 then return redis.call('pttl',KEYS[1]) end redis.call('hincrby',KEYS[1],ARGV[1],1) redis.call('pexpire',KEYS[1],3000)" 1"#,
    ),
    (
        "READ!",
        r#"EVAL "if redis.call('hget',KEYS[1],'mode')~='write' then redis.call('hset',KEYS[1],'mode','read') redis.call('hincrby',KEYS[1],ARGV[1],1) redis.call('pexpire',KEYS[1],3000) end" 1"#,
    ),
    (
        "LEAVE!",
        r#"EVAL "if redis.call('hexists',KEYS[1],ARGV[1])==1 and redis.call('hincrby',KEYS[1],ARGV[1],-1)==0 then redis.call('hdel',KEYS[1],ARGV[1]) end" 1"#,
    ),
];

pub struct Story {
    yard: Lockyard,
    /// By name and node.
    clients: HashMap<(String, usize), Wire>,
    /// Each step so far: its client, its node and its command.
    told: Vec<(String, usize, String)>,
}

/// `conformance/watch` tells the same stories to real servers, from the file that `$STORIES` names.
impl Drop for Story {
    fn drop(&mut self) {
        if let Some(path) = env::var_os("STORIES") {
            let story = serde_json::json!({"test": thread::current().name(), "steps": self.told});
            let mut file = File::options().create(true).append(true).open(path).unwrap();
            file.write_all(format!("{story}\n").as_bytes()).unwrap();
        }
    }
}

impl Story {
    pub fn new(builder: Builder) -> Self {
        let yard = builder.option("audit", ["yes"]).start().unwrap();
        Self { yard, clients: HashMap::new(), told: Vec::new() }
    }

    pub fn told(steps: &str) -> Self {
        let mut story = Self::new(frozen());
        story.tell(steps);
        story
    }

    /// Steps are parted by `;` or a line end. Each is a client's name, then after `@` the nodes if
    /// not the first, then a command. `wait ms` moves the clock. Gives the last reply.
    ///
    /// Before the command, `[thread]` or `[thread origin call line method...]` says who sends it.
    #[track_caller]
    pub fn tell(&mut self, steps: &str) -> String {
        let mut reply = String::new();
        for step in steps.split([';', '\n']).map(str::trim).filter(|step| !step.is_empty()) {
            assert!(!reply.starts_with('-'), "{reply:?} before {step}");
            let step = step.replace("wait ", "test YARD.CLOCK ADVANCE ");
            let (who, command) = step.split_once(' ').unwrap();
            let sender = command.strip_prefix('[').and_then(|rest| rest.split_once("] "));
            let command = sender.map_or(command, |(_, command)| command);
            let (name, nodes) = who.split_once('@').unwrap_or((who, "0"));
            let command = SHORT_FOR
                .iter()
                .fold(command.to_string(), |text, (short, long)| text.replace(short, long));
            for node in nodes.bytes().map(|digit| usize::from(digit - b'0')) {
                let connect = || Wire::at(self.yard.node_address(node).unwrap());
                let wire = self.clients.entry((name.into(), node)).or_insert_with(connect);
                sender.into_iter().for_each(|(words, _)| wire.send(&sent_by(words)));
                reply = wire.ask(&command);
                self.told.push((name.into(), node, command.clone()));
                if reply == CLOSED {
                    self.clients.remove(&(name.into(), node));
                }
            }
        }
        reply
    }

    pub fn report(&self) -> Value {
        report(&mut Wire::to(&self.yard))
    }

    /// The rules of its findings, in alphabetical order.
    pub fn rules(&self) -> String {
        let report = self.report();
        let mut rules = column(&report["findings"], "rule");
        rules.sort_unstable();
        rules.join(" ")
    }

    pub fn finding(&self, rule: &str) -> Value {
        let report = self.report();
        let found =
            report["findings"].as_array().unwrap().iter().find(|finding| finding["rule"] == rule);
        found.unwrap_or_else(|| panic!("no {rule} in {report:#}")).clone()
    }
}

/// The thread `-` is one that the companion cannot name. The origin `helper` is `app`, in a file of tests.
/// The first method is the library's, and the test called the last of the others.
fn sent_by(words: &str) -> String {
    let words: Vec<_> =
        words.split(' ').map(|word| if word == "-" { "''" } else { word }).collect();
    match &words[..] {
        [thread, "helper", call, line] => {
            format!("YARD.FROM {thread} {thread} app {call} ShopTest.java {line} helper ''")
        }
        [thread, origin, call, line, methods @ ..] => format!(
            "YARD.FROM {thread} {thread} {origin} {call} Shop.java {line} Shop.sell '{}' '{}'",
            methods.join(" "),
            methods.iter().skip(1).next_back().unwrap_or(&"")
        ),
        _ => format!("YARD.FROM {0} {0}", words[0]),
    }
}

pub fn report(wire: &mut Wire) -> Value {
    let reply = wire.ask("YARD.AUDIT REPORT");
    let bytes: Vec<u8> = reply.split_once('\n').unwrap().1.chars().map(|byte| byte as u8).collect();
    serde_json::from_slice(&bytes).unwrap()
}

/// One text field of each object in an array.
pub fn column<'a>(array: &'a Value, field: &str) -> Vec<&'a str> {
    array.as_array().unwrap().iter().map(|object| object[field].as_str().unwrap()).collect()
}

/// Each story shows a lock, and draws exactly these rules.
#[track_caller]
pub fn assert_draw_on(builder: impl Fn() -> Builder, rules: &str, stories: &[&str]) {
    for steps in stories {
        let mut story = Story::new(builder());
        assert!(!story.tell(steps).starts_with('-'), "{steps}");
        assert_eq!(story.rules(), rules, "{steps}");
        assert_ne!(story.report()["outcome"], "no-locks", "{steps}");
    }
}

#[track_caller]
pub fn assert_draw(rules: &str, stories: &[&str]) {
    assert_draw_on(frozen, rules, stories);
}

/// Each story draws no finding, and exactly this advice.
#[track_caller]
pub fn assert_advise(rules: &str, stories: &[&str]) {
    for steps in stories {
        let report = Story::told(steps).report();
        let mut advice = column(&report["advice"], "rule");
        advice.sort_unstable();
        assert_eq!(
            (column(&report["findings"], "rule"), advice.join(" ")),
            (vec![], rules.into()),
            "{steps}"
        );
    }
}

pub fn five_nodes() -> Builder {
    frozen().nodes(5)
}
