//! Short names for keys and texts.

use aws_lc_rs::digest::{SHA256, digest};

/// Forty hexadecimal digits, like the ids of Google's keys.
pub(super) fn fingerprint(bytes: impl AsRef<[u8]>) -> String {
    format!("{:.40}", const_hex::encode(digest(&SHA256, bytes.as_ref())))
}
