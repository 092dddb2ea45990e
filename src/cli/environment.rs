//! The variables by which the command of `run` finds the server.

use std::ffi::OsString;
use std::net::SocketAddr;

use bstr::ByteVec;
use percent_encoding::{NON_ALPHANUMERIC, percent_encode};

use super::flags::EnvOption;
use super::job::Variable;
use super::startup::comma_separated;
use super::template;
use crate::config::quoted;
use crate::yard::{Endpoints, Topology};

/// Spring Boot 3 and later read the first, and Spring Boot 2 the second.
const SPRING_PREFIXES: [&str; 2] = ["SPRING_DATA_REDIS_", "SPRING_REDIS_"];

const SPRING_TLS_SWITCHES: [&str; 2] = ["SPRING_DATA_REDIS_SSL_ENABLED", "SPRING_REDIS_SSL"];

/// Names the control port of the enclosing `run`, as a URL. A companion that serves by itself sets
/// `LOCKYARD_CONTROL` and not this, so a test runner that its tests start gets a server of its own.
pub const RUN_VARIABLE: &str = "LOCKYARD_RUN";
/// Set by `watch`, for a companion to leave the application alone.
pub const WATCH_VARIABLE: &str = "LOCKYARD_WATCH";

impl Endpoints {
    /// Those of the yard, and those by which a companion finds the run.
    pub fn variables(&self, options: &[EnvOption]) -> Result<Vec<Variable>, String> {
        let mut variables = vec![
            optional(RUN_VARIABLE, self.control.map(|to| format!("redis://{}{to}", self.login()))),
            optional(WATCH_VARIABLE, None::<&str>),
        ];
        // A package and the server that it joins must be of one version.
        variables
            .extend(std::env::current_exe().map(|path| ("LOCKYARD".into(), Some(path.into()))));
        variables.extend(self.yard_variables(options)?);
        Ok(variables)
    }

    /// Those that do not apply are unset, lest they lead the command to some other Redis. The
    /// user's come last, and so replace ours.
    pub fn yard_variables(&self, options: &[EnvOption]) -> Result<Vec<Variable>, String> {
        let mut variables = self.general();
        variables.extend(SPRING_PREFIXES.into_iter().flat_map(|prefix| self.spring(prefix)));
        if self.is_tls_only() {
            variables.extend(SPRING_TLS_SWITCHES.map(|name| set(name, "true")));
        }
        variables.extend(self.quarkus());
        variables.extend(self.micronaut());
        for EnvOption { name, template } in options {
            let value = template::expand(template, |word| self.placeholder(word))
                .map_err(|reason| format!("'--env' for {}: {reason}", quoted(name)))?;
            variables.push((os_string(name.clone()), Some(os_string(value))));
        }
        Ok(variables)
    }

    /// Laravel reads those that start with `REDIS_`.
    fn general(&self) -> Vec<Variable> {
        vec![
            set("REDIS_URL", self.url()),
            optional(
                "REDIS_TLS_URL",
                self.tls.map(|tls| format!("rediss://{}{tls}", self.login())),
            ),
            set("REDIS_HOST", self.host()),
            set("REDIS_PORT", self.port()),
            optional("REDIS_USERNAME", self.password().map(|_| "default")),
            // Empty and not unset, or the real server's would be loaded from a `.env` file.
            set("REDIS_PASSWORD", self.password.clone()),
            optional("LOCKYARD_NODES", list(&self.nodes)),
            optional("LOCKYARD_CONTROL", list(self.control.as_slice())),
            optional("LOCKYARD_SENTINEL", list(&self.sentinels)),
            set("LOCKYARD_TOPOLOGY", self.topology_name()),
        ]
    }

