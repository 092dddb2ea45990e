//! The servers' binaries, and how each is started.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

/// A server and its settings.
#[derive(Clone, Copy)]
pub struct Program {
    pub name: &'static str,
    source: Source,
    flags: &'static [&'static str],
    pub may_use_io_uring: bool,
}

#[derive(Clone, Copy)]
enum Source {
    ThisBuild,
    /// This program, as `canned::serve`.
    Canned,
    /// The package and its binary have one name.
    CondaForge {
        variable: &'static str,
        package: &'static str,
        version: &'static str,
    },
}

const NO_PERSISTENCE: &[&str] = &["--save", "", "--appendonly", "no"];

pub const LOCKYARD: Program = Program::lockyard("lockyard", &[]);
pub const LOCKYARD_VM: Program = Program::lockyard("lockyard, Lua VM", &["--script-plans", "no"]);
pub const AUDITED: Program = Program::lockyard("lockyard --audit", &["--audit"]);
pub const NO_IO_URING: Program =
    Program { name: "lockyard, no io_uring", may_use_io_uring: false, ..LOCKYARD };
pub const CANNED: Program = Program { name: "canned replies", source: Source::Canned, ..LOCKYARD };
pub const REDIS: Program = Program::peer("Redis", "REDIS_SERVER", "redis-server", "8.8.0");
pub const VALKEY: Program = Program::peer("Valkey", "VALKEY_SERVER", "valkey-server", "9.1.0");
/// Redis comes first in every list, as what the others are compared with.
pub const COMPARED: [Program; 3] = [REDIS, VALKEY, LOCKYARD];

impl Program {
    pub const fn lockyard(name: &'static str, flags: &'static [&'static str]) -> Self {
        Program { name, source: Source::ThisBuild, flags, may_use_io_uring: true }
    }

    const fn peer(
        name: &'static str,
        variable: &'static str,
        package: &'static str,
        version: &'static str,
    ) -> Self {
        let source = Source::CondaForge { variable, package, version };
        Program { name, source, flags: NO_PERSISTENCE, may_use_io_uring: true }
    }

    pub fn is_canned(&self) -> bool {
        matches!(self.source, Source::Canned)
    }

    pub fn command(&self) -> Result<Command> {
        let mut command = Command::new(self.binary()?);
        command.args(self.flags);
        Ok(command)
    }

    /// Such as `Redis 8.8.0 (jemalloc-5.3.0)`: the allocator bears on the memory figures.
    pub fn version(&self) -> Result<String> {
        if let Source::ThisBuild = self.source {
            return Ok(format!("{} {}", self.name, env!("CARGO_PKG_VERSION")));
        }
        let binary = self.binary()?;
        let output = Command::new(&binary).arg("--version").output();
        let output = output.with_context(|| format!("cannot run {}", binary.display()))?;
        let line = String::from_utf8_lossy(&output.stdout);
        let field = |name| {
            let value = line.split_whitespace().find_map(|word| word.strip_prefix(name));
            value.with_context(|| format!("{} is not {}", binary.display(), self.name))
        };
        Ok(format!("{} {} ({})", self.name, field("v=")?, field("malloc=")?))
    }

    pub fn binary(&self) -> Result<PathBuf> {
        let named_by = |variable| env::var_os(variable).filter(|path| !path.is_empty());
        match self.source {
            Source::ThisBuild => {
                Ok(named_by("LOCKYARD").unwrap_or(env!("CARGO_BIN_EXE_lockyard").into()).into())
            }
            Source::Canned => Ok(env::current_exe()?),
            Source::CondaForge { variable, package, version } => match named_by(variable) {
                Some(path) => Ok(path.into()),
                None => install(package, version).with_context(|| {
                    format!("set ${variable} to a {package} {version}, or let micromamba fetch it")
                }),
            },
        }
    }
}

/// Each package gets a prefix of its own, since Valkey's also installs `redis-server`.
fn install(package: &str, version: &str) -> Result<PathBuf> {
    let prefix = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{package}-{version}"));
    let binary = prefix.join("bin").join(package);
    if !binary.exists() {
        eprintln!("installing {package} {version}");
        let output = Command::new("micromamba")
            .args(["create", "--yes", "--override-channels", "-c", "conda-forge", "--prefix"])
            .arg(&prefix)
            .arg(format!("{package}={version}"))
            .output()
            .context("cannot run micromamba")?;
        ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr).trim());
    }
    Ok(binary)
}
