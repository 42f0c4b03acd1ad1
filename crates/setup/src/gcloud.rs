//! What gcloud prints as JSON or YAML, put into the shape of Terraform's resources.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use federant_core::Diagnostic;
use federant_core::names::{AccountEmail, PoolName};
use federant_core::setup::{Assumption, Listing, UnknownPart};
use federant_core::source::{Source, Span};

use crate::google::{Declared, Extent, Resource, Sort, snake_case};
use crate::json::Json;
use crate::live::LiveProject;
use crate::value::{Unknown, Value};
use crate::{Input, Options};

const ACCOUNT: &str = "google_service_account";
const BUCKET: &str = "google_storage_bucket";
const PROJECT: &str = "google_project";

/// In place of a type, for a policy that does not say whose it is.
const UNOWNED: &str = "";

#[derive(Default)]
pub(crate) struct Export {
    items: Vec<(Sort, Value)>,
    /// Only a live project tells these two.
    listings: Vec<Listing>,
    unknown_parts: Vec<UnknownPart>,
}

/// The item is nothing that gcloud prints.
struct NotFromGcloud;

impl Export {
    pub(crate) fn read(items: &[Value], input: &Input) -> Result<Self, Diagnostic> {
        let mut export = Self::default();
        for item in items {
            if export.add(item, input).is_err() {
                let help = "Federant reads `terraform show -json`, and gcloud's pools, providers, \
                            accounts, keys, projects, roles, IAM policies and assets";
                return Err(Diagnostic::error(&item.span, "this is no part of a set-up")
                    .help(help.to_owned()));
            }
        }
        Ok(export)
    }

    pub(crate) fn of_live(input: &Input) -> Result<Self, Diagnostic> {
        // Projects may share their ancestors.
        let documents: BTreeMap<_, _> = input.live.iter().flat_map(|it| &it.documents).collect();
        let mut items = Vec::new();
        for (name, text) in documents {
            for item in Json::parse(&Source::new(name, text))?.one_or_many() {
                items.push(item.value()?);
            }
        }
        Ok(Self {
            listings: input.live.iter().flat_map(|project| project.listings.clone()).collect(),
            unknown_parts: input.live.iter().flat_map(LiveProject::unknown_parts).collect(),
            ..Self::read(&items, input)?
        })
    }

    /// Whether an item is gcloud's. Other programs have a `policy`, `bindings` or a project too.
    pub(crate) fn recognizes(item: &Value, input: &Input) -> bool {
        let has = |key| item.field(key).is_some();
        let is_policy = match item.field("bindings").and_then(Value::as_collection) {
            Some(all) => {
                all.values().iter().any(|it| it.field("role").and(it.field("members")).is_some())
            }
            None => has("etag"),
        };
        (is_policy || ["name", "resource", "projectNumber", "uniqueId"].into_iter().any(has))
            && Self::default().add(item, input).is_ok()
    }

    pub(crate) fn extend(&mut self, other: Self) {
        self.items.extend(other.items);
    }

    pub(crate) fn declare(&self) -> Declared {
        let resources = self
            .items
            .iter()
            .map(|(sort, attributes)| Resource::of(sort.clone(), attributes.clone()));
        Declared {
            resources: resources.collect(),
            listings: self.listings.clone(),
            unknown_parts: self.unknown_parts.clone(),
            ..Declared::default()
        }
    }

    fn add(&mut self, item: &Value, input: &Input) -> Result<(), NotFromGcloud> {
        let is_asset = ["assetType", "asset_type"].iter().any(|key| item.field(key).is_some());
        let policy =
            ["policy", "iamPolicy", "iam_policy"].into_iter().find_map(|key| item.field(key));
        if is_asset || policy.is_some() {
            if let Some(data) = item.field("resource").and_then(|resource| resource.field("data")) {
                // An inventory holds every kind of resource, and most are of no concern here.
                let _ = self.add_resource(data);
            }
            if let Some(policy) = policy {
                let name = ["resource", "name"]
                    .into_iter()
                    .find_map(|key| item.field(key).filter(|it| it.as_str().is_some()))
                    .ok_or(NotFromGcloud)?;
                let (kind, attribute, owner) = asset(name).ok_or(NotFromGcloud)?;
                // A bucket's name does not tell whose grants it inherits.
                if let Some(project) = item.field("project").filter(|_| kind == BUCKET) {
                    let place = [("name", owner.clone()), ("project", project.after("projects/"))];
                    self.items.push((Sort::Bucket, Value::object(place, &name.span)));
                }
                self.add_policy(&kind, Some((attribute, owner)), policy);
            }
        } else if item.field("name").is_none()
            && ["bindings", "etag"].iter().any(|key| item.field(key).is_some())
        {
            let owner = input.policy_of.clone().or_else(|| email_in(Path::new(item.span.file())));
            match owner.map(|owner| owned_by(&owner, &item.span)) {
                Some((kind, owner)) => self.add_policy(kind, Some(owner), item),
                None => self.add_policy(UNOWNED, None, item),
            }
        } else {
            self.add_resource(item)?;
        }
        Ok(())
    }

