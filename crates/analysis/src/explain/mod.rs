//! Why one request is allowed or refused, and the narrowest fix.
//!
//! The verdict is core's. This module adds what core cannot know, namely that an unknown part of
//! the inputs might change it, and what core has no need to know: what the author probably meant.

mod admitted;
mod binding;
mod caller;
mod catalog;
mod certificates;
mod choose;
mod condition;
mod credential;
mod description;
mod mapping;
mod provider;
mod report;
mod request;
mod samples;
mod slips;

use federant_core::credential::time_claim;
use federant_core::diagnostic::Code;
use federant_core::issuers::IssuerModel;
use federant_core::names::IAM_HOST;
use federant_core::policy::{Access, Identity, Provider, Trace};
use federant_core::refusal::{CredentialFault, TimeFault};
use federant_core::setup::PartKind;
use federant_core::text::redacted;
use federant_core::{Claims, Policy, Refusal, Setup, Stage, Time, setup};
use serde_json::{Map, Value};

pub use catalog::Catalog;
pub use choose::Incomplete;
pub use description::{Base, ClaimsError, Description};
pub use report::{AsIssued, Comparison, Diagnosis, Explanation, Fact, Kind, Status, Step, verdict};
pub use request::{CALLS, Credential, Inspect, Request, Target, parse_time};

pub(crate) use report::{condense, sentence};

use caller::Caller;

use crate::Redactor;

/// A [`Request`] with nothing left out.
#[derive(Clone, Copy)]
struct Query<'a> {
    /// The `audience` of the exchange, as sent.
    audience: &'a str,
    /// Empty if the credential could not be read.
    claims: &'a Map<String, Value>,
    credential: &'a Credential,
    target: Goal<'a>,
    now: Time,
}

#[derive(Clone, Copy)]
enum Goal<'a> {
    /// A federated token, and no more.
    Exchange,
    Account(Access<'a>),
    /// A role, or any role, held directly on a resource or a project.
    Resource {
        name: &'a str,
        role: Option<&'a str>,
    },
}

/// Explains requests against one set-up. Making one takes a single pass over the set-up.
pub struct Explainer<'a> {
    catalog: Catalog<'a>,
    redactor: Redactor,
}

/// A request whose provider is known, as the later stages see it.
struct Case<'a> {
    catalog: &'a Catalog<'a>,
    request: Query<'a>,
    provider: &'a Provider,
    written: &'a setup::Provider,
    caller: Caller<'a>,
    claims: &'a Claims<'a>,
    trace: Trace,
    /// Each mapped key with its value.
    values: Vec<(String, String)>,
}

impl<'a> Explainer<'a> {
    /// `policy` must have been compiled from `setup`.
    pub fn new(setup: &'a Setup, policy: &'a Policy) -> Self {
        Self { catalog: Catalog::new(setup, policy), redactor: Redactor::new(setup) }
    }

    /// For a set-up that is all there is, as at a broker: a pool or an account that it does not
    /// list is then missing, not unknown.
    #[must_use]
    pub fn complete(mut self) -> Self {
        self.catalog.complete = true;
        self
    }

