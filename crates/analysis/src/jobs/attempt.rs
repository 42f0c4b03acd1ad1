//! One login, with one provider and one account. The solver finds the token that is most likely to
//! get in, and `explain` gives the verdict on it.

use federant_core::Stage;
use federant_core::diagnostic::Code;
use federant_core::issuers::{Role, Shape};
use federant_core::jobs::{ClaimTest, Job, Login, Pattern, Platform, RefSource, Tool};
use federant_core::model::{Decision, Grant, Need, Principal, Target};
use federant_core::names::{IAM_HOST, ProviderName, is_number};
use federant_core::roles::Permission;
use federant_core::setup::{Setting, Unknown, UnknownValue};
use federant_core::text::quoted_list;

use super::judge::Jobs;
use super::names::{Match, Names};
use super::tokens::{Tokens, repository_claim};
use super::verdict::{add_to_binding, make_unknown, replace_step, undecided};
use super::{direct, faults};
use crate::explain::{self, Credential, Diagnosis, Explanation, Request, Step};
use crate::solver::{Set, Solved, Token};

pub(super) struct Attempt<'a, 'm> {
    pub(super) jobs: &'a Jobs<'m>,
    pub(super) job: &'a Job,
    pub(super) login: &'a Login,
    pub(super) names: &'a Names,
}

impl Attempt<'_, '_> {
    /// `None` if the job's conditions leave no run at all.
    pub(super) fn explain(&self) -> Solved<Option<Explanation>> {
        let (calls, delegates) = faults::calls(self.login);
        let mut last = None;
        for call in calls {
            let target = explain::Target {
                service_account: self.names.account.clone(),
                call,
                delegates: delegates.clone(),
                ..explain::Target::default()
            };
            last = match self.jobs.provider_for(self.job, &self.names.provider) {
                Some(tokens) => self.through(tokens, &target)?,
                None => Some(self.without_provider(&target)),
            };
            if last.as_ref().is_none_or(|it| it.allowed != Some(true)) {
                break;
            }
        }
        Ok(last)
    }

    /// The set-up has no such provider, or none that trusts the job's issuer.
    fn without_provider(&self, target: &explain::Target) -> Explanation {
        let tests = self.login.tokens.first().into_iter().flatten();
        let settings = tests.filter_map(|test| match &test.pattern {
            Pattern::Exactly(value) if test.matches => Some((test.claim, value.as_str())),
            _ => None,
        });
        let repository =
            self.job.repository.as_deref().map(|it| (repository_claim(self.job.platform), it));
        let issuer = self.job.platform.issuer();
        let mut token = Shape::of(issuer).claims(repository.into_iter().chain(settings));
        token.extend(issuer.shared_uris.first().map(|uri| ("iss".to_owned(), (*uri).into())));
        let mut explanation = self.ask(token, target);
        let is_about_identity =
            |it: &Diagnosis| matches!(it.code, Code::OtherOwner | Code::OtherWorkload);
        for step in explanation.steps.iter_mut().filter(|it| Some(it.stage) > explanation.stage) {
            if step.diagnoses.iter().any(is_about_identity) {
                *step =
                    Step::skipped(step.stage, "it tests names or ids that the job may not show");
            }
        }

        let model = self.jobs.model;
        let name = ProviderName::parse(&self.names.provider);
        let declared = name.as_ref().and_then(|name| model.provider(name));
        // GitLab and Terraform can be hosted at any address.
        let may_be_its_issuer = declared.is_some_and(|it| {
            it.issuer_uri().is_some()
                && it.compiled.issuer().is_none()
                && self.job.platform != Platform::GitHub
        });
        let may_be_elsewhere = name.is_some_and(|name| {
            let pool = name.pool();
            is_number(pool.project()) && model.is_outside(&pool)
        });
        if may_be_its_issuer {
            let cause = "the provider's issuer may be a server of your own";
            make_unknown(
                &mut explanation,
                &self.unknown(cause, "pass a real token with `--token`"),
            );
        } else if may_be_elsewhere {
            let cause = "the job's pool may be declared somewhere else";
            make_unknown(&mut explanation, &self.unknown(cause, "add the input that declares it"));
        } else if explanation.stage > Some(Stage::Credential) || explanation.allowed == Some(true) {
            let cause = "it is not known which tokens the provider takes";
            make_unknown(
                &mut explanation,
                &self.unknown(cause, "pass a real token with `--token`"),
            );
        }
        explanation
    }

