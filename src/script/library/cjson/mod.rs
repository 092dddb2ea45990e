//! `cjson` and its settings. Those of the global table last for one script; `cjson.new()` makes a
//! table with its own.

mod decode;
mod encode;
mod settings;

use crate::script::json_settings::Setting::*;
use crate::script::lua::{Native, Slot, Stack};
use settings::configure;

const FUNCTIONS: &[(&str, Native)] = &[
    ("encode", encode::encode),
    ("decode", decode::decode),
    ("encode_sparse_array", |stack| configure(stack, &[SparseAsObject, SparseRatio, SparseSafe])),
    ("encode_max_depth", |stack| configure(stack, &[EncodeDepth])),
    ("decode_max_depth", |stack| configure(stack, &[DecodeDepth])),
    ("encode_number_precision", |stack| configure(stack, &[Precision])),
    ("encode_keep_buffer", |stack| configure(stack, &[KeepBuffer])),
    ("encode_invalid_numbers", |stack| configure(stack, &[EncodeInvalid])),
    ("decode_invalid_numbers", |stack| configure(stack, &[DecodeInvalid])),
    ("decode_array_with_array_mt", |stack| configure(stack, &[MarkArrays])),
    ("new", |stack| {
        let settings = stack.push_table(0, 0);
        push_instance(stack, settings);
        Ok(1)
    }),
];

pub fn push_library(stack: &mut Stack<'_>) {
    stack.push_nil();
    let settings = stack.top();
    push_instance(stack, settings);
    stack.replace(settings);
}

fn push_instance(stack: &mut Stack<'_>, settings: Slot) {
    let library = stack.push_record("null", Stack::push_null);
    stack.set_field(library, "_NAME", |stack| stack.push_string("cjson"));
    stack.set_field(library, "_VERSION", |stack| stack.push_string("2.1.0"));
    for &(name, native) in FUNCTIONS {
        stack.set_field(library, name, |stack| {
            stack.push_copy(settings);
            stack.push_closure(native);
        });
    }
}
