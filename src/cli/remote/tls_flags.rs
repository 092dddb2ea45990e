//! `--cacert`, `--cert` and `--key`.

use std::path::PathBuf;

use clap::{Arg, ArgMatches, value_parser};

use super::url::Url;
use crate::tls::ClientFiles;

pub fn tls_arguments() -> [Arg; 3] {
    let file =
        |name| Arg::new(name).long(name).value_name("FILE").value_parser(value_parser!(PathBuf));
    [
        file("cacert").help("For rediss://, whom to trust [default: the system's authorities]"),
        file("cert").help("For rediss://, a client certificate"),
        file("key").help("Its private key, if that is not in the same file"),
    ]
}

/// The flags win over the files that the URL names.
pub fn with_tls_files(mut url: Url, matches: &ArgMatches) -> Result<Url, &'static str> {
    let [ca, certificate, key] =
        ["cacert", "cert", "key"].map(|name| matches.get_one(name).cloned());
    url.tls = match url.tls {
        Some(in_url) => Some(ClientFiles {
            ca: ca.or(in_url.ca),
            certificate: certificate.or(in_url.certificate),
            key: key.or(in_url.key),
        }),
        // Whoever gives one believes that the password is not sent in the clear.
        None if ca.or(certificate).or(key).is_some() => {
            return Err("'--cacert', '--cert' and '--key' need a rediss:// URL");
        }
        None => None,
    };
    Ok(url)
}