    fn through(&self, tokens: Tokens<'_>, target: &explain::Target) -> Solved<Option<Explanation>> {
        let (solver, admitted) = (tokens.solver, tokens.symbolic.admitted);
        let own = tokens.of_login(self.job, self.login)?;
        if own.is_empty() {
            return Ok(None);
        }
        let first_hop = match target.delegates.first() {
            Some(delegate) => Some((delegate, Permission::ImplicitDelegation)),
            None => target.service_account.as_ref().map(|account| (account, target.call)),
        };
        let grants = first_hop.map(|(email, call)| tokens.grants_for(email, call));
        let granted =
            grants.as_ref().map_or(Ok(Set::ALL), |grants| tokens.selected_by_any(grants))?;
        let open = solver.and(admitted, granted)?;
        let entering = solver.and(own, open)?;

        let gets_in = |token: &Token| self.gets_in(tokens, token, first_hop);
        let likeliest = match first_hop {
            Some(_) => entering,
            None => self.likeliest(tokens, entering, &[])?,
        };
        if let Some(token) = tokens.find(likeliest, gets_in)? {
            let mut explanation = self.ask(token, target);
            if explanation.allowed == Some(true) {
                self.note_limits(tokens, open, &mut explanation)?;
            }
            if first_hop.is_none()
                && let Some(fault) =
                    direct::account_left_out(tokens, self.login, entering, self.jobs.now)?
            {
                replace_step(&mut explanation, Step::new(Stage::Binding, "", vec![fault]));
            }
            return Ok(Some(explanation));
        }

        let near: Vec<&Grant> = match first_hop {
            Some((email, _)) => tokens.grants().filter(|it| it.target.name() == email).collect(),
            None => Vec::new(),
        };
        // A provider with a broken mapping admits nobody, yet its condition still says who is meant.
        let condition = if admitted.is_empty() { tokens.symbolic.condition } else { Set::ALL };
        let nearest = tokens.nearest(own, &tokens.clauses_of_impossible_condition()?)?;
        let nearest = tokens
            .nearest(nearest, &[admitted, open, condition, tokens.selected_by_any(&near)?])?;
        let nearest = tokens.with_own_name(self.likeliest(tokens, nearest, &near)?, self.job)?;
        let token = match tokens.find(nearest, |_| true)? {
            Some(token) => Some(token),
            None => tokens.find(own, |_| true)?,
        };
        let Some(token) = token else {
            let unknown =
                self.unknown("no token of this trigger is known", "pass one with `--token`");
            return Ok(Some(undecided(self.login, "the job's token", &unknown)));
        };
        let mut explanation = self.ask(token, target);
        if !entering.is_empty()
            && explanation.allowed == Some(false)
            && !holds_for_every_token(&explanation)
        {
            let cause = "another token of this trigger may get in";
            make_unknown(
                &mut explanation,
                &self.unknown(cause, "pass a real token with `--token`"),
            );
        }
        let account = target.service_account.as_deref();
        if account.is_some_and(|email| tokens.model.account(email).is_none()) {
            let usable = tokens.accounts_for(solver.and(own, admitted)?)?;
            if !usable.is_empty() {
                let hint =
                    format!("The job may act as {}, which may be meant.", quoted_list(usable));
                add_to_binding(&mut explanation, &hint);
            }
        }
        Ok(Some(explanation))
    }

