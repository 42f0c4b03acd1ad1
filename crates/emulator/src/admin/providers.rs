//! The providers of a pool.

use std::collections::BTreeMap;

use chrono::Utc;
use federant_core::Time;
use federant_core::credential::saml::Metadata;
use federant_core::names::PoolName;
use federant_core::setup::{Pool, Provider, ProviderKind, Saml, Setting};
use federant_core::source::{Source, Span};
use federant_core::wire::iam::ApiError;
use serde_json::{Value, json};

use super::fields::{self, Common, known};
use super::found::{self, Found};
use super::paging::{List, shows_deleted};
use super::{Admin, Answer, no_such_entity, operations, precondition, wording};
use crate::call::not_emulated;
use crate::store::{Deleted, State};

const KIND: &str = "WorkloadIdentityPoolProvider";
pub(super) const PERMISSIONS: &str = "iam.googleapis.com/workloadIdentityPoolProviders";
const LIST: List = List { key: "workloadIdentityPoolProviders", usual: 50, most: 100 };

const MASKABLE: &[&str] = &[
    "displayName",
    "description",
    "disabled",
    "attributeMapping",
    "attributeCondition",
    "oidc",
    "oidc.issuerUri",
    "oidc.allowedAudiences",
    "oidc.jwksJson",
    "aws",
    "aws.accountId",
    "saml",
    "saml.idpMetadataXml",
    "x509",
    "x509.trustStore",
    "x509.trustStore.trustAnchors",
    "x509.trustStore.intermediateCas",
];

const KINDS: [&str; 4] = ["oidc", "aws", "saml", "x509"];

/// Fields that change decisions at Google, and that a set-up cannot hold.
const NOT_EMULATED: [&str; 2] = ["/actorProviders", "/oidc/discoveryUri"];

pub(super) fn route(
    admin: Admin<'_>,
    pool: &PoolName,
    path: &[&str],
) -> Result<Option<Value>, ApiError> {
    let current = |id| get(&admin.current().state, pool, id);
    Ok(Some(match (path, admin.action) {
        ([], "GET") => list(admin, pool)?,
        ([], "POST") => {
            let id = &admin.call.query("workloadIdentityPoolProviderId").unwrap_or_default();
            write(admin, pool, id, create)?
        }
        ([id], "GET") => current(id)?,
        ([id], "PATCH") => write(admin, pool, id, patch)?,
        ([id], "DELETE") => write(admin, pool, id, delete)?,
        ([id], "undelete") => write(admin, pool, id, undelete)?,
        ([id, "operations", operation], "GET") => operations::get(KIND, current(id)?, operation)?,
        _ => return Ok(None),
    }))
}

pub(super) fn show(pool: &PoolName, provider: &Provider, expires: Option<Time>) -> Value {
    let kind = match provider.kind.known() {
        Some(ProviderKind::Oidc(oidc)) => json!({"oidc": fields::message([json!({
            "issuerUri": oidc.issuer_uri.known(),
            "allowedAudiences": known(&oidc.allowed_audiences),
            "jwksJson": known(&oidc.jwks_json),
        })])}),
        Some(ProviderKind::Aws(aws)) => json!({"aws": {"accountId": aws.account_id.known()}}),
        Some(ProviderKind::X509(x509)) => json!({"x509": {"trustStore": fields::message([json!({
            "trustAnchors": certificates(&x509.trust_anchors),
            "intermediateCas": certificates(&x509.intermediate_cas),
        })])}}),
        Some(ProviderKind::Saml(saml)) => {
            json!({"saml": {"idpMetadataXml": saml.idp_metadata_xml.known()}})
        }
        // Google has no such kind.
        Some(ProviderKind::TerraformRun) | None => Value::Null,
    };
    // Terraform would see a default mapping as a change, so only a given one is shown.
    let mapping = known(&provider.attribute_mapping).filter(|entries| !entries.is_empty());
    let mapping = mapping.map(|entries| {
        let entries = entries.iter().map(|it| (it.key.value.clone(), json!(it.expression.known())));
        entries.collect::<Value>()
    });
    fields::message([
        json!({"name": pool.provider(&provider.id.value)}),
        fields::common(&provider.labels, &provider.disabled),
        fields::lifecycle(expires),
        json!({
            "attributeMapping": mapping,
            "attributeCondition": known(&provider.attribute_condition),
        }),
        kind,
    ])
}

fn certificates(pems: &Setting<Vec<Setting<String>>>) -> Value {
    pems.known().into_iter().flatten().map(|pem| json!({"pemCertificate": pem.known()})).collect()
}

/// `earlier` supplies what Google's JSON has no field for.
fn read(
    id: &str,
    json: &Value,
    earlier: Option<&ProviderKind>,
    origin: &Span,
) -> Result<Provider, ApiError> {
    let is_set = |value: &Value| value != "" && *value != json!([]);
    if let Some(field) = NOT_EMULATED.into_iter().find(|it| json.pointer(it).is_some_and(is_set)) {
        return Err(not_emulated(&format!("a provider with {}", field.trim_start_matches('/'))));
    }
    fields::parse::<Common>(json)?;
    let run = earlier.filter(|kind| matches!(kind, ProviderKind::TerraformRun)).cloned();
    let kinds = KINDS.iter().filter_map(|kind| json.get(kind)).filter(|it| !it.is_null());
    if kinds.count() + usize::from(run.is_some()) != 1 {
        return Err(ApiError::invalid_argument(
            "Exactly one of oidc, aws, saml and x509 must be set.",
        ));
    }
    let source = Source::new(origin.file(), json.to_string());
    let mut provider =
        federant_setup::read_provider(id, &source, run).map_err(|it| wording::invalid(&[it]))?;
    match (&mut provider.kind.value, earlier) {
        (Ok(ProviderKind::Aws(aws)), Some(ProviderKind::Aws(earlier))) => {
            aws.require_signed_target = earlier.require_signed_target;
        }
        (Ok(ProviderKind::Saml(saml)), _) => check_upload(saml, earlier)?,
        _ => {}
    }
    Ok(provider)
}

