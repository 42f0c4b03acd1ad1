//! The access that a repository has, beside the access that its jobs use.

use std::collections::{BTreeSet, HashMap};

use federant_core::jobs::{ClaimTest, IdTokenPermission, Job, Login, Platform, RefSource, Tool};
use federant_core::model::{Grant, ResolvedProvider};
use federant_core::names::ProviderName;
use federant_core::setup::Setting;
use federant_core::source::Span;

use super::faults;
use super::judge::Jobs;
use super::names::could_be;
use super::tokens::Tokens;
use crate::solver::{Set, Solved, Token, Variable};

/// The parts of a token that make up its ref.
const REF_PARTS: [&str; 3] = ["trigger", "branch", "tag"];

/// A grant that admits a repository on refs or events on which none of its jobs uses it.
pub(crate) struct Unused<'a> {
    pub(crate) provider: ResolvedProvider<'a>,
    pub(crate) grant: &'a Grant,
    pub(crate) repository: Option<&'a str>,
    /// The jobs that may use the grant, whose events and refs are all that it needs to admit.
    pub(crate) used_by: Vec<&'a Job>,
    /// The claims of a token that gets in, and that no job has.
    pub(crate) example: Token,
}

/// The logins that may call one provider.
#[derive(Default)]
struct Logins<'a> {
    /// The job of each, and the tokens that it can present.
    all: Vec<(&'a Job, Solved<Set>)>,
    // Positions in `all`.
    by_account: HashMap<String, Vec<usize>>,
    /// With the federated token, any later step can still ask for an account's.
    for_anything: Vec<usize>,
}

impl<'a> Logins<'a> {
    fn that_may_need(&self, grant: &Grant) -> Vec<(&'a Job, Solved<Set>)> {
        let mut positions = BTreeSet::from_iter(&self.for_anything);
        if grant.target.is_account() {
            positions.extend(self.by_account.get(grant.target.name()).into_iter().flatten());
        } else if grant.creates_tokens() {
            return self.all.clone();
        }
        positions.into_iter().filter_map(|&position| self.all.get(position).copied()).collect()
    }
}

