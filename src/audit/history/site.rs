//! Where in the user's code a step was sent from. It is kept with the step's own text, and so needs
//! no table and no limit of its own.

use serde::Serialize;

use crate::audit::text::printable;
use crate::node::sender::Sender;

/// A text that is not known is empty, and then the line is 0.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Site {
    pub file: String,
    pub line: u32,
    pub function: String,
    pub thread: String,
    /// The place from which `function` was called, such as `Orders.java:23`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub called_from: Option<String>,
    /// The place in a library, other than the client, that sent the step for `function`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub library: Option<String>,
}

impl Site {
    /// Such as `OrderService.java:66`.
    pub fn place(&self) -> Option<String> {
        place(&self.file, self.line)
    }
}

fn place(file: &str, line: u32) -> Option<String> {
    match (file, line) {
        ("", _) => None,
        (file, 0) => Some(file.into()),
        (file, line) => Some(format!("{file}:{line}")),
    }
}

pub fn pack(sender: &Sender, bytes: &mut Vec<u8>) {
    bytes.extend([sender.line, sender.outer_line].map(u32::to_le_bytes).as_flattened());
    let Sender { file, function, thread_name, outer_file, library, .. } = sender;
    for text in [file, function, thread_name, outer_file, library] {
        bytes.extend((text.len() as u16).to_le_bytes());
        bytes.extend_from_slice(text);
    }
}

/// `None` if it says nothing that a person could use.
pub fn unpack(mut bytes: &[u8]) -> Option<Site> {
    let mut number = || Some(u32::from_le_bytes(bytes.split_off(..4)?.try_into().ok()?));
    let (line, outer_line) = (number()?, number()?);
    let mut text = || {
        let length = u16::from_le_bytes(bytes.split_off(..2)?.try_into().ok()?);
        bytes.split_off(..usize::from(length)).map(printable)
    };
    let (file, function, thread) = (text()?, text()?, text()?);
    let (called_from, library) = (place(&text()?, outer_line), place(&text()?, 0));
    let says_something = !file.is_empty() || !thread.is_empty() || library.is_some();
    says_something.then_some(Site { file, line, function, thread, called_from, library })
}
