//! `cjson.decode`. It takes more than JSON, as Redis's does: any bytes in strings, and by default
//! any number that C's `strtod` reads.

use super::settings::ARRAY_MARK;
use crate::script::json_settings::{JsonSettings, ON, Setting};
use crate::script::lua::{Exit, NativeResult, Slot, Stack};
use crate::script::{proxy, text};

/// A scalar's value is pushed when its token is read.
#[derive(Clone, Copy, PartialEq)]
enum Token {
    Scalar(&'static str),
    Punctuation(u8),
    End,
    Invalid(&'static str),
}

const STRING: Token = Token::Scalar("T_STRING");

impl Token {
    fn name(self) -> &'static str {
        match self {
            Self::Scalar(name) | Self::Invalid(name) => name,
            Self::Punctuation(b'{') => "T_OBJ_BEGIN",
            Self::Punctuation(b'}') => "T_OBJ_END",
            Self::Punctuation(b'[') => "T_ARR_BEGIN",
            Self::Punctuation(b']') => "T_ARR_END",
            Self::Punctuation(b':') => "T_COLON",
            Self::Punctuation(_) => "T_COMMA",
            Self::End => "T_END",
        }
    }
}

struct Decoder<'s, 'a> {
    stack: &'s mut Stack<'a>,
    settings: JsonSettings,
    array_metatable: Option<Slot>,
    rest: &'a [u8],
    /// The lengths of the whole text, and of what was left where an error would be reported.
    length: usize,
    left_at_token: usize,
    unescaped: Vec<u8>,
}

pub fn decode(stack: &mut Stack<'_>) -> NativeResult {
    stack.expect_one_argument()?;
    let json = stack.string_argument(1)?;
    if matches!(json, [0, _, ..] | [_, 0, ..]) {
        return Err(stack.error("JSON parser does not support UTF-16 or UTF-32"));
    }
    stack.spend(json.len())?;
    let settings = JsonSettings::of(stack);
    let array_metatable = (settings[Setting::MarkArrays] == ON).then(|| {
        stack.push_record(ARRAY_MARK, |stack| stack.push_boolean(true));
        proxy::protect(stack)
    });
    let rest = text::until_nul(json);
    let (length, unescaped) = (rest.len(), Vec::new());
    let mut decoder =
        Decoder { stack, settings, array_metatable, rest, length, left_at_token: 0, unescaped };
    let first = decoder.token();
    decoder.value(first, 1)?;
    match decoder.token() {
        Token::End => Ok(1),
        other => Err(decoder.unexpected("the end", other)),
    }
}

impl Decoder<'_, '_> {
    fn position(&self) -> usize {
        self.length - self.left_at_token + 1
    }

    fn unexpected(&mut self, wanted: &str, found: Token) -> Exit {
        let (found, position) = (found.name(), self.position());
        self.stack.error(format!("Expected {wanted} but found {found} at character {position}"))
    }

    fn too_deep(&mut self, depth: i32) -> Exit {
        let place = format!("({depth}) at character {}", self.position());
        self.stack.error(format!("Found too many nested data structures {place}"))
    }

    /// Pushes the value that starts with `token`.
    fn value(&mut self, token: Token, depth: i32) -> NativeResult<()> {
        self.stack.check_memory(0)?;
        let (closer, wanted) = match token {
            Token::Scalar(_) => return Ok(()),
            Token::Punctuation(b'[') => (b']', "comma or array end"),
            Token::Punctuation(b'{') => (b'}', "comma or object end"),
            _ => return Err(self.unexpected("value", token)),
        };
        let has_room = self.stack.has_native_stack() && self.stack.reserve(5);
        if depth > self.settings[Setting::DecodeDepth] || !has_room {
            return Err(self.too_deep(depth));
        }
        let table = self.stack.push_table(0, 0);
        if let (b']', Some(metatable)) = (closer, self.array_metatable) {
            self.stack.push_copy(metatable);
            self.stack.set_metatable(table);
        }
        let mut token = self.token();
        if token == Token::Punctuation(closer) {
            return Ok(());
        }
        for position in 1.. {
            if closer == b']' {
                self.value(token, depth + 1)?;
                self.stack.set_item(table, position);
            } else {
                token = self.after_key(token)?;
                self.value(token, depth + 1)?;
                self.stack.set(table);
            }
            token = match self.token() {
                Token::Punctuation(b',') => self.token(),
                Token::Punctuation(mark) if mark == closer => break,
                other => return Err(self.unexpected(wanted, other)),
            };
        }
        Ok(())
    }

    /// Checks a key and its colon, and reads the token after them.
    fn after_key(&mut self, key: Token) -> NativeResult<Token> {
        if key != STRING {
            return Err(self.unexpected("object key string", key));
        }
        match self.token() {
            Token::Punctuation(b':') => Ok(self.token()),
            other => Err(self.unexpected("colon", other)),
        }
    }

    fn skip(&mut self, word: &[u8]) -> bool {
        self.rest.strip_prefix(word).inspect(|rest| self.rest = rest).is_some()
    }

