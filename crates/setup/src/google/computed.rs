//! The attributes that Google's provider computes, derived as it would give them.

use super::Names;
use crate::value::{Shape, Unknown, Value};

/// The attribute in which a resource of this type names its project.
pub(crate) fn project_attribute(kind: &str) -> &'static str {
    if kind == "google_project" { "project_id" } else { "project" }
}

/// Whether another resource may need an attribute that is derived for this type.
pub(crate) fn has_computed(kind: &str) -> bool {
    const KINDS: [&str; 10] = [
        "cloud_identity_group",
        "artifact_registry_repository",
        "iam_policy",
        "kms_crypto_key",
        "kms_key_ring",
        "pubsub_subscription",
        "pubsub_topic",
        "secret_manager_secret",
        "service_account",
        "storage_bucket",
    ];
    kind.strip_prefix("google_").is_some_and(|kind| KINDS.contains(&kind))
}

/// `attributes` with the computed ones added, where they follow from the others.
pub(crate) fn completed(
    kind: &str,
    attributes: &Value,
    project: Value,
    names: &mut Names,
) -> Value {
    // A data source names an existing folder, whose number is no stand-in.
    let is_looked_up = kind == "google_folder" && attributes.field("folder").is_some();
    let mut added =
        computed(kind, attributes, &project, names).filter(|_| !is_looked_up).unwrap_or_default();
    // What a plan already knows stays.
    added.retain(|(name, _)| attributes.field(name).is_none_or(|own| own.as_unknown().is_some()));
    added.push((project_attribute(kind), project));
    attributes.with(added)
}

fn computed(
    kind: &str,
    attributes: &Value,
    project: &Value,
    names: &mut Names,
) -> Option<Vec<(&'static str, Value)>> {
    let (span, get) = (&attributes.span, |name| attributes.field(name));
    let text = |pattern: &str, pieces: &[&Value]| Value::formatted(pattern, pieces, span);
    let mut number = || Value::text(names.number_of(project), span);
    let account = |email: Value| {
        let name = text("projects/{}/serviceAccounts/{}", &[project, &email]);
        let member = text("serviceAccount:{}", &[&email]);
        vec![("id", name.clone()), ("name", name), ("member", member), ("email", email)]
    };
    let name_and_id = |name: Value| vec![("id", name.clone()), ("name", name)];
    Some(match kind.strip_prefix("google_")? {
        "iam_workload_identity_pool" => {
            let (path, pool) = (
                "projects/{}/locations/global/workloadIdentityPools/{}",
                get("workload_identity_pool_id")?,
            );
            vec![("id", text(path, &[project, pool])), ("name", text(path, &[&number(), pool]))]
        }
        "iam_workload_identity_pool_provider" => {
            let path = "projects/{}/locations/global/workloadIdentityPools/{}/providers/{}";
            let (pool, provider) =
                (get("workload_identity_pool_id")?, get("workload_identity_pool_provider_id")?);
            vec![
                ("id", text(path, &[project, pool, provider])),
                ("name", text(path, &[&number(), pool, provider])),
            ]
        }
        "service_account" => account(email(get("account_id")?, project)),
        "compute_default_service_account" => {
            account(text("{}-compute@developer.gserviceaccount.com", &[&number()]))
        }
        "app_engine_default_service_account" => {
            account(text("{}@appspot.gserviceaccount.com", &[project]))
        }
        "project" => vec![("id", text("projects/{}", &[project])), ("number", number())],
        "project_iam_custom_role" => {
            name_and_id(text("projects/{}/roles/{}", &[project, get("role_id")?]))
        }
        "organization_iam_custom_role" => {
            name_and_id(text("organizations/{}/roles/{}", &[get("org_id")?, get("role_id")?]))
        }
        // Google numbers it, so its address stands in for the number.
        "folder" => {
            let id = Value::text(
                attributes.as_collection()?.resource.as_deref()?.replace('/', "_"),
                span,
            );
            [name_and_id(text("folders/{}", &[&id])), vec![("folder_id", id)]].concat()
        }
        // The API takes a group's email in place of its number.
        "cloud_identity_group" => {
            let key = get("group_key")?.as_collection()?.values().first()?;
            name_and_id(text("groups/{}", &[key.field("id")?]))
        }
        "iam_policy" => vec![("policy_data", policy(attributes))],
        "storage_bucket" => {
            vec![("id", get("name")?.clone()), ("url", text("gs://{}", &[get("name")?]))]
        }
        "secret_manager_secret" => {
            let (path, secret) = ("projects/{}/secrets/{}", get("secret_id")?);
            vec![("id", text(path, &[project, secret])), ("name", text(path, &[&number(), secret]))]
        }
        "artifact_registry_repository" => {
            let (path, id) = ("projects/{}/locations/{}/repositories/{}", get("repository_id")?);
            let full = get("location").map(|location| ("id", text(path, &[project, location, id])));
            full.into_iter().chain([("name", id.clone())]).collect()
        }
        "container_cluster" => {
            let parts = [project, get("location")?, get("name")?];
            vec![("id", text("projects/{}/locations/{}/clusters/{}", &parts))]
        }
        "kms_key_ring" => {
            let parts = [project, get("location")?, get("name")?];
            vec![("id", text("projects/{}/locations/{}/keyRings/{}", &parts))]
        }
        "kms_crypto_key" => {
            vec![("id", text("{}/cryptoKeys/{}", &[get("key_ring")?, get("name")?]))]
        }
        "pubsub_subscription" => {
            vec![("id", text("projects/{}/subscriptions/{}", &[project, get("name")?]))]
        }
        "pubsub_topic" => vec![("id", text("projects/{}/topics/{}", &[project, get("name")?]))],
        "project_service_identity"
        | "bigquery_default_service_account"
        | "storage_transfer_project_service_account" => {
            service_agent(attributes, ["email", "member"], names)?
        }
        "storage_project_service_account" => {
            service_agent(attributes, ["email_address", "member"], names)?
        }
        "sql_database_instance" => {
            let mut agent = service_agent(attributes, ["service_account_email_address"; 2], names)?;
            agent.truncate(1);
            agent
        }
        other if other.starts_with("logging_") && other.ends_with("_sink") => {
            let mut agent = service_agent(attributes, ["writer_identity"; 2], names)?;
            agent.split_off(1)
        }
        _ => return None,
    })
}

