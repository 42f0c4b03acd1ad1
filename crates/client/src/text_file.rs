//! Tokens and settings that are kept in files.

use std::fs::File;
use std::path::Path;

use federant_core::text::read_text;

use crate::Error;

/// A SAML response, the largest of them, is some tens of KiB.
const MAX_MIB: u64 = 1;

pub(crate) fn read_file(path: &Path) -> Result<String, Error> {
    File::open(path)
        .and_then(|file| read_text(file, 0, MAX_MIB))
        .map_err(|cause| Error::Invalid(format!("cannot read {}: {cause}", path.display())))
}