    fn add_policy(&mut self, kind: &str, owner: Option<(&str, Value)>, policy: &Value) {
        let attributes =
            Value::object(owner.into_iter().chain([("policy_data", policy.clone())]), &policy.span);
        self.items.push((Sort::Grant { on: kind.into(), extent: Extent::Policy }, attributes));
    }

    fn add_resource(&mut self, item: &Value) -> Result<(), NotFromGcloud> {
        let own = snake_case(item);
        let is = |name, wanted| own.field(name).and_then(Value::as_str) == Some(wanted);
        let name = own.field("name");
        let (text, span) =
            name.map_or(("", &item.span), |name| (name.as_str().unwrap_or_default(), &name.span));
        let part = |text: &str| Value::text(text, span);
        let (sort, added) = if let Some((pool, rest)) = PoolName::split_from(text) {
            let mut ids = vec![
                ("project", part(pool.project())),
                ("workload_identity_pool_id", part(pool.id())),
            ];
            ids.extend(
                rest.strip_prefix("/providers/")
                    .map(|id| ("workload_identity_pool_provider_id", part(id))),
            );
            let is_own = rest.matches('/').count() == 2 * (ids.len() - 2)
                && !pool.id().ends_with(".id.goog");
            if !is_own || is("state", "DELETED") {
                return Ok(());
            }
            (if rest.is_empty() { Sort::Pool } else { Sort::Provider }, ids)
        } else if let Some((account, _)) =
            text.split_once("/keys/").filter(|_| text.contains("/serviceAccounts/"))
        {
            if is("key_type", "SYSTEM_MANAGED")
                || own.field("disabled").and_then(Value::to_bool) == Some(true)
            {
                return Ok(());
            }
            (Sort::Key, vec![("service_account_id", part(account))])
        } else if let Some(email) = own
            .field("email")
            .filter(|_| own.field("unique_id").is_some() || text.contains("/serviceAccounts/"))
        {
            let written = email.as_str().ok_or(NotFromGcloud)?;
            let (id, _) = written.split_once('@').ok_or(NotFromGcloud)?;
            let project =
                AccountEmail::parse(written).ok_or(NotFromGcloud)?.project().unwrap_or_default();
            let project = own.field("project_id").cloned().unwrap_or_else(|| part(&project));
            (
                Sort::Account,
                vec![("account_id", Value::text(id, &email.span)), ("project", project)],
            )
        } else if let Some(attachment) =
            text.strip_prefix("policies/").and_then(|it| it.split_once("/denypolicies/"))
        {
            (Sort::DenyPolicy, vec![("parent", part(attachment.0))])
        } else if let Some((parent, _)) =
            text.split_once("/policies/").filter(|_| own.field("spec").is_some())
        {
            (Sort::OrgPolicy, vec![("parent", part(parent))])
        } else if text.starts_with("folders/") && own.field("parent").is_some() {
            (Sort::Folder, Vec::new())
        } else if let ["projects", project, "services", service] =
            text.split('/').collect::<Vec<_>>()[..]
        {
            if !is("state", "ENABLED") {
                return Ok(());
            }
            (Sort::Service, vec![("project", part(project)), ("service", part(service))])
        } else if text.starts_with("roles/") {
            return Ok(());
        } else if federant_core::roles::is_custom(text) {
            let permissions = own.field("included_permissions").cloned().unwrap_or_else(|| {
                let cause = format!("the export does not list the permissions of `{text}`");
                Value::unknown(
                    Unknown::new(cause, "add the output of `gcloud iam roles describe`"),
                    span,
                )
            });
            (Sort::Role, vec![("permissions", permissions)])
        } else {
            let number = own
                .field("project_number")
                .cloned()
                .or_else(|| text.strip_prefix("projects/").map(part));
            let is_project =
                |number: &Value| number.to_number().is_some() && own.field("project_id").is_some();
            (Sort::Number, vec![("number", number.filter(is_project).ok_or(NotFromGcloud)?)])
        };
        self.items.push((sort, own.with(added)));
        Ok(())
    }
}

