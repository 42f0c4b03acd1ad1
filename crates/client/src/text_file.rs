//! Tokens and settings that are kept in files.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use crate::Error;

/// A SAML response, the largest of them, is some tens of KiB.
const MAX_BYTES: u64 = 1 << 20;

/// Reads UTF-8, or UTF-16 that starts with a byte-order mark, as PowerShell writes it.
pub(crate) fn read_file(path: &Path) -> Result<String, Error> {
    let read = || {
        let mut bytes = Vec::new();
        if File::open(path)?.take(MAX_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_BYTES {
            return Err(io::Error::other("it is larger than 1 MiB"));
        }
        match encoding_rs::UTF_8.decode(&bytes) {
            (text, _, false) if !text.contains('\0') => Ok(text.into_owned()),
            _ => Err(io::Error::other("it is not UTF-8 text; save it as UTF-8")),
        }
    };
    read().map_err(|cause| Error::Invalid(format!("cannot read {}: {cause}", path.display())))
}
