//! Who sent a request, as a test process's companion says by `YARD.FROM` just before it.

use bstr::ByteSlice;

use crate::resp::parse_integer;

/// Of each word. A longer one is cut.
const WORD_BYTES_MAX: usize = 512;

/// Whose code asked for a command.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Code {
    /// The stack was not sampled.
    #[default]
    Unknown,
    /// The runner's set-up or tear-down, and not through the application.
    Setup,
    /// The test function's own body.
    Test,
    /// Any other function of the user's.
    Application,
    /// No frame of the user's was on the stack.
    Library,
}

/// A text that the companion does not know is empty.
#[derive(Debug, Default)]
pub struct Sender {
    /// Names one thread, task or goroutine, in all processes.
    pub thread: Box<[u8]>,
    /// For people.
    pub thread_name: Box<[u8]>,
    pub code: Code,
    /// The same for all the commands of one call into the application, within one thread.
    pub call: Box<[u8]>,
    /// Of the innermost frame that is the user's.
    pub file: Box<[u8]>,
    /// 0 if it is not known.
    pub line: u32,
    pub function: Box<[u8]>,
    /// `Class.method` names with spaces between: the library's entry point, and then its callers.
    pub methods: Box<[u8]>,
    /// Of the user's next frame outwards, since the innermost is often a wrapper's.
    pub outer_file: Box<[u8]>,
    pub outer_line: u32,
    /// The function that the test's own body called, as `Class.method`.
    pub called: Box<[u8]>,
    /// The place in a library, other than the client, that sent it: `kombu/transport/redis.py:113`.
    pub library: Box<[u8]>,
}

impl Sender {
    #[inline]
    pub fn is_named_by(request: &[&[u8]]) -> bool {
        request[0].eq_ignore_ascii_case(b"yard.from")
    }

    /// `request` is `YARD.FROM thread thread-name [origin call file line function methods [further]]`,
    /// where `further` is `called outer-line outer-file`, and after a line end `library`. It is one
    /// word, since a client that has not logged in may send only ten.
    pub fn parse(request: &[&[u8]]) -> Option<Self> {
        let text = |word: &[u8]| Box::from(&word[..word.len().min(WORD_BYTES_MAX)]);
        let number = |word| parse_integer(word).and_then(|line| line.try_into().ok()).unwrap_or(0);
        let [_, thread, thread_name, stack @ ..] = request else { return None };
        let sender =
            Self { thread: text(thread), thread_name: text(thread_name), ..Self::default() };
        let [origin, call, file, line, function, methods, further @ ..] = stack else {
            return stack.is_empty().then_some(sender);
        };
        let further = further.first().copied().unwrap_or_default();
        let (further, library) = further.split_once_str("\n").unwrap_or((further, b""));
        let mut further = further.splitn_str(3, " ");
        let [called, outer_line, outer_file] = [(); 3].map(|()| further.next().unwrap_or_default());
        Some(Self {
            code: match *origin {
                b"setup" => Code::Setup,
                b"test" => Code::Test,
                b"app" => Code::Application,
                b"library" => Code::Library,
                _ => Code::Unknown,
            },
            call: text(call),
            file: text(file),
            line: number(line),
            function: text(function),
            methods: text(methods),
            outer_file: text(outer_file),
            outer_line: number(outer_line),
            called: text(called),
            library: text(library),
            ..sender
        })
    }
}
