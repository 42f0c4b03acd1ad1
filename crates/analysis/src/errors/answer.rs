//! Makes one answer of an error and of what the inputs say.

use federant_core::diagnostic::Code;
use federant_core::reading::Reading;
use federant_core::setup::{PartKind, UnknownPart};
use federant_core::{Model, Stage, Time};
use indexmap::IndexSet;
use serde_json::Map;

use super::circumstances::Circumstances;
use super::find::LoggedError;
use super::known::Cause;
use crate::environments::{self, Explainers};
use crate::explain::{
    Credential, Diagnosis, ErrorSummary, Explanation, Kind, Request, Status, Step, Target, prefer,
    sentence,
};
use crate::jobs::JobAnswer;

/// The findings of `check` that are shown, where there is no request to judge.
const MAX_FINDINGS: usize = 3;

impl LoggedError {
    /// Makes `explanation` that of a request which is known to have failed with this error.
    pub fn apply(&self, reading: &Reading, explanation: &mut Explanation) {
        let stage = self.stage();
        let last = explanation.steps.iter().rfind(|step| step.stage <= stage);
        let is_judged = last.is_some_and(|it| it.stage == stage && it.status == Status::Passed);
        let circumstances = Circumstances::new(self, reading, explanation, is_judged);
        self.make_earlier_refusals_unknown(explanation);

        let confirmed = self.refusals_in(explanation).next().map(|(stage, _)| stage);
        let is_confirmed = confirmed.is_some();
        if is_confirmed {
            let refusals = self.refusals_in(explanation).map(|(_, diagnosis)| diagnosis.clone());
            explanation.tell(Vec::new(), &Vec::from_iter(refusals));
            explanation.outside_causes.clear();
        }
        let is_likeliest_told =
            !is_confirmed && self.add_causes(&circumstances, is_judged, explanation);
        explanation.allowed = Some(false);
        explanation.stage = confirmed.or(Some(stage));
        explanation.intended &= is_confirmed;
        explanation.error = Some(ErrorSummary {
            id: self.known.id,
            stage,
            message: circumstances.fill(self.known.wording),
            meaning: sentence(&circumstances.fill(self.known.meaning)),
            reproduced: is_confirmed,
            next: self.next_step(reading, &circumstances, explanation).filter(|_| !is_confirmed),
            is_likeliest_told,
        });
    }

    /// Keeps the jobs that this error can be from, and gives the answer for the likeliest.
    pub fn apply_to_jobs(
        &self,
        reading: &Reading,
        answers: &mut Vec<JobAnswer<'_>>,
    ) -> Option<Explanation> {
        let has_its_names = |answer: &JobAnswer<'_>| {
            let Explanation { provider, service_account, .. } = &answer.explanation;
            self.provider().is_none_or(|name| name == provider)
                && self.account().is_none_or(|name| Some(name) == service_account.as_deref())
        };
        prefer(answers, has_its_names);
        prefer(answers, |answer| self.refusals_in(&answer.explanation).next().is_some());
        prefer(answers, |answer| self.passed_refusals(&answer.explanation).next().is_none());

