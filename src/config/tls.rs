//! The settings of TLS.

use std::path::PathBuf;
use std::sync::Arc;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TlsOptions {
    /// The ports that count up from `port` speak TLS.
    pub replaces_tcp: bool,
    /// 0 for none.
    pub port: u16,
    /// What a config file set `port` to.
    pub port_in_file: u16,
    pub certificate_file: Option<PathBuf>,
    pub key_file: Option<PathBuf>,
    pub ca_file: Option<PathBuf>,
    pub ca_directory: Option<PathBuf>,
    pub client_certificates: ClientCertificates,
    /// A client is logged in as the user that its certificate's common name names.
    pub certificate_names_user: bool,
    /// Such as `TLSv1.2 TLSv1.3`. Empty for both.
    pub protocols: Vec<u8>,
    /// Those of TLS 1.3, separated by colons. Empty for all.
    pub cipher_suites: Vec<u8>,
    pub prefers_own_ciphers: bool,
    pub caches_sessions: bool,
    pub sessions_max: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClientCertificates {
    Required,
    Optional,
    Ignored,
}

/// What the options and their files make, once they are read.
pub type LoadedTls = Option<Arc<rustls::ServerConfig>>;

impl Default for TlsOptions {
    fn default() -> Self {
        Self {
            replaces_tcp: false,
            port: 0,
            port_in_file: 0,
            certificate_file: None,
            key_file: None,
            ca_file: None,
            ca_directory: None,
            client_certificates: ClientCertificates::Required,
            certificate_names_user: false,
            protocols: Vec::new(),
            cipher_suites: Vec::new(),
            prefers_own_ciphers: false,
            caches_sessions: true,
            sessions_max: 20_480,
        }
    }
}

impl TlsOptions {
    pub fn is_on(&self) -> bool {
        self.replaces_tcp || self.port != 0
    }

    /// A file written for a real Redis names certificates that a test's machine seldom has.
    pub fn may_stay_off(&self) -> bool {
        !self.replaces_tcp && self.port == self.port_in_file
    }
}
