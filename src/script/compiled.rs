//! A script's source, and what is known of it before it runs.

use std::sync::{Arc, OnceLock};

use super::plan::{Analysis, CallSite, Plan};
use super::shebang::{self, Flags};
use super::text;

/// A script that is known to compile.
#[derive(Debug)]
pub struct Script {
    pub(super) sha: [u8; 40],
    pub(super) source: Arc<[u8]>,
    flags: Option<Flags>,
    /// Set as the script is compiled, if it can be analysed.
    pub(super) analysis: OnceLock<Analysis>,
    in_doubt: OnceLock<Box<[CallSite]>>,
}

impl Script {
    /// Checks only the shebang: the engine compiles it before anyone else sees it.
    pub(super) fn new(source: &[u8]) -> Result<Self, Vec<u8>> {
        Ok(Self {
            flags: shebang::parse(source)?,
            sha: text::sha1_hex(source),
            source: source.into(),
            analysis: OnceLock::new(),
            in_doubt: OnceLock::new(),
        })
    }

    /// Every way in which the script can run a command; `None` if that is not known.
    pub(super) fn call_sites(&self) -> Option<&[CallSite]> {
        Some(&self.analysis.get()?.call_sites)
    }

    /// The call sites that are not `settled`, which is asked only the first time; `None` if the
    /// script may run commands elsewhere too.
    #[inline]
    pub fn call_sites_in_doubt(&self, settled: impl Fn(&CallSite) -> bool) -> Option<&[CallSite]> {
        let sites = self.call_sites()?;
        Some(
            self.in_doubt
                .get_or_init(|| sites.iter().filter(|site| !settled(site)).cloned().collect()),
        )
    }

    pub(super) fn plan(&self) -> Option<&Plan> {
        self.analysis.get()?.plan.as_ref()
    }

    pub fn sha(&self) -> &[u8; 40] {
        &self.sha
    }

    pub fn source(&self) -> &[u8] {
        &self.source
    }

    /// `None` without a shebang, which Redis treats differently from a shebang with no flags.
    pub fn flags(&self) -> Option<Flags> {
        self.flags
    }

    /// The Lua in the source. Its line numbers are the source's.
    pub(super) fn body(&self) -> &[u8] {
        shebang::strip(&self.source)
    }
}
