//! The settings of a `cjson` table.

use std::ops::Index;

#[derive(Clone, Copy)]
pub enum Setting {
    SparseAsObject,
    /// An array is too sparse if it is longer than `SparseSafe`, and this many times its items.
    SparseRatio,
    SparseSafe,
    EncodeDepth,
    DecodeDepth,
    Precision,
    /// Only a hint about memory, with no effect on results.
    KeepBuffer,
    /// What to do with NaN and infinities: `OFF` refuses them.
    EncodeInvalid,
    DecodeInvalid,
    MarkArrays,
}

/// The values of a switch.
pub const OFF: i32 = 0;
pub const ON: i32 = 1;
pub const AS_NULL: i32 = 2;

#[derive(Clone, Copy)]
pub struct JsonSettings(pub [i32; Setting::MarkArrays as usize + 1]);

impl Default for JsonSettings {
    fn default() -> Self {
        Self([OFF, 2, 10, 1000, 1000, 14, ON, OFF, ON, OFF])
    }
}

impl Index<Setting> for JsonSettings {
    type Output = i32;

    fn index(&self, setting: Setting) -> &i32 {
        &self.0[setting as usize]
    }
}
