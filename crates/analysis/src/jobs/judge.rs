//! What the answers for all the jobs of one set-up share.

use federant_core::jobs::Job;
use federant_core::{Model, Time};

use super::tokens::Tokens;
use crate::Analysis;
use crate::explain::Explainer;
use crate::solver::Solver;

/// The provider and the account of the jobs that do not give theirs.
#[derive(Clone, Default)]
pub struct Given {
    pub provider: Option<String>,
    pub service_account: Option<String>,
}

pub struct Jobs<'a> {
    pub(super) model: &'a Model,
    pub(super) solver: &'a Solver,
    providers: Vec<Tokens<'a>>,
    pub(super) explainer: Explainer<'a>,
    pub(super) given: Given,
    pub(super) now: Time,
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
        let explainer = Explainer::new(model).with_findings(Vec::new());
        Self { model, solver, providers: providers.collect(), explainer, given, now }
    }

    /// Has each answer tell the findings on its route.
    pub(crate) fn with_cautions(self, analysis: &Analysis<'_>) -> Self {
        let findings = analysis.findings_on(&Vec::from_iter(0..self.model.grants().len()));
        Self { explainer: self.explainer.with_findings(findings), ..self }
    }

    /// The providers that trust the job's issuer.
    pub(super) fn providers_for(
        &self,
        job: &Job,
    ) -> impl Iterator<Item = Tokens<'a>> + use<'_, 'a> {
        let issuer = Some(job.platform.issuer());
        self.providers.iter().copied().filter(move |it| it.symbolic.issuer.model == issuer)
    }

    /// The one of those that has this name.
    pub(super) fn provider_for(&self, job: &Job, name: &str) -> Option<Tokens<'a>> {
        self.providers_for(job).find(|it| it.provider.compiled.name().as_str() == name)
    }
}