    /// The part of `set` that is most like the tokens that the set-up expects. `near` are the grants
    /// on the job's account.
    fn likeliest(&self, tokens: Tokens<'_>, mut set: Set, near: &[&Grant]) -> Solved<Set> {
        if self.job.ref_source == RefSource::Caller {
            let at_main = ClaimTest::matching("job_workflow_ref", "[^@]+@refs/heads/main");
            set = tokens.named_as_in(set, near, "job_workflow_ref")?;
            set = tokens.nearest(set, &[tokens.passing(&at_main)?])?;
        } else if self.job.repository.is_none() && self.job.platform != Platform::Terraform {
            set = tokens.named_as_in(set, near, repository_claim(self.job.platform))?;
        }
        let some_grants: Vec<_> = tokens.grants().take(32).collect();
        tokens.nearest(set, &[tokens.selected_by_any(&some_grants)?])
    }

    /// The engine's word, without the cost of an explanation.
    fn gets_in(
        &self,
        tokens: Tokens<'_>,
        token: &Token,
        hop: Option<(&String, Permission)>,
    ) -> bool {
        let now = self.jobs.now;
        let Ok(identity) = tokens.provider.trace(token, now).verdict() else {
            return false;
        };
        hop.is_none_or(|(email, call)| {
            let (who, need) = (Principal::Workload(&identity), Need::Permission(call.name()));
            let decision = tokens.model.decide(who, &Target::account(email), need, now);
            !matches!(decision, Decision::NotGranted)
        })
    }

    fn ask(&self, mut token: Token, target: &explain::Target) -> Explanation {
        let provider = &self.names.provider;
        token.retain(|name, _| !["exp", "iat", "nbf"].contains(&name.as_str()));
        let audience = match (&self.login.audience, self.login.tool) {
            (Some(audience), _) => audience.known().map(|it| self.as_declared(it)),
            (None, Tool::Terraform) => Some(format!("{IAM_HOST}{provider}")),
            (None, _) => Some(format!("https:{IAM_HOST}{provider}")),
        };
        token.extend(audience.map(|audience| ("aud".to_owned(), audience.into())));
        let is_unnamed = self.job.repository.is_none() && self.job.platform != Platform::Terraform;
        let open = self.job.platform.issuer().parts.iter().filter(|part| match part.role {
            Role::TenantName | Role::Name => is_unnamed,
            role => role == Role::TenantId,
        });
        let stand_in = self.jobs.number_of(self.login, self.names).map(|(made_up, _)| made_up);
        let request = Request {
            provider: Some(format!("{IAM_HOST}{provider}")),
            credential: Credential::OfJob { claims: token, open: open.collect(), stand_in },
            target: target.clone(),
            now: self.jobs.now,
        };
        let mut explanation =
            self.jobs.explainer.unredacted(&request).unwrap_or_else(|incomplete| {
                undecided(
                    self.login,
                    "the request",
                    &self.unknown(&incomplete.to_string(), "correct the job"),
                )
            });
        if let Some(Err(unknown)) = self.login.audience.as_ref().map(Setting::get) {
            explanation
                .assumptions
                .push(format!("The audience is taken to fit: {}.", unknown.value));
        }
        if faults::is_delegation(self.login) && explanation.stage == Some(Stage::Binding) {
            let why = "With `access_token_subject`, the action calls `signJwt` as the federated identity.";
            add_to_binding(&mut explanation, why);
        }
        explanation
    }

    /// An audience that names the job's provider names the set-up's too.
    fn as_declared(&self, audience: &str) -> String {
        match self.login.provider.known() {
            Some(written) if self.names.basis != Match::Written => {
                audience.replace(written, &self.names.provider)
            }
            _ => audience.to_owned(),
        }
    }

    fn unknown(&self, cause: &str, remedy: &str) -> UnknownValue {
        self.login.span.holding(Unknown::new(cause, remedy))
    }
}

/// Whether a refusal is of a kind that the solver's sets leave out, and no other token escapes.
fn holds_for_every_token(explanation: &Explanation) -> bool {
    const CODES: [Code; 3] = [Code::Disabled, Code::SubjectTooLong, Code::NoSuchAccount];
    let mut refusals =
        explanation.steps.iter().flat_map(|it| &it.diagnoses).filter(|it| it.refuses());
    explanation.stage <= Some(Stage::Credential) || refusals.any(|it| CODES.contains(&it.code))
}
