//! Writes a set-up as a `federant.yaml` that reads back the same.

use std::collections::BTreeMap;

use federant_core::Setup;
use federant_core::model::Target;
use federant_core::setup::{
    Binding, DenyRule, GroupMembership, Labels, Placement, Pool, Project, Provider, ProviderKind,
    Resource, ServiceAccount, Setting, UnknownValue, Workspace,
};

use crate::config::VERSION;
use crate::yaml::Plain;

pub struct Written {
    pub text: String,
    /// The unknowns for which something was left out.
    pub left_out: Vec<UnknownValue>,
}

/// A pool, provider, account, role or binding with an unknown part is left out whole, and an unknown
/// member by itself, so the text never allows more than the set-up. The file has no place for unknown parts,
/// assumptions or keys.
pub fn to_yaml(setup: &Setup) -> Written {
    let mut writer = Writer::default();
    let projects = writer.each(&setup.projects, |project| &project.id.value, Writer::project);
    let accounts =
        writer.each(&setup.service_accounts, |account| &account.email.value, Writer::account);
    let roles = writer.each(
        &setup.custom_roles,
        |role| &role.name.value,
        |_, role| Ok(Plain::map([("permissions", Some(Plain::texts(role.permissions.get()?)))])),
    );
    let workspaces = writer.each(
        &setup.terraform_workspaces,
        |workspace| &workspace.name.value,
        |_, it| Ok(workspace(it)),
    );
    let root = Plain::map([
        ("version", Some(Plain::Bare(VERSION))),
        ("projects", projects),
        ("service_accounts", accounts),
        ("custom_roles", roles),
        ("terraform_workspaces", workspaces),
        ("resources", writer.resources(setup)),
        ("groups", writer.groups(&setup.group_memberships)),
        ("deny_rules", writer.deny_rules(&setup.deny_rules)),
    ]);
    Written { text: root.to_string(), left_out: writer.left_out }
}

/// Whether two declarations of a provider decide alike.
pub(crate) fn same_provider(a: &Provider, b: &Provider) -> bool {
    let written = |declared: &Provider| {
        let mut bare = Provider { labels: Labels::default(), ..declared.clone() };
        if let Some(Setting { value: Ok(mappings), .. }) = &mut bare.attribute_mapping {
            mappings.sort_by(|a, b| a.key.value.cmp(&b.key.value));
        }
        provider(&bare).map(|plain| plain.to_string()).map_err(|unknown| unknown.value)
    };
    written(a) == written(b)
}

pub(crate) fn first_unknown(declared: &Provider) -> Option<UnknownValue> {
    provider(declared).err()
}

#[derive(Default)]
struct Writer {
    left_out: Vec<UnknownValue>,
}

impl Writer {
    fn each<T>(
        &mut self,
        items: &[T],
        name: fn(&T) -> &String,
        write: fn(&mut Self, &T) -> Result<Plain, UnknownValue>,
    ) -> Option<Plain> {
        let entries = items.iter().filter_map(|item| {
            let written = write(self, item);
            Some((name(item).clone(), self.keep(written)?))
        });
        let entries: Vec<_> = entries.collect();
        (!entries.is_empty()).then_some(Plain::Map(entries))
    }

    fn keep<T>(&mut self, written: Result<T, UnknownValue>) -> Option<T> {
        written.map_err(|unknown| self.left_out.push(unknown)).ok()
    }

    fn project(&mut self, project: &Project) -> Result<Plain, UnknownValue> {
        Ok(Plain::map([
            ("number", project.number.as_ref().map(|number| Plain::text(&number.value))),
            ("pools", self.each(&project.pools, |pool| &pool.id.value, Self::pool)),
            ("bindings", self.bindings(&project.bindings)),
        ]))
    }

    fn pool(&mut self, pool: &Pool) -> Result<Plain, UnknownValue> {
        let common = common(&pool.labels, pool.disabled.as_ref())?;
        let providers = self.each(&pool.providers, |it| &it.id.value, |_, it| provider(it));
        Ok(Plain::map(common.into_iter().chain([("providers", providers)])))
    }

