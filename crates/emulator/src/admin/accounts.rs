//! Service accounts.

use std::collections::BTreeMap;

use federant_core::model::Target;
use federant_core::names::AccountEmail;
use federant_core::setup::ServiceAccount;
use federant_core::text::redacted;
use federant_core::wire::iam::ApiError;
use serde::Deserialize;
use serde_json::{Value, json};

use super::fields::{self, Common};
use super::paging::List;
use super::policies;
use super::projects::{self, Project};
use super::{Admin, Answer, precondition};
use crate::store::{Deleted, State, is_on, project_target, unique_id_of, usual_id};

const LIST: List = List { key: "accounts", usual: 20, most: 100 };
const PERMISSIONS: &str = "iam.serviceAccounts";
const MASKABLE: [&str; 2] = ["displayName", "description"];

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Body {
    account_id: String,
    service_account: Option<Value>,
    update_mask: Option<String>,
}

/// Under one account, the project may be `-`.
pub(super) fn route(
    admin: Admin<'_>,
    project: &str,
    path: &[&str],
) -> Result<Option<Value>, ApiError> {
    let &[name, ref rest @ ..] = path else {
        let project = projects::find(admin, project)?;
        admin.require_in(PERMISSIONS, &project.target())?;
        return match admin.action {
            "GET" => list(admin, &project).map(Some),
            "POST" => create(admin, &project).map(Some),
            _ => Ok(None),
        };
    };
    let state = &admin.current().state;
    let deleted =
        || state.notes.deleted.get(name)?.as_account().filter(|_| admin.action == "undelete");
    let account = state.account(name).cloned().or_else(deleted).ok_or_else(unknown)?;
    let target = &Target::account(&account.email.value);
    // A disabled account gives no tokens, but whoever may manage its project may still manage it.
    let project = project_of(&account).filter(|_| is_on(account.disabled.as_ref()));
    let governed_by = &project.map_or(target.clone(), |id| project_target(&id));
    match (rest, admin.action) {
        ([], _) => admin.require_on(PERMISSIONS, governed_by)?,
        // No account has a key of a user's making.
        (["keys"], "GET") => {
            return admin.require_on(PERMISSIONS, governed_by).map(|()| Some(json!({})));
        }
        _ => return Ok(None),
    }
    Ok(Some(match admin.action {
        "GET" => show(&account),
        "PATCH" => {
            let Body { service_account, update_mask, .. } = admin.call.json()?;
            let mask = update_mask.or(admin.call.query("updateMask").map(String::from));
            update(admin, name, &service_account.unwrap_or_default(), mask.as_deref())?
        }
        "PUT" => update(admin, name, &admin.call.json()?, Some("displayName"))?,
        "DELETE" => delete(admin, name)?,
        "undelete" => undelete(admin, name)?,
        "disable" | "enable" => admin.change(|state, origin| {
            let disabled = (admin.action == "disable").then(|| origin.holding(true).into());
            state.account_mut(name).ok_or_else(unknown)?.disabled = disabled;
            Ok(json!({}))
        })?,
        "getIamPolicy" => policies::get(admin, target)?,
        "setIamPolicy" => policies::set(admin, target)?,
        _ => return Ok(None),
    }))
}

fn unknown() -> ApiError {
    ApiError::not_found("Unknown service account")
}

pub(super) fn show(account: &ServiceAccount) -> Value {
    let (email, id, project) = (&account.email.value, unique_id_of(account), project_of(account));
    fields::message([
        json!({
            "name": format!("projects/{}/serviceAccounts/{email}", project.as_deref().unwrap_or("-")),
            "projectId": project,
            "uniqueId": id,
            "email": email,
        }),
        fields::common(&account.labels, &account.disabled),
        // This etag is deprecated, and guards nothing.
        json!({"etag": "MDEwMjE5MjA=", "oauth2ClientId": id}),
    ])
}

