//! What natives share: checks of arguments, in the words of Lua's own library, and table fields.

use super::lua::{Exit, Failure, Native, NativeResult, Slot, Stack, Value};
use super::text;

impl Value<'_> {
    pub fn type_name(self) -> &'static str {
        match self {
            Self::None => "no value",
            Self::Nil => "nil",
            Self::Boolean(_) => "boolean",
            Self::Number(_) => "number",
            Self::String(_) => "string",
            Self::Table => "table",
            Self::Function => "function",
            Self::Thread => "thread",
            Self::Null => "userdata",
        }
    }

    pub fn is_absent(self) -> bool {
        matches!(self, Self::None | Self::Nil)
    }

    pub fn is_truthy(self) -> bool {
        !matches!(self, Self::None | Self::Nil | Self::Boolean(false))
    }
}

impl From<Failure> for Exit {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Error => Self::Raise,
            Failure::Memory => Self::Abort,
        }
    }
}

impl<'a> Stack<'a> {
    pub fn argument_error(&mut self, slot: Slot, problem: impl AsRef<[u8]>) -> Exit {
        let (name, is_method) = self.callee().unwrap_or((b"?", false));
        let name = bstr::BStr::new(name);
        let blame = match slot as isize - isize::from(is_method) {
            0 if is_method => format!("calling '{name}' on bad self"),
            position => format!("bad argument #{position} to '{name}'"),
        };
        self.error([blame.as_bytes(), b" (", text::until_nul(problem.as_ref()), b")"].concat())
    }

    pub fn type_error(&mut self, slot: Slot, expected: &str) -> Exit {
        let found = self.argument(slot).type_name();
        self.argument_error(slot, format!("{expected} expected, got {found}"))
    }

    pub fn expect_one_argument(&mut self) -> NativeResult<()> {
        match self.argument_count() {
            1 => Ok(()),
            _ => Err(self.argument_error(1, "expected 1 argument")),
        }
    }

    /// An argument that is a string, or a number, which becomes one.
    pub fn as_string(&mut self, slot: Slot) -> Option<&'a [u8]> {
        self.stringify(slot);
        match self.argument(slot) {
            Value::String(text) => Some(text),
            _ => None,
        }
    }

    pub fn as_number(&self, slot: Slot) -> Option<f64> {
        (1..=self.argument_count()).contains(&slot).then(|| self.to_number(slot)).flatten()
    }

    pub fn string_argument(&mut self, slot: Slot) -> NativeResult<&'a [u8]> {
        self.as_string(slot).ok_or_else(|| self.type_error(slot, "string"))
    }

    pub fn number_argument(&mut self, slot: Slot) -> NativeResult<f64> {
        self.as_number(slot).ok_or_else(|| self.type_error(slot, "number"))
    }

    pub fn integer_argument(&mut self, slot: Slot) -> NativeResult<i64> {
        self.number_argument(slot).map(text::to_integer)
    }

    /// An argument that Lua reads as C's `int`, dropping the high bits.
    pub fn int_argument(&mut self, slot: Slot) -> NativeResult<i32> {
        self.integer_argument(slot).map(|integer| integer as i32)
    }

    pub fn optional_integer(&mut self, slot: Slot, default: i64) -> NativeResult<i64> {
        if self.argument(slot).is_absent() { Ok(default) } else { self.integer_argument(slot) }
    }

    /// The string in a slot that is known to hold one.
    pub fn bytes(&self, slot: Slot) -> &[u8] {
        let Value::String(text) = self.get(slot) else { panic!("slot {slot} holds no string") };
        text
    }

    /// How many values are above the arguments.
    pub fn pushed(&self) -> usize {
        self.top() - self.argument_count()
    }

    pub fn return_nil(&mut self) -> NativeResult {
        self.push_nil();
        Ok(1)
    }

    pub fn return_number(&mut self, number: f64) -> NativeResult {
        self.push_number(number);
        Ok(1)
    }

    pub fn return_string(&mut self, text: impl AsRef<[u8]>) -> NativeResult {
        self.check_memory(text.as_ref().len())?;
        self.push_string(text);
        Ok(1)
    }

    pub fn return_boolean(&mut self, value: bool) -> NativeResult {
        self.push_boolean(value);
        Ok(1)
    }

    pub fn push_native(&mut self, native: Native) {
        self.push_nil();
        self.push_closure(native);
    }

    pub fn push_field(&mut self, table: Slot, name: &str) -> Value<'_> {
        self.push_string(name);
        self.look_up(table)
    }

    /// Sets a field to the value that `push` pushes.
    pub fn set_field<T>(&mut self, table: Slot, name: &str, push: impl FnOnce(&mut Self) -> T) {
        self.push_string(name);
        push(self);
        self.set(table);
    }

    /// Pushes a table whose one field is the value that `push` pushes.
    pub fn push_record<T>(&mut self, name: &str, push: impl FnOnce(&mut Self) -> T) -> Slot {
        let table = self.push_table(0, 1);
        self.set_field(table, name, push);
        table
    }

    /// Puts natives in a table. Each may delegate to the function whose place it takes.
    pub fn install(&mut self, table: Slot, natives: &[(&str, Native)]) {
        for &(name, native) in natives {
            self.set_field(table, name, |stack| {
                stack.push_field(table, name);
                stack.push_closure(native);
            });
        }
    }

    pub fn extend_library(&mut self, globals: Slot, name: &str, natives: &[(&str, Native)]) {
        self.push_field(globals, name);
        self.install(self.top(), natives);
        self.pop();
    }

    /// The number of items before the first nil.
    pub fn sequence_length(&mut self, table: Slot) -> usize {
        let mut length = 0;
        while self.push_item(table, length + 1) != Value::Nil {
            self.pop();
            length += 1;
        }
        self.pop();
        length
    }

    pub fn count_pairs(&mut self, table: Slot) -> usize {
        let pairs = self.pairs(table);
        std::iter::from_fn(|| self.next(&pairs).then_some(())).count()
    }
}
