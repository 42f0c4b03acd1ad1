//! One request, put to each environment that it can be meant for.

use federant_core::Stage;
use federant_core::diagnostic::Code;
use federant_core::reading::Reading;
use serde::Serialize;

use crate::explain::{Explainer, Explanation, Incomplete, Request, Step};

pub struct Explainers<'a>(Vec<(Option<&'a str>, Explainer<'a>)>);

/// The answer in one environment.
#[derive(Debug, Serialize)]
pub struct Explained<'a> {
    #[serde(flatten)]
    pub explanation: Explanation,
    pub environment: Option<&'a str>,
}

impl<'a> Explainers<'a> {
    pub fn new(reading: &'a Reading) -> Self {
        let each = reading.environments.iter().map(|environment| {
            let model = &environment.model;
            (environment.name.as_deref(), Explainer::new(model))
        });
        Self(each.collect())
    }

    /// At least one answer: refusals first, then unknowns. An environment that lacks the provider
    /// or the account is left out, unless all do.
    pub fn explain(&self, request: &Request) -> Result<Vec<Explained<'a>>, Incomplete> {
        let (mut answers, mut ambiguous, mut no_provider) = (Vec::new(), None, None);
        for (environment, explainer) in &self.0 {
            match explainer.explain(request) {
                Ok(explanation) => {
                    answers.push(Explained { explanation, environment: *environment })
                }
                Err(error @ Incomplete::NoProvider(_)) => no_provider = no_provider.or(Some(error)),
                Err(error) => ambiguous = ambiguous.or(Some(error)),
            }
        }
        let slips = |answer: &Explained<'_>| {
            answer.explanation.steps.iter().filter(|step| is_misaddressed(step)).count()
        };
        let fewest = answers.iter().map(slips).min();
        let names_its_target =
            request.target.service_account.is_some() || request.provider.is_some();
        match (fewest, ambiguous, no_provider) {
            (_, Some(error), _) if fewest != Some(0) || !names_its_target => return Err(error),
            (None, _, error) => return Err(error.unwrap_or(Incomplete::NoProvider(None))),
            _ => {}
        }
        answers.retain(|answer| Some(slips(answer)) == fewest);
        answers.sort_by_key(|answer| {
            [Some(false), None, Some(true)].iter().position(|it| *it == answer.explanation.allowed)
        });
        Ok(answers)
    }
}

/// Whether the request names a provider, an account or a resource that is not there, so that any
/// caller would be refused.
pub(crate) fn is_misaddressed(step: &Step) -> bool {
    step.diagnoses.iter().any(|diagnosis| match diagnosis.code {
        Code::Disabled | Code::OrgPolicy | Code::UnknownValue => false,
        Code::NoSuchAccount | Code::UndeclaredAccount | Code::UndeclaredResource => true,
        _ => step.stage == Stage::Provider,
    })
}