/// The attributes with the email and the member of an account that Google makes for a service.
fn service_agent(
    attributes: &Value,
    [email, member]: [&'static str; 2],
    names: &mut Names,
) -> Option<Vec<(&'static str, Value)>> {
    let (address, span) = (attributes.as_collection()?.resource.as_deref()?, &attributes.span);
    let agent = Unknown::computed(address, email).derive_symbol("of", [attributes], str::to_owned);
    names.service_agent(&agent);
    let agent = Value::unknown(agent, span);
    Some(vec![
        (email, agent.clone()),
        (member, Value::formatted("serviceAccount:{}", &[&agent], span)),
    ])
}

/// The data source also takes an email or a full name for the id.
fn email(id: &Value, project: &Value) -> Value {
    let mut is_email = false;
    id.each_text(&mut |text| is_email |= text.contains('@'));
    if is_email {
        return id.after("/serviceAccounts/");
    }
    // The project `example.com:app` appears in addresses as `app.example.com`.
    let project = match project.as_str().and_then(|project| project.split_once(':')) {
        Some((domain, name)) => &Value::text(format!("{name}.{domain}"), &project.span),
        None => project,
    };
    Value::formatted("{}@{}.iam.gserviceaccount.com", &[id, project], &id.span)
}

/// The provider gives JSON text. Kept decoded, each member keeps its place and what is known of it.
fn policy(attributes: &Value) -> Value {
    let span = &attributes.span;
    let bindings = attributes.field("binding").and_then(Value::entries).unwrap_or_default();

    Value::object([("bindings", Value::collect(Shape::Tuple, bindings, span))], span)
}