    fn account(&mut self, account: &ServiceAccount) -> Result<Plain, UnknownValue> {
        Ok(Plain::map(common(&account.labels, account.disabled.as_ref())?.into_iter().chain([
            ("unique_id", account.unique_id.as_ref().map(|id| Plain::text(&id.value))),
            ("bindings", self.bindings(&account.bindings)),
        ])))
    }

    /// Each resource once, with its parent and all of its bindings.
    fn resources(&mut self, setup: &Setup) -> Option<Plain> {
        #[derive(Default)]
        struct Entry<'a> {
            kind: Option<&'a str>,
            parent: Option<Plain>,
            bindings: Vec<Binding>,
        }
        let mut entries = BTreeMap::<&String, Entry<'_>>::new();
        for Resource { kind, full_name, bindings, maybe_absent, .. } in &setup.resources {
            if let Some(name) = self.keep(maybe_absent.clone().map_or(full_name.get(), Err)) {
                let entry = entries.entry(name).or_default();
                entry.kind = Some(kind.as_str()).filter(|kind| *kind != Target::named(name).kind());
                entry.bindings.extend(bindings.iter().cloned());
            }
        }
        for Placement { child, parent } in &setup.placements {
            if let Some((child, parent)) = self.keep(child.get()).zip(self.keep(text(parent))) {
                entries.entry(child).or_default().parent = Some(parent);
            }
        }
        let entries = entries.into_iter().map(|(name, Entry { kind, parent, bindings })| {
            let (kind, bindings) = (kind.map(Plain::text), self.bindings(&bindings));
            (name.clone(), Plain::map([("type", kind), ("parent", parent), ("bindings", bindings)]))
        });
        let entries: Vec<_> = entries.collect();
        (!entries.is_empty()).then_some(Plain::Map(entries))
    }

    fn groups(&mut self, memberships: &[GroupMembership]) -> Option<Plain> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for GroupMembership { group, member, maybe_absent } in memberships {
            let member = self.keep(maybe_absent.clone().map_or(text(member), Err));
            if let Some((group, member)) = self.keep(group.get()).zip(member) {
                groups.entry(group.clone()).or_default().push(member);
            }
        }
        let groups = groups.into_iter().map(|(group, members)| (group, Plain::List(members)));
        let groups: Vec<_> = groups.collect();
        (!groups.is_empty()).then_some(Plain::Map(groups))
    }

    fn deny_rules(&mut self, rules: &[DenyRule]) -> Option<Plain> {
        let written: Vec<_> = rules.iter().filter_map(|rule| self.keep(deny_rule(rule))).collect();
        (!written.is_empty()).then_some(Plain::List(written))
    }

    fn bindings(&mut self, bindings: &[Binding]) -> Option<Plain> {
        let written = bindings.iter().filter_map(|binding| {
            let written = self.binding(binding);
            self.keep(written)
        });
        let written: Vec<_> = written.collect();
        (!written.is_empty()).then_some(Plain::List(written))
    }

    fn binding(&mut self, binding: &Binding) -> Result<Plain, UnknownValue> {
        let members = binding.members.iter().filter_map(|member| self.keep(text(member)));
        let members = Plain::List(members.collect());
        let condition = binding.condition.as_ref().map(|condition| {
            Ok::<_, UnknownValue>(Plain::map([
                ("title", condition.title.as_deref().map(Plain::text)),
                ("description", condition.description.as_deref().map(Plain::text)),
                ("expression", Some(text(&condition.expression)?)),
            ]))
        });
        Ok(Plain::map([
            ("role", Some(text(&binding.role)?)),
            ("members", Some(members)),
            ("condition", condition.transpose()?),
        ]))
    }
}

/// A list that is unknown is written as its strictest value, and the rule as one that may not apply.
fn deny_rule(rule: &DenyRule) -> Result<Plain, UnknownValue> {
    let lists = [
        ("denied_principals", &rule.denied_principals, Some("principalSet://goog/public:all")),
        ("exception_principals", &rule.exception_principals, None),
        ("denied_permissions", &rule.denied_permissions, Some("*.googleapis.com/*.*")),
        ("exception_permissions", &rule.exception_permissions, None),
    ];
    let is_conditional =
        rule.maybe_absent.is_some() || lists.iter().any(|(_, list, _)| list.known().is_none());
    let lists = lists.map(|(key, list, strictest)| match list.known() {
        Some(items) if items.is_empty() && strictest.is_none() => (key, None),
        Some(items) => (key, Some(Plain::texts(items))),
        None => (key, strictest.map(|item| Plain::List(vec![Plain::text(item)]))),
    });
    let parent = ("parent", Some(text(&rule.parent)?));
    let conditional = ("conditional", is_conditional.then_some(Plain::Bare("true")));
    Ok(Plain::map([parent].into_iter().chain(lists).chain([conditional])))
}

