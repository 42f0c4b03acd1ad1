//! Adds what is known of a job to the explanation of one of its tokens.

use federant_core::Stage;
use federant_core::issuers::Part;
use federant_core::jobs::Login;
use federant_core::names::{PoolName, ProviderName};
use federant_core::setup::UnknownValue;

use crate::explain::{
    Diagnosis, Explanation, Kind, Status, Step, condense, sentence, with_placeholders,
};

/// For a login of which no token could be judged.
pub(super) fn undecided(login: &Login, needed: &str, unknown: &UnknownValue) -> Explanation {
    let mut explanation = Explanation {
        provider: login.provider.shown(),
        service_account: login.service_account.as_ref().map(|account| account.shown()),
        ..Explanation::default()
    };
    let step = Step::new(Stage::Provider, "", vec![Diagnosis::unknown(needed, unknown)]);
    replace_step(&mut explanation, step);
    explanation
}

/// Puts a step in its stage's place. If it is the first to refuse, it gives the verdict.
pub(super) fn replace_step(explanation: &mut Explanation, step: Step) {
    explanation.steps.retain(|other| other.stage != step.stage);
    let is_undecided = explanation.allowed != Some(false);
    let decides = match step.status {
        Status::Refused => is_undecided || Some(step.stage) <= explanation.stage,
        Status::Unknown => explanation.allowed == Some(true) || explanation.stage.is_none(),
        Status::Passed | Status::Skipped => false,
    };
    if decides {
        let told = step.diagnoses.iter().filter(|it| it.kind != Kind::Caution);
        (explanation.cause, explanation.fix) = condense(String::new(), told);
        explanation.allowed = (step.status == Status::Refused).then_some(false);
        explanation.stage = Some(step.stage);
        explanation.intended = false;
        explanation.outside_causes.clear();
    }
    let position = explanation.steps.partition_point(|other| other.stage < step.stage);
    explanation.steps.insert(position, step);
}

/// Makes a verdict unknown, since it rests on something that may not be so.
pub(super) fn doubt(explanation: &mut Explanation, unknown: &UnknownValue) {
    let Some(allowed) = explanation.allowed.take() else { return };
    let (cause, remedy) = (sentence(&unknown.value.cause), sentence(&unknown.value.remedy));
    (explanation.cause, explanation.fix) = match allowed {
        true => (cause, remedy),
        false => (
            format!("{cause} It may be refused. {}", explanation.cause),
            format!("{remedy} If it is refused: {}", explanation.fix),
        ),
    };
    explanation.stage.get_or_insert(Stage::Job);
    explanation.intended = false;
    explanation.outside_causes.clear();
    for step in explanation.steps.iter_mut().filter(|step| step.status == Status::Refused) {
        step.status = Status::Unknown;
        for diagnosis in step.diagnoses.iter_mut().filter(|it| it.refuses()) {
            diagnosis.kind = Kind::Unknown;
        }
    }
}

/// Shows the project number of the job's provider, where the set-up has only a stand-in.
pub(super) fn with_number_of(explanation: &mut Explanation, written: &str, declared: &str) {
    let pools = [written, declared].map(|name| ProviderName::parse(name).map(|name| name.pool()));
    let [Some(real), Some(stand_in)] = pools else { return };
    if real == stand_in {
        return;
    }
    let placeholders = [PoolName::new("PROJECT_NUMBER", stand_in.id()), stand_in.clone()];
    let Explanation { cause, fix, provider, steps, assumptions, .. } = explanation;
    for text in [cause, fix, provider].into_iter().chain(steps.iter_mut().flat_map(Step::texts_mut))
    {
        placeholders.iter().for_each(|pool| *text = text.replace(pool.as_str(), real.as_str()));
    }
    assumptions.retain(|assumption| !assumption.contains(stand_in.project()));
    assumptions
        .push(format!("The number of the pool's project is `{}`, as in the job.", real.project()));
}

/// Adds a sentence to what is wrong at the binding stage, and to the cause if it lies there.
pub(super) fn add_to_binding(explanation: &mut Explanation, detail: &str) {
    let steps = explanation.steps.iter_mut().filter(|step| step.stage == Stage::Binding);
    for diagnosis in
        steps.flat_map(|step| &mut step.diagnoses).filter(|it| it.kind != Kind::Caution)
    {
        diagnosis.details.push(detail.to_owned());
    }
    if explanation.stage == Some(Stage::Binding) {
        explanation.cause += &format!(" {detail}");
    }
}

/// Advice must not pin an id or a name that was only made up, so it gets the claim's name in its place.
pub(super) fn without_made_up(explanation: &mut Explanation, made_up: &[(&'static Part, String)]) {
    explanation.fix = with_placeholders(made_up, &explanation.fix);
    for diagnosis in explanation.steps.iter_mut().flat_map(|step| &mut step.diagnoses) {
        let text = with_placeholders(made_up, &diagnosis.fix.text);
        if text != diagnosis.fix.text {
            diagnosis.fix = text.into();
        }
    }
}
