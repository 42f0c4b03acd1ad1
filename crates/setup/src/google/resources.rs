//! Pools, providers, accounts, keys and roles.

use std::rc::Rc;

use federant_core::Diagnostic;
use federant_core::setup::{
    AccountKey, Aws, CustomRole, Labels, Mapping, Oidc, PartKind, Pool, Provider, ProviderKind,
    Saml, ServiceAccount, Setting, UnknownPart, X509,
};
use federant_core::source::{Located, Span};
use federant_core::text::closest;

use super::declared::{Resource, Sort};
use super::{Draft, Names};
use crate::value::{Entry, Unknown, Value};

impl Draft {
    /// A resource that cannot be added leaves an unknown part or a problem.
    pub(super) fn resource(&mut self, resource: &Resource) {
        match &resource.sort {
            Sort::Pool => self.pool_resource(resource),
            Sort::Provider => self.provider_resource(resource),
            Sort::Account => self.account_resource(resource),
            Sort::Key => self.key_resource(resource),
            Sort::Role => self.role_resource(resource),
            Sort::Grant { on, extent } => self.grant(resource, on, *extent),
            Sort::DatasetAccess => self.dataset_access(resource),
            Sort::Number => self.project_placement(resource),
            Sort::Folder => self.folder(resource),
            Sort::Bucket => self.bucket(resource),
            Sort::Group => self.group(resource),
            Sort::Membership => self.membership(resource),
            Sort::Cluster => self.cluster(resource),
            Sort::NodePool => self.node_pool(resource),
            Sort::Service => self.service(resource),
            Sort::DenyPolicy => self.deny_policy(resource),
            Sort::OrgPolicy => self.org_policy(resource),
            Sort::PolicyBinding => self.policy_binding(resource),
            Sort::WorkspaceMembers => self.workspace_members(resource),
            Sort::StorageAcl | Sort::Uninterpreted => self.uninterpreted(resource),
            Sort::Pipeline(_) => {}
        }
    }

    fn pool_resource(&mut self, resource: &Resource) {
        let Some(id) = self.id(resource, "workload_identity_pool_id") else { return };
        // GKE's pool can be declared too, but it has no providers and other rules for its id.
        if id.value.ends_with(".id.goog") {
            return;
        }
        let Some(project) = self.project_of(resource) else { return };
        let (labels, disabled) = (labels(resource), disabled(resource));
        self.add_pool(&project, Pool { id, labels, disabled, providers: Vec::new() });
    }

    fn provider_resource(&mut self, resource: &Resource) {
        self.refuse_misspellings(
            &resource.attributes,
            &["attribute_condition", "attribute_mapping", "disabled"],
        );
        let Some(id) = self.id(resource, "workload_identity_pool_provider_id") else { return };
        let Some(pool) = self.id(resource, "workload_identity_pool_id") else { return };
        let Some(kind) = self.provider_kind(resource) else { return };
        let provider = self.provider(resource, id, kind);
        let Some(project) = self.project_of(resource) else { return };
        self.add_provider(&project, &pool, provider);
    }

    pub(super) fn provider(
        &mut self,
        resource: &Resource,
        id: Located<String>,
        kind: Setting<ProviderKind>,
    ) -> Provider {
        Provider {
            id,
            labels: labels(resource),
            disabled: disabled(resource),
            kind,
            attribute_mapping: self.mappings(resource),
            attribute_condition: resource
                .get("attribute_condition")
                .map(|text| self.expression(text)),
        }
    }

