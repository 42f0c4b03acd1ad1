//! Saves two files as one.
//!
//! The notes are written first, each version under the fingerprint of the `federant.yaml` that it
//! belongs to, and the version before is kept. So replacing `federant.yaml` is what commits a
//! change, and a crash before that leaves the earlier state whole.

use serde::{Deserialize, Serialize};

use super::state::Notes;
use crate::Error;
use crate::fingerprint::fingerprint;
use crate::folder::{Folder, NOTES, SETUP};

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct File {
    version: u32,
    /// The newest first.
    entries: Vec<Entry>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Entry {
    setup_fingerprint: String,
    notes: Notes,
}

pub(super) struct Journal {
    folder: Folder,
    last: Option<Entry>,
    /// The file has comments or a layout of its author's, which the next text will lack.
    pub(super) needs_backup: bool,
}

pub(super) struct Saved {
    pub(super) text: String,
    pub(super) notes: Notes,
    pub(super) is_edited_by_hand: bool,
}

impl Journal {
    pub(super) fn open(folder: &Folder) -> Result<(Self, Option<Saved>), Error> {
        let mut journal = Self { folder: folder.clone(), last: None, needs_backup: false };
        let Some(text) = folder.read(SETUP)? else { return Ok((journal, None)) };
        let entries = match folder.read_json::<File>(NOTES)? {
            Some(File { version: VERSION, entries }) => entries,
            Some(_) => return Err(Error::file(&folder.path(NOTES), "it is from another release")),
            None => Vec::new(),
        };
        let setup_fingerprint = fingerprint(&text);
        let matching = entries.iter().find(|entry| entry.setup_fingerprint == setup_fingerprint);
        let notes = matching.or(entries.first()).map(|entry| entry.notes.clone());
        let notes = notes.unwrap_or_default();
        journal.last = Some(Entry { setup_fingerprint, notes: notes.clone() });
        Ok((journal, Some(Saved { text, notes, is_edited_by_hand: matching.is_none() })))
    }

    /// Whether a commit would overwrite what someone else has written since the last.
    pub(super) fn is_overtaken(&self) -> Result<bool, Error> {
        let (text, last) = (self.folder.read(SETUP)?, self.last.as_ref());
        Ok(text.zip(last).is_some_and(|(text, last)| fingerprint(text) != last.setup_fingerprint))
    }

    pub(super) fn commit(&mut self, text: &str, notes: &Notes) -> Result<(), Error> {
        let entry = Entry { setup_fingerprint: fingerprint(text), notes: notes.clone() };
        let earlier =
            self.last.clone().filter(|last| last.setup_fingerprint != entry.setup_fingerprint);
        let replaces_text = earlier.is_some() || !self.folder.path(SETUP).exists();
        if replaces_text && self.needs_backup {
            self.folder.back_up()?;
            self.needs_backup = false;
        }
        let file = File {
            version: VERSION,
            entries: [entry.clone()].into_iter().chain(earlier).collect(),
        };
        self.folder
            .write(NOTES, serde_json::to_vec_pretty(&file).map_err(std::io::Error::from)?)?;
        if replaces_text {
            self.folder.write(SETUP, text)?;
        }
        self.last = Some(entry);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_crash_between_the_two_files_leaves_the_earlier_state() {
        let scratch = tempfile::tempdir().unwrap();
        let (folder, _lock) = Folder::claim(scratch.path()).unwrap();
        let notes = |origin: &str| Notes { origin: origin.to_owned(), ..Notes::default() };
        let (mut journal, _) = Journal::open(&folder).unwrap();
        journal.commit("one", &notes("first")).unwrap();
        journal.commit("two", &notes("second")).unwrap();
        let reopened = |text| {
            folder.write(SETUP, text).unwrap();
            let saved = Journal::open(&folder).unwrap().1.unwrap();
            (saved.notes.origin, saved.is_edited_by_hand)
        };
        assert_eq!(reopened("two"), ("second".to_owned(), false));
        assert_eq!(reopened("one"), ("first".to_owned(), false));
        assert_eq!(reopened("three"), ("second".to_owned(), true));
    }
}
