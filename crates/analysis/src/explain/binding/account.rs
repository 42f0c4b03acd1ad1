//! Acting as a service account, which must exist and be enabled before its bindings count.

use federant_core::diagnostic::Code;
use federant_core::names::{AccountEmail, is_number};
use federant_core::policy::{Access, Allowed};
use federant_core::refusal::BindingFault;
use federant_core::wire::iam::ApiError;
use federant_core::{Refusal, Stage};

use super::{Holder, terms, unknowns};
use crate::explain::report::some_of;
use crate::explain::{Case, Catalog, Diagnosis, Kind, Step};

pub(super) fn step(case: &Case<'_>, access: Access<'_>) -> (Step, Option<String>) {
    let (policy, now) = (case.catalog.policy, case.request.now);
    let holder = Holder::of(case.catalog, case.request.target);
    let refusal = match (policy.authorize(case.identity(), access, now), &holder) {
        (Ok(allowed), Some(holder)) => {
            return holder.admits(case, allowed.member(), allowed.role());
        }
        (Ok(allowed), None) => return admitted_plainly(&allowed),
        (Err(refusal), _) => refusal,
    };
    let one = |diagnosis| Step::stopped(Stage::Binding, vec![diagnosis]);
    let step = match (&refusal, holder) {
        (Refusal::Binding(BindingFault::UnknownAccount { account }), _) => {
            one(undeclared(case.catalog, account))
        }
        (Refusal::Binding(BindingFault::NoBinding { account, .. }), Some(holder))
            if account.as_str() == holder.name =>
        {
            holder.refuses(case)
        }
        (Refusal::Binding(BindingFault::NoBinding { account, permission, caller, .. }), _) => {
            let link = Holder::of_account(case.catalog, account.as_str(), *permission);
            one(link.and_then(|link| unknowns::about_link(case, &link)).unwrap_or_else(|| {
                let role = permission.narrowest_role();
                Diagnosis::mistake(Code::NoBinding, refusal.to_string())
                    .fix(format!("Grant `{role}` on `{account}` to {caller}."))
            }))
        }
        (_, holder) => {
            let is_bound = |holder: &Holder<'_>| terms::has_sound_seat(case, holder);
            let besides = holder.filter(|holder| !is_bound(holder)).map(|it| it.refuses(case));
            let besides = besides.into_iter().flat_map(|step| step.diagnoses);
            let found = std::iter::once(disabled(case, &refusal)).chain(besides);
            Step::stopped(Stage::Binding, found.collect())
        }
    };
    (step.told_as(&ApiError::refused(&refusal, access.permission)), None)
}

/// For a workload that has no provider to describe it by.
pub(super) fn admitted_plainly(allowed: &Allowed) -> (Step, Option<String>) {
    let grant = format!("`{}` holds `{}`", allowed.member(), allowed.role());
    let cause = format!("The member {grant}.");
    (Step::new(Stage::Binding, grant, Vec::new()), Some(cause))
}

fn disabled(case: &Case<'_>, refusal: &Refusal) -> Diagnosis {
    if let Some(unknown) = refusal.unknown() {
        return Diagnosis::unknown("whether the account is disabled", unknown);
    }
    let written = match refusal {
        Refusal::Binding(BindingFault::AccountDisabled { account }) => {
            case.catalog.account(account.as_str())
        }
        _ => None,
    };
    Diagnosis::mistake(Code::Disabled, refusal.to_string())
        .fix(
            "Find out why it was switched off. If it should be on, make `disabled` false on the \
             account.",
        )
        .at(written.and_then(|account| Some(&account.disabled.as_ref()?.span)))
}

/// An account that no input lists may well be declared elsewhere, unless its name is a slip.
fn undeclared(catalog: &Catalog<'_>, name: &str) -> Diagnosis {
    let email = AccountEmail::parse(name);
    let listed = || catalog.setup.service_accounts.iter().map(|account| &account.email);
    let id = |email: &str| email.split('@').next().unwrap_or(email).to_lowercase();
    // Accounts that differ in a digit or a last letter, as `shard-a` and `shard-b` do, come in
    // series.
    let stem = |email: &str| {
        let id = id(email).replace(|c: char| c.is_ascii_digit(), "");
        id.rsplit_once('-')
            .filter(|(_, last)| last.len() <= 2)
            .map_or(id.clone(), |it| it.0.to_owned())
    };
    let is_typo_of = |other: &str| {
        other.len().abs_diff(name.len()) <= 1
            && strsim::osa_distance(name, other) == 1
            && other.split('@').nth(1) == name.split('@').nth(1)
            && stem(name) != stem(other)
    };
    let typo = listed().find(|other| is_typo_of(&other.value));
    let similar = typo.or_else(|| listed().find(|other| id(&other.value) == id(name)));
    let has_number = name.ends_with(".iam.gserviceaccount.com")
        && email.as_ref().and_then(AccountEmail::project).is_some_and(|it| is_number(&it));
    let is_malformed = has_number || email.is_none() && !is_number(name);

    let hint = similar.map(|other| format!("The set-up has `{}`.", other.value));
    let gap = catalog.setup.unknown_parts.iter().find(|gap| unknowns::may_bind(gap, Some(name)));
    let diagnosis = match gap {
        _ if is_malformed => Diagnosis::mistake(
            Code::NoSuchAccount,
            format!("`{name}` is not a service account's email"),
        )
        .detail("The form is `NAME@PROJECT_ID.iam.gserviceaccount.com`, in lower case."),
        Some(gap) => {
            return Diagnosis::gap(&format!("the account `{name}`"), &gap.unknown).details(hint);
        }
        None if typo.is_some() || catalog.complete => {
            Diagnosis::mistake(Code::NoSuchAccount, format!("the set-up has no account `{name}`"))
        }
        None => {
            let headline = format!("no input declares the account `{name}`, or a binding on it");
            return Diagnosis::new(Kind::Unknown, Code::UndeclaredAccount, headline)
                .details(hint)
                .fix(
                    "Check the address, or add the input that holds its bindings as another SETUP.",
                );
        }
    };
    match similar {
        Some(other) => {
            diagnosis.fix(format!("Have the workload ask for `{}`.", other.value)).at(&other.span)
        }
        None if listed().next().is_none() => {
            diagnosis.fix("Declare the account, with its bindings.")
        }
        None => diagnosis.fix(format!(
            "Declare it, or have the workload ask for one that exists: {}.",
            some_of(listed().map(|email| &email.value))
        )),
    }
}
