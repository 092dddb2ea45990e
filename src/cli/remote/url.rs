//! Where the server is, and how to log in.
//!
//! `REDIS_URL` is written for the application's client, so this takes what redis-py takes. That is
//! more than a URL parser does: no host before a port, and a password with raw punctuation.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use bstr::ByteVec;
use percent_encoding::percent_decode_str;

use crate::tls::ClientFiles;

const DEFAULT_HOST: &str = "localhost";
const DEFAULT_PORT: u16 = 6379;
const TLS_NEEDS_TCP: &str = "the URL asks for TLS on a Unix socket";
const MALFORMED: &str = "the URL must be redis[s]://[[USER]:PASSWORD@][HOST][:PORT][/DATABASE] \
    or unix:///PATH[?db=DATABASE], with a password's punctuation percent-encoded";
const FALSE_WORDS: [&str; 6] = ["0", "f", "false", "n", "no", "off"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Address {
    Tcp { host: String, port: u16 },
    Unix(PathBuf),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Url {
    pub address: Address,
    pub login: Login,
    pub database: u32,
    /// `None` for plain TCP.
    pub tls: Option<ClientFiles>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Login {
    None,
    Password(Vec<u8>),
    User {
        name: Vec<u8>,
        password: Vec<u8>,
    },
    /// A lone word before the `@`: to redis-cli a password, and to redis-py a user who needs none.
    PasswordOrUser(Vec<u8>),
}

impl Address {
    pub fn tcp(host: &str, port: u16) -> Self {
        Self::Tcp { host: host.trim_matches(['[', ']']).into(), port }
    }
}

impl fmt::Display for Address {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Tcp { host, port } if host.contains(':') => write!(formatter, "[{host}]:{port}"),
            Self::Tcp { host, port } => write!(formatter, "{host}:{port}"),
            Self::Unix(path) => write!(formatter, "{path:?}"),
        }
    }
}

impl Url {
    /// No error quotes the URL, which may hold a password.
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        let (scheme, rest) = text.trim().split_once("://").ok_or(MALFORMED)?;
        let (rest, fragment) = split(rest, '#');
        let (rest, query) = split(rest, '?');
        let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        let (userinfo, host_and_port) = authority.rsplit_once('@').unwrap_or(("", authority));
        // A password was cut short by its own `#` or `?`, and its first part is in the host's place.
        if fragment.contains('@') || query.split('&').any(|pair| split(pair, '=').0.contains('@')) {
            return Err(MALFORMED);
        }
        let query = Query(query);
        let (address, database) = match scheme.to_lowercase().as_str() {
            "redis" | "rediss" => {
                (tcp_address(host_and_port, query)?, decode(path.trim_matches('/')))
            }
            "unix" if matches!(host_and_port, "" | DEFAULT_HOST) => {
                let path = decode(path).or(query.get(&["path"])).ok_or(MALFORMED)?;
                (Address::Unix(path.into_path_buf_lossy()), None)
            }
            _ => return Err(MALFORMED),
        };
        let is_false =
            |on: &[u8]| FALSE_WORDS.iter().any(|no| on.eq_ignore_ascii_case(no.as_bytes()));
        let is_tls = scheme.eq_ignore_ascii_case("rediss")
            || ["ssl", "tls"].iter().filter_map(|name| query.get(&[name])).any(|on| !is_false(&on));
        if is_tls && matches!(address, Address::Unix(_)) {
            return Err(TLS_NEEDS_TCP);
        }
        let file = |name| query.get(&[name]).map(|path| path.into_path_buf_lossy());
        let tls = is_tls.then(|| ClientFiles {
            ca: file("ssl_ca_certs"),
            certificate: file("ssl_certfile"),
            key: file("ssl_keyfile"),
        });
        let database = query.get(&["db"]).or(database).map_or(Ok(0), parse)?;
        Ok(Self { address, login: login(userinfo, query), database, tls })
    }
}

/// Most parameters tune the application's own client, and are nothing to us.
#[derive(Clone, Copy)]
struct Query<'a>(&'a str);

impl Query<'_> {
    /// The first value that one of these names has, and that is not empty.
    fn get(self, names: &[&str]) -> Option<Vec<u8>> {
        let pairs = self.0.split('&').map(|pair| split(pair, '='));
        let mut named = pairs.filter(|(name, _)| names.contains(name));
        named.find_map(|(_, value)| decode(&value.replace('+', " ")))
    }
}

fn tcp_address(host_and_port: &str, query: Query) -> Result<Address, &'static str> {
    let (host, port) = match host_and_port.strip_prefix('[') {
        Some(bracketed) => match bracketed.split_once(']').ok_or(MALFORMED)? {
            (host, "") => (host, ""),
            (host, rest) => (host, rest.strip_prefix(':').ok_or(MALFORMED)?),
        },
        None => split(host_and_port, ':'),
    };
    let host: String =
        decode(host).or(query.get(&["host"])).map_or(Ok(DEFAULT_HOST.into()), parse)?;
    if host.contains(|character: char| character.is_control() || character.is_whitespace()) {
        return Err(MALFORMED);
    }
    let port = decode(port).or(query.get(&["port"])).map_or(Ok(DEFAULT_PORT), parse)?;
    Ok(Address::tcp(&host, port))
}