    fn token(&mut self) -> Token {
        while let [b' ' | b'\t' | b'\n' | b'\r', rest @ ..] = self.rest {
            self.rest = rest;
        }
        self.left_at_token = self.rest.len();
        let is_lenient = self.settings[Setting::DecodeInvalid] == ON;
        let rest = self.rest;
        match *rest {
            [] => Token::End,
            [mark @ (b'{' | b'}' | b'[' | b']' | b':' | b','), ..] => {
                self.skip(&[mark]);
                Token::Punctuation(mark)
            }
            [b'"', ..] => self.string(),
            [b'-' | b'0'..=b'9', ..] if is_lenient || !is_beyond_json(self.rest) => self.number(),
            [b'-' | b'0'..=b'9', ..] => Token::Invalid("invalid number"),
            [first, ..] if self.skip(b"true") || self.skip(b"false") => {
                self.stack.push_boolean(first == b't');
                Token::Scalar("T_BOOLEAN")
            }
            _ if self.skip(b"null") => {
                self.stack.push_null();
                Token::Scalar("T_NULL")
            }
            _ if is_lenient && is_beyond_json(self.rest) => self.number(),
            _ => Token::Invalid("invalid token"),
        }
    }

    fn number(&mut self) -> Token {
        let (spelling, rest) = self.rest.split_at(number_length(self.rest));
        self.rest = rest;
        let decimal = str::from_utf8(spelling).ok().and_then(|spelling| spelling.parse().ok());
        let number = decimal.or_else(|| {
            self.stack.push_string(spelling);
            let number = self.stack.to_number(self.stack.top());
            self.stack.pop();
            number
        });
        let Some(number) = number else { return Token::Invalid("invalid number") };
        self.stack.push_number(number);
        Token::Scalar("T_NUMBER")
    }

    fn string(&mut self) -> Token {
        self.skip(b"\"");
        self.unescaped.clear();
        loop {
            let plain = memchr::memchr2(b'"', b'\\', self.rest).unwrap_or(self.rest.len());
            self.unescaped.extend_from_slice(&self.rest[..plain]);
            self.rest = &self.rest[plain..];
            if self.skip(b"\"") {
                self.stack.push_string(&self.unescaped);
                return STRING;
            }
            let left = self.rest.len();
            match self.escape() {
                Ok(escaped) => self.unescaped.extend(escaped.encode_utf8(&mut [0; 4]).bytes()),
                Err(problem) => {
                    self.left_at_token = left;
                    return Token::Invalid(problem);
                }
            }
        }
    }

    fn escape(&mut self) -> Result<char, &'static str> {
        let escaped = match *self.rest {
            [] => return Err("unexpected end of string"),
            [_, b'u', ..] => {
                let units = std::iter::from_fn(|| self.utf16_unit());
                let decoded = char::decode_utf16(units).next().and_then(Result::ok);
                return decoded.ok_or("invalid unicode escape code");
            }
            [_, same @ (b'"' | b'\\' | b'/'), ..] => same.into(),
            [_, b'b', ..] => '\x08',
            [_, b'f', ..] => '\x0c',
            [_, b'n', ..] => '\n',
            [_, b'r', ..] => '\r',
            [_, b't', ..] => '\t',
            _ => return Err("invalid escape code"),
        };
        self.rest = &self.rest[2..];
        Ok(escaped)
    }

    fn utf16_unit(&mut self) -> Option<u16> {
        let digits = self.rest.split_off(..6)?.strip_prefix(b"\\u")?;
        digits
            .iter()
            .try_fold(0, |unit, &digit| Some(unit << 4 | char::from(digit).to_digit(16)? as u16))
    }
}

fn starts_with_word(text: &[u8], word: &str) -> bool {
    text.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word.as_bytes()))
}

/// Whether the text starts like a number that C reads and JSON does not have.
fn is_beyond_json(text: &[u8]) -> bool {
    let unsigned = text.strip_prefix(b"-").unwrap_or(text);
    text.starts_with(b"+")
        || matches!(unsigned, [b'0', b'x' | b'X' | b'0'..=b'9', ..])
        || ["inf", "nan"].iter().any(|word| starts_with_word(unsigned, word))
}

/// How much of the text `strtod` would take, if it is a number at all.
fn number_length(text: &[u8]) -> usize {
    let run = |from: usize, accepts: fn(&u8) -> bool| {
        from + text[from..].iter().take_while(|byte| accepts(byte)).count()
    };
    let after = |at: usize, marks: &[u8]| {
        at + usize::from(text.get(at).is_some_and(|byte| marks.contains(byte)))
    };
    let start = after(0, b"+-");
    let unsigned = &text[start..];
    if starts_with_word(unsigned, "nan(") {
        let end = run(start + 4, |byte| byte.is_ascii_alphanumeric() || *byte == b'_');
        return if after(end, b")") > end { end + 1 } else { start + 3 };
    }
    if let Some(word) = ["infinity", "inf", "nan"].iter().find(|w| starts_with_word(unsigned, w)) {
        return start + word.len();
    }
    let is_hex = matches!(
        unsigned,
        [b'0', b'x' | b'X', b'.', digit, ..] | [b'0', b'x' | b'X', digit, ..]
            if digit.is_ascii_hexdigit()
    );
    let is_digit = if is_hex { u8::is_ascii_hexdigit } else { u8::is_ascii_digit };
    let whole = run(start + if is_hex { 2 } else { 0 }, is_digit);
    let mantissa = run(after(whole, b"."), is_digit);
    let letter = after(mantissa, if is_hex { b"pP" } else { b"eE" });
    let sign = after(letter, b"+-");
    let exponent = run(sign, u8::is_ascii_digit);
    if letter > mantissa && exponent > sign { exponent } else { mantissa }
}
