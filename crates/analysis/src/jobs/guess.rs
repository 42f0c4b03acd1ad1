//! What is taken for a provider or an account that a login does not give.

use std::fmt;

use federant_core::jobs::Login;
use federant_core::text::quoted_list;
use indexmap::IndexSet;

use super::faults::account_of;
use super::names::{Match, Names};
use crate::Redactor;
use crate::explain::sentence;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Guessed {
    Provider,
    Account,
}

#[derive(Clone)]
pub(super) struct Guess {
    pub(super) of: Guessed,
    /// As much as the login gives.
    pub(super) written: String,
    /// Why the login's own value is unknown.
    cause: String,
    /// All give the same answer, which is shown for the first.
    pub(super) fitting: IndexSet<String>,
}

impl Guess {
    pub(super) fn all(login: &Login, candidates: &[Names]) -> Vec<Self> {
        let guessed = || candidates.iter().filter(|names| names.basis >= Match::Fitting);
        let providers = IndexSet::from_iter(guessed().map(|names| names.provider.clone()));
        let accounts = IndexSet::from_iter(guessed().filter_map(|names| names.account.clone()));
        let mut all = Vec::new();
        for (of, written, fitting) in [
            (Guessed::Provider, Some(&login.provider), providers),
            (Guessed::Account, account_of(login), accounts),
        ] {
            if let Some(written) = written
                && let Err(unknown) = &written.value
                && !fitting.is_empty()
            {
                all.push(Self {
                    of,
                    written: written.shown(),
                    cause: unknown.to_string(),
                    fitting,
                });
            }
        }
        all
    }

    pub(super) fn redacted(&self, redactor: &Redactor) -> Self {
        let fitting = self.fitting.iter().map(|name| redactor.value(name)).collect();
        let (written, cause) = (redactor.name(&self.written), redactor.prose(&self.cause));
        Self { of: self.of, written, cause, fitting }
    }
}

impl fmt::Display for Guess {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const NAMED: usize = 4;
        let noun = match self.of {
            Guessed::Provider => "provider",
            Guessed::Account => "account",
        };
        let (cause, names) = (&self.cause, quoted_list(self.fitting.iter().take(NAMED)));
        f.write_str(&sentence(&match self.fitting.len() {
            1 => format!("{cause}, so the {noun} is taken to be {names}"),
            count => {
                let lead = if count > NAMED { ", such as" } else { ":" };
                format!(
                    "{cause}. The answer is the same for all {count} {noun}s that fit{lead} {names}"
                )
            }
        }))
    }
}
