//! What a pipeline's files refer to but do not hold: secrets, variables and Terraform's settings.

use std::path::Path;

use federant_core::jobs::{PipelineSettings, StoredValue};
use federant_core::setup::Setting;
use federant_core::symbols::Symbols;

use super::text::Text;

pub(super) struct Stored<'a> {
    /// What the user gave, by name. It outranks all else.
    pub(super) given: &'a [(String, String)],
    pub(super) settings: &'a PipelineSettings,
    pub(super) symbols: &'a Symbols,
    pub(super) repository: Option<&'a str>,
}

impl Stored<'_> {
    pub(super) fn given(&self, name: &str) -> Option<&str> {
        let given = self.given.iter().rfind(|(given, _)| given.eq_ignore_ascii_case(name));
        given.map(|(_, value)| value.as_str())
    }

    /// An environment's value outranks the repository's, and that the organization's. There is
    /// none if several could apply and they differ.
    pub(super) fn value(
        &self,
        is_secret: bool,
        name: &str,
        environment: Option<&Setting<String>>,
    ) -> Option<Text> {
        if let Some(given) = self.given(name) {
            return Some(Ok(given.to_owned()));
        }
        let repository = self.repository.and_then(|full| full.rsplit('/').next());
        let applies = |stored: &&StoredValue| {
            let in_environment = |own| environment.is_some_and(|it| self.could_be(own, it.known()));
            stored.is_secret == is_secret
                && stored.name.eq_ignore_ascii_case(name)
                && stored.repository.as_ref().is_none_or(|own| self.could_be(own, repository))
                && stored.environment.as_ref().is_none_or(in_environment)
        };
        let rank =
            |stored: &StoredValue| (stored.environment.is_some(), stored.repository.is_some());
        let candidates: Vec<_> = self.settings.values.iter().filter(applies).collect();
        let best = candidates.iter().max_by_key(|stored| rank(stored))?;
        let mut rivals = candidates.iter().filter(|stored| rank(stored) == rank(best));
        rivals.all(|rival| rival.value.value == best.value.value).then(|| best.value.value.clone())
    }

    fn could_be(&self, own: &Setting<String>, name: Option<impl AsRef<str>>) -> bool {
        own.known().zip(name).is_none_or(|(own, name)| {
            own.eq_ignore_ascii_case(name.as_ref()) || self.symbols.could_equal(own, name.as_ref())
        })
    }

    pub(super) fn has_reviewers(&self, environment: Option<&Setting<String>>) -> bool {
        let mut reviewed = self.settings.reviewed_environments.iter();
        environment.is_some_and(|own| reviewed.any(|name| self.could_be(own, Some(name))))
    }

    /// The accounts that the root module in `folder` makes Google's provider act as.
    pub(super) fn impersonated_in(&self, folder: &Path) -> Vec<Setting<String>> {
        let is_in_folder = |file: &str| {
            let (Ok(file), Ok(folder)) = (Path::new(file).canonicalize(), folder.canonicalize())
            else {
                return false;
            };
            file.parent() == Some(&folder)
        };
        let own = self.settings.impersonations.iter().filter(|(file, _)| is_in_folder(file));
        own.map(|(_, account)| account.clone()).collect()
    }
}
