//! A program with no package: it sells one item under a lock of any form, on any topology.

use std::cell::RefCell;
use std::collections::HashMap;

use redis::{Connection, RedisResult, Value};

use super::rig::Run;

const LOCK: &str = "lock:stock:7";
const STOCK: &str = "stock:7";
const TOKEN: &str = "5b1f0e6d2c483f2b8c1e77aa4c0e9a3d";
const RELEASE: &str =
    "if redis.call('get', KEYS[1]) == ARGV[1] then return redis.call('del', KEYS[1]) end return 0";
const ENTER: &str = "if redis.call('exists', KEYS[1]) == 1 then return nil end \
    redis.call('hincrby', KEYS[1], ARGV[1], 1) return redis.call('pexpire', KEYS[1], 90000)";
const LEAVE: &str = "if redis.call('hexists', KEYS[1], ARGV[1]) == 0 then return 0 end \
    return redis.call('del', KEYS[1])";
const JOIN: &str = "if redis.call('zcount', KEYS[1], '-inf', '+inf') > 0 then return nil end \
    redis.call('zadd', KEYS[1], 1, ARGV[1]) redis.call('zadd', KEYS[1], 1, '__write__') \
    return redis.call('pexpire', KEYS[1], 90000)";
const QUIT: &str = "if not redis.call('zscore', KEYS[1], ARGV[1]) then return 0 end \
    redis.call('zrem', KEYS[1], ARGV[1]) return redis.call('zrem', KEYS[1], '__write__')";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Form {
    String,
    /// A string whose token is the time at which it ends.
    Deadline,
    Hash,
    SortedSet,
    Native,
    Redlock,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Bug {
    IgnoresRefusal,
    HasNoFinally,
}

struct Seller {
    addresses: Vec<String>,
    connections: RefCell<HashMap<String, Connection>>,
    password: String,
    form: Form,
    token: String,
}

/// The status of a test that sells one of five.
pub fn test(run: &Run, form: Form, bug: Option<Bug>) -> u8 {
    let password = run.variable("REDIS_PASSWORD").into();
    let addresses = run.variable("LOCKYARD_NODES").split(',').map(String::from).collect();
    let token = if form == Form::Deadline { "3900000000" } else { TOKEN }.into();
    let mut seller = Seller { addresses, connections: RefCell::default(), password, form, token };
    if run.variable("LOCKYARD_TOPOLOGY") == "sentinel" {
        let sentinel = run.variable("LOCKYARD_SENTINEL").split(',').next().unwrap();
        let question = ["SENTINEL", "GET-MASTER-ADDR-BY-NAME", "mymaster"];
        let master = seller.send_to(sentinel, &question).unwrap();
        seller.addresses = vec![redis::from_redis_value::<Vec<String>>(master).unwrap().join(":")];
    }
    let mut test = || {
        seller.send(0, &["SET", STOCK, "5"])?;
        seller.sell(bug)?;
        seller.stock()
    };
    u8::from(test().ok() != Some(4))
}

impl Seller {
    fn sell(&mut self, bug: Option<Bug>) -> RedisResult<()> {
        if !self.take()? && bug != Some(Bug::IgnoresRefusal) {
            return Ok(());
        }
        let sold =
            self.stock().and_then(|had| self.send(0, &["SET", STOCK, &(had - 1).to_string()]));
        if sold.is_ok() || bug != Some(Bug::HasNoFinally) {
            self.release()?;
        }
        sold.map(drop)
    }

    fn stock(&self) -> RedisResult<i64> {
        Ok(redis::from_redis_value(self.send(0, &["GET", STOCK])?)?)
    }

    fn nodes(&self) -> usize {
        if self.form == Form::Redlock { self.addresses.len() } else { 1 }
    }

    fn take(&mut self) -> RedisResult<bool> {
        let words: &[&str] = match self.form {
            Form::Hash => &["EVAL", ENTER, "1", LOCK, TOKEN],
            Form::SortedSet => &["EVAL", JOIN, "1", LOCK, TOKEN],
            Form::Native => &["LOCK.ACQUIRE", LOCK, "90000"],
            _ => &["SET", LOCK, &self.token, "NX", "PX", "90000"],
        };
        let replies = (0..self.nodes()).map(|node| self.send(node, words));
        let replies = replies.collect::<RedisResult<Vec<_>>>()?;
        if let (Form::Native, [Value::Int(fence)]) = (self.form, &replies[..]) {
            self.token = fence.to_string();
        }
        Ok(2 * replies.iter().filter(|reply| **reply != Value::Nil).count() > self.nodes())
    }

    fn release(&self) -> RedisResult<()> {
        let words: &[&str] = match self.form {
            Form::Hash => &["EVAL", LEAVE, "1", LOCK, TOKEN],
            Form::SortedSet => &["EVAL", QUIT, "1", LOCK, TOKEN],
            Form::Native => &["LOCK.RELEASE", LOCK, &self.token],
            _ => &["EVAL", RELEASE, "1", LOCK, &self.token],
        };
        (0..self.nodes()).try_for_each(|node| self.send(node, words).map(drop))
    }

    /// It follows a cluster's redirection.
    fn send(&self, node: usize, words: &[&str]) -> RedisResult<Value> {
        self.send_to(&self.addresses[node], words).or_else(|error| match error.redirect_node() {
            Some((address, _)) => self.send_to(address, words),
            None => Err(error),
        })
    }

    fn send_to(&self, address: &str, words: &[&str]) -> RedisResult<Value> {
        let mut connections = self.connections.borrow_mut();
        let connection = connections.entry(address.into()).or_insert_with(|| {
            let url = format!("redis://:{}@{address}", self.password);
            redis::Client::open(url).unwrap().get_connection().unwrap()
        });
        redis::cmd(words[0]).arg(&words[1..]).query(connection)
    }
}
