//! Reads `federant.yaml`, and the workspace mapping of `SA_MAPPING_CONFIG`.

use std::sync::Arc;

use federant_core::model::Target;
use federant_core::setup::{
    Aws, Binding, BindingCondition, CustomRole, DenyRule, GroupMembership, Labels, Listing,
    Mapping, Oidc, Placement, Pool, Project, Provider, ProviderKind, Resource, Saml,
    ServiceAccount, Setting, Workspace, X509,
};
use federant_core::source::{Located, Source};
use federant_core::{Diagnostic, Setup};

use crate::yaml::{self, Content, Fields, Node, Reader};

pub const VERSION: &str = "1";

const PROVIDER_KINDS: [&str; 5] = ["oidc", "aws", "x509", "saml", "terraform_run"];

/// Reads as much as it can. The set-up is fit only for finding more mistakes if there are any.
pub fn read(source: &Arc<Source>) -> (Setup, Vec<Diagnostic>) {
    let mut reader = Reader::default();
    match yaml::parse(source) {
        Ok(root) => (setup(&mut reader, &root), reader.problems),
        Err(problem) => (Setup::default(), vec![problem]),
    }
}

/// Reads a JSON object with the shape of `terraform_workspaces`.
pub fn read_workspaces(source: &Arc<Source>) -> (Vec<Workspace>, Vec<Diagnostic>) {
    let whole = source.span(0..source.text().len());
    // YAML is a superset of JSON, and would forgive what is surely a mistake here.
    let root = serde_json::from_str::<serde::de::IgnoredAny>(source.text())
        .map_err(|error| {
            Diagnostic::error(&whole, format!("{} is not valid JSON: {error}", source.name()))
        })
        .and_then(|_| yaml::parse(source));
    let mut reader = Reader::default();
    match root {
        Ok(root @ Node { content: Content::Map(_), .. }) => {
            (workspaces(&mut reader, Some(&root)), reader.problems)
        }
        Ok(_) => (
            Vec::new(),
            vec![Diagnostic::error(&whole, format!("{} must be a JSON object", source.name()))],
        ),
        Err(problem) => (Vec::new(), vec![problem]),
    }
}

fn setup(r: &mut Reader, root: &Node) -> Setup {
    let keys = [
        "version",
        "projects",
        "service_accounts",
        "custom_roles",
        "terraform_workspaces",
        "resources",
        "groups",
        "deny_rules",
        "sensitive",
    ];
    let fields = r.fields(&root.span, root, &keys);
    match r.text(fields.get("version")) {
        None => r.missing(&fields, &format!("`version: {VERSION}`")),
        Some(version) if version.value == VERSION => {}
        Some(version) => {
            r.error(&version.span, format!("this release reads only version {VERSION}"))
        }
    }
    let (resources, placements): (_, Vec<_>) =
        each(r, fields.get("resources"), resource).into_iter().unzip();
    let projects = each(r, fields.get("projects"), project);
    // This file is all that a broker has, so nothing else adds to the projects that have pools here.
    let with_pools =
        projects.iter().filter(|it| !it.pools.is_empty()).map(|it| it.id.value.clone());
    let listings = with_pools.flat_map(|project| {
        [Listing::Pools { project: project.clone() }, Listing::Bindings { project }]
    });
    Setup {
        listings: listings.collect(),
        projects,
        service_accounts: each(r, fields.get("service_accounts"), service_account),
        custom_roles: each(r, fields.get("custom_roles"), custom_role),
        terraform_workspaces: workspaces(r, fields.get("terraform_workspaces")),
        resources,
        placements: placements.into_iter().flatten().collect(),
        group_memberships: each(r, fields.get("groups"), group).concat(),
        deny_rules: r.list(fields.get("deny_rules")).iter().map(|it| deny_rule(r, it)).collect(),
        sensitive: (r.list(fields.get("sensitive")).iter())
            .filter_map(|value| Some(r.text(value)?.value))
            .collect(),
        ..Setup::default()
    }
}

fn each<T>(
    r: &mut Reader,
    map: Option<&Node>,
    read: fn(&mut Reader, &Located<String>, &Node) -> T,
) -> Vec<T> {
    r.entries(map).into_iter().map(|(key, node)| read(r, key, node)).collect()
}

fn project(r: &mut Reader, id: &Located<String>, node: &Node) -> Project {
    let fields = r.fields(&id.span, node, &["number", "pools", "bindings"]);
    Project {
        id: id.clone(),
        number: r.text(fields.get("number")),
        pools: each(r, fields.get("pools"), pool),
        bindings: bindings(r, &fields),
    }
}

