//! Why one request is allowed or refused, and the narrowest fix.
//!
//! The verdict is the model's, and the cautions are `check`'s findings. This module adds what the
//! author probably meant, and proves each change to the set-up before it advises it.

mod advice;
mod answer;
mod binding;
mod caller;
mod certificates;
mod change;
mod choose;
mod claims;
mod clause;
mod conclude;
mod condition;
mod credential;
mod description;
mod gke;
mod kept_out;
mod mapping;
mod names;
mod near_miss;
mod provider;
mod query;
mod request;
mod stages;
mod summary;
mod words;

use federant_core::Model;
use serde_json::{Map, Value};

pub use answer::{
    AsIssued, Comparison, Diagnosis, ErrorSummary, Explanation, Fact, Kind, Status, Step,
    Variation, verdict,
};
pub use choose::Incomplete;
pub use description::{Base, ClaimsError, Description};
pub use names::audience_for;
pub use request::{CALLS, Credential, Inspect, Request, Target, parse_time};

pub(crate) use choose::prefer;
pub(crate) use words::{sentence, some_of};

use crate::Redactor;
use crate::findings::Finding;
use crate::solver::Solver;
use query::Query;

/// Explains requests against one set-up.
pub struct Explainer<'a> {
    model: &'a Model,
    is_complete: bool,
    /// Those that cautions are taken from. Without them, each request looks for its own.
    findings: Option<Vec<Finding>>,
    solver: Solver,
    pub(crate) redactor: Redactor,
}

impl<'a> Explainer<'a> {
    pub fn new(model: &'a Model) -> Self {
        let redactor = Redactor::new(model.setup()).naming_numbers(model.setup());
        Self { model, is_complete: false, findings: None, solver: Solver::new(), redactor }
    }

    /// For a set-up that is all there is, as at a broker: a pool or an account that it does not
    /// list is then missing, not unknown.
    #[must_use]
    pub fn complete(self) -> Self {
        Self { is_complete: true, ..self }
    }

    /// For many requests, whose cautions all come from these findings.
    pub(crate) fn with_findings(self, findings: Vec<Finding>) -> Self {
        Self { findings: Some(findings), ..self }
    }

    /// Fails only if the request leaves out something that cannot be told from the set-up.
    pub fn explain(&self, request: &Request) -> Result<Explanation, Incomplete> {
        Ok(self.unredacted(request)?.redacted(&self.redactor))
    }

    /// For a caller that adds to the answer, and then has it [redacted](Explanation::redacted).
    pub(crate) fn unredacted(&self, request: &Request) -> Result<Explanation, Incomplete> {
        let (model, credential) = (self.model, &request.credential);
        let audience = &choose::audience(model, request, &self.redactor)?;
        let target = &choose::target(model, &request.target, audience, &self.redactor)?;
        let query = Query {
            model,
            solver: Some(&self.solver),
            is_complete: self.is_complete,
            audience,
            claims: &self.claims(credential, audience),
            credential,
            target,
            now: request.now,
            made_up: &credential.made_up(model),
        };
        let explain = |query: &Query<'_>| {
            conclude::explanation(query, stages::run(query), self.findings.as_deref())
        };

        let mut explanation = explain(&query);
        explanation.as_issued = credential::issued_if_stale(&query, &explanation).map(|at| {
            let Explanation { allowed, stage, cause, fix, .. } =
                explain(&Query { now: at, ..query });
            AsIssued { at, allowed, stage, cause, fix }
        });
        if let (Credential::Typical(usual), Some(true)) = (credential, explanation.allowed) {
            self.add_variations(&query, usual, &mut explanation);
        }
        Ok(explanation)
    }

    fn claims(&self, credential: &Credential, audience: &str) -> Map<String, Value> {
        let provider = names::meant(self.model, audience).map(|provider| provider.compiled);
        credential.claims(provider, &self.redactor)
    }

    /// Says which usual variations of a made-up token are refused, since "allowed" alone would
    /// promise too much.
    fn add_variations(&self, query: &Query<'_>, usual: &Description, answer: &mut Explanation) {
        let reads = names::named(self.model, query.audience).map(|it| it.compiled.reads());
        let is_told_apart = |other: &Map<String, Value>| {
            let mut names = other.keys().chain(query.claims.keys());
            names.any(|name| {
                other.get(name) != query.claims.get(name)
                    && reads.is_none_or(|reads| reads.may_read("assertion", name))
            })
        };
        let mut seen = Vec::new();
        for (options, description) in usual.variations() {
            let credential = &Credential::Addressed(description);
            let claims = self.claims(credential, query.audience);
            if !seen.contains(&claims) && is_told_apart(&claims) {
                let claims = seen.push_mut(claims);
                let run = stages::run(&Query { solver: None, claims, credential, ..*query });
                answer.refused_variations.extend(Variation::if_refused(options, run.steps));
            }
        }
        if !answer.refused_variations.is_empty() {
            let options = answer.refused_variations.iter().map(|variation| &variation.options);
            answer.cause += &format!(
                " This token is made up. Real ones that differ as in {} would be refused.",
                federant_core::text::quoted_list(options)
            );
        }
    }
}
