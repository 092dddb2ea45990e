//! The libraries that Redis adds to Lua, and our versions of the standard functions that would
//! overflow the native stack, outlast a kill, or share state between scripts.

mod bit;
mod cjson;
mod cmsgpack;
mod pattern;
mod random;
mod string;
mod structs;
mod table;

use super::lua::{Slot, Stack};

pub fn install(stack: &mut Stack<'_>, globals: Slot) {
    for (name, natives) in [("bit", bit::FUNCTIONS), ("struct", structs::FUNCTIONS)] {
        stack.set_field(globals, name, |stack| {
            let library = stack.push_table(0, 0);
            stack.install(library, natives);
        });
    }
    stack.set_field(globals, "cjson", cjson::push_library);
    stack.set_field(globals, "cmsgpack", cmsgpack::push_library);
    stack.extend_library(globals, "math", random::FUNCTIONS);
    stack.extend_library(globals, "string", string::FUNCTIONS);
    stack.extend_library(globals, "table", table::FUNCTIONS);

    stack.push_field(globals, "string");
    let string = stack.top();
    stack.set_field(string, "gfind", |stack| _ = stack.push_field(string, "gmatch"));
    stack.pop();
}