/// The type of an asset, the attribute that names one of that type, and the name.
fn asset(name: &Value) -> Option<(String, &'static str, Value)> {
    let (service, path) = name.as_str()?.strip_prefix("//")?.split_once(".googleapis.com/")?;
    let part = |text: &str| Value::text(text, &name.span);
    let (kind, attribute, owner) = match (service, path.split_once('/')) {
        ("iam", _) if path.contains("/serviceAccounts/") => (ACCOUNT, "service_account_id", path),
        ("cloudresourcemanager", Some(("projects", id))) => (PROJECT, "project", id),
        ("cloudresourcemanager", Some(("folders", _))) => ("google_folder", "name", path),
        ("cloudresourcemanager", Some(("organizations", id))) => {
            ("google_organization", "name", id)
        }
        ("storage", _) => (BUCKET, "name", path),
        _ => return Some((format!("{service}.googleapis.com"), "name", part(path))),
    };
    Some((kind.to_owned(), attribute, part(owner)))
}

fn owned_by(owner: &str, span: &Span) -> (&'static str, (&'static str, Value)) {
    let name = Value::text(owner, span);
    if owner.contains('@') {
        (ACCOUNT, ("service_account_id", name))
    } else {
        (PROJECT, ("project", name))
    }
}

/// The email that the file is named after, as in `deployer@acme.iam.gserviceaccount.com.json`.
fn email_in(path: &Path) -> Option<String> {
    const DOMAIN: &str = ".gserviceaccount.com";
    path.iter().rev().take(2).find_map(|name| {
        let (start, _) = name.to_str()?.split_once(DOMAIN)?;

        let (id, domain) = start.split_once('@')?;
        let id = id.rsplit(['.', '_', ' ']).next()?;
        Some(AccountEmail::parse(&format!("{id}@{domain}{DOMAIN}"))?.to_string())
    })
}

/// Gives each policy that does not say whose it is to the account or project that its file is
/// named after, or else to the only account there is.
pub(crate) fn find_owners(inputs: &mut [Declared], options: &Options) {
    let is_unowned =
        |resource: &Resource| matches!(&resource.sort, Sort::Grant { on, .. } if &**on == UNOWNED);
    let resources = || inputs.iter().flat_map(|input| &input.resources);
    let unowned = resources().filter(|resource| is_unowned(resource)).count();
    if unowned == 0 {
        return;
    }
    let texts = |name| {
        resources().filter_map(move |it| Some(it.attributes.field(name)?.as_str()?.to_owned()))
    };
    let mut accounts: BTreeSet<_> = texts("email").collect();
    if accounts.is_empty() {
        accounts.extend(
            options.mentioned.iter().filter(|it| AccountEmail::parse(it).is_some()).cloned(),
        );
    }
    let given = options.project_numbers.iter().map(|(id, _)| id.clone());
    let projects: BTreeSet<_> = texts("project").chain(texts("project_id")).chain(given).collect();

    for input in inputs {
        for resource in input.resources.iter_mut().filter(|resource| is_unowned(resource)) {
            let (span, file) = (&resource.header, resource.header.file());
            let stem =
                Path::new(file).file_name().and_then(|name| name.to_str()?.split('.').next());
            let is_named = |owner: &&String| owner.split('@').next() == stem;
            let mut named = accounts.iter().chain(&projects).filter(is_named);
            let only = accounts.first().filter(|_| accounts.len() == 1 && unowned == 1);
            let remedy = format!(
                "name the file after the account's email, or pass `--policy-of {file}:EMAIL`"
            );
            let (kind, owner) = match (named.next(), named.next(), only) {
                (Some(owner), None, _) => owned_by(owner, span),
                (None, _, Some(only)) => {
                    let sentence = format!(
                        "{file} does not say whose policy it is, so it is taken to be that of `{only}`; {remedy}"
                    );
                    input.assumptions.push(span.holding(Assumption::Other(sentence)));
                    owned_by(only, span)
                }
                _ => {
                    let unknown =
                        Unknown::new("an exported policy does not say whose it is", remedy);
                    (ACCOUNT, ("service_account_id", Value::unknown(unknown, span)))
                }
            };
            resource.sort = Sort::Grant { on: kind.into(), extent: Extent::Policy };
            resource.attributes = resource.attributes.with([owner]);
        }
    }
}
