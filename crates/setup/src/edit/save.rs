//! Replaces files on disk, each whole or not at all.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

use super::{Edited, EditedFile};

impl Edited {
    /// No file is replaced until the new version of each has been written beside it.
    pub fn save(&self) -> io::Result<()> {
        let named = |file: &EditedFile, error: io::Error| {
            io::Error::new(error.kind(), format!("cannot write {}: {error}", file.name))
        };
        let mut drafts = Vec::new();
        for (path, file) in &self.0 {
            drafts.push(Draft::write(path, file).map_err(|error| named(file, error))?);
        }
        for ((path, file), draft) in self.0.iter().zip(&drafts) {
            fs::rename(&draft.0, path).map_err(|error| named(file, error))?;
        }
        Ok(())
    }
}

/// A hidden file, which is removed unless it has been renamed.
struct Draft(PathBuf);

impl Draft {
    fn write(path: &Path, edited: &EditedFile) -> io::Result<Self> {
        let (bytes, permissions) = (fs::read(path)?, fs::metadata(path)?.permissions());
        if permissions.readonly() {
            return Err(io::Error::other("it is read-only"));
        }
        if encoded_like(&bytes, &edited.on_disk) != bytes {
            return Err(io::Error::other("it has changed since it was read"));
        }
        let name = format!(".{}.{}", crate::paths::file_name(path), std::process::id());
        let beside = path.with_file_name(name);
        let mut file = File::create_new(&beside)?;
        let draft = Self(beside);
        file.set_permissions(permissions)?;
        file.write_all(&encoded_like(&bytes, &edited.text))?;
        file.sync_all()?;
        Ok(draft)
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        _ = fs::remove_file(&self.0);
    }
}

/// `text` with the byte-order mark of `model`, and in the encoding that it names.
fn encoded_like(model: &[u8], text: &str) -> Vec<u8> {
    let (encoding, mark) = Encoding::for_bom(model).unwrap_or((UTF_8, 0));
    let mut bytes = model.get(..mark).unwrap_or_default().to_vec();
    if encoding == UTF_16LE {
        bytes.extend(text.encode_utf16().flat_map(u16::to_le_bytes));
    } else if encoding == UTF_16BE {
        bytes.extend(text.encode_utf16().flat_map(u16::to_be_bytes));
    } else {
        bytes.extend(text.bytes());
    }
    bytes
}