fn login(userinfo: &str, query: Query) -> Login {
    let (name, password) = split(userinfo, ':');
    let is_lone_word = !userinfo.is_empty() && !userinfo.contains(':');
    let name = decode(name).or(query.get(&["username", "user"]));
    match (name, decode(password).or(query.get(&["password", "pass"]))) {
        (None, None) => Login::None,
        (None, Some(password)) => Login::Password(password),
        (Some(word), None) if is_lone_word => Login::PasswordOrUser(word),
        (Some(name), password) => Login::User { name, password: password.unwrap_or_default() },
    }
}

fn split(text: &str, separator: char) -> (&str, &str) {
    text.split_once(separator).unwrap_or((text, ""))
}

/// An empty part counts as missing.
fn decode(part: &str) -> Option<Vec<u8>> {
    (!part.is_empty()).then(|| percent_decode_str(part).collect())
}

fn parse<T: FromStr>(part: Vec<u8>) -> Result<T, &'static str> {
    str::from_utf8(&part).ok().and_then(|text| text.parse().ok()).ok_or(MALFORMED)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_address_and_the_database_are_read() {
        let cases = [
            ("redis://locks.test", "locks.test:6379", 0),
            ("REDIS://:p%40ss:1@[::1]:7/3", "[::1]:7", 3),
            ("redis://[fe80::1%25eth0]", "[fe80::1%eth0]:6379", 0),
            ("redis://ada:secret@locks.test:7/1?socket_timeout=5&db=2&db=3", "locks.test:7", 2),
            ("redis://", "localhost:6379", 0),
            ("redis://:7", "localhost:7", 0),
            ("redis://:secret@/4?db=", "localhost:6379", 4),
            ("redis://?host=locks.test&port=7&ssl=No", "locks.test:7", 0),
            (" redis://locks.test:/5/#staging\r\n", "locks.test:6379", 5),
            ("unix://:secret@/a%20b.sock?db=1", "\"/a b.sock\"", 1),
            ("unix://localhost/a b.sock", "\"/a b.sock\"", 0),
            ("unix://?path=/a.sock", "\"/a.sock\"", 0),
        ];
        for (text, address, database) in cases {
            let url = Url::parse(text).expect(text);
            assert_eq!((url.address.to_string().as_str(), url.database), (address, database));
        }
    }

    #[test]
    fn the_login_is_read() {
        let password = |text: &str| Login::Password(text.into());
        let ada = |password: &str| Login::User { name: "ada".into(), password: password.into() };
        let cases = [
            ("redis://h", Login::None),
            ("redis://:@h?password=", Login::None),
            ("redis://:p%40ss:1@h", password("p@ss:1")),
            ("redis://:p@ss ^é+%zz@h", password("p@ss ^é+%zz")),
            ("redis://h?password=a+b%2Bc@d", password("a b+c@d")),
            ("redis://:first@h?password=second", password("first")),
            ("unix://:secret@/a.sock", password("secret")),
            ("redis://ada:secret@h", ada("secret")),
            ("redis://ada@h?password=secret", ada("secret")),
            ("unix:///a.sock?user=ada&pass=secret", ada("secret")),
            ("redis://ada:@h", ada("")),
            ("redis://h?username=ada", ada("")),
            ("redis://word@h/", Login::PasswordOrUser("word".into())),
        ];
        for (text, login) in cases {
            assert_eq!(Url::parse(text).expect(text).login, login, "{text}");
        }
    }

    #[test]
    fn tls_is_asked_for_by_the_scheme_or_a_parameter() {
        let tls = |text| Url::parse(text).expect(text).tls;
        assert_eq!(tls("redis://h?ssl=no&ssl_ca_certs=a"), None);
        assert_eq!(tls("redis://h?tls=1"), Some(ClientFiles::default()));
        let [ca, certificate, key] = ["/a b", "c", "k"].map(|path| Some(path.into()));
        let url = "REDISS://h?ssl=no&ssl_ca_certs=/a%20b&ssl_certfile=c&ssl_keyfile=k";
        assert_eq!(tls(url), Some(ClientFiles { ca, certificate, key }));
    }

    #[test]
    fn what_would_be_misread_is_refused() {
        let urls = ["host:7", "redis://h:70000", "redis://h/x", "redis://::1", "redis://[::1]7"];
        let other_kinds = ["unix:///a.sock?ssl=true", "http://h", "unix://tmp/a.sock"];
        let cut_short = ["redis://:1#a@h", "redis://:1?a@h", "redis://:1/2@h"];
        for text in [&urls[..], &other_kinds, &cut_short, &["redis://a%0Ab", "unix://"]].concat() {
            assert!(Url::parse(text).is_err(), "{text}");
        }
    }
}