    pub(super) fn provider_kind(&mut self, resource: &Resource) -> Option<Setting<ProviderKind>> {
        let blocks =
            ["oidc", "aws", "saml", "x509"].map(|name| Some((name, block(resource.get(name)?)?)));
        let blocks: Vec<_> = blocks.into_iter().flatten().collect();
        let mut certain = blocks.iter().filter(|(_, block)| block.as_unknown().is_none());
        let (name, block) = match (certain.next(), certain.next(), blocks.first()) {
            (Some(only), None, _) | (None, _, Some(only)) => only,
            _ => {
                let message = "a provider needs exactly one of `oidc`, `aws`, `saml` and `x509`";
                self.problems.push(Diagnostic::error(&resource.header, message));
                return None;
            }
        };
        if let Some(unknown) = block.as_unknown() {
            return Some(unknown_setting(unknown, &block.span));
        }
        let kind = match *name {
            "oidc" => {
                self.refuse_misspellings(block, &["allowed_audiences", "jwks_json"]);
                ProviderKind::Oidc(Box::new(Oidc {
                    issuer_uri: self.required_as(block, "issuer_uri", Names::issuer)?,
                    allowed_audiences: (block.field("allowed_audiences"))
                        .map(|list| self.texts(list, Self::audience))
                        .filter(|list| list.known().is_none_or(|all| !all.is_empty())),
                    jwks_json: (block.field("jwks_json").filter(|json| json.as_str() != Some("")))
                        .map(|json| self.text(json)),
                }))
            }
            "aws" => ProviderKind::Aws(Aws {
                account_id: self.required_as(block, "account_id", Names::aws_account)?,
                require_signed_target: true,
            }),
            "saml" => ProviderKind::Saml(Saml {
                idp_metadata_xml: self.required_text(block, "idp_metadata_xml")?,
            }),
            _ => ProviderKind::X509(self.trust_store(block)?),
        };
        Some(block.span.holding(kind).into())
    }

    fn trust_store(&mut self, x509: &Value) -> Option<X509> {
        let store = block(self.required(x509, "trust_store")?);
        let store = store.unwrap_or_else(|| Value::null(&x509.span));
        self.refuse_misspellings(&store, &["trust_anchors", "intermediate_cas"]);
        Some(X509 {
            trust_anchors: self.certificates(&store, "trust_anchors")?,
            intermediate_cas: self.certificates(&store, "intermediate_cas")?,
        })
    }

    fn certificates(&mut self, store: &Value, name: &str) -> Option<Setting<Vec<Setting<String>>>> {
        let list = match store.field(name) {
            _ if store.as_unknown().is_some() => store,
            Some(list) => list,
            None => return Some(store.span.holding(Vec::new()).into()),
        };
        let Some(items) = list.as_collection().filter(|items| !items.shape.is_keyed()) else {
            return Some(unusable(list, "a list"));
        };
        let pems = items.values().iter().map(|item| match item.as_unknown() {
            Some(unknown) => Some(unknown_setting(unknown, &item.span)),
            None => self.required_text(item, "pem_certificate"),
        });
        Some(list.span.holding(pems.collect::<Option<_>>()?).into())
    }

    fn mappings(&mut self, resource: &Resource) -> Option<Setting<Vec<Mapping>>> {
        let (key, map) = resource.attributes.as_collection()?.pair("attribute_mapping")?;
        let Some(pairs) = map.as_collection().filter(|map| map.shape.is_keyed()) else {
            return (!map.is_null()).then(|| unusable(map, "a map"));
        };
        let mappings =
            pairs.pairs().filter(|(_, text)| !text.is_null()).map(|(key, text)| Mapping {
                key: key.span.holding(key.as_str().unwrap_or_default().to_owned()),
                expression: self.expression(text),
            });
        let mut mappings: Vec<_> = mappings.collect();
        // Terraform sorts a map's keys; people look for them in the order they wrote.
        mappings.sort_by_key(|mapping| mapping.key.span.range().start);
        (!mappings.is_empty()).then(|| key.span.holding(mappings).into())
    }

    fn account_resource(&mut self, resource: &Resource) {
        let id = self.required(&resource.attributes, "account_id");
        let (Some(_), Some(email)) = (id, resource.get("email")) else { return };
        let email = self.email(email);
        let Some(known) = email.known() else {
            if let Some(project) = resource.project() {
                self.unnamed_accounts.entry(self.names.id_of(project)).or_default().push(email);
            }
            return;
        };
        let email = place(resource, "account_id").holding(known.clone());
        let unique_id = resource.get("unique_id").and_then(located);
        let (labels, disabled) = (labels(resource), disabled(resource));
        self.add_account(ServiceAccount {
            email,
            unique_id,
            labels,
            disabled,
            bindings: Vec::new(),
        });
    }

