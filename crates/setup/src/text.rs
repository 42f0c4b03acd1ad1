//! Files as text.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use federant_core::text::read_text;

/// Several times the largest Terraform state that people work with.
const MAX_MIB: u64 = 512;

#[derive(Debug, thiserror::Error)]
#[error("cannot read {name}: {cause}")]
pub struct ReadError {
    name: String,
    cause: io::Error,
}

/// Reads UTF-8, or UTF-16 that starts with a byte-order mark, as PowerShell writes it.
pub fn read_file(path: &Path) -> Result<String, ReadError> {
    File::open(path)
        .and_then(|file| read_text(&file, file.metadata()?.len(), MAX_MIB))
        .map_err(|cause| ReadError { name: path.display().to_string(), cause })
}

/// Like [`read_file`], except that `-` means standard input.
pub fn read_file_or_stdin(path: &Path) -> Result<String, ReadError> {
    if path != Path::new("-") {
        return read_file(path);
    }
    read_text(io::stdin(), 0, MAX_MIB)
        .map_err(|cause| ReadError { name: "standard input".to_owned(), cause })
}

/// The files in a folder, by name, without hidden ones. The empty path is the working folder.
pub(crate) fn files_in(folder: &Path) -> Result<Vec<PathBuf>, ReadError> {
    let names = std::fs::read_dir(Path::new(".").join(folder))
        .and_then(|entries| {
            entries.map(|entry| Ok(entry?.file_name())).collect::<io::Result<Vec<_>>>()
        })
        .map_err(|cause| ReadError { name: folder.display().to_string(), cause })?;
    let shown = names.into_iter().filter(|name| !name.as_encoded_bytes().starts_with(b"."));
    // A broken link stays, so that reading it is an error and not a silent omission.
    let mut files: Vec<_> = shown
        .map(|name| folder.join(name))
        .filter(|path| path.is_file() || !path.exists())
        .collect();
    files.sort();
    Ok(files)
}
