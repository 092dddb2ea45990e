//! Opening and making files.

use std::fs::{File, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

pub const STANDARD_INPUT: &str = "/dev/stdin";

/// The path may be [`STANDARD_INPUT`].
pub fn open_to_read(path: &Path) -> io::Result<File> {
    File::open(path)
}

/// For a file that will be kept, and so has the permissions of any new file.
pub fn temporary_file_builder() -> tempfile::Builder<'static, 'static> {
    let mut builder = tempfile::Builder::new();
    builder.permissions(Permissions::from_mode(0o666));
    builder
}
