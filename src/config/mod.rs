//! Settings, and the directives that spell them in a file, in flags and in `CONFIG`.

mod announce;
mod changes;
mod directive;
mod error;
mod file;
mod live;
mod lookup;
#[cfg(test)]
mod manual;
mod redis_only;
mod settings;
mod syntax;
mod table;
#[cfg(test)]
mod tests;
mod tls;
mod validate;

pub use announce::EndpointType;
pub use changes::Change;
pub use directive::{Directive, Values};
pub use error::{ConfigError, quoted};
#[cfg(any(test, fuzzing))]
pub use file::fuzz;
pub use file::{lines, read_text};
pub use settings::{
    AuditOptions, Config, ControlAccess, FailOn, FrequencyOptions, KeyspaceEvents, LogLevel,
    OutputLimit, REDIS_VERSION, STREAM_IDMP_MESSAGES_MAX, STREAM_IDMP_SECONDS_MAX, SlowLogOptions,
};
pub use table::SECTIONS;
pub use tls::{ClientCertificates, LoadedTls, TlsOptions};
