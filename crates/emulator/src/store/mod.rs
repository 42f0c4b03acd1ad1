//! The emulator's state: where it starts from, and how it changes.

mod buckets;
mod hierarchy;
mod journal;
mod state;
mod text;

use std::sync::{Arc, Mutex, PoisonError};

use arc_swap::ArcSwap;
use federant_core::setup::{SensitiveValue, Workspace};
use federant_core::source::{Source, Span};
use federant_core::wire::iam::ApiError;
use federant_core::{Diagnostic, Model, Setup};
use federant_setup::config;
use secrecy::ExposeSecret;

use crate::Error;
use crate::folder::{Folder, SETUP};
pub(crate) use buckets::StoredObject;
pub(crate) use hierarchy::{bucket_target, project_target};
use journal::{Journal, Saved};
use state::Notes;
pub(crate) use state::{Deleted, State, is_on, pool_of, stable_number, unique_id_of, usual_id};
use text::{origin_of, render};

pub(crate) struct Store {
    current: ArcSwap<Snapshot>,
    /// Writes take turns.
    journal: Mutex<Journal>,
}

#[derive(Clone)]
pub(crate) struct Snapshot {
    pub(crate) state: State,
    /// The state as it decides, and as it is saved.
    pub(crate) model: Arc<Model>,
    pub(crate) text: String,
    /// Counts the changes since the start.
    pub(crate) revision: u64,
}

/// What to start from.
pub struct Start {
    pub setup: Option<Setup>,
    /// Workspaces that hold for this run only, beside those of the state.
    pub mapped_workspaces: Vec<Workspace>,
    /// Set saved changes aside.
    pub reset: bool,
    /// Pairs of id and number.
    pub project_numbers: Vec<(String, String)>,
}

/// What became of the saved state at the start.
#[derive(Debug)]
pub enum Began {
    /// There were no saved changes.
    Afresh,
    /// With these problems, which do not stop the emulator.
    Resumed(Vec<Diagnostic>),
    /// The saved changes are now in this file.
    SetAside(std::path::PathBuf),
}

/// Why a change was not made.
pub(crate) enum Rejected {
    Refused(ApiError),
    /// Core's validator finds these in what the change brings.
    Invalid(Vec<Diagnostic>),
}

impl<E: Into<ApiError>> From<E> for Rejected {
    fn from(error: E) -> Self {
        Self::Refused(error.into())
    }
}

impl Store {
    pub(crate) fn open(folder: &Folder, start: Start) -> Result<(Self, Began), Error> {
        let (mut journal, saved) = Journal::open(folder)?;
        let has_setup = start.setup.is_some();
        let setup = as_saved(folder, &start.setup.unwrap_or_default());
        let mut fresh = State::new(setup, Notes::default());
        let text = render(&fresh.setup);
        fresh.notes.origin = origin_of(&text);

        let is_changed = |saved: &Saved| {
            origin_of(&saved.text) != saved.notes.origin || saved.notes.hold_changes()
        };
        let (mut state, text, began) = match saved {
            Some(saved) if start.reset && is_changed(&saved) => {
                (fresh, text, Began::SetAside(folder.back_up()?))
            }
            Some(saved) if !start.reset && (!has_setup || is_changed(&saved)) => {
                if has_setup && saved.notes.origin != fresh.notes.origin {
                    return Err(Error::Diverged(folder.path(SETUP)));
                }
                journal.needs_backup = saved.text != render(&read(folder, &saved.text).0);
                resume(folder, saved, fresh.setup.sensitive.values)?
            }
            saved => {
                // Clients may already know the numbers of projects that are still empty.
                let numbers = saved.filter(|_| !start.reset).map(|old| old.notes.project_numbers);
                fresh.notes.project_numbers = numbers.unwrap_or_default();
                (fresh, text, Began::Afresh)
            }
        };
        state.mapped_workspaces = start.mapped_workspaces;
        let (mut snapshot, mut problems) = Snapshot::of(state, Some(text), 0);
        let mapped = &snapshot.state.mapped_workspaces;
        problems
            .retain(|problem| mapped.iter().any(|it| it.name.span.file() == problem.span.file()));
        if problems.iter().any(Diagnostic::is_error) {
            return Err(Error::Mistakes(problems));
        }
        for (id, number) in start.project_numbers {
            give_number(&mut snapshot.state, id, number)?;
        }
        journal.commit(&snapshot.text, &snapshot.state.notes)?;
        Ok((Self { current: ArcSwap::from_pointee(snapshot), journal: Mutex::new(journal) }, began))
    }

    pub(crate) fn current(&self) -> Arc<Snapshot> {
        self.current.load_full()
    }

