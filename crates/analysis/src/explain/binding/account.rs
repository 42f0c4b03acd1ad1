//! A service account, which must exist before its bindings count.

use federant_core::Model;
use federant_core::diagnostic::Code;
use federant_core::model::Principal;
use federant_core::names::{AccountEmail, is_number};
use federant_core::policy;
use federant_core::refusal::BindingFault;
use federant_core::roles::Permission;
use federant_core::setup::Listing;
use federant_core::source::Located;
use federant_core::text::redacted;
use federant_core::wire::iam::ApiError;

use super::access::Access;
use super::grant::{self, Outcome};
use crate::explain::answer::{Diagnosis, Kind};
use crate::explain::words::{is_misspelling, some_of};

const CREDENTIALS_API: &str = "iamcredentials.googleapis.com";

/// The email of the account that has this email or unique id.
pub(super) fn email<'a>(model: &'a Model, name: &'a str) -> &'a str {
    let mut accounts = model.setup().service_accounts.iter();
    let has_id = |id: &Option<Located<String>>| id.as_ref().is_some_and(|id| id.value == name);
    let by_id = is_number(name).then(|| accounts.find(|account| has_id(&account.unique_id)));
    by_id.flatten().map_or(name, |account| &account.email.value)
}

pub(super) fn decide<'a>(
    access: &Access<'a>,
    permission: Permission,
    assumptions: &mut Vec<String>,
) -> Outcome<'a> {
    let (model, email) = (access.query.model, access.target.name());
    let is_declared = model.account(email).is_some();
    if !is_declared && let Some(missing) = missing(access) {
        let refusal = BindingFault::UnknownAccount { account: redacted(email) }.into();
        return Outcome::Stopped(vec![missing.told_as(&ApiError::refused(&refusal, permission))]);
    }
    let outcome = grant::decide(access);
    match (&outcome, is_declared) {
        (Outcome::Admitted(_), false) => {
            assumptions
                .push(format!("No input declares the account `{email}`; it is taken to exist."));
        }
        (Outcome::Admitted(_), true) => {
            let asked = policy::Access { account: email, permission, delegates: &[] };
            if let Principal::Workload(identity) = access.principal
                && model.policy().authorize(identity, asked, access.query.now).is_err()
            {
                assumptions.push(
                    "This answer is Google's. `federant serve` is stricter, and does not honour \
                     this grant."
                        .to_owned(),
                );
            }
        }
        (Outcome::Stopped(found), false) if found.iter().any(|it| it.code == Code::Denied) => {}
        (_, false) => return Outcome::Stopped(vec![undeclared(access)]),
        (_, true) => {}
    }
    match outcome {
        Outcome::Admitted(_) if let Some(off) = api_is_off(access, assumptions) => {
            Outcome::Stopped(vec![off])
        }
        outcome => outcome,
    }
}

/// Says so if the name cannot be an account's, or is a slip for a declared one's.
fn missing(access: &Access<'_>) -> Option<Diagnosis> {
    let (model, name) = (access.query.model, access.target.name());
    let listed = || emails(model);
    let project = |email: &'_ str| email.split_once('@').map(|(_, host)| host.to_owned());
    let misspelt =
        listed().find(|it| is_misspelling(name, &it.value) && project(name) == project(&it.value));
    let is_malformed = match AccountEmail::parse(name) {
        Some(email) => {
            name.ends_with(".iam.gserviceaccount.com")
                && email.project().is_some_and(|it| is_number(&it))
        }
        None => !is_number(name),
    };
    let is_not_listed = (AccountEmail::parse(name).and_then(|email| email.project()))
        .is_some_and(|project| model.setup().listings.contains(&Listing::Accounts { project }));
    let shown = redacted(name);
    let diagnosis = if is_malformed {
        Diagnosis::mistake(
            Code::NoSuchAccount,
            format!("`{shown}` is not a service account's email"),
        )
        .detail("The form is `NAME@PROJECT_ID.iam.gserviceaccount.com`, in lower case.")
    } else if is_not_listed
        || ((misspelt.is_some() || access.query.is_complete) && access.unread().next().is_none())
    {
        Diagnosis::mistake(Code::NoSuchAccount, format!("the set-up has no account `{shown}`"))
    } else {
        return None;
    };
    Some(match misspelt.or_else(|| namesake(model, name)) {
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
    })
}

/// An account that no input lists may well be declared elsewhere.
fn undeclared(access: &Access<'_>) -> Diagnosis {
    let (model, name) = (access.query.model, redacted(access.target.name()));
    let hint = namesake(model, &name).map(|other| format!("The set-up has `{}`.", other.value));
    if let Some(unknown) =
        emails(model).find_map(|it| access.query.may_equal(&name, &it.value, &it.span))
    {
        return Diagnosis::unknown("the address of an account that may be this one", &unknown);
    }
    if let Some(part) = access.unread().next() {
        return Diagnosis::unread(&format!("the account `{name}`"), &part.unknown).details(hint);
    }
    let headline = format!("no input declares the account `{name}`, or a binding on it");
    Diagnosis::new(Kind::Unknown, Code::UndeclaredAccount, headline)
        .details(hint)
        .fix("Check the address, or add the input that holds its bindings as another SETUP.")
}

/// A declared account with the same name before the `@`.
fn namesake<'a>(model: &'a Model, name: &str) -> Option<&'a Located<String>> {
    let id = |email: &str| email.split('@').next().unwrap_or(email).to_lowercase();
    emails(model).find(|other| id(&other.value) == id(name))
}

fn emails(model: &Model) -> impl Iterator<Item = &Located<String>> {
    model.setup().service_accounts.iter().map(|account| &account.email)
}

/// Says so if the inputs list the APIs of the caller's project in full, and lack the one that makes
/// tokens. If they list only some, that is noted.
fn api_is_off(access: &Access<'_>, assumptions: &mut Vec<String>) -> Option<Diagnosis> {
    let model = access.query.model;
    let project = match access.principal {
        Principal::Workload(identity) => model.project(identity.provider.pool().project()),
        Principal::Pod(pod) => model.project(pod.pool.strip_suffix(".svc.id.goog")?),
        Principal::Account(_) | Principal::Anonymous => return None,
    };
    let (id, setup) = (project.name(), model.setup());
    let enabled: Vec<_> = setup.services.iter().filter(|service| service.project == id).collect();
    if enabled.is_empty()
        || enabled.iter().any(|it| it.name.known().is_none_or(|it| it == CREDENTIALS_API))
    {
        return None;
    }
    let enable = format!("gcloud services enable {CREDENTIALS_API} --project {id}");
    if !setup.listings.contains(&Listing::Services { project: id.to_owned() }) {
        assumptions.push(format!(
            "The inputs enable other APIs in `{id}`, but not `{CREDENTIALS_API}`, which this call \
             needs. It is taken to be on; if it is not, run `{enable}`."
        ));
        return None;
    }
    let headline = format!("the API `{CREDENTIALS_API}` is not enabled in the project `{id}`");
    let diagnosis = Diagnosis::mistake(Code::Disabled, headline).fix(format!("Run `{enable}`."));
    Some(diagnosis.told_as(&"403 PERMISSION_DENIED: IAM Service Account Credentials API has not been used in the project before or it is disabled."))
}
