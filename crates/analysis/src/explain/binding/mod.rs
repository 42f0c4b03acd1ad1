//! The binding stage, and the resource stage that may follow it.

mod access;
mod account;
mod grant;
mod member;
mod nearest;
mod offer;
mod others;
mod resource;
mod unseen;

use federant_core::Stage;
use federant_core::model::{Need, Principal, Target};
use federant_core::roles::Permission;
use federant_core::wire::iam::ApiError;

use super::answer::{Status, Step};
use super::query::{Exchange, Query, Run};
use super::words::one_line;
use access::Access;
use grant::Outcome;

pub(super) use others::closed_pool;

/// Follows `caller` to the account, the resource, or through the one to the other.
pub(super) fn follow<'a>(
    run: &mut Run,
    query: &Query<'a>,
    mut exchange: Option<&'a Exchange<'a>>,
    caller: Principal<'a>,
) {
    let (wanted, mut principal, mut stage) = (query.target, caller, Stage::Binding);
    if let Some(account) = &wanted.service_account {
        let links = wanted.delegates.iter().map(|name| (name, Permission::ImplicitDelegation));
        let mut steps = Vec::new();
        for (name, permission) in links.chain([(account, wanted.call)]) {
            let email = account::email(query.model, name);
            let (target, need) = (Target::account(email), Need::Permission(permission.name()));
            let access =
                Access { query: *query, exchange: exchange.take(), principal, target, need };
            if steps.iter().all(|step: &Step| step.status == Status::Passed) {
                let outcome = account::decide(&access, permission, &mut run.assumptions);
                steps.push(
                    step(run, stage, &access, outcome)
                        .told_as(&ApiError::permission_denied(permission)),
                );
            }
            principal = Principal::Account(email);
        }
        // The link that fails, or else the caller's own.
        run.steps.extend(steps.into_iter().min_by_key(|step| step.status == Status::Passed));
        stage = Stage::Resource;
    }

    let Some(name) = &wanted.resource else {
        if stage == Stage::Binding {
            run.admission.push(format!(
                "The credential is exchanged for a token of the {}.",
                described(caller)
            ));
            run.steps.push(Step::skipped(stage, "no account or resource was asked for"));
        }
        return;
    };
    let in_full =
        |role: &String| if role.contains('/') { role.clone() } else { format!("roles/{role}") };
    let role = wanted.role.as_ref().map(in_full);
    let need = match (&wanted.permission, &role) {
        (Some(permission), _) => Need::Permission(permission),
        (None, Some(role)) => Need::Role(role),
        (None, None) => Need::AnyRole,
    };
    let step = match resource::find(query.model, name) {
        Ok(target) => {
            let access = Access { query: *query, exchange, principal, target, need };
            let outcome = resource::decide(&access, name, &mut run.assumptions);
            step(run, stage, &access, outcome)
        }
        Err(ambiguous) => Step::stopped(stage, vec![*ambiguous]),
    };
    run.steps.push(step.told_as(&"403 PERMISSION_DENIED, in the words of the resource's own API"));
}

/// Also notes in `run` how the principal gets in, if it does.
fn step(run: &mut Run, stage: Stage, access: &Access<'_>, outcome: Outcome<'_>) -> Step {
    let grants = match outcome {
        Outcome::Admitted(grants) => grants,
        Outcome::Stopped(diagnoses) => return Step::stopped(stage, diagnoses),
        Outcome::Skipped(why) => return Step::skipped(stage, why),
    };
    let Some(grant) = grants.first() else { return Step::stopped(stage, Vec::new()) };
    let mut held = format!("`{}` on {}", grant.role(), access.place_of(grant));
    if let Some(condition) = &grant.terms.condition {
        held += &format!(" while `{}`", one_line(&condition.shown()));
    }
    let who = match access.principal {
        Principal::Account(_) => "That account".to_owned(),
        caller => {
            run.grants = grants.iter().map(|grant| grant.id).collect();
            format!("The {}", described(caller))
        }
    };
    let member = grant.member.shown();
    run.admission.push(format!("{who} is admitted by `{member}`, which holds {held}."));
    let facts = [("member".into(), member), ("written at".into(), grant.member.span.to_string())];
    Step::passed(stage, format!("a member holds {held}")).showing(facts)
}

fn described(caller: Principal<'_>) -> String {
    match caller {
        Principal::Workload(identity) => format!("subject `{}`", identity.subject),
        Principal::Pod(pod) => {
            format!("Kubernetes account `{}/{}`", pod.namespace, pod.service_account)
        }
        Principal::Account(_) | Principal::Anonymous => "caller".to_owned(),
    }
}