    /// Makes a change whole or not at all, and returns once it is on disk and `publish` has had it.
    ///
    /// `edit` gives new values the span that it is passed. Only problems with that span count, so
    /// that an old mistake elsewhere blocks nothing. The warnings among them are returned.
    pub(crate) fn change<T>(
        &self,
        edit: impl FnOnce(&mut State, &Span) -> Result<T, ApiError>,
        publish: impl FnOnce(&Snapshot),
    ) -> Result<(T, Vec<Diagnostic>), Rejected> {
        let mut journal = self.journal.lock().unwrap_or_else(PoisonError::into_inner);
        let before = self.current();
        let revision = before.revision + 1;
        let origin = Source::new(format!("admin request {revision}"), "").span(0..0);
        let mut state = before.state.clone();
        let result = edit(&mut state, &origin)?;

        let (after, mut problems) = Snapshot::of(state, None, revision);
        problems.retain(|problem| problem.span.file() == origin.file());
        if problems.iter().any(Diagnostic::is_error) {
            return Err(Rejected::Invalid(problems));
        }
        if journal.is_overtaken()? {
            let cause = "The emulator's federant.yaml has been edited. Restart the emulator to \
                         load it, and then repeat this request.";
            return Err(ApiError::new(400, "FAILED_PRECONDITION", cause).into());
        }
        journal.commit(&after.text, &after.state.notes)?;
        publish(&after);
        self.current.store(Arc::new(after));
        Ok((result, problems))
    }

    /// Changes only the notes, so `federant.yaml` stays as it is.
    pub(crate) fn note_project(&self, id: &str, number: &str) -> Result<(), Error> {
        let mut journal = self.journal.lock().unwrap_or_else(PoisonError::into_inner);
        let mut after = Snapshot::clone(&self.current());
        after.state.notes.project_numbers.insert(id.to_owned(), number.to_owned());
        journal.commit(&after.text, &after.state.notes)?;
        self.current.store(Arc::new(after));
        Ok(())
    }
}

impl Snapshot {
    fn of(state: State, text: Option<String>, revision: u64) -> (Self, Vec<Diagnostic>) {
        let mut setup = state.published();
        let text = text.unwrap_or_else(|| render(&setup));
        setup.terraform_workspaces.extend(state.mapped_workspaces.iter().cloned());
        let model = Arc::new(Model::new(setup));
        let problems = model.problems().to_vec();
        (Self { state, model, text, revision }, problems)
    }
}

/// Mistakes that came in with Terraform or an export were let pass then, and still are.
fn resume(
    folder: &Folder,
    saved: Saved,
    sensitive: Vec<SensitiveValue>,
) -> Result<(State, String, Began), Error> {
    let (mut setup, mut problems) = read(folder, &saved.text);
    let is_marked = |new: &SensitiveValue| {
        setup
            .sensitive
            .values
            .iter()
            .any(|it| it.value.expose_secret() == new.value.expose_secret())
    };
    let has_new_sensitive = !sensitive.iter().all(is_marked);
    setup.sensitive.values.extend(sensitive);
    let is_unreadable = problems.iter().any(Diagnostic::is_error);
    let deleted = saved.notes.deleted.len();
    let state = State::new(setup, saved.notes);
    // The text is kept as it is, comments and all, unless it may name what has now been purged.
    let text =
        Some(saved.text).filter(|_| state.notes.deleted.len() == deleted && !has_new_sensitive);
    let (snapshot, judged) = Snapshot::of(state, text, 0);
    problems.extend(judged);
    if is_unreadable || (saved.is_edited_by_hand && problems.iter().any(Diagnostic::is_error)) {
        return Err(Error::Mistakes(problems));
    }
    Ok((snapshot.state, snapshot.text, Began::Resumed(problems)))
}

fn give_number(state: &mut State, id: String, number: String) -> Result<(), Error> {
    let written = state.project(&id).and_then(|project| project.number.as_ref());
    let conflict = match (written, state.project_with_number(&number)) {
        (Some(written), _) if written.value != number => {
            format!("the project `{id}` already has the number {}", written.value)
        }
        (_, Some(other)) if other != id => format!("the project `{other}` has the number {number}"),
        _ => {
            state.notes.project_numbers.insert(id, number);
            return Ok(());
        }
    };
    Err(Error::Usage(format!("{conflict}; `--reset` sets the saved state aside")))
}

pub(crate) fn read(folder: &Folder, text: &str) -> (Setup, Vec<Diagnostic>) {
    config::read(&Source::new(folder.path(SETUP).display().to_string(), text))
}

/// What the state file will hold of `setup`, so that a restart decides as this run does.
fn as_saved(folder: &Folder, setup: &Setup) -> Setup {
    read(folder, &render(setup)).0
}