fn provider(provider: &Provider) -> Result<Plain, UnknownValue> {
    let mappings = provider.attribute_mapping.as_ref().map(|mappings| {
        let entries =
            mappings.get()?.iter().map(|it| Ok((it.key.value.clone(), text(&it.expression)?)));
        entries.collect::<Result<_, UnknownValue>>().map(Plain::Map)
    });
    let (kind, settings) = provider_kind(provider.kind.get()?)?;
    Ok(Plain::map(common(&provider.labels, provider.disabled.as_ref())?.into_iter().chain([
        (kind, Some(settings)),
        ("attribute_mapping", mappings.transpose()?),
        ("attribute_condition", provider.attribute_condition.as_ref().map(text).transpose()?),
    ])))
}

fn provider_kind(kind: &ProviderKind) -> Result<(&'static str, Plain), UnknownValue> {
    Ok(match kind {
        ProviderKind::Oidc(oidc) => {
            let audiences = oidc.allowed_audiences.as_ref().map(Setting::get).transpose()?;
            let settings = [
                ("issuer_uri", Some(text(&oidc.issuer_uri)?)),
                ("allowed_audiences", audiences.map(|all| Plain::texts(all))),
                ("jwks_json", oidc.jwks_json.as_ref().map(text).transpose()?),
            ];
            ("oidc", Plain::map(settings))
        }
        ProviderKind::Aws(aws) => {
            let settings = [
                ("account_id", Some(text(&aws.account_id)?)),
                (
                    "require_signed_target",
                    (!aws.require_signed_target).then_some(Plain::Bare("false")),
                ),
            ];
            ("aws", Plain::map(settings))
        }
        ProviderKind::X509(x509) => {
            let store = [
                ("trust_anchors", certificates(&x509.trust_anchors)?),
                ("intermediate_cas", certificates(&x509.intermediate_cas)?),
            ];
            ("x509", Plain::map([("trust_store", Some(Plain::map(store)))]))
        }
        ProviderKind::Saml(saml) => {
            ("saml", Plain::map([("idp_metadata_xml", Some(text(&saml.idp_metadata_xml)?))]))
        }
        ProviderKind::TerraformRun => ("terraform_run", Plain::map([])),
    })
}

fn certificates(pems: &Setting<Vec<Setting<String>>>) -> Result<Option<Plain>, UnknownValue> {
    let item = |pem| Ok(Plain::map([("pem_certificate", Some(text(pem)?))]));
    let items = pems.get()?.iter().map(item).collect::<Result<Vec<_>, UnknownValue>>()?;
    Ok((!items.is_empty()).then_some(Plain::List(items)))
}

fn workspace(workspace: &Workspace) -> Plain {
    let [plan, apply] =
        [&workspace.plan, &workspace.apply].map(|email| email.as_ref().map(|it| &*it.value));
    match plan.filter(|_| plan == apply) {
        Some(both) => Plain::text(both),
        None => Plain::map([("plan", plan.map(Plain::text)), ("apply", apply.map(Plain::text))]),
    }
}

type Field = (&'static str, Option<Plain>);

fn common(labels: &Labels, disabled: Option<&Setting<bool>>) -> Result<[Field; 3], UnknownValue> {
    Ok([
        ("display_name", labels.display_name.as_ref().map(|it| Plain::text(&it.value))),
        ("description", labels.description.as_ref().map(|it| Plain::text(&it.value))),
        ("disabled", flag(disabled.map(Setting::get).transpose()? == Some(&true))),
    ])
}

fn flag(is_set: bool) -> Option<Plain> {
    is_set.then_some(Plain::Bare("true"))
}

fn text(setting: &Setting<String>) -> Result<Plain, UnknownValue> {
    Ok(Plain::text(setting.get()?))
}