    fn key_resource(&mut self, resource: &Resource) {
        let Some(account) = self.required(&resource.attributes, "service_account_id") else {
            return;
        };
        let account = self.email(account);
        self.setup.keys.push(AccountKey { account, span: resource.header.clone() });
    }

    fn role_resource(&mut self, resource: &Resource) {
        let Some(name) = resource.get("name").and_then(|name| located(&self.names.name(name)))
        else {
            return;
        };
        let name = place(resource, "role_id").holding(name.value);
        let is_off = resource.get("deleted").and_then(Value::to_bool) == Some(true)
            || resource.get("stage").and_then(Value::as_str) == Some("DISABLED");
        let permissions = match resource.get("stage").and_then(Value::as_unknown) {
            Some(unknown) => unknown_setting(unknown, &name.span),
            None if is_off => name.span.holding(Vec::new()).into(),
            None => {
                let Some(listed) = self.required(&resource.attributes, "permissions") else {
                    return;
                };
                self.texts(listed, Self::text)
            }
        };
        self.add_role(CustomRole { name, permissions });
    }

    /// The id of a pool or a provider. Without it, there is no telling what the resource hides.
    fn id(&mut self, resource: &Resource, attribute: &str) -> Option<Located<String>> {
        let value = self.required(&resource.attributes, attribute)?;
        let value = &self.names.name(value);
        let span = place(resource, attribute);
        if let Some(id) = value.to_text() {
            return Some(span.holding(id.into_owned()));
        }
        let unknown = value.first_unknown().cloned().unwrap_or_else(|| mismatch(value, "a string"));
        let unknown = Unknown::either(Some(&unknown), resource.maybe_absent.as_ref())?;
        let maybe_absent = span.holding(unknown.derive("names", [&resource.attributes]).to_model());
        self.setup
            .unknown_parts
            .push(UnknownPart { kind: PartKind::Providers, unknown: maybe_absent });
        None
    }

    pub(super) fn project_of(&mut self, resource: &Resource) -> Option<Located<String>> {
        let project = self.required(&resource.attributes, "project")?;
        Some(project.span.holding(self.names.use_project(project)))
    }

    pub(super) fn required<'v>(&mut self, block: &'v Value, name: &str) -> Option<&'v Value> {
        let value = block.field(name);
        if value.is_none() {
            self.problems.push(Diagnostic::error(&block.span, format!("`{name}` is missing")));
        }
        value
    }

    pub(super) fn required_text(&mut self, block: &Value, name: &str) -> Option<Setting<String>> {
        let value = self.required(block, name)?;
        Some(self.text(value))
    }

    fn required_as(
        &mut self,
        block: &Value,
        name: &str,
        with_symbols: fn(&mut Names, &Value) -> Value,
    ) -> Option<Setting<String>> {
        let value = self.required(block, name)?;
        let value = with_symbols(&mut self.names, value);
        Some(self.text(&value))
    }

    fn expression(&mut self, value: &Value) -> Setting<String> {
        let value = self.names.expression(value);
        self.text(&value)
    }

    /// Terraform refuses a misspelt attribute, and reading on without it would mislead.
    pub(super) fn refuse_misspellings(&mut self, block: &Value, optional: &[&str]) {
        for key in block.as_collection().map(|block| block.keys()).unwrap_or_default() {
            let name = key.as_str().unwrap_or_default();
            if let Some(meant) =
                closest(name, optional.iter().copied()).filter(|meant| *meant != name)
            {
                let problem = Diagnostic::error(&key.span, format!("unknown attribute `{name}`"));
                self.problems.push(problem.help(format!("did you mean `{meant}`?")));
            }
        }
    }

    pub(super) fn text(&mut self, value: &Value) -> Setting<String> {
        let text = setting(value);
        text.known().inspect(|known| self.names.use_numbers_in(known, &value.span));
        text
    }

    pub(super) fn texts(
        &mut self,
        list: &Value,
        read: fn(&mut Self, &Value) -> Setting<String>,
    ) -> Setting<Vec<String>> {
        let Some(items) = list.as_collection().filter(|items| !items.shape.is_keyed()) else {
            return unusable(list, "a list");
        };
        let texts = items.values().iter().map(|item| read(self, item).value.ok());
        match texts.collect::<Option<Vec<_>>>() {
            Some(texts) => list.span.holding(texts).into(),
            None => unusable(list, "a list of strings"),
        }
    }

    /// A member that may name a pool.
    pub(super) fn pool_reference(&mut self, value: &Value) -> Setting<String> {
        let numbered = self.names.numbered(value);
        let member = self.names.member(&numbered);
        self.text(&member)
    }

    fn audience(&mut self, value: &Value) -> Setting<String> {
        let numbered = self.names.numbered(value);
        let audience = self.names.compared(&numbered);
        self.text(&audience)
    }

    /// The email of the account that is named by its email, its unique id or its full name.
    pub(super) fn email(&mut self, account: &Value) -> Setting<String> {
        let email = self.names.account(&account.after("/serviceAccounts/"));
        match email.to_text().filter(|id| federant_core::names::is_number(id)) {
            None => self.text(&email),
            Some(id) => match self.names.emails_by_unique_id.get(&*id) {
                Some(email) => account.span.holding(email.clone()).into(),
                None => {
                    let cause = format!("no input says which account has the unique id {id}");
                    let remedy =
                        "add the output of `gcloud iam service-accounts list --format=json`";
                    unknown_setting(&Unknown::new(cause, remedy), &account.span)
                }
            },
        }
    }
}