impl<'a> Jobs<'a> {
    pub(crate) fn unused(&self) -> Vec<Unused<'a>> {
        let setup = self.model.setup();
        let mut found = Vec::new();
        for platform in [Platform::GitHub, Platform::GitLab] {
            let jobs: Vec<_> = setup.jobs.iter().filter(|job| job.platform == platform).collect();
            let own = jobs.iter().find(|job| job.is_read() && job.ref_source != RefSource::Caller);
            let Some(own) = own.filter(|_| !setup.pipeline_settings.has_unread_files) else {
                continue;
            };
            for tokens in self.providers_for(own).filter(|it| !it.provider.is_disabled()) {
                let logins = self.logins_at(tokens, &jobs);
                for grant in
                    tokens.grants().filter(|it| it.creates_tokens() || !it.target.is_account())
                {
                    let unused = tokens.solver.ask(|| self.unused_of(tokens, grant, own, &logins));
                    found.extend(unused.ok().flatten());
                }
            }
        }
        found
    }

    fn unused_of(
        &self,
        tokens: Tokens<'a>,
        grant: &'a Grant,
        own: &'a Job,
        logins: &Logins<'a>,
    ) -> Solved<Option<Unused<'a>>> {
        let solver = tokens.solver;
        let open = solver.and(tokens.symbolic.admitted, tokens.selected(grant)?)?;
        let admitted = solver.and(open, tokens.of_repository(own)?)?;
        if admitted.is_empty() || !solver.is_exact(open) {
            return Ok(None);
        }
        let (mut used, mut used_by) = (Set::NONE, Vec::new());
        let wanting = logins.that_may_need(grant);
        for &(job, presented) in &wanting {
            let entering = solver.and(admitted, presented?)?;
            used = solver.or(used, entering)?;
            used_by.extend((!entering.is_empty()).then_some(job));
        }
        used_by.dedup_by(|a, b| std::ptr::eq(*a, *b));
        // Without a job to show it, only its name makes the grant this repository's.
        let is_named = own.repository.as_ref().is_some_and(|name| grant.value().contains(name));
        if used_by.is_empty() && (!is_named || !wanting.is_empty()) {
            return Ok(None);
        }

        // Nearly every set-up admits events that no job has, so only those that it lists count.
        let mut compared = BTreeSet::new();
        for variable in solver.support(admitted).into_iter().chain(solver.support(used)) {
            let is_listed_event =
                is_event(tokens, variable) && solver.support(open).contains(&variable);
            let is_ref =
                solver.part_of(variable).is_some_and(|part| REF_PARTS.contains(&part.name));
            if is_ref || is_listed_event && solver.values(open, variable)?.words(8).is_some() {
                compared.insert(variable);
            }
        }
        let on_base = tokens.symbolic.issuer.part_is(solver, "trigger", "base")?;
        let used = solver.forget(used, |variable| !compared.contains(&variable))?;
        let mut unused = solver.minus(solver.minus(admitted, used)?, on_base)?;
        for job in &used_by {
            unused = solver.minus(unused, beyond_a_slash(tokens, job)?)?;
        }
        let unused = tokens.with_own_name(unused, own)?;
        let now = self.now;
        let passes = |token: &Token| tokens.provider.trace(token, now).verdict().is_ok();
        Ok(tokens.find(unused, passes)?.map(|example| Unused {
            provider: tokens.provider,
            grant,
            repository: own.repository.as_deref(),
            used_by,
            example,
        }))
    }

    fn logins_at(&self, tokens: Tokens<'_>, jobs: &[&'a Job]) -> Logins<'a> {
        let mut found = Logins::default();
        for &job in jobs {
            for login in job.logins.iter().filter(|login| self.may_call(tokens, login)) {
                let position = found.all.len();
                found.all.push((job, tokens.solver.ask(|| tokens.of_login(job, login))));
                let Some(email) = faults::account_of(login).and_then(Setting::known) else {
                    found.for_anything.push(position);
                    continue;
                };
                let (_, delegates) = faults::calls(login);
                for written in delegates.iter().chain([email]) {
                    for name in self.accounts_like(written).into_iter().chain([written]) {
                        found.by_account.entry(name.clone()).or_default().push(position);
                    }
                }
            }
        }
        found
    }

    /// Whether a login may present a token to this provider.
    fn may_call(&self, tokens: Tokens<'_>, login: &Login) -> bool {
        let name = tokens.provider.compiled.name().as_str();
        let is_its_provider = match login.provider.known() {
            Some(written) => {
                let (declared, _) = self.declared_provider(written, login);
                // A name that fits several pools may mean any of them.
                let undeclared =
                    ProviderName::parse(&declared).filter(|it| self.model.provider(it).is_none());
                let pools = undeclared.map(|it| self.pools_like(&it.pool(), login));
                declared == name
                    || pools.is_some_and(|it| {
                        it.len() > 1 && it.contains(&tokens.provider.compiled.pool())
                    })
            }
            None => could_be(&login.provider, name),
        };
        login.tool != Tool::Nothing && is_its_provider
    }

    /// A job that outsiders can start, that fetches their code and that holds this grant. That code
    /// can ask for a token of its own, so the step's account does not limit it.
    pub(crate) fn outside_code_with(&self, grant: &Grant) -> Option<(&'a Job, &'a Span)> {
        let jobs = self.model.setup().jobs.iter();
        let logins = jobs.flat_map(|job| job.logins.iter().map(move |login| (job, login)));
        let mut exposed = logins.filter(|(_, login)| {
            login.outside_code.is_some() && matches!(login.id_token, IdTokenPermission::Granted)
        });
        let pool = &grant.federated()?.pool;
        let (job, login) = exposed.find(|(job, login)| {
            let mut providers =
                self.providers_for(job).filter(|it| it.provider.compiled.pool() == pool);
            providers.any(|tokens| {
                tokens.solver.ask(|| holds(tokens, job, login, grant)).unwrap_or(false)
            })
        })?;
        Some((job, login.outside_code.as_ref()?))
    }

    /// A job that calls the provider from branches of any name.
    pub(crate) fn on_any_name(&self, provider: &str) -> Option<&'a Job> {
        let jobs = self.model.setup().jobs.iter().filter(|job| job.ref_source == RefSource::Event);
        jobs.into_iter().find(|job| {
            let Some(tokens) = self.provider_for(job, provider) else { return false };
            let logins = job.logins.iter().filter(|it| it.is_read() && it.environment.is_none());
            logins
                .filter(|login| {
                    login
                        .provider
                        .known()
                        .is_none_or(|it| self.declared_provider(it, login).0 == provider)
                })
                .any(|login| {
                    tokens.solver.ask(|| is_on_any_branch(tokens, job, login)).unwrap_or(false)
                })
        })
    }
}

/// The filter `v*` stops at a slash and `startsWith` does not, yet both are meant alike.
fn beyond_a_slash(tokens: Tokens<'_>, job: &Job) -> Solved<Set> {
    let start = job.git_ref.as_deref().and_then(|pattern| pattern.strip_suffix('*'));
    match start.filter(|start| job.ref_source == RefSource::Event && start.starts_with("refs/")) {
        Some(start) => {
            let pattern = format!("{}.*/.*", regex_syntax::escape(start));
            tokens.passing(&ClaimTest::matching("ref", &pattern))
        }
        None => Ok(Set::NONE),
    }
}

fn holds(tokens: Tokens<'_>, job: &Job, login: &Login, grant: &Grant) -> Solved<bool> {
    let sets = [tokens.symbolic.admitted, tokens.selected(grant)?, tokens.of_login(job, login)?];
    Ok(!tokens.solver.surely(tokens.solver.all(sets)?)?.is_empty())
}

fn is_on_any_branch(tokens: Tokens<'_>, job: &Job, login: &Login) -> Solved<bool> {
    let (solver, issuer) = (tokens.solver, &tokens.symbolic.issuer);
    let Some(branch) = issuer.model.and_then(|model| model.part("branch")) else {
        return Ok(false);
    };
    let on_branch = issuer.part_is(solver, "trigger", "branch")?;
    let runs = solver.and(on_branch, tokens.of_login(job, login)?)?;
    Ok(solver.values(runs, solver.part(branch))?.words(64).is_none())
}

fn is_event(tokens: Tokens<'_>, variable: Variable) -> bool {
    tokens
        .solver
        .part_of(variable)
        .is_some_and(|part| ["event", "pipeline source"].contains(&part.noun))
}