    fn topology_name(&self) -> &'static str {
        match self.topology {
            Topology::Standalone if self.nodes.len() > 1 => "nodes",
            Topology::Standalone => "single",
            Topology::Cluster => "cluster",
            Topology::Sentinel { .. } => "sentinel",
        }
    }

    fn spring(&self, prefix: &str) -> [Variable; 8] {
        let name = |suffix| format!("{prefix}{suffix}");
        let is_standalone = matches!(self.topology, Topology::Standalone);
        [
            optional(&name("URL"), is_standalone.then(|| self.url())),
            set(&name("HOST"), self.host()),
            set(&name("PORT"), self.port()),
            optional(&name("USERNAME"), None::<&str>),
            optional(&name("PASSWORD"), self.password()),
            optional(&name("CLUSTER_NODES"), self.cluster_nodes().and_then(list)),
            optional(&name("SENTINEL_MASTER"), self.master()),
            optional(&name("SENTINEL_NODES"), list(&self.sentinels)),
        ]
    }

    fn quarkus(&self) -> [Variable; 4] {
        let (client_type, hosts) = match self.topology {
            Topology::Standalone => ("standalone", &self.nodes[..1]),
            Topology::Cluster => ("cluster", &self.nodes[..]),
            Topology::Sentinel { .. } => ("sentinel", &self.sentinels[..]),
        };
        [
            set("QUARKUS_REDIS_HOSTS", self.urls(hosts)),
            set("QUARKUS_REDIS_CLIENT_TYPE", client_type),
            optional("QUARKUS_REDIS_MASTER_NAME", self.master()),
            // To Quarkus, an empty variable clears the application's own setting.
            set("QUARKUS_REDIS_PASSWORD", self.password.clone()),
        ]
    }

    /// Micronaut gives these to Lettuce, which has a scheme of its own for Sentinel.
    fn micronaut(&self) -> [Variable; 2] {
        let through_sentinel = self.master().map(|master| {
            let sentinels = comma_separated(&self.sentinels);
            format!(
                "{}-sentinel://{}{sentinels}#{}",
                self.scheme,
                self.login(),
                encode(master.as_bytes())
            )
        });
        [
            set("REDIS_URI", through_sentinel.unwrap_or_else(|| self.url())),
            optional("REDIS_URIS", self.cluster_nodes().map(|nodes| self.urls(nodes))),
        ]
    }

    fn placeholder(&self, word: &[u8]) -> Result<Vec<u8>, String> {
        let text = match word {
            b"url" => self.url(),
            b"host" => self.host(),
            b"port" => self.port(),
            b"password" => return Ok(self.password.clone()),
            b"nodes" => comma_separated(&self.nodes),
            b"control" => list(self.control.as_slice()).ok_or("there is no control port")?,
            b"sentinels" => list(&self.sentinels).ok_or("{sentinels} needs '--sentinel'")?,
            _ => {
                return Err(format!(
                    "{} is none of url, host, port, password, nodes, control and sentinels; \
                    double its braces to keep it as text",
                    quoted(word)
                ));
            }
        };
        Ok(text.into())
    }

    fn is_tls_only(&self) -> bool {
        self.tls == Some(self.nodes[0])
    }

    fn host(&self) -> String {
        self.nodes[0].ip().to_string()
    }

    fn port(&self) -> String {
        self.nodes[0].port().to_string()
    }

    fn url(&self) -> String {
        self.urls(&self.nodes[..1])
    }

    fn urls(&self, addresses: &[SocketAddr]) -> String {
        comma_separated(
            addresses.iter().map(|address| format!("{}://{}{address}", self.scheme, self.login())),
        )
    }

    /// It names the user, since redis-cli takes a missing name for an empty one.
    fn login(&self) -> String {
        self.password().map(|text| format!("default:{}@", encode(text))).unwrap_or_default()
    }

    fn password(&self) -> Option<&[u8]> {
        Some(self.password.as_slice()).filter(|password| !password.is_empty())
    }

    fn cluster_nodes(&self) -> Option<&[SocketAddr]> {
        matches!(self.topology, Topology::Cluster).then_some(&self.nodes)
    }

    fn master(&self) -> Option<&str> {
        match &self.topology {
            Topology::Sentinel { master } => Some(master),
            _ => None,
        }
    }
}

fn set(name: &str, value: impl Into<Vec<u8>>) -> Variable {
    optional(name, Some(value))
}

fn optional(name: &str, value: Option<impl Into<Vec<u8>>>) -> Variable {
    (name.into(), value.map(os_string))
}

/// Only on Windows must it be UTF-8.
fn os_string(bytes: impl Into<Vec<u8>>) -> OsString {
    bytes.into().into_os_string_lossy()
}

fn list(addresses: &[SocketAddr]) -> Option<String> {
    (!addresses.is_empty()).then(|| comma_separated(addresses))
}

fn encode(text: &[u8]) -> String {
    percent_encode(text, NON_ALPHANUMERIC).to_string()
}
