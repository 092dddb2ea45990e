//! `YARD.JOIN`: a test process under `lockyard run` takes a private yard, with its own options.

use std::sync::Arc;

use super::state::{Shared, Yard};
use crate::audit::Auditor;
use crate::command::Error;
use crate::config::{AuditOptions, Change, Config};

impl Shared {
    /// `changes` is JSON, as the companion has it from [`Config::changes_from`].
    pub(super) fn join(&self, name: &[u8], changes: &[u8]) -> Result<Arc<Yard>, Error> {
        let shared = self.with_changes(changes).map_err(|reason| format!("ERR {reason}"))?;
        self.keep_private(name, || shared.open_on_free_ports(None))
    }

    fn with_changes(&self, changes: &[u8]) -> Result<Arc<Self>, String> {
        let changes: Vec<Change> = serde_json::from_slice(changes)
            .map_err(|_| "the options are not as this version's companion sends them")?;
        let audit = AuditOptions { enabled: true, ..AuditOptions::default() };
        let mut config =
            Config { audit, ignores_needless_password: true, ..Config::clone(&self.config) };
        config.change_for_one_yard(&changes).map_err(|error| error.to_string())?;
        let auditor = config.audit.enabled.then(|| self.auditor_with(&config.audit)).transpose()?;
        self.for_process(config, auditor).map_err(|error| error.to_string())
    }

    /// A package audits its tests whether or not `run` was asked to.
    fn auditor_with(&self, options: &AuditOptions) -> Result<Auditor, String> {
        let new = || {
            Auditor::new(&AuditOptions::default(), self.unsupported.clone())
                .expect("no options are valid options")
        };
        let auditor =
            self.auditor.as_ref().unwrap_or_else(|| self.companions_auditor.get_or_init(new));
        auditor.adopt(options)?;
        Ok(auditor.clone())
    }
}
