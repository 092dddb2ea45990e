//! Reading certificates and keys in PEM.

use std::fmt::Display;
use std::path::Path;

use rustls::RootCertStore;
use rustls::crypto::ring::sign::any_supported_type;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::CertifiedKey;
use x509_cert::Certificate;
use x509_cert::der::{Decode, Encode};

use crate::config;

fn failure(path: &Path, reason: impl Display) -> String {
    format!("cannot use {path:?} for TLS: {reason}")
}

fn read(path: &Path) -> Result<Vec<u8>, String> {
    config::read_text(path).map_err(|error| failure(path, error))
}

/// At least one.
pub fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>, String> {
    match CertificateDer::pem_slice_iter(&read(path)?).collect::<Result<Vec<_>, _>>() {
        Ok(found) if found.is_empty() => Err(failure(path, "it has no certificate in PEM")),
        outcome => outcome.map_err(|_| failure(path, "its PEM is damaged")),
    }
}

pub fn add_authorities(roots: &mut RootCertStore, path: &Path) -> Result<(), String> {
    let mut certificates = certificates(path)?.into_iter();
    certificates.try_for_each(|one| roots.add(one)).map_err(|error| failure(path, error))
}

/// Passes over the files that hold no certificate.
pub fn add_folder_of_authorities(roots: &mut RootCertStore, folder: &Path) -> Result<(), String> {
    let files = folder.read_dir().map_err(|error| failure(folder, error))?;
    let paths = files.flatten().map(|file| file.path()).filter(|path| path.is_file());
    roots.add_parsable_certificates(paths.flat_map(|path| certificates(&path).unwrap_or_default()));
    Ok(())
}

/// A chain of certificates, and the key of the first.
pub fn identity(certificate_file: &Path, key_file: &Path) -> Result<CertifiedKey, String> {
    let chain = certificates(certificate_file)?;
    // No error of the parser is shown, since it may quote a line of the key.
    let key = PrivateKeyDer::from_pem_slice(&read(key_file)?).ok().ok_or_else(|| {
        failure(key_file, "it has no private key in PEM. If it is encrypted, use 'openssl pkey'")
    })?;
    let key = any_supported_type(&key).map_err(|error| failure(key_file, error))?;
    // rustls would check this itself, but refuses version 1, which `openssl x509 -req` makes.
    let public_key = Certificate::from_der(&chain[0])
        .and_then(|certificate| certificate.tbs_certificate().subject_public_key_info().to_der())
        .map_err(|error| failure(certificate_file, error))?;
    if key.public_key().is_some_and(|own| *own != public_key) {
        return Err(failure(key_file, format_args!("it is not the key of {certificate_file:?}")));
    }
    Ok(CertifiedKey::new(chain, key))
}
