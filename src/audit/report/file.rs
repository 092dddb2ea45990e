//! `--report` files, each written beside its place and then moved there.

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use super::whole::Report;
use super::{html, junit};
use crate::audit::text::printable;
use crate::os;

type Format = fn(&Report, &mut dyn Write) -> io::Result<()>;

const FORMATS: &[(&str, Format)] =
    &[("html", html::write), ("json", write_json), ("xml", junit::write)];

fn write_json(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    serde_json::to_writer(&mut *out, report)?;
    out.write_all(b"\n")
}

impl Report {
    pub fn json(&self) -> String {
        serde_json::to_string(self).expect("a report has no map, so nothing in it can fail")
    }
}

#[derive(Clone)]
pub struct Destination {
    path: PathBuf,
    format: Format,
}

impl Destination {
    /// Fails now if writing would fail later, so that no run is wasted.
    pub fn new(path: &Path) -> Result<Self, String> {
        let extension = path.extension().unwrap_or_default();
        let Some(&(_, format)) =
            FORMATS.iter().find(|(name, _)| extension.eq_ignore_ascii_case(name))
        else {
            let endings: Vec<_> = FORMATS.iter().map(|(name, _)| format!(".{name}")).collect();
            return Err(cannot_write(
                path,
                format!("its name must end in one of {}", endings.join(", ")),
            ));
        };
        // A link is followed, and not replaced.
        let path = dunce::canonicalize(path).unwrap_or_else(|_| path.into());
        if path.exists() && !path.is_file() {
            return Err(cannot_write(&path, "it is not a regular file"));
        }
        let destination = Self { path, format };
        destination.draft().map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => cannot_write(&destination.path, "its folder does not exist"),
            kind => cannot_write(&destination.path, kind),
        })?;
        Ok(destination)
    }

    pub fn write(&self, report: &Report) -> Result<(), String> {
        let write = || {
            let mut out = BufWriter::new(self.draft()?);
            (self.format)(report, &mut out)?;
            let draft = out.into_inner()?;
            draft.as_file().sync_all()?;
            draft.persist(&self.path)?;
            io::Result::Ok(())
        };
        write().map_err(|error| cannot_write(&self.path, error.kind()))
    }

    fn draft(&self) -> io::Result<NamedTempFile> {
        let folder = self.path.parent().filter(|folder| !folder.as_os_str().is_empty());
        let mut builder = os::temporary_file_builder();
        builder.prefix(".lockyard-report").tempfile_in(folder.unwrap_or(Path::new(".")))
    }
}

fn cannot_write(path: &Path, why: impl ToString) -> String {
    format!(
        "cannot write the report {}: {}",
        printable(path.as_os_str().as_encoded_bytes()),
        why.to_string()
    )
}
