//! Which of a job's tokens get in, where not all do.

use federant_core::issuers::Role;
use federant_core::jobs::{Login, RefSource};
use federant_core::setup::Setting;

use super::attempt::Attempt;
use super::faults;
use super::tokens::Tokens;
use super::verdict::make_unknown;
use crate::explain::Explanation;
use crate::solver::{Meaning, Set, Solved};

/// Of more values than this, one example is given.
const MAX_LISTED: usize = 4;

impl Attempt<'_, '_> {
    /// Says what must hold, beyond what the files show, for a token to be among those that are `open`.
    pub(super) fn note_limits(
        &self,
        tokens: Tokens<'_>,
        open: Set,
        explanation: &mut Explanation,
    ) -> Solved<()> {
        let (solver, mut so_far) = (tokens.solver, self.of_step(tokens)?);
        let (entering, mut identity) = (solver.and(so_far, open)?, Vec::new());
        for variable in solver.support(entering) {
            let values = solver.values(entering, variable)?;
            if values == solver.values(so_far, variable)? {
                continue;
            }
            let only = values.only_word().map(str::to_owned);
            let Some(part) = solver.part_of(variable) else {
                if *solver.meaning(variable) == Meaning::SubjectTemplate && !values.contains("") {
                    let note = "It gets in only if `sub` is built from a template of your own.";
                    explanation.assumptions.push(note.to_owned());
                }
                continue;
            };
            let which = match values.words(MAX_LISTED) {
                Some(words) => format!("is `{}`", words.join("` or `")),
                None => format!("is one like `{}`", values.shortest_word().unwrap_or_default()),
            };
            let note = match (part.name, self.job.ref_source) {
                _ if tokens.is_identity(variable) => {
                    let id = if part.role == Role::TenantId { "'s id" } else { "" };
                    identity.extend(only.map(|word| format!("the {}{id} is `{word}`", part.noun)));
                    continue;
                }
                ("environment", _)
                    if let Some(Err(unknown)) =
                        self.login.environment.as_ref().map(Setting::get) =>
                {
                    make_unknown(explanation, &unknown);
                    continue;
                }
                ("sub_format", _) => format!(
                    "It gets in only if `sub` has GitHub's {} form, which the files do not show.",
                    only.unwrap_or_default()
                ),
                ("branch", RefSource::DefaultBranch) => {
                    format!("It gets in only if the default branch {which}.")
                }
                ("trigger", _) => match &only {
                    Some(kind) => format!("Only runs on a {} get in.", kind.replace('_', " ")),
                    None => continue,
                },
                _ if part.noun.is_empty() => continue,
                _ => format!("It gets in only if the {} {which}.", part.noun),
            };
            explanation.assumptions.push(note);
            // What follows from the limits that were told goes without saying.
            so_far = solver.and(so_far, solver.having(variable, &values)?)?;
        }
        if !identity.is_empty() {
            explanation.assumptions.push(format!("As in the set-up, {}.", identity.join(", ")));
        }
        Ok(())
    }

    /// The tokens of all the logins by which the step asks for the same provider and account.
    fn of_step(&self, tokens: Tokens<'_>) -> Solved<Set> {
        let names = |login: &'_ Login| {
            (login.provider.shown(), faults::account_of(login).map(Setting::shown))
        };
        let is_alike = |it: &&Login| it.is_same_step(self.login) && names(it) == names(self.login);
        let each = self.job.logins.iter().filter(is_alike).map(|it| tokens.of_login(self.job, it));
        tokens.solver.any(each.collect::<Solved<Vec<_>>>()?)
    }
}
