//! The binding stage, and the resource stage that may follow it.

mod access;
mod account;
mod grant;
mod member;
mod narrowest;
mod nearest;
mod others;
mod resource;
mod unseen;

use federant_core::Stage;
use federant_core::model::{Grant, Need, Principal, Target};
use federant_core::roles::Permission;
use federant_core::wire::iam::ApiError;

use super::answer::Step;
use super::query::{Exchange, Query};
use super::words::one_line;
use access::Access;
use grant::Outcome;

pub(super) use others::closed_pool;

/// The steps after the condition's.
#[derive(Default)]
pub(super) struct Route<'a> {
    pub(super) steps: Vec<Step>,
    /// The grants that take in the caller itself, narrowest first.
    pub(super) grants: Vec<&'a Grant>,
    /// For each grant on the way, a phrase such as "`MEMBER`, which holds `ROLE` on `ACCOUNT`".
    pub(super) admitted_by: Vec<String>,
    pub(super) assumptions: Vec<String>,
}

/// Follows `caller` to the account, the resource, or through the one to the other.
pub(super) fn follow<'a>(
    query: &Query<'a>,
    exchange: Option<&Exchange<'_>>,
    caller: Principal<'_>,
) -> Route<'a> {
    let mut route = Route::default();
    let wanted = query.target;
    match (&wanted.service_account, &wanted.resource) {
        (None, None) => {
            route.steps.push(Step::skipped(Stage::Binding, "no account or resource was asked for"));
        }
        (None, Some(name)) => route.reach_resource(query, exchange, caller, name, Stage::Binding),
        (Some(account), resource) => {
            route.reach_account(query, exchange, caller, account);
            if let Some(name) = resource {
                let account = Principal::Account(account::email(query.model, account));
                route.reach_resource(query, None, account, name, Stage::Resource);
            }
        }
    }
    route
}

impl<'a> Route<'a> {
    fn reach_account(
        &mut self,
        query: &Query<'a>,
        mut exchange: Option<&Exchange<'_>>,
        caller: Principal<'_>,
        account: &str,
    ) {
        let delegates = query.target.delegates.iter();
        let links = delegates.map(|name| (name.as_str(), Permission::ImplicitDelegation));
        let (mut principal, mut first) = (caller, None);
        for (name, permission) in links.chain([(account, query.target.call)]) {
            let email = account::email(query.model, name);
            let (target, need) = (Target::account(email), Need::Permission(permission.name()));
            let access =
                Access { query: *query, exchange: exchange.take(), principal, target, need };
            let outcome = account::decide(query, &access, permission, &mut self.assumptions);
            let is_admitted = matches!(outcome, Outcome::Admitted(_));
            let step = self.step(Stage::Binding, &access, outcome);
            if !is_admitted {
                return self.steps.push(step.told_as(&ApiError::permission_denied(permission)));
            }
            first.get_or_insert(step);
            principal = Principal::Account(email);
        }
        self.steps.extend(first);
    }

    fn reach_resource(
        &mut self,
        query: &Query<'a>,
        exchange: Option<&Exchange<'_>>,
        principal: Principal<'_>,
        name: &str,
        stage: Stage,
    ) {
        let in_full =
            |role: &String| if role.contains('/') { role.clone() } else { format!("roles/{role}") };
        let role = query.target.role.as_ref().map(in_full);
        let need = match (&query.target.permission, &role) {
            (Some(permission), _) => Need::Permission(permission),
            (None, Some(role)) => Need::Role(role),
            (None, None) => Need::AnyRole,
        };
        let step = match resource::find(query.model, name) {
            Ok(target) => {
                let access = Access { query: *query, exchange, principal, target, need };
                let outcome = resource::decide(query, &access, name, &mut self.assumptions);
                self.step(stage, &access, outcome)
            }
            Err(ambiguous) => Step::stopped(stage, vec![*ambiguous]),
        };
        self.steps
            .push(step.told_as(&"403 PERMISSION_DENIED, in the words of the resource's own API"));
    }

    fn step(&mut self, stage: Stage, access: &Access<'_>, outcome: Outcome<'a>) -> Step {
        let grants = match outcome {
            Outcome::Admitted(grants) => grants,
            Outcome::Stopped(diagnoses) => return Step::stopped(stage, diagnoses),
            Outcome::Skipped(why) => return Step::skipped(stage, why),
        };
        let Some(&grant) = grants.first() else { return Step::stopped(stage, Vec::new()) };
        let mut held = format!("`{}` on {}", grant.role(), access.place_of(grant));
        if let Some(condition) = &grant.terms.condition {
            held += &format!(" while `{}`", one_line(&condition.shown()));
        }
        self.admitted_by.push(format!("`{}`, which holds {held}", grant.member.shown()));
        if !matches!(access.principal, Principal::Account(_)) {
            self.grants = grants;
        }
        let facts =
            [("member", grant.member.shown()), ("written at", grant.member.span.to_string())];
        Step::new(stage, format!("a member holds {held}"), Vec::new())
            .showing(facts.map(|(name, value)| (name.to_owned(), value)))
    }
}