    pub fn catalog(&self) -> &Catalog<'a> {
        &self.catalog
    }

    /// Fails only if the request leaves out something that cannot be told from the set-up.
    pub fn explain(&self, request: &Request) -> Result<Explanation, Incomplete> {
        let audience = &choose::audience(&self.catalog, request)?;
        let claims = &request.credential.claims(self.catalog.provider(audience));
        let target = choose::target(self.catalog.setup, &request.target)?;
        let delegates: Vec<_> = target.delegates.iter().map(String::as_str).collect();
        let target = match (&target.service_account, &target.resource) {
            (Some(account), _) => {
                Goal::Account(Access { account, permission: target.call, delegates: &delegates })
            }
            (None, Some(name)) => Goal::Resource { name, role: target.role.as_deref() },
            (None, None) => Goal::Exchange,
        };
        let credential = &request.credential;
        let request = Query { audience, claims, credential, target, now: request.now };
        let (mut explanation, issued) = self.judge(request);
        if let Some(at) = issued {
            let (Explanation { allowed, stage, cause, fix, .. }, _) =
                self.judge(Query { now: at, ..request });
            explanation.as_issued = Some(AsIssued { at, allowed, stage, cause, fix });
        }
        explanation.assumptions.splice(..0, credential.assumptions(claims));
        Ok(explanation)
    }

    /// The explanation and, for a token that has grown too old, the time when it was new.
    fn judge(&self, request: Query<'_>) -> (Explanation, Option<Time>) {
        let (first, meant) = provider::step(&self.catalog, request);
        let status = first.status;
        let mut steps = vec![first];
        let admission;
        let mut issued = None;
        let json = meant.map(|(provider, _)| credential::claims_json(request, provider));
        match (meant, json.as_deref().and_then(|json| Claims::parse(json).ok())) {
            (Some((provider, written)), Some(claims)) => {
                let trace = match request.credential {
                    Credential::Exchanged { identity, .. } => {
                        Trace { identity: identity.clone(), refusals: Vec::new() }
                    }
                    _ => self.catalog.setup.symbols.trace(provider, written, &claims, request.now),
                };
                let (catalog, caller) = (&self.catalog, Caller::new(request.claims));
                let values = mapping::values(&trace.identity).collect();
                let case = Case {
                    catalog,
                    request,
                    provider,
                    written,
                    caller,
                    claims: &claims,
                    trace,
                    values,
                };
                admission = case.run(&mut steps);
                if let Some((_, settings)) = request.credential.typical() {
                    match certificates::model(&case) {
                        Some(model) => samples::mark_names(&mut steps, model, settings),
                        None => samples::mark(&mut steps, &case.caller, settings),
                    }
                }
                issued = case.is_too_old().then(|| case.issue_time()).flatten();
            }
            _ => {
                let skipped = |stage| Step::skipped(stage, "there is no provider to judge by");
                steps.extend([Stage::Credential, Stage::Mapping, Stage::Condition].map(skipped));
                let last = binding::without_provider(&self.catalog, request, status);
                let (step, admitted) = last.unwrap_or_else(|| (skipped(Stage::Binding), None));
                steps.push(step);
                admission = admitted;
            }
        }
        (self.conclude(request, steps, admission), issued)
    }

    fn polish(&self, text: &mut String) {
        self.catalog.replace_stand_ins(text);
        *text = self.redactor.prose(text);
    }

    fn conclude(
        &self,
        request: Query<'_>,
        mut steps: Vec<Step>,
        admission: Option<String>,
    ) -> Explanation {
        let passed =
            |stage| steps.iter().any(|it| it.stage == stage && it.status == Status::Passed);
        let is_allowed = admission.is_some()
            && steps.iter().all(|it| matches!(it.status, Status::Passed | Status::Skipped));
        // Other cautions can wait, but mending a refusal must not open the way for strangers
        // unawares.
        let stands_open = passed(Stage::Condition);
        for step in &mut steps {
            step.diagnoses.retain(|it| {
                it.kind != Kind::Caution || is_allowed || stands_open && it.code == Code::OpenIssuer
            });
            step.values.iter_mut().for_each(|fact| fact.value = self.redactor.value(&fact.value));
            step.texts_mut().for_each(|text| self.polish(text));
            for place in step.diagnoses.iter_mut().filter_map(|it| it.place.as_mut()) {
                *place = self.redactor.place(place);
            }
        }
        let first = |status| steps.iter().find(|step| step.status == status);
        let deciding = first(Status::Refused).or_else(|| first(Status::Unknown));
        let allowed = match deciding {
            Some(step) => (step.status == Status::Refused).then_some(false),
            None => is_allowed.then_some(true),
        };
        let told = steps.iter().flat_map(|step| step.diagnoses.iter().map(move |it| (step, it)));
        let told = told.filter(|(step, diagnosis)| match allowed {
            Some(false) if diagnosis.refuses() => Some(step.stage) == deciding.map(|it| it.stage),
            Some(_) => diagnosis.kind == Kind::Caution,
            None => diagnosis.kind == Kind::Unknown,
        });
        let told: Vec<_> = told.map(|(_, diagnosis)| diagnosis).collect();

        let hidden = |text: String| self.redactor.value(&text);
        let mut opening = admission.filter(|_| is_allowed).unwrap_or_default();
        self.polish(&mut opening);
        let (mut cause, mut fix) = report::condense(opening, told.iter().copied());
        if fix.is_empty() {
            fix = "Nothing in the set-up needs to change.".to_owned();
        }
        report::fit(&mut cause, &mut fix);
        let (service_account, resource) = match request.target {
            Goal::Exchange => (None, None),
            Goal::Account(access) => (Some(hidden(redacted(access.account))), None),
            Goal::Resource { name, .. } => (None, Some(hidden(redacted(name)))),
        };
        let provider = request.audience.strip_prefix(IAM_HOST).unwrap_or(request.audience);
        let setup = self.catalog.setup;
        let unread = setup
            .unknown_parts
            .iter()
            .filter(|gap| allowed.is_some() && matches!(gap.kind, PartKind::Anything));
        let unread =
            unread.map(|gap| format!("{}; it is taken to remove no binding", gap.unknown.value));
        let assumptions = setup.assumptions.iter().map(|it| it.value.to_string()).chain(unread);
        Explanation {
            allowed,
            stage: deciding.map(|step| step.stage),
            cause,
            fix,
            intended: told.first().is_some_and(|first| first.kind == Kind::Intended),
            provider: hidden(redacted(provider)),
            service_account,
            resource,
            as_issued: None,
            assumptions: assumptions.map(|it| hidden(report::sentence(&it))).collect(),
            outside_causes: match allowed {
                Some(true) => admitted::outside_causes(request.target),
                _ => Vec::new(),
            },
            steps,
        }
    }
}