/// A provider whose metadata has lapsed can still be disabled, so only new metadata is judged. The
/// validator reports metadata that cannot be read.
fn check_upload(saml: &Saml, earlier: Option<&ProviderKind>) -> Result<(), ApiError> {
    let replaced = match earlier {
        Some(ProviderKind::Saml(saml)) => saml.idp_metadata_xml.known(),
        _ => None,
    };
    let parse = |xml: Option<&String>| Metadata::parse(xml?).ok();
    let new = saml.idp_metadata_xml.known().filter(|&new| Some(new) != replaced);
    let Some(metadata) = parse(new) else { return Ok(()) };
    (metadata.check_upload(parse(replaced).as_ref(), Utc::now()))
        .map_err(|cause| wording::invalid_because(cause.clone(), [cause].into_iter()))
}

/// The providers of a deleted pool count as deleted with it.
fn find(state: &State, pool: &PoolName, id: &str) -> Result<Found<Provider>, ApiError> {
    let (Pool { providers, .. }, expires) = found::find(state, pool)?;
    let deleted = || {
        let deleted = state.notes.deleted.get(pool.provider(id).as_str())?;
        Some((deleted.as_pool()?.providers.pop()?, Some(deleted.expires)))
    };
    let kept = providers.into_iter().find(|provider| provider.id.value == id);
    kept.map(|provider| (provider, expires)).or_else(deleted).ok_or_else(no_such_entity)
}

fn get(state: &State, pool: &PoolName, id: &str) -> Answer {
    find(state, pool, id).map(|(provider, expires)| show(pool, &provider, expires))
}

fn list(admin: Admin<'_>, pool: &PoolName) -> Answer {
    let (state, parent) = (&admin.current().state, pool.provider(""));
    let (Pool { providers, .. }, expires) = found::find(state, pool)?;
    let deleted =
        found::deleted_ids(state, parent.as_str()).filter_map(|id| find(state, pool, id).ok());
    let by_id: BTreeMap<_, _> = (providers.into_iter().map(|provider| (provider, expires)))
        .chain(deleted)
        .filter(|(_, expires)| expires.is_none() || shows_deleted(admin))
        .map(|found| (found.0.id.value.clone(), found))
        .collect();
    LIST.page(admin, &by_id, |(provider, expires)| show(pool, provider, *expires))
}

/// One write to one provider, of a pool that is active.
struct Edit<'a> {
    admin: Admin<'a>,
    state: &'a mut State,
    origin: &'a Span,
    pool: &'a PoolName,
    id: &'a str,
}

fn write(
    admin: Admin<'_>,
    pool: &PoolName,
    id: &str,
    edit: fn(Edit<'_>) -> Result<(), ApiError>,
) -> Answer {
    let provider = admin.change(|state, origin| {
        found::active(state, pool)?;
        edit(Edit { admin, state, origin, pool, id })?;
        get(state, pool, id)
    })?;
    Ok(operations::done(KIND, provider))
}

fn create(Edit { admin, state, origin, pool, id }: Edit<'_>) -> Result<(), ApiError> {
    if find(state, pool, id).is_ok() {
        return Err(found::already_exists());
    }
    found::active(state, pool)?.providers.push(read(id, &admin.call.json()?, None, origin)?);
    Ok(())
}

fn patch(Edit { admin, state, origin, pool, id }: Edit<'_>) -> Result<(), ApiError> {
    let provider = active(state, pool, id)?;
    let (mut json, mask) = (show(pool, provider, None), admin.call.query("updateMask"));
    fields::apply_mask(&mut json, &admin.call.json()?, mask.as_deref(), MASKABLE)?;
    *provider = read(id, &json, provider.kind.known(), origin)?;
    Ok(())
}

fn delete(Edit { state, pool, id, .. }: Edit<'_>) -> Result<(), ApiError> {
    let providers = vec![active(state, pool, id)?.clone()];
    let parent = found::active(state, pool)?;
    parent.providers.retain(|provider| provider.id.value != id);
    let alone =
        Pool { id: parent.id.clone(), labels: Default::default(), disabled: None, providers };
    state.notes.deleted.insert(pool.provider(id).to_string(), Deleted::pool(alone));
    Ok(())
}

fn undelete(Edit { state, pool, id, .. }: Edit<'_>) -> Result<(), ApiError> {
    let ((provider, expires), name) = (find(state, pool, id)?, pool.provider(id));
    expires.ok_or_else(|| precondition(format!("The provider {name} is not deleted.")))?;
    state.notes.deleted.remove(name.as_str());
    found::active(state, pool)?.providers.push(provider);
    Ok(())
}

fn active<'a>(
    state: &'a mut State,
    pool: &PoolName,
    id: &str,
) -> Result<&'a mut Provider, ApiError> {
    let name = pool.provider(id);
    if state.notes.deleted.contains_key(name.as_str()) {
        return Err(precondition(format!("The provider {name} is deleted. Undelete it first.")));
    }
    let mut providers = found::active(state, pool)?.providers.iter_mut();
    providers.find(|provider| provider.id.value == id).ok_or_else(no_such_entity)
}
