//! A server on a free port, and a client that shows replies exactly as they came.

use std::io::{BufRead, BufReader, ErrorKind, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::time::{Duration, Instant};

use lockyard::{Builder, Lockyard};

pub const OK: &str = "+OK\r\n";
pub const NIL: &str = "$-1\r\n";
pub const CLOSED: &str = "<closed>";
pub const RELEASE: &str = "if redis.call('get', KEYS[1]) == ARGV[1] then return redis.call('del', KEYS[1]) else return 0 end";
/// Only a failing test waits this long.
pub const PATIENCE: Duration = Duration::from_secs(60);

/// Options for a server whose clock only the test moves.
pub fn frozen() -> Builder {
    Lockyard::builder().threads(2).frozen_clock()
}

/// Such a server, and a connection to it.
pub fn start() -> (Lockyard, Wire) {
    start_with(frozen())
}

pub fn start_with(builder: Builder) -> (Lockyard, Wire) {
    let yard = builder.start().unwrap();
    let wire = Wire::to(&yard);
    (yard, wire)
}

pub fn bulk(text: &str) -> String {
    format!("${}\r\n{text}\r\n", text.len())
}

pub fn bulks(texts: &[&str]) -> String {
    format!("*{}\r\n{}", texts.len(), texts.iter().map(|text| bulk(text)).collect::<String>())
}

/// For what another thread or connection is about to bring about.
#[track_caller]
pub fn eventually(mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + PATIENCE;
    while !holds() {
        assert!(Instant::now() < deadline, "it never came to hold");
        std::thread::sleep(Duration::from_micros(200));
    }
}

/// In replies, one character stands for one byte.
pub struct Wire(BufReader<TcpStream>);

impl Wire {
    pub fn to(yard: &Lockyard) -> Self {
        Self::at(yard.address())
    }

    pub fn at(address: SocketAddr) -> Self {
        let stream = TcpStream::connect(address).unwrap();
        stream.set_nodelay(true).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        stream.set_write_timeout(Some(PATIENCE)).unwrap();
        Self(BufReader::new(stream))
    }

    pub fn resp3(mut self) -> Self {
        assert!(self.ask("HELLO 3").starts_with('%'));
        self
    }

    pub fn socket(&self) -> &TcpStream {
        self.0.get_ref()
    }

    /// A failure to write shows as [`CLOSED`] at the next read.
    pub fn send_raw(&mut self, bytes: impl AsRef<[u8]>) {
        _ = self.0.get_mut().write_all(bytes.as_ref());
    }

    /// Sends an inline command, so quotes group words.
    pub fn send(&mut self, line: &str) {
        self.send_raw(format!("{line}\r\n"));
    }

    pub fn send_words(&mut self, words: &[impl AsRef<[u8]>]) {
        let mut request = format!("*{}\r\n", words.len()).into_bytes();
        for word in words.iter().map(AsRef::as_ref) {
            request.extend([format!("${}\r\n", word.len()).as_bytes(), word, b"\r\n"].concat());
        }
        self.send_raw(request);
    }

    /// The next whole reply or push, or [`CLOSED`].
    pub fn read(&mut self) -> String {
        let (mut frame, mut parts_left) = (Vec::new(), 1usize);
        while parts_left > 0 {
            let start = frame.len();
            match self.0.read_until(b'\n', &mut frame) {
                Err(error)
                    if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut) =>
                {
                    panic!("no reply came")
                }
                Ok(0) | Err(_) => return CLOSED.into(),
                Ok(_) => parts_left -= 1,
            }
            let size = String::from_utf8_lossy(&frame[start + 1..]).trim_end().parse::<usize>();
            match (frame[start], size) {
                (b'$' | b'=', Ok(size)) => {
                    _ = self.0.by_ref().take(size as u64 + 2).read_to_end(&mut frame)
                }
                (b'*' | b'~' | b'>', Ok(size)) => parts_left += size,
                (b'%', Ok(size)) => parts_left += 2 * size,
                _ => {}
            }
        }
        frame.into_iter().map(char::from).collect()
    }

    pub fn ask(&mut self, line: &str) -> String {
        self.send(line);
        self.read()
    }

    pub fn ask_words(&mut self, words: &[impl AsRef<[u8]>]) -> String {
        self.send_words(words);
        self.read()
    }

    #[track_caller]
    pub fn expect(&mut self, line: &str, reply: impl AsRef<str>) {
        assert_eq!(self.ask(line), reply.as_ref(), "{line}");
    }

    /// The reply is an error that starts so.
    #[track_caller]
    pub fn expect_error(&mut self, line: &str, start: &str) {
        let reply = self.ask(line);
        assert!(reply.starts_with(&format!("-{start}")), "{line}: {reply:?}");
    }

    #[track_caller]
    pub fn integer(&mut self, line: &str) -> i64 {
        self.send(line);
        self.read_integer()
    }

    #[track_caller]
    pub fn read_integer(&mut self) -> i64 {
        let reply = self.read();
        let Some(digits) = reply.strip_prefix(':') else { panic!("not an integer: {reply:?}") };
        digits.trim_end().parse().unwrap()
    }

    /// All the bulk strings in the reply, however they are nested. None may hold a line end.
    pub fn strings(&mut self, line: &str) -> Vec<String> {
        let reply = self.ask(line);
        let (mut lines, mut strings) = (reply.split("\r\n"), Vec::new());
        while let Some(head) = lines.next() {
            if head.starts_with('$') && head != "$-1" {
                strings.extend(lines.next().map(String::from));
            }
        }
        strings
    }

    pub fn advance(&mut self, ms: u64) {
        self.expect(&format!("YARD.CLOCK ADVANCE {ms}"), OK);
    }

    /// A field of `INFO`.
    pub fn info(&mut self, field: &str) -> String {
        let (page, prefix) = (self.ask("INFO everything"), format!("{field}:"));
        page.lines().find_map(|line| line.strip_prefix(&prefix)).unwrap_or_default().into()
    }

    /// Returns once exactly this many clients are blocked.
    pub fn await_blocked(&mut self, clients: usize) {
        eventually(|| self.info("blocked_clients") == clients.to_string());
    }
}
