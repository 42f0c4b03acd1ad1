//! Whether each job of a pipeline can authenticate.
//!
//! A job on one trigger and one branch or tag pattern is a set of tokens. It is refused when none
//! of them gets in.

mod answer;
mod attempt;
mod direct;
mod faults;
mod names;
mod tokens;
mod usage;
mod verdict;

use federant_core::jobs::{Job, Login, Tool};
use federant_core::names::IAM_HOST;
use federant_core::setup::{Setting, Unknown};
use federant_core::text::quoted_list;
use federant_core::{Model, Stage, Time};

use crate::Analysis;
use crate::explain::{Explainer, Explanation, sentence};
use crate::solver::{Solved, Solver};
pub(crate) use answer::trigger_of;
pub use answer::{JobAnswer, JobFix, JobName, across};
use attempt::Attempt;
use names::{Match, Names};
use tokens::Tokens;
pub(crate) use usage::Unused;
use verdict::{doubt, replace_step, undecided, with_number_of};

/// A job that could mean more providers and accounts than this is not judged for each.
const MAX_CANDIDATES: usize = 16;

/// The provider and the account of the jobs that do not give theirs.
#[derive(Clone, Default)]
pub struct Given {
    pub provider: Option<String>,
    pub service_account: Option<String>,
}

pub struct Jobs<'a> {
    model: &'a Model,
    solver: &'a Solver,
    providers: Vec<Tokens<'a>>,
    explainer: Explainer<'a>,
    given: Given,
    now: Time,
}

impl<'a> Jobs<'a> {
    pub fn new(analysis: &'a Analysis<'_>, given: Given) -> Self {
        let (model, solver, now) = (analysis.model, &analysis.solver, analysis.now);
        let solved = analysis.providers().filter_map(|(_, solved)| solved.ok());
        let providers = solved.map(|it| Tokens {
            model,
            solver,
            provider: *it.provider,
            symbolic: it.symbolic,
        });
        let explainer = Explainer::new(model);
        Self { model, solver, providers: providers.collect(), explainer, given, now }
    }

    /// For a caller that has the findings already, or does not show them.
    pub(crate) fn without_cautions(self) -> Self {
        Self { explainer: self.explainer.without_cautions(), ..self }
    }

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
                doubt(&mut answer.explanation, &unknown);
            }
        }
        all.into_iter().filter_map(answer::worst).collect()
    }

    /// `None` if the login never runs, or is for another service.
    fn judge<'j>(&self, job: &'j Job, login: &'j Login) -> Option<JobAnswer<'j>> {
        let solver = self.solver;
        let candidates = solver.ask(|| self.candidates(job, login));
        let explained = candidates.as_ref().map_err(|hard| *hard);
        let explained = explained.and_then(|all| solver.ask(|| self.explain(job, login, all)));
        let mut explanation = explained.unwrap_or_else(|_| {
            let cause = "the proof takes more than the solver's budget";
            let unknown = Unknown::new(cause, "simplify the job's filters");
            Some(undecided(login, "the answer", &login.span.holding(unknown)))
        })?;
        let candidates = candidates.unwrap_or_default();
        let account = match candidates.as_slice() {
            [only] => only.account.clone(),
            _ => None,
        };
        if let Some(broker) = &login.options.broker {
            let note = format!("The broker at `{}` is taken to run this set-up.", broker.shown());
            explanation.assumptions.push(note);
        }
        let job_step = faults::step(self.model, login, account.as_deref(), self.now);
        replace_step(&mut explanation, job_step);
        Some(JobAnswer {
            file: job.file(),
            name: &job.name.value,
            called_job: job.called.as_ref().map(|called| called.value.as_str()),
            event: &job.event.value,
            git_ref: job.git_ref.as_deref(),
            variant: &login.variant,
            explanation,
            job,
            login,
            accounts: Vec::from_iter(account),
            other_logins: Vec::new(),
            basis: candidates.first().map(|names| names.basis),
        })
    }

    /// The explanation that all the candidates agree on.
    fn explain(
        &self,
        job: &Job,
        login: &Login,
        candidates: &[Names],
    ) -> Solved<Option<Explanation>> {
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
            return Ok(explanations.pop());
        };
        let names = candidates.iter().map(|it| it.account.as_ref().unwrap_or(&it.provider));
        let names = quoted_list(names.collect::<indexmap::IndexSet<_>>().into_iter().take(4));
        let agree = explanations
            .iter()
            .all(|it| Some(it.allowed) == explanations.first().map(|it| it.allowed));
        if let Some(mut first) = explanations.into_iter().next().filter(|_| agree) {
            first
                .assumptions
                .insert(0, format!("The answer is the same for all that fit: {names}."));
            return Ok(Some(first));
        }
        let cause = match candidates {
            [] if is_for_another_service(login) => return Ok(None),
            [] => format!("{}, and nothing in the set-up fits", missing.value),
            _ => format!("{}, and the answer differs between {names}", missing.value),
        };
        let unknown = missing.span.holding(Unknown::new(cause, &missing.value.remedy));
        Ok(Some(undecided(login, "the provider or the account", &unknown)))
    }

    /// Says where the names came from, and withholds a refusal that may be due to a wrong guess.
    fn weigh_names(&self, job: &Job, login: &Login, names: &Names, explanation: &mut Explanation) {
        let setup = self.model.setup();
        let meant = [
            (Some(&login.provider), Some(explanation.provider.clone())),
            (faults::account_of(login), explanation.service_account.clone()),
        ];
        for (written, meant) in meant.into_iter().rev().filter(|_| names.basis >= Match::Fitting) {
            let note = match (written.map(|it| &it.value), meant) {
                (Some(Err(unknown)), Some(meant)) => {
                    format!("{unknown}, so it is taken to be `{meant}`")
                }
                (Some(Ok(written)), Some(meant)) if *written != meant => {
                    format!("`{written}` is taken to be `{meant}`")
                }
                _ => continue,
            };
            explanation.assumptions.insert(0, sentence(&note));
        }
        if let Some(written) = login.provider.known().filter(|_| names.basis == Match::InProject) {
            with_number_of(explanation, written, &names.provider);
        }
        if let (Some(repository), Some(false)) = (&job.repository, explanation.allowed) {
            let note =
                format!("The repository is `{repository}`; if it is not, pass `--repository`.");
            explanation.assumptions.push(note);
        }

        let is_listed =
            names.account.as_ref().is_none_or(|email| self.model.account(email).is_some());
        let is_sure = match names.basis {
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
            doubt(explanation, &login.span.holding(Unknown::new(cause, remedy)));
        }
    }

    /// Whether unset variables decide whom the provider's pool admits, as in a module for others.
    fn is_for_any_repository(&self, job: &Job, names: &Names) -> bool {
        let symbols = &self.model.setup().symbols;
        let mut providers = self.providers_for(job);
        let tokens = providers.find(|it| it.provider.compiled.name().as_str() == names.provider);
        tokens.is_some_and(|it| {
            it.grants().any(|grant| grant.value().contains('/') && symbols.are_in(grant.value()))
        })
    }

    /// The providers that trust the job's issuer.
    fn providers_for(&self, job: &Job) -> impl Iterator<Item = Tokens<'a>> + use<'_, 'a> {
        let issuer = Some(job.platform.issuer());
        self.providers.iter().copied().filter(move |it| it.symbolic.issuer.model == issuer)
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
