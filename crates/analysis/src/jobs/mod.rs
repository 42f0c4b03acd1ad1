//! Whether each job of a pipeline can authenticate.
//!
//! A job on one trigger and one branch or tag pattern is a set of tokens. It is refused when none
//! of them gets in.

mod answer;
mod attempt;
mod direct;
mod faults;
mod guess;
mod judge;
mod limits;
mod names;
mod tokens;
mod usage;
mod verdict;

use federant_core::Stage;
use federant_core::jobs::{Job, Login, Tool};
use federant_core::names::IAM_HOST;
use federant_core::setup::{Setting, Unknown};
use federant_core::text::quoted_list;

use crate::explain::Explanation;
use crate::solver::Solved;
pub use answer::{JobAnswer, JobFix, JobName, across};
pub(crate) use answer::{by_account, trigger_of};
use attempt::Attempt;
use guess::Guess;
pub use judge::{Given, Jobs};
use names::{Match, Names};
pub(crate) use usage::Unused;
use verdict::{make_unknown, replace_step, undecided};

/// A job that could mean more providers and accounts than this is not judged for each.
const MAX_CANDIDATES: usize = 16;

impl Jobs<'_> {
    pub fn answers<'j>(&self, jobs: &'j [Job]) -> Vec<JobAnswer<'j>> {
        let of_logins = |job: &'j Job| -> Vec<_> {
            let logins = job.logins.iter().filter(|login| login.is_read());
            logins.filter_map(|login| self.judge(job, login)).collect()
        };
        let mut all: Vec<_> = jobs.iter().map(of_logins).collect();
        let unrefused = all.iter().flatten().filter(|answer| !answer.is_refused());
        let unrefused: Vec<_> = unrefused.map(|answer| (answer.job, answer.login)).collect();
        // A step that is refused on every trigger, in a job with no other way in, fails whenever it runs.
        for answer in all.iter_mut().flatten().filter(|answer| answer.is_refused()) {
            let Some(unknown) = &answer.login.maybe_skipped else { continue };
            let works = |(job, login): &(&Job, &Login)| {
                job.is_same_job(answer.job) || login.span == answer.login.span
            };
            if unrefused.iter().any(works) {
                let cause = format!("the step may not run on this trigger: {}", unknown.value);
                let unknown =
                    unknown.span.holding(Unknown::new(cause, "check the job's conditions"));
                make_unknown(&mut answer.explanation, &unknown);
            }
        }
        let redacted = |answer: JobAnswer<'j>| {
            let redactor = &self.explainer.redactor;
            let own =
                answer.number.as_ref().map(|(made_up, real)| redactor.with_number(made_up, real));
            let redactor = own.as_ref().unwrap_or(redactor);
            let guesses = answer.guesses.iter().map(|it| it.redacted(redactor)).collect();
            JobAnswer { explanation: answer.explanation.redacted(redactor), guesses, ..answer }
        };
        all.into_iter()
            .filter_map(|it| answer::worst(it.into_iter().map(redacted).collect()))
            .collect()
    }

    /// `None` if the login never runs, or is for another service.
    fn judge<'j>(&self, job: &'j Job, login: &'j Login) -> Option<JobAnswer<'j>> {
        let solver = self.solver;
        let candidates = solver.ask(|| self.candidates(job, login));
        let explained = candidates.as_ref().map_err(|hard| *hard);
        let explained = explained.and_then(|all| solver.ask(|| self.explain(job, login, all)));
        let (mut explanation, guesses) = explained.unwrap_or_else(|_| {
            let cause = "the proof takes more than the solver's budget";
            let unknown = Unknown::new(cause, "simplify the job's filters");
            Some((undecided(login, "the answer", &login.span.holding(unknown)), Vec::new()))
        })?;
        let candidates = candidates.unwrap_or_default();
        let account = candidates.first().and_then(|first| first.account.clone());
        let account =
            account.filter(|it| candidates.iter().all(|to| to.account.as_ref() == Some(it)));
        explanation.assumptions.splice(..0, guesses.iter().map(Guess::to_string));
        if let Some(broker) = &login.options.broker {
            let note = format!("The broker at `{}` is taken to run this set-up.", broker.shown());
            explanation.assumptions.push(note);
        }
        let job_step = faults::step(self, login, account.as_deref());
        replace_step(&mut explanation, job_step);
        let mut answer = JobAnswer {
            file: job.file(),
            name: &job.name.value,
            called_job: job.called.as_ref().map(|called| called.value.as_str()),
            event: &job.event.value,
            git_ref: job.git_ref.as_deref(),
            variant: &login.variant,
            explanation,
            job,
            login,
            account,
            guesses,
            other_logins: Vec::new(),
            basis: candidates.first().map(|names| names.basis),
            number: candidates.first().and_then(|names| self.number_of(login, names)),
        };
        answer.withhold_open_account();
        Some(answer)
    }

    /// The explanation that all the candidates agree on, and the guesses that it rests on.
    fn explain(
        &self,
        job: &Job,
        login: &Login,
        candidates: &[Names],
    ) -> Solved<Option<(Explanation, Vec<Guess>)>> {
        let mut explanations = Vec::new();
        for names in candidates.iter().filter(|_| candidates.len() <= MAX_CANDIDATES) {
            let Some(mut explanation) = Attempt { jobs: self, job, login, names }.explain()? else {
                return Ok(None);
            };
            self.weigh_names(job, login, names, &mut explanation);
            explanations.push(explanation);
        }
        let missing = [Some(&login.provider), faults::account_of(login)];
        let missing = missing.into_iter().flatten().find_map(|setting| setting.get().err());
        let Some(missing) = missing.filter(|_| candidates.len() != 1) else {
            return Ok(explanations.pop().map(|it| (it, Guess::all(login, candidates))));
        };
        let names = candidates.iter().map(|it| it.account.as_ref().unwrap_or(&it.provider));
        let names = quoted_list(names.collect::<indexmap::IndexSet<_>>().into_iter().take(4));
        let agree = explanations
            .iter()
            .all(|it| Some(it.allowed) == explanations.first().map(|it| it.allowed));
        if let Some(first) = explanations.into_iter().next().filter(|_| agree) {
            return Ok(Some((first, Guess::all(login, candidates))));
        }
        let cause = match candidates {
            [] if is_for_another_service(login) => return Ok(None),
            [] => format!("{}, and nothing in the set-up fits", missing.value),
            _ => format!("{}, and the answer differs between {names}", missing.value),
        };
        let unknown = missing.span.holding(Unknown::new(cause, &missing.value.remedy));
        Ok(Some((undecided(login, "the provider or the account", &unknown), Vec::new())))
    }

    /// Says where the names came from, and withholds a refusal that may be due to a wrong guess.
    fn weigh_names(&self, job: &Job, login: &Login, names: &Names, explanation: &mut Explanation) {
        let setup = self.model.setup();
        let meant = [
            (faults::account_of(login), explanation.service_account.clone()),
            (Some(&login.provider), Some(explanation.provider.clone())),
        ];
        for (written, meant) in meant.into_iter().filter(|_| names.basis >= Match::Fitting) {
            if let (Some(written), Some(meant)) = (written.and_then(Setting::known), meant)
                && *written != meant
            {
                explanation.assumptions.insert(0, format!("`{written}` is taken to be `{meant}`."));
            }
        }
        if let Some((_, real)) = self.number_of(login, names) {
            let note = format!("The number of the pool's project is `{real}`, as in the job.");
            explanation.assumptions.push(note);
        }
        if let (Some(repository), Some(false)) = (&job.repository, explanation.allowed) {
            let note =
                format!("The repository is `{repository}`; if it is not, pass `--repository`.");
            explanation.assumptions.push(note);
        }

        let is_listed =
            names.account.as_ref().is_none_or(|email| self.model.account(email).is_some());
        // Up to the condition, a guess at the account changes nothing.
        let provider = login.provider.known().map(|it| self.declared_provider(it, login).1);
        let is_before_account = provider.is_some_and(|basis| basis <= Match::InProject)
            && explanation.stage.is_some_and(|stage| stage <= Stage::Condition);
        let is_sure = match names.basis {
            Match::Fitting | Match::Only if is_before_account => true,
            Match::Written => true,
            Match::InProject => is_listed,
            Match::Fitting => !self.is_for_any_repository(job, names),
            Match::Only => {
                let is_slip = !explanation.intended && explanation.stage > Some(Stage::Credential);
                is_slip && setup.symbols.is_empty()
            }
        };
        if !is_sure && explanation.allowed == Some(false) {
            let cause = "the job may mean a provider or an account that is not in this set-up";
            let remedy = "name them with `--pipeline-var`, `--project-number` or `--var-file`";
            make_unknown(explanation, &login.span.holding(Unknown::new(cause, remedy)));
        }
    }

    /// Whether unset variables decide whom the provider's pool admits, as in a module for others.
    fn is_for_any_repository(&self, job: &Job, names: &Names) -> bool {
        let symbols = &self.model.setup().symbols;
        self.provider_for(job, &names.provider).is_some_and(|it| {
            it.grants().any(|grant| grant.value().contains('/') && symbols.are_in(grant.value()))
        })
    }
}

/// Whether a script shows no sign of Google: no provider, no account and another audience.
fn is_for_another_service(login: &Login) -> bool {
    let audience = login.audience.as_ref().and_then(Setting::known);
    login.tool == Tool::Script
        && login.provider.known().is_none()
        && login.service_account.as_ref().is_some_and(|account| account.known().is_none())
        && audience.is_some_and(|audience| !audience.contains(IAM_HOST))
}
