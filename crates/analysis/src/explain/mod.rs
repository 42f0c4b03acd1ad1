//! Why one request is allowed or refused, and the narrowest fix.
//!
//! The verdict is the model's, and the cautions are `check`'s findings. This module adds what the
//! author probably meant, and proves each member or condition before it advises it.

mod advice;
mod answer;
mod binding;
mod caller;
mod certificates;
mod choose;
mod claims;
mod clause;
mod conclude;
mod condition;
mod credential;
mod description;
mod gke;
mod kept_out;
mod made_up;
mod mapping;
mod names;
mod near_miss;
mod provider;
mod query;
mod request;
mod stages;
mod variations;
mod words;

use federant_core::Model;
use federant_core::issuers::Role;
use serde_json::Value;

pub use answer::{
    AsIssued, Comparison, Diagnosis, ErrorSummary, Explanation, Fact, Kind, Status, Step,
    Variation, verdict,
};
pub use choose::Incomplete;
pub use description::{Base, ClaimsError, Description};
pub use names::audience_for;
pub use request::{CALLS, Credential, Inspect, Request, Target, parse_time};

pub(crate) use answer::condense;
pub(crate) use conclude::without_made_up_numbers;
pub(crate) use made_up::with_placeholders;
pub(crate) use words::{sentence, some_of};

use crate::Redactor;
use crate::solver::Solver;
use query::Query;

/// Explains requests against one set-up.
pub struct Explainer<'a> {
    model: &'a Model,
    is_complete: bool,
    gives_cautions: bool,
    solver: Solver,
    redactor: Redactor,
}

impl<'a> Explainer<'a> {
    pub fn new(model: &'a Model) -> Self {
        let redactor = Redactor::new(model.setup());
        Self { model, is_complete: false, gives_cautions: true, solver: Solver::new(), redactor }
    }

    /// For a set-up that is all there is, as at a broker: a pool or an account that it does not
    /// list is then missing, not unknown.
    #[must_use]
    pub fn complete(self) -> Self {
        Self { is_complete: true, ..self }
    }

    /// Leaves out the findings that bear on a request, which take longer than all the rest.
    pub(crate) fn without_cautions(self) -> Self {
        Self { gives_cautions: false, ..self }
    }

    /// Fails only if the request leaves out something that cannot be told from the set-up.
    pub fn explain(&self, request: &Request) -> Result<Explanation, Incomplete> {
        let (model, credential) = (self.model, &request.credential);
        let audience = &choose::audience(model, request)?;
        let target = &choose::target(model, &request.target, audience)?;
        let claims = &self.claims(credential, audience);
        let mut made_up = credential.made_up();
        // An id that a member names is the author's own, though no setting gives it.
        made_up.retain(|(part, id)| {
            part.role != Role::TenantId || model.grants().iter().all(|grant| grant.value() != id)
        });
        let query = Query {
            model,
            solver: Some(&self.solver),
            is_complete: self.is_complete,
            gives_cautions: self.gives_cautions,
            audience,
            claims,
            credential,
            target,
            now: request.now,
            made_up: &made_up,
        };

        let run = stages::run(&query);
        let issued = run.issued;
        let mut explanation = conclude::explanation(&query, run, &self.redactor);
        explanation.as_issued = issued.map(|at| {
            let query = Query { now: at, ..query };
            let Explanation { allowed, stage, cause, fix, .. } =
                conclude::explanation(&query, stages::run(&query), &self.redactor);
            AsIssued { at, allowed, stage, cause, fix }
        });
        if let Credential::Typical(shape, settings) = credential
            && explanation.allowed == Some(true)
        {
            let varied = variations::of(*shape, settings).into_iter();
            let refused = varied.filter_map(|(options, it)| self.refusal(&query, options, it));
            explanation.refused_variations = refused.collect();
            conclude::mention_variations(&mut explanation);
        }
        Ok(explanation)
    }

    fn claims(&self, credential: &Credential, audience: &str) -> serde_json::Map<String, Value> {
        let provider = names::meant(self.model, audience).map(|provider| provider.compiled);
        credential.claims(provider, &self.model.setup().symbols)
    }

    /// What refuses the same request with another token, if anything surely does.
    fn refusal(&self, query: &Query<'_>, options: String, other: Description) -> Option<Variation> {
        let credential = &Credential::Addressed(other);
        let claims = &self.claims(credential, query.audience);
        let run = stages::run(&Query { solver: None, claims, credential, ..*query });
        let step = run.steps.into_iter().find(|step| step.status == Status::Refused)?;
        let actual = step.diagnoses.first().and_then(|first| first.compared.as_ref());
        let cause = match actual {
            Some(Comparison { actual, .. }) => format!("{}: {actual}", step.summary),
            None => step.summary,
        };
        Some(Variation { options, stage: step.stage, cause: self.redactor.prose(&cause) })
    }
}