impl Case<'_> {
    /// Adds the steps after the provider's. If a member admits the caller, says how.
    fn run(&self, steps: &mut Vec<Step>) -> Option<String> {
        let later = [Stage::Credential, Stage::Mapping, Stage::Condition, Stage::Binding];
        steps.push(credential::step(self));
        match self.request.credential {
            credential
                if self.request.claims.is_empty()
                    && credential.fault(self.provider, self.request.now).is_some() =>
            {
                let skipped = |stage| Step::skipped(stage, "the credential gave no claims");
                steps.extend(later.into_iter().skip(1).map(skipped));
                return None;
            }
            _ => steps.extend([mapping::step(self), condition::step(self)]),
        }
        let (step, admission) = binding::step(self);
        steps.push(step);
        admission
    }

    fn identity(&self) -> &Identity {
        &self.trace.identity
    }

    fn value_of(&self, key: &str) -> Option<&str> {
        self.values.iter().find(|(mapped, _)| mapped == key).map(|(_, value)| value.as_str())
    }

    fn refusals(&self, stage: Stage) -> impl Iterator<Item = &Refusal> {
        self.trace.refusals.iter().filter(move |refusal| refusal.stage() == stage)
    }

    /// The provider's condition, if it has one and that is known.
    fn condition(&self) -> Option<&str> {
        let text = self.written.attribute_condition.as_ref()?.known()?;
        Some(text.trim()).filter(|text| !text.is_empty())
    }

    fn model(&self) -> Option<&'static IssuerModel> {
        self.provider.issuer()
    }

    /// Whether some of the issuer's tokens have this claim.
    fn issuer_has(&self, claim: &str) -> bool {
        self.model().is_some_and(|model| model.claims().contains(&claim))
    }

    /// Whether anyone can get a token from the provider's issuer.
    fn shares_issuer(&self) -> bool {
        self.provider.is_shared()
    }

    fn is_too_old(&self) -> bool {
        self.refusals(Stage::Credential).any(|refusal| {
            matches!(
                refusal,
                Refusal::Credential(CredentialFault::Time {
                    fault: TimeFault::Expired { .. } | TimeFault::TooOld { .. },
                    ..
                })
            )
        })
    }

    fn issue_time(&self) -> Option<Time> {
        self.request.claims.contains_key("iat").then(|| time_claim(self.claims, "iat")).flatten()
    }
}

/// Text of several lines on one.
fn one_line(text: &str) -> String {
    text.lines().map(str::trim).filter(|line| !line.is_empty()).collect::<Vec<_>>().join(" ")
}

/// A claim as people read it: a string without JSON's quotes.
fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}
