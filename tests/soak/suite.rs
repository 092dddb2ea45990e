//! A test suite under the auditor, as a package runs it: a companion, marked tests and call sites.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use lockyard::Lockyard;
use serde_json::Value;

use crate::rig::{OK, RELEASE, Wire};

/// A test's orders go through this, each with its own number.
type Order = fn(&mut Application, usize);

/// With each is the rule that must name it.
const TESTS: [(Option<&str>, Order); 3] = [
    (None, |application, number| {
        application.under(&format!("lock:stock:{number}"), |application| {
            application.ask(&format!("GET stock:{number}"));
            application.ask(&format!("SET stock:{number} 9"));
        });
    }),
    (Some("unguarded-write"), |application, number| {
        application.under(&format!("lock:points:{number}"), |application| {
            application.ask(&format!("GET points:{number}"));
        });
        application.ask(&format!("SET points:{number} 9"));
    }),
    (Some("lock-order"), |application, number| {
        let [cart, wallet] = ["cart", "wallet"].map(|name| format!("lock:{name}:{number}"));
        for (outer, inner) in [(&cart, &wallet), (&wallet, &cart)] {
            application.under(outer, |application| application.under(inner, |_| {}));
        }
    }),
];

pub struct AuditedSuite {
    server: Lockyard,
    orders_done: usize,
}

struct Application {
    wire: Wire,
    call: usize,
}

impl AuditedSuite {
    pub fn start() -> Self {
        let server = Lockyard::builder().threads(1).option("audit", ["yes"]).start().unwrap();
        Self { server, orders_done: 0 }
    }

    /// One test process, from its companion's start to its end.
    pub fn run(&mut self, orders: usize) {
        let mut command = Command::new(env!("CARGO_BIN_EXE_lockyard"));
        command.arg("companion").env("LOCKYARD_RUN", self.server.url());
        let mut companion = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let lines = BufReader::new(companion.stdout.take().unwrap()).lines().map(Result::unwrap);
        let lines: Vec<_> = lines.take_while(|line| line != "ready").collect();
        let address = lines.iter().find_map(|line| line.strip_prefix("set LOCKYARD_NODES="));
        let address = address.unwrap_or_else(|| panic!("{lines:?}")).parse().unwrap();
        let mut control = Wire::at(address);
        let mut application = Application { wire: Wire::at(address), call: 0 };
        for (index, (rule, order)) in TESTS.into_iter().enumerate() {
            control.expect(&format!("YARD.TEST BEGIN ShopTest.test{index}"), OK);
            let orders = if rule.is_some() { orders / 10 } else { orders };
            for number in self.orders_done..self.orders_done + orders {
                application.call += 1;
                order(&mut application, number);
            }
            let verdict = control.ask("YARD.TEST END EXPLAIN");
            assert!(verdict == OK || rule.is_some_and(|rule| verdict.contains(rule)), "{verdict}");
        }
        self.orders_done += orders;
        assert!(companion.wait().unwrap().success());
    }

    /// The whole run has drawn each test's rule, as a finding or as advice, and no other.
    pub fn check_report(&self) {
        let reply = Wire::to(&self.server).ask("YARD.AUDIT REPORT");
        let report: Value = serde_json::from_str(reply.split_once('\n').unwrap().1).unwrap();
        let drawn = ["findings", "advice"].into_iter().flat_map(|list| report[list].as_array());
        let drawn: BTreeSet<_> = drawn.flatten().filter_map(|one| one["rule"].as_str()).collect();
        assert_eq!(drawn, TESTS.iter().filter_map(|(rule, _)| *rule).collect());
    }
}

impl Application {
    fn ask(&mut self, request: &str) -> String {
        let method = if request.contains(" NX ") { "Lock.lock" } else { "Redis.call" };
        let call = self.call;
        self.wire.send(&format!("YARD.FROM 1:1 main app {call} Shop.java 7 Shop.sell {method}"));
        self.wire.ask(request)
    }

    fn under(&mut self, lock: &str, work: impl FnOnce(&mut Self)) {
        let token = format!("{:032x}", fastrand::u128(..));
        assert_eq!(self.ask(&format!("SET {lock} {token} NX PX 600000")), OK);
        work(self);
        assert_eq!(self.ask(&format!("EVAL \"{RELEASE}\" 1 {lock} {token}")), ":1\r\n");
    }
}