fn pool(r: &mut Reader, id: &Located<String>, node: &Node) -> Pool {
    let fields =
        r.fields(&id.span, node, &["providers", "disabled", "display_name", "description"]);
    Pool {
        id: id.clone(),
        labels: labels(r, &fields),
        disabled: disabled(r, &fields),
        providers: each(r, fields.get("providers"), provider),
    }
}

fn provider(r: &mut Reader, id: &Located<String>, node: &Node) -> Provider {
    let others =
        ["attribute_mapping", "attribute_condition", "disabled", "display_name", "description"];
    let fields = r.fields(&id.span, node, &[PROVIDER_KINDS.as_slice(), &others].concat());
    let mapping = |r: &mut Reader, key: &Located<String>, node: &Node| Mapping {
        key: key.clone(),
        expression: r.setting(node),
    };
    Provider {
        id: id.clone(),
        labels: labels(r, &fields),
        disabled: disabled(r, &fields),
        kind: provider_kind(r, id, &fields),
        attribute_mapping: (fields.entry("attribute_mapping"))
            .map(|(key, node)| key.span.holding(each(r, Some(node), mapping)).into()),
        attribute_condition: fields.get("attribute_condition").map(|node| r.setting(node)),
    }
}

fn provider_kind(
    r: &mut Reader,
    id: &Located<String>,
    provider: &Fields<'_>,
) -> Setting<ProviderKind> {
    let mut given = PROVIDER_KINDS.into_iter().filter_map(|kind| provider.entry(kind));
    let Some((key, node)) = given.next() else {
        r.missing(provider, "one of `oidc`, `aws`, `x509`, `saml` or `terraform_run`");
        return Reader::unreadable(&id.span);
    };
    for (other, _) in given {
        r.error(
            &other.span,
            format!("a provider cannot be both `{}` and `{}`", key.value, other.value),
        );
    }
    let kind = match key.value.as_str() {
        "oidc" => {
            let fields =
                r.fields(&key.span, node, &["issuer_uri", "allowed_audiences", "jwks_json"]);
            ProviderKind::Oidc(Box::new(Oidc {
                issuer_uri: r.required_setting(&fields, "issuer_uri"),
                allowed_audiences: fields.get("allowed_audiences").map(|node| r.texts(node)),
                jwks_json: fields.get("jwks_json").map(|node| match node.content {
                    // JSON that is pasted without quotes is valid YAML too.
                    Content::Map(_) => node.span.holding(node.to_json().to_string()).into(),
                    _ => r.setting(node),
                }),
            }))
        }
        "aws" => {
            let fields = r.fields(&key.span, node, &["account_id", "require_signed_target"]);
            ProviderKind::Aws(Aws {
                account_id: r.required_setting(&fields, "account_id"),
                require_signed_target: r
                    .flag(fields.get("require_signed_target"))
                    .is_none_or(|flag| flag.value),
            })
        }
        "x509" => {
            let fields = r.fields(&key.span, node, &["trust_store"]);
            match r.required(&fields, "trust_store") {
                Some(store) => ProviderKind::X509(trust_store(r, key, store)),
                None => return Reader::unreadable(&key.span),
            }
        }
        "saml" => {
            let fields = r.fields(&key.span, node, &["idp_metadata_xml"]);
            ProviderKind::Saml(Saml {
                idp_metadata_xml: r.required_setting(&fields, "idp_metadata_xml"),
            })
        }
        _ => {
            r.fields(&key.span, node, &[]);
            ProviderKind::TerraformRun
        }
    };
    key.span.holding(kind).into()
}

fn trust_store(r: &mut Reader, owner: &Located<String>, node: &Node) -> X509 {
    let store = r.fields(&owner.span, node, &["trust_anchors", "intermediate_cas"]);
    let mut certificates = |name| {
        let pems = r.list(store.get(name)).iter().map(|item| {
            let fields = r.fields(&item.span, item, &["pem_certificate"]);
            r.required_setting(&fields, "pem_certificate")
        });
        store.entry(name).map_or(owner, |(key, _)| key).span.holding(pems.collect()).into()
    };
    X509 {
        trust_anchors: certificates("trust_anchors"),
        intermediate_cas: certificates("intermediate_cas"),
    }
}

fn service_account(r: &mut Reader, email: &Located<String>, node: &Node) -> ServiceAccount {
    let fields = r.fields(
        &email.span,
        node,
        &["bindings", "disabled", "unique_id", "display_name", "description"],
    );
    ServiceAccount {
        email: email.clone(),
        unique_id: r.text(fields.get("unique_id")),
        labels: labels(r, &fields),
        disabled: disabled(r, &fields),
        bindings: bindings(r, &fields),
    }
}

