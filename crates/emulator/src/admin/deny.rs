//! Deny policies. Their rules go into the set-up, and each policy as it was sent into the notes.

use std::collections::BTreeMap;

use federant_core::model::Target;
use federant_core::setup::{DenyRule, Setting};
use federant_core::source::Span;
use federant_core::wire::iam::ApiError;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::paging::List;
use super::{Admin, Answer, fields, folders, no_such_entity, projects};
use crate::fingerprint::fingerprint;
use crate::store::State;

/// The id of the policy that shows the set-up's own rules.
const OF_SETUP: &str = "set-up";

const LIST: List = List { key: "policies", usual: 1000, most: 1000 };

#[derive(Default, Deserialize)]
#[serde(default)]
struct Policy {
    rules: Vec<Rule>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Rule {
    deny_rule: RuleBody,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct RuleBody {
    denied_principals: Vec<String>,
    exception_principals: Vec<String>,
    denied_permissions: Vec<String>,
    exception_permissions: Vec<String>,
    denial_condition: Option<Value>,
}

/// `path` is what follows `/v2/policies/`. Clients escape the attachment point once or twice.
pub(super) fn route(admin: Admin<'_>, path: &[&str]) -> Result<Option<Value>, ApiError> {
    let path = path.join("/").replace("%2F", "/");
    let path: Vec<_> = path.split('/').collect();
    let ["cloudresourcemanager.googleapis.com", collection, name, "denypolicies", rest @ ..] =
        &path[..]
    else {
        return Ok(None);
    };
    let (owner, number) = match *collection {
        "projects" => projects::find(admin, name).map(|it| (it.target(), it.number))?,
        _ => (folders::find(&format!("{collection}/{name}"))?, (*name).to_owned()),
    };
    let prefix = format!(
        "policies/cloudresourcemanager.googleapis.com%2F{collection}%2F{number}/denypolicies/"
    );
    let named = |id: &str| format!("{prefix}{id}");
    if rest.is_empty() {
        admin.require_in("iam.denypolicies", &owner)?;
    } else {
        admin.require_on("iam.denypolicies", &owner)?;
    }
    let state = &admin.current().state;
    Ok(Some(match (rest, admin.action) {
        ([], "GET") => list(admin, &owner, &prefix)?,
        ([], "POST") => {
            let name = named(&admin.call.query("policyId").unwrap_or_default());
            if get(state, &name).is_ok() {
                return Err(ApiError::new(409, "ALREADY_EXISTS", "The policy already exists."));
            }
            replace(admin, &owner, &name, Some(admin.call.json()?))?
        }
        (&[OF_SETUP], "GET") => of_setup(state, &owner, &prefix)?.ok_or_else(no_such_entity)?,
        ([id], "GET") => get(state, &named(id))?,
        ([id], "PUT" | "DELETE") => {
            get(state, &named(id))?;
            let policy = (admin.action == "PUT").then(|| admin.call.json()).transpose()?;
            replace(admin, &owner, &named(id), policy)?
        }
        ([id, "operations", _], "GET") => done(&named(id), get(state, &named(id)).ok()),
        _ => return Ok(None),
    }))
}

fn get(state: &State, name: &str) -> Answer {
    let policy = json!(state.notes.echoed.get(name).ok_or_else(no_such_entity)?);
    let etag = format!("{:.12}", fingerprint(policy.to_string()));
    Ok(fields::message([policy, json!({"name": name, "kind": "DenyPolicy", "etag": etag})]))
}

/// As at Google, the list leaves the rules out.
fn list(admin: Admin<'_>, owner: &Target, prefix: &str) -> Answer {
    let state = &admin.current().state;
    let mut by_name = BTreeMap::new();
    for name in state.notes.echoed.keys().filter(|name| name.starts_with(prefix)) {
        let mut policy: Map<String, Value> = fields::parse(&get(state, name)?)?;
        policy.shift_remove("rules");
        by_name.insert(name.clone(), policy);
    }
    if of_setup(state, owner, prefix)?.is_some() {
        let name = format!("{prefix}{OF_SETUP}");
        by_name.insert(name.clone(), fields::parse(&json!({"name": name, "kind": "DenyPolicy"}))?);
    }
    LIST.page(admin, &by_name, |policy| json!(policy))
}

/// The rules that came with the set-up, and so belong to no policy that a client sent.
fn of_setup(state: &State, owner: &Target, prefix: &str) -> Result<Option<Value>, ApiError> {
    let is_own = |rule: &&DenyRule| rule.parent.known().is_some_and(|it| it == owner.full_name());
    let mut left: Vec<_> = state.setup.deny_rules.iter().filter(is_own).collect();
    let Some(origin) = left.first().map(|rule| rule.span.clone()) else { return Ok(None) };
    for (_, policy) in state.notes.echoed.iter().filter(|(name, _)| name.starts_with(prefix)) {
        let sent = rules(policy, owner, &origin)?;
        left.retain(|rule| !sent.iter().any(|it| is_same(it, rule)));
    }
    let shown = left.iter().map(|rule| {
        json!({"denyRule": fields::message([json!({
            "deniedPrincipals": rule.denied_principals.known(),
            "exceptionPrincipals": rule.exception_principals.known(),
            "deniedPermissions": rule.denied_permissions.known(),
            "exceptionPermissions": rule.exception_permissions.known(),
            "denialCondition": rule.maybe_absent.as_ref().map(|_| json!({"title": "not kept"})),
        })])})
    });
    let (name, shown) = (format!("{prefix}{OF_SETUP}"), Vec::from_iter(shown));
    Ok((!shown.is_empty()).then(|| json!({"name": name, "kind": "DenyPolicy", "rules": shown})))
}

/// With no `policy`, this deletes.
fn replace(
    admin: Admin<'_>,
    owner: &Target,
    name: &str,
    policy: Option<Map<String, Value>>,
) -> Answer {
    admin.change(|state, origin| {
        for old in rules(&state.notes.echoed.remove(name).unwrap_or_default(), owner, origin)? {
            if let Some(at) = state.setup.deny_rules.iter().position(|it| is_same(it, &old)) {
                state.setup.deny_rules.remove(at);
            }
        }
        if let Some(policy) = policy {
            state.setup.deny_rules.extend(rules(&policy, owner, origin)?);
            state.notes.echoed.insert(name.to_owned(), policy);
        }
        Ok(done(name, get(state, name).ok()))
    })
}

fn done(name: &str, policy: Option<Value>) -> Value {
    let kind = json!({"@type": "type.googleapis.com/google.iam.v2.Policy"});
    let response = fields::message([kind, policy.unwrap_or_default()]);
    json!({"name": format!("{name}/operations/done"), "done": true, "response": response})
}

fn rules(
    policy: &Map<String, Value>,
    owner: &Target,
    origin: &Span,
) -> Result<Vec<DenyRule>, ApiError> {
    let list = |texts: Vec<String>| origin.holding(texts).into();
    let rules = fields::parse::<Policy>(&json!(policy))?.rules.into_iter();
    let rules = rules.map(|Rule { deny_rule: rule }| DenyRule {
        parent: origin.holding(owner.full_name().to_owned()).into(),
        denied_principals: list(rule.denied_principals),
        exception_principals: list(rule.exception_principals),
        denied_permissions: list(rule.denied_permissions),
        exception_permissions: list(rule.exception_permissions),
        maybe_absent: rule.denial_condition.map(|_| DenyRule::unknown_condition(origin)),
        span: origin.clone(),
    });
    Ok(rules.collect())
}

fn is_same(a: &DenyRule, b: &DenyRule) -> bool {
    a.parent.known() == b.parent.known()
        && a.lists().map(Setting::known) == b.lists().map(Setting::known)
        && a.maybe_absent.is_some() == b.maybe_absent.is_some()
}
