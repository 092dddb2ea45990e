//! Whose cryptography rustls uses.

use rustls::crypto::{CryptoProvider, ring};

#[expect(deprecated, reason = "ring has no post-quantum key exchange, but needs only a C compiler")]
pub fn default_provider() -> CryptoProvider {
    ring::default_provider()
}