fn bindings(r: &mut Reader, owner: &Fields<'_>) -> Vec<Binding> {
    r.list(owner.get("bindings")).iter().map(|node| binding(r, node)).collect()
}

fn binding(r: &mut Reader, node: &Node) -> Binding {
    let fields = r.fields(&node.span, node, &["role", "members", "condition"]);
    let members = r.required(&fields, "members");
    Binding {
        role: r.required_setting(&fields, "role"),
        members: r.list(members).iter().map(|member| r.setting(member)).collect(),
        condition: fields.entry("condition").map(|(key, node)| {
            let fields = r.fields(&key.span, node, &["title", "description", "expression"]);
            BindingCondition {
                title: r.text(fields.get("title")).map(|title| title.value),
                description: r.text(fields.get("description")).map(|description| description.value),
                expression: r.required_setting(&fields, "expression"),
            }
        }),
    }
}

fn custom_role(r: &mut Reader, name: &Located<String>, node: &Node) -> CustomRole {
    let fields = r.fields(&name.span, node, &["permissions"]);
    let permissions = r.required(&fields, "permissions");
    CustomRole {
        name: name.clone(),
        permissions: permissions
            .map_or_else(|| Reader::unreadable(&name.span), |node| r.texts(node)),
    }
}

fn resource(r: &mut Reader, name: &Located<String>, node: &Node) -> (Resource, Option<Placement>) {
    let fields = r.fields(&name.span, node, &["type", "parent", "bindings"]);
    let target = Target::named(&name.value);
    if !name.value.contains('/') {
        r.error(&name.span, "a resource has its full name here, such as `projects/_/buckets/logs`");
    }
    let resource = Resource {
        kind: r.text(fields.get("type")).map_or(target.kind().to_owned(), |kind| kind.value),
        name: name.span.holding(target.name().to_owned()).into(),
        full_name: name.clone().into(),
        bindings: bindings(r, &fields),
        maybe_absent: None,
    };
    let parent = fields.get("parent").map(|parent| r.setting(parent));
    (resource, parent.map(|parent| Placement { child: name.clone().into(), parent }))
}

fn group(r: &mut Reader, email: &Located<String>, members: &Node) -> Vec<GroupMembership> {
    let membership =
        |member| GroupMembership { group: email.clone().into(), member, maybe_absent: None };
    r.list(members).iter().map(|member| membership(r.setting(member))).collect()
}

fn deny_rule(r: &mut Reader, node: &Node) -> DenyRule {
    let keys = [
        "parent",
        "denied_principals",
        "exception_principals",
        "denied_permissions",
        "exception_permissions",
        "conditional",
    ];
    let fields = r.fields(&node.span, node, &keys);
    r.required(&fields, "denied_principals");
    r.required(&fields, "denied_permissions");
    let mut list = |key| match fields.get(key) {
        Some(list) => r.texts(list),
        None => node.span.holding(Vec::new()).into(),
    };
    DenyRule {
        denied_principals: list("denied_principals"),
        exception_principals: list("exception_principals"),
        denied_permissions: list("denied_permissions"),
        exception_permissions: list("exception_permissions"),
        parent: r.required_setting(&fields, "parent"),
        maybe_absent: (r.flag(fields.get("conditional")).filter(|flag| flag.value))
            .map(|flag| DenyRule::unknown_condition(&flag.span)),
        span: node.span.clone(),
    }
}

fn workspaces(r: &mut Reader, map: Option<&Node>) -> Vec<Workspace> {
    each(r, map, |r, name, node| {
        let Content::Map(_) = node.content else {
            let account = r.text(node);
            return Workspace { name: name.clone(), plan: account.clone(), apply: account };
        };
        let fields = r.fields(&name.span, node, &["plan", "apply"]);
        if fields.get("plan").or(fields.get("apply")).is_none() {
            r.missing(&fields, "an account for `plan` or `apply`");
        }
        Workspace {
            name: name.clone(),
            plan: r.text(fields.get("plan")),
            apply: r.text(fields.get("apply")),
        }
    })
}

fn labels(r: &mut Reader, fields: &Fields<'_>) -> Labels {
    let mut label =
        |key| r.text(fields.get(key).filter(|node| !matches!(node.content, Content::Null)));
    Labels { display_name: label("display_name"), description: label("description") }
}

fn disabled(r: &mut Reader, fields: &Fields<'_>) -> Option<Setting<bool>> {
    r.flag(fields.get("disabled")).map(Setting::from)
}
