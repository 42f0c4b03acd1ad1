//! The IAM policies of service accounts, projects and every other resource.

use std::collections::{BTreeMap, BTreeSet};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use federant_core::Policy;
use federant_core::member::Member;
use federant_core::model::Target;
use federant_core::setup::{Binding, BindingCondition, Project, Setting};
use federant_core::source::Span;
use federant_core::wire::iam::ApiError;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::{Admin, Answer, fields, wording};
use crate::call::camel_case;
use crate::fingerprint::fingerprint;
use crate::store::{State, pool_of};

/// Google's etag of a policy that has never been set.
const UNSET: &str = "ACAB";

/// The only version that can hold conditions.
const CONDITIONAL: i64 = 3;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct SetBody {
    policy: PolicyBody,
    #[serde(default)]
    update_mask: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct PolicyBody {
    version: i64,
    etag: String,
    bindings: Vec<BindingBody>,
    audit_configs: Vec<Value>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct BindingBody {
    role: String,
    members: Vec<String>,
    condition: Option<Condition>,
}

#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(default)]
struct Condition {
    expression: String,
    title: String,
    description: String,
}

/// The members of each role and condition. Google joins and sorts them so too.
type Grants = BTreeMap<(String, Option<Condition>), BTreeSet<String>>;

pub(crate) fn get(admin: Admin<'_>, owner: &Target) -> Answer {
    let in_body = admin.call.json::<Value>()?.pointer("/options/requestedPolicyVersion").cloned();
    // The second name is Cloud Storage's.
    let in_query = ["options.requestedPolicyVersion", "optionsRequestedPolicyVersion"];
    let version = match in_query.into_iter().find_map(|name| admin.call.query(name)) {
        Some(text) => text.parse().ok(),
        None => in_body.map_or(Some(0), |version| version.as_i64()),
    };
    Ok(show(&admin.current().state, owner, check_version(version)? == CONDITIONAL))
}

pub(super) fn set(admin: Admin<'_>, owner: &Target) -> Answer {
    let SetBody { policy, update_mask } = admin.call.json()?;
    replace(admin, owner, policy, &update_mask)
}

/// Cloud Storage takes the policy as the whole body.
pub(crate) fn put(admin: Admin<'_>, owner: &Target) -> Answer {
    replace(admin, owner, admin.call.json()?, "")
}

fn replace(admin: Admin<'_>, owner: &Target, policy: PolicyBody, update_mask: &str) -> Answer {
    let PolicyBody { version, etag, bindings, audit_configs } = policy;
    let version = check_version(Some(version))?;
    let mask: Vec<String> = update_mask.split(',').map(|path| camel_case(path.trim())).collect();
    let is_masked = |field: &str| mask.iter().any(|path| path == field);

    admin.change(|state, origin| {
        let (key, old) = (key_of(state, owner), state.bindings(owner));
        if !etag.is_empty() && etag != etag_of(state, &key, old) {
            let message = "There were concurrent policy changes. Please retry the whole \
                           read-modify-write with exponential backoff.";
            return Err(ApiError::new(409, "ABORTED", message));
        }
        // Whoever has read conditions as version 1 has not seen them, and would drop them unawares.
        let would_drop = !etag.is_empty() && has_conditions(old);
        if version < CONDITIONAL && (would_drop || bindings.iter().any(|it| it.condition.is_some())) {
            return Err(ApiError::invalid_argument(format!(
                "Specified policy version ({version}) must be at least 3 based on the policy's contents."
            )));
        }

        if update_mask.is_empty() || is_masked("bindings") {
            let new = read(state, old, bindings, origin)?;
            if !owner.is_account() && !owner.is_project() {
                validate(state, &new, origin)?;
            }
            state.set_bindings(owner, new, origin);
        }
        if is_masked("auditConfigs") {
            let echoed = Map::from_iter([("auditConfigs".to_owned(), audit_configs.into())]);
            state.notes.echoed.insert(key.clone(), echoed);
        }
        *state.notes.policy_revisions.entry(key).or_default() += 1;
        Ok(show(state, owner, true))
    })
}

/// What the notes know a policy by. An account that is created again has another.
fn key_of(state: &State, owner: &Target) -> String {
    if owner.is_account() { state.unique_id(owner.name()) } else { owner.full_name().to_owned() }
}

/// The validator judges only the policies of accounts and projects, so it is given this as a project's.
fn validate(state: &State, bindings: &[Binding], origin: &Span) -> Result<(), ApiError> {
    let mut setup = state.setup.clone();
    let (id, bindings) = (origin.holding("resource".to_owned()), bindings.to_vec());
    setup.projects.push(Project { id, number: None, pools: Vec::new(), bindings });
    let mut problems = Policy::compile(&setup).1;
    problems.retain(|problem| problem.is_error() && problem.span.file() == origin.file());
    if problems.is_empty() { Ok(()) } else { Err(wording::invalid(&problems)) }
}

fn check_version(version: Option<i64>) -> Result<i64, ApiError> {
    version
        .filter(|version| matches!(*version, 0 | 1 | CONDITIONAL))
        .ok_or_else(|| ApiError::invalid_argument("Invalid policy version. It must be 0, 1 or 3."))
}

fn has_conditions(bindings: &[Binding]) -> bool {
    bindings.iter().any(|binding| binding.condition.is_some())
}

/// It covers the content too, which a restart from another set-up may have changed.
fn etag_of(state: &State, key: &str, bindings: &[Binding]) -> String {
    match state.notes.policy_revisions.get(key) {
        None if bindings.is_empty() => UNSET.to_owned(),
        revision => {
            let hash = fingerprint(format!("{revision:?}{}", show_bindings(bindings, true)));
            // Twelve bytes need no padding and only letters and digits, so every client echoes it.
            BASE64_STANDARD.encode(format!("{hash:.12}"))
        }
    }
}

fn show(state: &State, owner: &Target, with_conditions: bool) -> Value {
    let (key, bindings) = (key_of(state, owner), state.bindings(owner));
    let version = if with_conditions && has_conditions(bindings) { CONDITIONAL } else { 1 };
    let etag = etag_of(state, &key, bindings);
    fields::message([
        json!({
            "version": (etag != UNSET).then_some(version),
            "etag": etag,
            "bindings": show_bindings(bindings, with_conditions),
        }),
        json!(state.notes.echoed.get(&key)),
    ])
}

pub(super) fn show_bindings(bindings: &[Binding], with_conditions: bool) -> Value {
    let shown = grants(bindings).into_iter().map(|((role, condition), members)| match condition {
        None => json!({"role": role, "members": members}),
        Some(condition) if with_conditions => {
            let condition = fields::message([json!(condition)]);
            json!({"role": role, "members": members, "condition": condition})
        }
        Some(condition) => {
            let hash = fingerprint(json!(condition).to_string());
            json!({"role": format!("{role}_withcond_{hash:.20}"), "members": members})
        }
    });
    shown.collect()
}

fn grants(bindings: &[Binding]) -> Grants {
    let text = |setting: &Setting<String>| setting.known().cloned().unwrap_or_default();
    join(bindings.iter().map(|binding| BindingBody {
        role: text(&binding.role),
        members: binding.members.iter().map(text).collect(),
        condition: binding.condition.as_ref().map(|condition| Condition {
            expression: text(&condition.expression),
            title: condition.title.clone().unwrap_or_default(),
            description: condition.description.clone().unwrap_or_default(),
        }),
    }))
}

fn join(bindings: impl IntoIterator<Item = BindingBody>) -> Grants {
    let mut grants = Grants::new();
    for BindingBody { role, members, condition } in bindings {
        grants.entry((role, condition)).or_default().extend(members);
    }
    grants.retain(|_, members| !members.is_empty());
    grants
}

/// A member that the policy already has keeps its place of origin, so it is not judged again.
fn read(
    state: &State,
    old: &[Binding],
    bindings: Vec<BindingBody>,
    origin: &Span,
) -> Result<Vec<Binding>, ApiError> {
    let old: BTreeMap<_, _> = (old.iter().flat_map(|binding| &binding.members))
        .filter_map(|member| Some((member.known()?, member)))
        .collect();
    let member = |text: String| match old.get(&text) {
        Some(&member) => Ok(member.clone()),
        None => check_member(state, origin.holding(text).into()),
    };
    let bindings = join(bindings).into_iter().map(|((role, condition), members)| {
        let label = |text: String| Some(text).filter(|text| !text.is_empty());
        Ok(Binding {
            role: origin.holding(role).into(),
            members: members.into_iter().map(member).collect::<Result<_, ApiError>>()?,
            condition: condition.map(|condition| BindingCondition {
                title: label(condition.title),
                description: label(condition.description),
                expression: origin.holding(condition.expression).into(),
            }),
        })
    });
    bindings.collect()
}

/// Puts two of the validator's findings in Google's words. A pool of a project that the emulator has
/// never seen may well exist, and earns only the validator's warning.
fn check_member(state: &State, member: Setting<String>) -> Result<Setting<String>, ApiError> {
    let text = member.known().map_or("", String::as_str);
    if let Err(error) = text.parse::<Member>()
        && error.meant().is_none()
    {
        let message = format!(
            "The member {text} is of an unknown type. Please set a valid type prefix for the member."
        );
        return Err(wording::invalid_because(
            message,
            [format!("invalid member: {error}")].into_iter(),
        ));
    }
    match pool_of(&member) {
        Some(pool)
            if state.pool(&pool).is_none()
                && state.project_with_number(pool.project()).is_some() =>
        {
            Err(ApiError::invalid_argument(format!(
                "Identity Pool does not exist ({pool}). Please check that you specified a valid \
                 resource name as returned in the `name` attribute in the configuration API."
            )))
        }
        _ => Ok(member),
    }
}
