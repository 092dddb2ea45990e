//! The server's side.

use std::path::PathBuf;
use std::sync::Arc;

use bstr::ByteSlice;
use rustls::crypto::CryptoProvider;
use rustls::server::danger::ClientCertVerifier;
use rustls::server::{NoServerSessionStorage, ServerSessionMemoryCache, WebPkiClientVerifier};
use rustls::sign::SingleCertAndKey;
use rustls::version::{TLS12, TLS13};
use rustls::{RootCertStore, ServerConfig, SupportedCipherSuite, SupportedProtocolVersion};
use x509_cert::Certificate;
use x509_cert::der::Decode;

use super::files;
use super::provider::default_provider;
use crate::config::{ClientCertificates, Config, LoadedTls, TlsOptions, quoted};

/// The cache reserves its room at once.
const SESSIONS_MAX: usize = 65_536;

/// Reads the files anew. `None` if no port speaks TLS.
pub fn server_config(config: &Config) -> Result<LoadedTls, String> {
    let options = &config.tls;
    if !options.is_on() {
        return Ok(None);
    }
    let path = |path: &Option<PathBuf>| path.as_ref().map(|path| config.in_directory(path));
    let (certificate_file, key_file) = (path(&options.certificate_file)
        .zip(path(&options.key_file)))
    .ok_or("TLS needs 'tls-cert-file' and 'tls-key-file'")?;
    let identity = files::identity(&certificate_file, &key_file)?;
    let mut roots = RootCertStore::empty();
    path(&options.ca_file).map_or(Ok(()), |file| files::add_authorities(&mut roots, &file))?;
    path(&options.ca_directory)
        .map_or(Ok(()), |folder| files::add_folder_of_authorities(&mut roots, &folder))?;
    let provider = Arc::new(provider(options)?);
    let mut server = ServerConfig::builder_with_provider(provider.clone())
        .with_protocol_versions(&versions(options)?)
        .map_err(|error| format!("cannot set up TLS: {error}"))?
        .with_client_cert_verifier(verifier(options.client_certificates, roots, provider)?)
        .with_cert_resolver(Arc::new(SingleCertAndKey::from(identity)));
    server.ignore_client_order = options.prefers_own_ciphers;
    server.session_storage = match (options.caches_sessions, options.sessions_max) {
        (false, _) => Arc::new(NoServerSessionStorage {}),
        (true, 0) => ServerSessionMemoryCache::new(SESSIONS_MAX),
        (true, most) => ServerSessionMemoryCache::new(most.min(SESSIONS_MAX)),
    };
    Ok(Some(Arc::new(server)))
}

fn versions(options: &TlsOptions) -> Result<Vec<&'static SupportedProtocolVersion>, String> {
    let mut versions = Vec::new();
    for name in options.protocols.fields() {
        match &name.to_ascii_lowercase()[..] {
            b"tlsv1" | b"tlsv1.1" => {}
            b"tlsv1.2" => versions.push(&TLS12),
            b"tlsv1.3" => versions.push(&TLS13),
            _ => return Err(format!("'tls-protocols': {} is no version of TLS", quoted(name))),
        }
    }
    match versions[..] {
        [] if options.protocols.is_empty() => Ok(vec![&TLS12, &TLS13]),
        [] => Err("'tls-protocols' must have TLSv1.2 or TLSv1.3".into()),
        _ => Ok(versions),
    }
}

/// As OpenSSL does, it passes over the names that it does not know.
fn provider(options: &TlsOptions) -> Result<CryptoProvider, String> {
    let mut provider = default_provider();
    if !options.cipher_suites.is_empty() {
        let (of_13, of_12): (Vec<SupportedCipherSuite>, _) =
            provider.cipher_suites.iter().partition(|suite| suite.tls13().is_some());
        let named = |name: &[u8]| {
            let name = name.trim_ascii().replacen("TLS_", "TLS13_", 1);
            of_13
                .iter()
                .find(|suite| suite.suite().as_str().is_some_and(|own| own.as_bytes() == name))
        };
        let chosen: Vec<_> =
            options.cipher_suites.split_str(":").filter_map(named).copied().collect();
        if chosen.is_empty() {
            return Err(
                "'tls-ciphersuites' must have TLS_AES_128_GCM_SHA256, TLS_AES_256_GCM_SHA384 \
                or TLS_CHACHA20_POLY1305_SHA256"
                    .into(),
            );
        }
        provider.cipher_suites = [chosen, of_12].concat();
    }
    Ok(provider)
}

fn verifier(
    demand: ClientCertificates,
    roots: RootCertStore,
    provider: Arc<CryptoProvider>,
) -> Result<Arc<dyn ClientCertVerifier>, &'static str> {
    let builder = WebPkiClientVerifier::builder_with_provider(Arc::new(roots), provider);
    match demand {
        ClientCertificates::Ignored => Ok(WebPkiClientVerifier::no_client_auth()),
        ClientCertificates::Optional => builder.allow_unauthenticated().build(),
        ClientCertificates::Required => builder.build(),
    }
    .map_err(|_| {
        "to check clients' certificates, TLS needs an authority in 'tls-ca-cert-file' or \
         'tls-ca-cert-dir'; or give 'tls-auth-clients no'"
    })
}

/// The `CN` of a certificate's subject.
pub fn common_name(certificate: &[u8]) -> Option<String> {
    let certificate = Certificate::from_der(certificate).ok()?;
    Some(certificate.tbs_certificate().subject().common_name().ok()??.value().into_owned())
}
