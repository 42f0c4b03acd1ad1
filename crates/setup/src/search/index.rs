//! The names in Git's index, read without running Git. The format is `gitformat-index(5)`.

use std::fs;
use std::path::{Path, PathBuf};

use crate::paths::git_folder;

/// Ten numbers from `stat` come before an entry's object id.
const STAT_BYTES: usize = 40;
const EXTENDED: u16 = 0x4000;
const NAME_LENGTH: u16 = 0xfff;

/// Nothing, if the repository has no index or one that cannot be read.
pub(super) fn tracked_files(top: &Path) -> Vec<PathBuf> {
    let index = git_folder(top).join("index");
    let bytes = index.is_file().then(|| fs::read(index).ok()).flatten().unwrap_or_default();
    // The index does not say whether its ids are SHA-1 or SHA-256, but only one of them fits.
    let names = [20, 32].into_iter().find_map(|id_bytes| names(&bytes, id_bytes));
    names.unwrap_or_default().iter().map(|name| top.join(name)).collect()
}

fn names(bytes: &[u8], id_bytes: usize) -> Option<Vec<String>> {
    let mut rest = bytes.strip_prefix(b"DIRC")?;
    let version = u32::from_be_bytes(take(&mut rest)?);
    let count = u32::from_be_bytes(take(&mut rest)?);
    let (mut names, mut name) = (Vec::new(), Vec::new());
    for _ in 0..count {
        let start = rest.len();
        rest = rest.get(STAT_BYTES + id_bytes..)?;
        let flags = u16::from_be_bytes(take(&mut rest)?);
        if flags & EXTENDED != 0 {
            take::<2>(&mut rest)?;
        }
        // Version 4 says how much to drop from the end of the name before.
        let dropped = if version == 4 { offset(&mut rest)? } else { name.len() };
        name.truncate(name.len().checked_sub(dropped)?);
        let (own, after) = rest.split_at(rest.iter().position(|byte| *byte == 0)?);
        name.extend(own);
        if name.len().min(NAME_LENGTH.into()) != usize::from(flags & NAME_LENGTH) {
            return None;
        }
        rest = after.get(if version == 4 { 1 } else { 8 - (start - after.len()) % 8 }..)?;
        names.push(String::from_utf8_lossy(&name).into_owned());
    }
    Some(names)
}

fn take<const N: usize>(rest: &mut &[u8]) -> Option<[u8; N]> {
    let (taken, after) = rest.split_first_chunk()?;
    *rest = after;
    Some(*taken)
}

/// Git's integer of variable width.
fn offset(rest: &mut &[u8]) -> Option<usize> {
    let mut value = 0usize;
    loop {
        let [byte] = take(rest)?;
        value = value.checked_add(usize::from(byte & 0x7f))?;
        if byte & 0x80 == 0 {
            return Some(value);
        }
        value = value.checked_add(1)?.checked_mul(0x80)?;
    }
}
