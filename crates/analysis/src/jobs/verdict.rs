//! Adds what is known of a job to the explanation of one of its tokens.

use federant_core::Stage;
use federant_core::jobs::Login;
use federant_core::setup::UnknownValue;

use crate::explain::{Diagnosis, Explanation, Kind, Status, Step, sentence};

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
        explanation.tell(Vec::new(), &Vec::from_iter(told.cloned()));
        explanation.allowed = (step.status == Status::Refused).then_some(false);
        explanation.stage = Some(step.stage);
        explanation.intended = false;
        explanation.outside_causes.clear();
    }
    let position = explanation.steps.partition_point(|other| other.stage < step.stage);
    explanation.steps.insert(position, step);
}

/// Makes a verdict unknown, since it rests on something that may not be so.
pub(super) fn make_unknown(explanation: &mut Explanation, unknown: &UnknownValue) {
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
    explanation
        .steps
        .iter_mut()
        .filter(|step| step.status == Status::Refused)
        .for_each(Step::make_unknown);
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