/// Where an attribute that names the resource is best shown: inside the resource, always.
fn place(resource: &Resource, attribute: &str) -> Span {
    let pair = resource.attributes.as_collection().and_then(|own| own.pair(attribute));
    let Some((key, value)) = pair else { return resource.header.clone() };
    let is_inside = value.span.file() == resource.whole.file()
        && resource.whole.range().contains(&value.span.range().start);
    if is_inside { value.span.clone() } else { key.span.clone() }
}

/// The one nested block of a kind, which is unknown if it may or may not be there.
pub(super) fn block(blocks: &Value) -> Option<Value> {
    match blocks.as_collection() {
        Some(list) if !list.shape.is_keyed() => list.values().first().cloned(),
        _ => Some(blocks.clone()),
    }
}

fn labels(resource: &Resource) -> Labels {
    let label = |name| resource.get(name).and_then(located);
    Labels { display_name: label("display_name"), description: label("description") }
}

/// Something that may not exist is as good as something that may be disabled.
fn disabled(resource: &Resource) -> Option<Setting<bool>> {
    let written = resource.get("disabled");
    let known = written.and_then(Value::to_bool);
    match (written, resource.maybe_absent.as_ref().filter(|_| known != Some(true))) {
        (written, Some(maybe_absent)) => {
            Some(unknown_setting(&maybe_absent.derive("exists", written), &resource.header))
        }
        (Some(value), None) => {
            Some(known.map_or_else(
                || unusable(value, "a bool"),
                |known| value.span.holding(known).into(),
            ))
        }
        (None, None) => None,
    }
}

fn located(value: &Value) -> Option<Located<String>> {
    Some(value.span.holding(value.to_text()?.into_owned()))
}

pub(super) fn setting(value: &Value) -> Setting<String> {
    located(value).map_or_else(|| unusable(value, "a string"), Setting::from)
}

pub(super) fn unknown_setting<T>(unknown: &Unknown, span: &Span) -> Setting<T> {
    Setting { value: Err(unknown.to_model()), span: span.clone() }
}

/// For a value that is unknown, holds an unknown, or is not `wanted`.
fn unusable<T>(value: &Value, wanted: &str) -> Setting<T> {
    let unknown = match (value.as_unknown(), value.first_unknown()) {
        (Some(unknown), _) => Rc::clone(unknown),
        (None, Some(inner)) => inner.derive("within", [value]),
        (None, None) => mismatch(value, wanted),
    };
    unknown_setting(&unknown, &value.span)
}

pub(super) fn mismatch(value: &Value, wanted: &str) -> Rc<Unknown> {
    let cause = format!("{} stands where {wanted} belongs", value.sort());
    Unknown::new(cause, "correct it").derive("of", [value])
}

pub(super) fn entries_of(list: &Value) -> Vec<Entry> {
    let or_unknown = || Value::unknown(mismatch(list, "a list"), &list.span).entries();
    list.entries().or_else(or_unknown).unwrap_or_default()
}
