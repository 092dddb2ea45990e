//! An authority and certificates, made anew for each test.

use std::fs;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use tempfile::TempDir;

/// A folder with `ca.crt`, and a `.crt` and a `.key` for each of `server` and `worker`.
pub struct Certificates(TempDir);

impl Certificates {
    pub fn new() -> Self {
        let made = Self(tempfile::tempdir().unwrap());
        let named = |name: &str| {
            let mut params = CertificateParams::new(["127.0.0.1".to_owned()]).unwrap();
            params.distinguished_name.push(DnType::CommonName, name);
            params
        };
        let mut params = named("authority");
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        let ca = CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap();
        fs::write(made.path("ca.crt"), ca.pem()).unwrap();
        for name in ["server", "worker"] {
            let key = KeyPair::generate().unwrap();
            let certificate = named(name).signed_by(&key, &ca).unwrap();
            fs::write(made.path(&format!("{name}.crt")), certificate.pem()).unwrap();
            fs::write(made.path(&format!("{name}.key")), key.serialize_pem()).unwrap();
        }
        made
    }

    pub fn path(&self, file: &str) -> String {
        self.0.path().join(file).to_str().unwrap().into()
    }

    /// The directives that give a server its files.
    pub fn directives(&self) -> [[String; 2]; 3] {
        [
            ("tls-cert-file", "server.crt"),
            ("tls-key-file", "server.key"),
            ("tls-ca-cert-file", "ca.crt"),
        ]
        .map(|(name, file)| [name.into(), self.path(file)])
    }
}
