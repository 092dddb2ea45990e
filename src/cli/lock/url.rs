//! Where the server is, and how to log in.

use std::ffi::OsString;
use std::fmt;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use fluent_uri::Uri;
use percent_encoding::percent_decode_str;

const DEFAULT_PORT: u16 = 6379;
const NO_TLS: &str = "the URL asks for TLS, which is not supported";

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Address {
    Tcp { host: String, port: u16 },
    Unix(PathBuf),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Url {
    pub address: Address,
    /// The arguments of `AUTH`: none, a password, or a user and a password.
    pub login: Vec<Vec<u8>>,
    pub database: u32,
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
        const MALFORMED: &str = "the URL must be redis://[[USER]:PASSWORD@]HOST[:PORT][/DATABASE] \
            or unix:///PATH[?db=DATABASE], with a password's punctuation percent-encoded";
        let decode = |text: &str| percent_decode_str(text).collect::<Vec<u8>>();
        let url = Uri::parse(text).ok().filter(|url| !url.has_fragment()).ok_or(MALFORMED)?;
        let authority = url.authority().ok_or(MALFORMED)?;
        let (host, path) = (authority.host(), url.path().as_str());
        let (address, mut database) = match url.scheme().as_str().to_lowercase().as_str() {
            "redis" if !host.is_empty() => {
                let port = authority.port_to_u16().map_err(|_| MALFORMED)?;
                (Address::tcp(host, port.unwrap_or(DEFAULT_PORT)), path.trim_matches('/'))
            }
            "unix" if host.is_empty() => {
                (Address::Unix(OsString::from_vec(decode(path)).into()), "")
            }
            "rediss" => return Err(NO_TLS),
            _ => return Err(MALFORMED),
        };
        // An application's `REDIS_URL` often tunes its own client, which is nothing to us.
        for parameter in url.query().map_or("", |query| query.as_str()).split('&') {
            match parameter.split_once('=') {
                Some(("db", number)) => database = number,
                Some(("ssl" | "tls", on)) if !on.eq_ignore_ascii_case("false") => {
                    return Err(NO_TLS);
                }
                Some(("password" | "username" | "pass" | "user", _)) => return Err(MALFORMED),
                _ => {}
            }
        }
        let database = if database.is_empty() { Ok(0) } else { database.parse() };
        // As for redis-cli, a lone word before the `@` is the password.
        let parts = authority.userinfo().map_or("", |text| text.as_str()).splitn(2, ':');
        let login = parts.skip_while(|user| user.is_empty()).map(decode).collect();
        Ok(Self { address, login, database: database.map_err(|_| MALFORMED)? })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_part_is_read() {
        let cases = [
            ("redis://locks.test", "locks.test:6379", &[][..], 0),
            ("REDIS://:p%40ss:1@[::1]:7/3", "[::1]:7", &["p@ss:1"], 3),
            (
                "redis://ada:secret@locks.test:7/?socket_timeout=5&db=2",
                "locks.test:7",
                &["ada", "secret"],
                2,
            ),
            ("redis://secret@locks.test/", "locks.test:6379", &["secret"], 0),
            ("unix://:secret@/a%20b.sock?db=1", "\"/a b.sock\"", &["secret"], 1),
        ];
        for (text, address, login, database) in cases {
            let url = Url::parse(text).unwrap();
            assert_eq!((url.address.to_string().as_str(), url.database), (address, database));
            assert_eq!(url.login, login.iter().map(|word| word.as_bytes()).collect::<Vec<_>>());
        }
    }

    #[test]
    fn what_would_be_misread_is_refused() {
        let urls = ["host:7", "redis://", "redis://h:70000", "redis://h/x", "redis://h?ssl=true"];
        for text in urls.into_iter().chain(["rediss://h", "http://h", "redis://:1#a@h"]) {
            assert!(Url::parse(text).is_err(), "{text}");
        }
    }
}