fn project_of(account: &ServiceAccount) -> Option<String> {
    AccountEmail::parse(&account.email.value)?.project()
}

fn list(admin: Admin<'_>, Project { id, number }: &Project) -> Answer {
    let snapshot = admin.current();
    let by_email: BTreeMap<_, _> = (snapshot.state.setup.service_accounts.iter())
        .filter(|account| project_of(account).is_some_and(|it| it == *id || it == *number))
        .map(|account| (account.email.value.clone(), account))
        .collect();
    LIST.page(admin, &by_email, |account| show(account))
}

fn create(admin: Admin<'_>, project: &Project) -> Answer {
    let Body { account_id: id, service_account, .. } = admin.call.json()?;
    check_id(&id)?;
    let common: Common = service_account.as_ref().map_or(Ok(Common::default()), fields::parse)?;
    let email = match project.id.split_once(':') {
        Some((domain, name)) => format!("{id}@{name}.{domain}.iam.gserviceaccount.com"),
        None => format!("{id}@{}.iam.gserviceaccount.com", project.id),
    };
    admin.change(|state, origin| {
        if state.account(&email).is_some() {
            let project = &project.id;
            let message =
                format!("Service account {id} already exists within project projects/{project}.");
            return Err(ApiError::new(409, "ALREADY_EXISTS", message));
        }
        let account = ServiceAccount {
            unique_id: Some(origin.holding(unused_id(state, &email))),
            email: origin.holding(email),
            labels: common.labels(origin),
            disabled: None,
            bindings: Vec::new(),
        };
        Ok(show(state.setup.service_accounts.push_mut(account)))
    })
}

/// A set-up holds only emails, which need not follow this rule: Google makes some of its own.
fn check_id(id: &str) -> Result<(), ApiError> {
    let is_valid = id.starts_with(|c: char| c.is_ascii_lowercase())
        && !id.ends_with('-')
        && id.bytes().all(|b| matches!(b, b'a'..=b'z' | b'0'..=b'9' | b'-'));
    let fault = match id.len() {
        6..=30 if is_valid => return Ok(()),
        6..=30 => "does not match the regular expression [a-z]([-a-z0-9]*[a-z0-9])",
        _ => "does not have a length between 6 and 30",
    };
    Err(ApiError::invalid_argument(format!("The account ID \"{}\" {fault}.", redacted(id))))
}

/// An account that is created again is another, so the tokens and keys of the first are not its.
fn unused_id(state: &State, email: &str) -> String {
    let mut id = usual_id(email);
    while state.notes.deleted.contains_key(&id) || state.account(&id).is_some() {
        id = usual_id(&id);
    }
    id
}

fn update(admin: Admin<'_>, name: &str, update: &Value, mask: Option<&str>) -> Answer {
    admin.change(|state, origin| {
        let account = state.account_mut(name).ok_or_else(unknown)?;
        let mut json = show(account);
        fields::apply_mask(&mut json, update, mask, &MASKABLE)?;
        account.labels = fields::parse::<Common>(&json)?.labels(origin);
        Ok(show(account))
    })
}

fn delete(admin: Admin<'_>, name: &str) -> Answer {
    admin.change(|state, _| {
        let account = state.account(name).ok_or_else(unknown)?.clone();
        state.setup.service_accounts.retain(|other| other.email.value != account.email.value);
        state.notes.deleted.insert(unique_id_of(&account), Deleted::account(account));
        Ok(json!({}))
    })
}

fn undelete(admin: Admin<'_>, unique_id: &str) -> Answer {
    admin.change(|state, _| {
        let deleted = state.notes.deleted.remove(unique_id);
        let account = deleted.and_then(|deleted| deleted.as_account()).ok_or_else(unknown)?;
        let email = &account.email.value;
        if state.account(email).is_some() {
            return Err(precondition(format!("Another account now has the email {email}.")));
        }
        Ok(json!({"restoredAccount": show(state.setup.service_accounts.push_mut(account))}))
    })
}
