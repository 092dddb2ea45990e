//! Why a server did not start.

use std::io;

use crate::config::ConfigError;
use crate::server::BindError;

#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error("fault rule: {0}")]
    Fault(String),
    #[error("{0}")]
    Users(String),
    #[error("{0}")]
    Tls(String),
    #[error("{0}")]
    Audit(String),
    #[error(transparent)]
    Bind(#[from] BindError),
    #[error("cannot start: {0}")]
    System(#[from] io::Error),
}
