//! Opening and making files.

use std::fs::File;
use std::io;
use std::os::windows::io::AsHandle;
use std::path::Path;

/// Windows has no path for it.
pub const STANDARD_INPUT: &str = "-";

/// The path may be [`STANDARD_INPUT`].
pub fn open_to_read(path: &Path) -> io::Result<File> {
    match path.as_os_str() == STANDARD_INPUT {
        true => io::stdin().as_handle().try_clone_to_owned().map(File::from),
        false => File::open(path),
    }
}

/// For a file that will be kept. Like any new file, it has its folder's permissions.
pub fn temporary_file_builder() -> tempfile::Builder<'static, 'static> {
    tempfile::Builder::new()
}
