//! What must hold of the edited set-up, beside its findings.

use federant_core::diagnostic::Code;
use federant_core::member::Selector;
use federant_core::model::{Grant, ResolvedProvider};
use federant_core::reading::Reading;
use federant_core::setup::Setting;
use federant_core::{Model, Stage, Time};
use federant_setup::edit::Unwritable;

use super::facts::expressions;
use crate::access::strangers_gain;
use crate::environments::{compare, verdicts};
use crate::jobs::JobAnswer;
use crate::solver::Solver;

/// Why an edit is not made. The later ones are met further into the proof.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
pub enum Obstacle {
    #[error("{0}")]
    Unwritable(#[from] Unwritable),
    #[error("the edit needs a value that is not known, or is sensitive")]
    NotKnown,
    #[error("other repositories may use the grant, and their jobs are not among the inputs")]
    OtherRepositories,
    #[error("the job runs the code of whoever starts it, who would get its token")]
    OutsideCode,
    #[error("the edit would also change another value, instance or environment")]
    OtherMeaning,
    #[error("the edit would not clear it")]
    Remains,
    #[error("the edit would lead to the finding `{0}`")]
    NewFinding(Code),
    #[error(
        "a stranger might gain by the edit; first limit the provider's condition to your own tokens"
    )]
    Stranger,
    #[error("the job {0} might no longer get in")]
    Job(String),
    #[error("the job {0} is refused, so what it needs is not known; mend that first")]
    RefusedJob(String),
    #[error("someone might gain access by the edit")]
    Gain,
    #[error("someone might lose access by the edit")]
    Loss,
}

/// Whether a finding is mended by taking access away.
pub(super) fn narrows(code: Code) -> bool {
    matches!(
        code,
        Code::LoosePrefix | Code::OpenIssuer | Code::PullRequestAccess | Code::UnusedAccess
    )
}

/// `mended` has the kinds of finding that the edits between the two were made for.
pub(super) fn prove(
    old: &Reading,
    new: &Reading,
    mended: &[Code],
    now: Time,
) -> Result<(), Obstacle> {
    let mut pairs = old.environments.iter().zip(&new.environments);
    if pairs.any(|(old, new)| a_stranger_may_gain(&old.model, &new.model)) {
        return Err(Obstacle::Stranger);
    }

    let [before, after] = [old, new].map(|reading| verdicts(reading, now));
    for job in before.iter().filter(|job| !job.is_refused()) {
        let later = after.iter().find(|other| other.key() == job.key());
        let allowed = later.map(|later| later.explanation.allowed);
        if allowed != Some(Some(true)) && allowed != Some(job.explanation.allowed) {
            return Err(Obstacle::Job(job.label()));
        }
    }

    // Such a job may be meant for the very grant that is narrowed.
    let is_astray = |job: &&JobAnswer<'_>| {
        job.is_refused() && !matches!(job.explanation.stage, Some(Stage::Job | Stage::Condition))
    };
    if let Some(job) = before.iter().find(is_astray).filter(|_| mended == [Code::UnusedAccess]) {
        return Err(Obstacle::RefusedJob(job.label()));
    }

    let changes = compare(old, new, now);
    let may_gain = !changes.gained.is_empty() || changes.unknown.iter().any(|it| it.may_widen);
    let may_lose = !changes.lost.is_empty() || changes.unknown.iter().any(|it| !it.may_widen);
    if may_gain && mended.iter().all(|code| narrows(*code)) {
        return Err(Obstacle::Gain);
    }
    // What rested on a role or a claim that is replaced is lost by design.
    let replaces = |code: &Code| matches!(code, Code::WrongRole | Code::UnknownClaim);
    if may_lose && !mended.iter().any(|code| narrows(*code) || replaces(code)) {
        return Err(Obstacle::Loss);
    }
    Ok(())
}

fn a_stranger_may_gain(old: &Model, new: &Model) -> bool {
    let solver = Solver::new();
    let gains = |old, new, member: &Selector| {
        solver.ask(|| strangers_gain(&solver, old, new, member)).unwrap_or(true)
    };
    let texts = |provider: &ResolvedProvider<'_>| {
        Vec::from_iter(expressions(provider).map(|(key, it)| (key.to_owned(), it.shown())))
    };
    new.providers().any(|provider| {
        let earlier = old.provider(provider.compiled.name());
        let has_changed = earlier.is_none_or(|earlier| texts(&earlier) != texts(&provider));
        let mut members = new
            .grants_of(provider.compiled.pool())
            .filter_map(|grant| Some((&grant.federated()?.selector, has_counterpart(grant, old))));
        let condition = |it: &ResolvedProvider<'_>| {
            it.written().and_then(|it| it.attribute_condition.as_ref()).map(Setting::shown)
        };
        let may_admit_more = has_changed
            && (earlier.is_none_or(|it| condition(&it) != condition(&provider))
                || provider.compiled.reads().variable("attribute"));
        (may_admit_more && gains(earlier, provider, &Selector::WholePool))
            || members.any(|(member, is_old)| {
                (has_changed || !is_old) && gains(earlier.filter(|_| is_old), provider, member)
            })
    })
}

fn has_counterpart(grant: &Grant, model: &Model) -> bool {
    model
        .own_grants(&grant.target)
        .any(|other| other.federated() == grant.federated() && other.role() == grant.role())
}
