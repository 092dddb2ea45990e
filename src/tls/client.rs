//! The side of `lockyard lock`.

use std::path::PathBuf;
use std::sync::Arc;

use rustls::sign::SingleCertAndKey;
use rustls::{ClientConfig, RootCertStore};

use super::files;
use super::provider::default_provider;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ClientFiles {
    /// Without it, the system's authorities are trusted.
    pub ca: Option<PathBuf>,
    pub certificate: Option<PathBuf>,
    /// Without it, the key is looked for in the certificate's file.
    pub key: Option<PathBuf>,
}

pub fn client_config(given: &ClientFiles) -> Result<Arc<ClientConfig>, String> {
    let mut roots = RootCertStore::empty();
    match &given.ca {
        Some(file) => files::add_authorities(&mut roots, file)?,
        None => _ = roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs),
    }
    let builder = ClientConfig::builder_with_provider(Arc::new(default_provider()))
        .with_safe_default_protocol_versions()
        .expect("ring has both versions")
        .with_root_certificates(roots);
    Ok(Arc::new(match (&given.certificate, &given.key) {
        (None, None) => builder.with_no_client_auth(),
        (None, Some(_)) => return Err("a private key needs its certificate, in '--cert'".into()),
        (Some(certificate), key) => {
            let identity = files::identity(certificate, key.as_ref().unwrap_or(certificate))?;
            builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(identity)))
        }
    }))
}