        let mut explanation = answers.first()?.explanation.clone();
        let is_one_job = answers
            .iter()
            .all(|it| answers.first().is_some_and(|first| first.job.is_same_job(it.job)));
        let is_reproduced = self.refusals_in(&explanation).next().is_some();
        if !is_one_job && !is_reproduced {
            // Which of them failed is not known, so only what they share may be said.
            let all = || answers.iter().map(|answer| &answer.explanation);
            if all().any(|it| it.provider != explanation.provider) {
                (explanation.provider, explanation.shown_provider) = (String::new(), None);
            }
            if all().any(|it| it.service_account != explanation.service_account) {
                explanation.service_account = None;
                explanation.steps.clear();
            }
        }
        let mut error = self.clone();
        let is_written = |it: &JobAnswer<'_>| {
            it.login.service_account.as_ref().is_some_and(|account| account.known().is_some())
        };
        if let Some(account) = &explanation.service_account
            && answers.iter().all(is_written)
        {
            error.names.entry("account".to_owned()).or_insert_with(|| account.clone());
        }
        error.apply(reading, &mut explanation);
        if is_reproduced || answers.len() == 1 {
            answers.iter_mut().for_each(|answer| error.apply(reading, &mut answer.explanation));
        }
        Some(explanation)
    }

    /// The answer where neither a job nor a credential is known. The set-up may be missing too.
    pub fn without_request(
        &self,
        reading: &Reading,
        provider: Option<&str>,
        account: Option<&str>,
        now: Time,
    ) -> Explanation {
        let mut explanation = Explanation {
            provider: provider.unwrap_or_default().to_owned(),
            service_account: account.map(str::to_owned),
            ..Explanation::default()
        };
        let mut found = self.findings(reading, now);
        // The provider's stage needs no credential.
        let credential = Credential::Presented { claims: Map::new(), fault: None };
        let provider = provider.map(str::to_owned);
        let request = Request { provider, credential, target: Target::default(), now };
        if self.stage() == Stage::Provider && reading.has_federation {
            let answers = Explainers::new(reading).explain(&request).unwrap_or_default();
            let steps = answers.into_iter().take(1).flat_map(|it| it.explanation.steps);
            let own = steps.filter(|step| step.stage == Stage::Provider);
            found.extend(own.flat_map(|step| step.diagnoses).filter(Diagnosis::refuses));
        }
        explanation.steps.extend((!found.is_empty()).then(|| Step::new(self.stage(), "", found)));
        self.apply(reading, &mut explanation);
        if !reading.has_federation {
            explanation.allowed = None;
        }
        explanation
    }

    /// What `check` finds that gives this error to some request, though perhaps not to this one.
    fn findings(&self, reading: &Reading, now: Time) -> Vec<Diagnosis> {
        let findings = environments::check(reading, None, now).findings.into_iter();
        let fitting = findings.map(|found| found.finding).filter(|finding| {
            let is_about = |email| finding.targets.iter().any(|target| target.name() == email);
            self.known.codes.contains(&finding.diagnostic.code)
                && (finding.targets.is_empty() || self.account().is_none_or(is_about))
        });
        fitting
            .take(MAX_FINDINGS)
            .map(|it| Diagnosis::of_finding(Kind::Unknown, &it.diagnostic))
            .collect()
    }

    /// Whether a workload would be told this error for that diagnosis.
    fn is_given_by(&self, explanation: &Explanation, stage: Stage, diagnosis: &Diagnosis) -> bool {
        // Without an account, the bindings that count are those on the resource.
        let is_direct = explanation.service_account.is_none() && stage == Stage::Binding;
        let is_its_stage = match (self.stage(), stage) {
            (Stage::Resource, _) if is_direct => true,
            (Stage::Binding, Stage::Resource) => self.known.is_vague,
            (own, _) => own == stage,
        };
        (self.known.is_whole_stage && is_its_stage) || self.known.codes.contains(&diagnosis.code)
    }

    fn refusals_in<'e>(
        &self,
        explanation: &'e Explanation,
    ) -> impl Iterator<Item = (Stage, &'e Diagnosis)> {
        let all = explanation.steps.iter();
        let all = all.flat_map(|step| step.diagnoses.iter().map(|it| (step.stage, it)));
        all.filter(|(stage, it)| it.refuses() && self.is_given_by(explanation, *stage, it))
    }

    /// The stages at which the inputs refuse a request that, by the error, got further.
    fn passed_refusals(&self, explanation: &Explanation) -> impl Iterator<Item = Stage> {
        let refused = explanation.steps.iter().filter(|step| step.status == Status::Refused);
        let earlier = refused.map(|step| step.stage).filter(|it| *it < self.stage());
        // A job's fault may lie in a step after the one that failed.
        earlier.filter(|stage| {
            *stage != Stage::Job && self.refusals_in(explanation).all(|(own, _)| own != *stage)
        })
    }

    fn make_earlier_refusals_unknown(&self, explanation: &mut Explanation) {
        let stages: Vec<_> = self.passed_refusals(explanation).collect();
        for step in explanation.steps.iter_mut().filter(|step| stages.contains(&step.stage)) {
            step.make_unknown();
            explanation.assumptions.push(format!(
                "The inputs refuse at the {} stage, which the real request passed. So its token, \
                 or Google's set-up, differs from them.",
                step.stage
            ));
        }
    }

    /// Puts the error in its stage, with the causes that are still possible. Tells whether its
    /// diagnosis names the likeliest of them.
    fn add_causes(
        &self,
        known: &Circumstances<'_>,
        is_judged: bool,
        explanation: &mut Explanation,
    ) -> bool {
        let possible = self.known.causes.iter().filter(|Cause(when, ..)| known.allow(*when));
        let causes: IndexSet<_> =
            possible.map(|Cause(_, cause, fix)| (known.fill(cause), known.fill(fix))).collect();
        let (likeliest, fix) = causes.first().cloned().unwrap_or_default();
        let likeliest = match (causes.len(), is_judged) {
            (0 | 1, _) => likeliest,
            (_, true) => {
                format!("The inputs do not give this error. The likeliest cause: {likeliest}")
            }
            (_, false) => format!("The likeliest cause: {likeliest}"),
        };
        let own = Diagnosis::mistake(Code::LoggedError, known.fill(self.known.meaning))
            .detail(likeliest)
            .fix(fix);

        let stage = self.stage();
        let position = explanation.steps.partition_point(|step| step.stage < stage);
        if explanation.steps.get(position).is_none_or(|step| step.stage != stage) {
            explanation.steps.insert(position, Step::skipped(stage, ""));
        }
        // What the inputs could only suspect, the error makes likelier than anything outside them.
        let all =
            explanation.steps.iter().flat_map(|it| it.diagnoses.iter().map(|d| (it.stage, d)));
        let suspected = all.filter(|(stage, it)| {
            it.kind == Kind::Unknown
                && !is_gap(it.code)
                && self.is_given_by(explanation, *stage, it)
        });
        let suspected: Vec<_> = suspected.map(|(_, diagnosis)| diagnosis.clone()).collect();
        let own = match suspected.first() {
            Some(first) => Diagnosis { details: Vec::new(), ..own }.fix(first.fix.text.clone()),
            None => own,
        };
        explanation.tell(Vec::new(), &[std::slice::from_ref(&own), &suspected].concat());
        if let Some(step) = explanation.steps.get_mut(position) {
            (step.status, step.summary) = (Status::Refused, own.headline.clone());
            step.diagnoses.retain(|it| it.kind != Kind::Caution);
            step.diagnoses.insert(0, own);
        }
        explanation.outside_causes =
            causes.into_iter().map(|(cause, fix)| format!("{cause} {fix}")).collect();
        suspected.is_empty()
    }

    /// What would settle which cause it is.
    fn next_step(
        &self,
        reading: &Reading,
        known: &Circumstances<'_>,
        explanation: &Explanation,
    ) -> Option<String> {
        let is_settled = explanation.outside_causes.len() == 1 && reading.has_federation;
        let has_request = explanation.steps.len() > 1;
        let text = match (self.stage(), known.is_live(), has_request) {
            _ if is_settled => return None,
            (Stage::Job, _, true) | (_, true, true) => return None,
            (Stage::Job, _, false) => "In the repository, run `federant explain --error FILE`.",
            (_, true, false) => {
                "Add the repository's folder as another input, or describe the token with \
                 `--token`, `--claims` or `--as`."
            }
            (_, false, _) => {
                "In the repository, run `federant explain . gcp://{project} --error FILE`. It only \
                 reads the project, with your gcloud login."
            }
        };
        Some(known.fill(text))
    }
}

/// A denial shows that no grant lets the caller in, not even one in a policy above the account that
/// could not be read. So those need not leave the cause open.
pub fn trust_the_denial(error: &LoggedError, reading: &mut Reading) {
    let is_inherited = |part: &UnknownPart| {
        matches!(part.kind, PartKind::Bindings { account: None, binding: None })
            && part.unknown.span.file().starts_with("gcp://")
    };
    for environment in reading.environments.iter_mut().filter(|_| error.stage() == Stage::Binding) {
        let setup = environment.model.setup();
        if setup.unknown_parts.iter().any(is_inherited) {
            let mut setup = setup.clone();
            setup.unknown_parts.retain(|part| !is_inherited(part));
            environment.model = Model::new(setup);
        }
    }
}

/// Whether a diagnosis says only that the inputs lack something.
fn is_gap(code: Code) -> bool {
    matches!(
        code,
        Code::UnknownValue
            | Code::UnreadInput
            | Code::UndeclaredProject
            | Code::UndeclaredAccount
            | Code::UndeclaredResource
    )
}
