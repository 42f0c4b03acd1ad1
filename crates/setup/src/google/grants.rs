//! The `_iam_member`, `_iam_binding` and `_iam_policy` resources.

use std::rc::Rc;

use federant_core::setup::{
    self, Binding, BindingCondition, PartKind, Reach, Setting, UnknownPart,
};
use federant_core::source::{Located, Source};

use super::resources::{block, mismatch, setting, unknown_setting};
use super::{Draft, Extent, Resource, datasets};
use crate::json::Json;
use crate::value::{Digest, Entry, Unknown, Value};

/// A binding, and why it may not exist.
pub(super) type Grant = (Binding, Option<Located<Rc<Unknown>>>);

impl Draft {
    pub(super) fn grant(&mut self, resource: &Resource, on: &str, extent: Extent) -> Option<()> {
        let (attributes, mut grants) = (&resource.attributes, Vec::new());
        self.refuse_slips(attributes, &["condition"]);
        let entries = match extent {
            Extent::Policy => policy_bindings(self.required(attributes, "policy_data")?),
            _ => vec![Entry::of(attributes.clone(), attributes.clone())],
        };
        for entry in entries {
            let Entry { value, maybe_absent, .. } = entry.within(resource.maybe_absent.as_ref());
            let maybe_absent =
                maybe_absent.map(|maybe_absent| resource.header.holding(maybe_absent));
            if let Some(unknown) = value.as_unknown() {
                let part = |name| unknown_setting(&unknown.derive(name, []), &value.span);
                let binding =
                    Binding { role: part("role"), members: vec![part("member")], condition: None };
                grants
                    .push((binding, maybe_absent.or(Some(value.span.holding(Rc::clone(unknown))))));
            } else if let Some(members) = self.members(&value, on, extent) {
                self.bindings(&value, members, maybe_absent, &mut grants);
            }
        }
        let target = match on {
            "google_service_account" => {
                let account = self.required(attributes, "service_account_id")?;
                self.on_account(resource, account, &grants)
            }
            "google_project" => self.on_project(resource, &grants),
            _ => self.on_other(resource, on, &grants),
        };
        self.overwrites.add(format!("{on} {}", target?), resource, extent, &grants);
        Some(())
    }

    fn members(&mut self, binding: &Value, on: &str, extent: Extent) -> Option<Vec<Entry>> {
        let members = match extent {
            Extent::Member => {
                let member = self.required(binding, "member")?;
                vec![Entry::of(member.clone(), member.clone())]
            }
            _ => binding.field("members").map(entries_of).unwrap_or_default(),
        };
        Some(match on {
            datasets::KIND => members.into_iter().filter_map(datasets::iam_member).collect(),
            _ => members,
        })
    }

    /// One binding for the members that are certain, and one for each that is not.
    pub(super) fn bindings(
        &mut self,
        written: &Value,
        members: Vec<Entry>,
        maybe_absent: Option<Located<Rc<Unknown>>>,
        grants: &mut Vec<Grant>,
    ) -> Option<()> {
        let role = self.required(written, "role")?;
        let role = setting(&self.names.filled(role));
        let condition = match written.field("condition").and_then(block) {
            Some(condition) => Some(self.condition(&condition)?),
            None => None,
        };
        let mut certain = Vec::new();
        for Entry { value, maybe_absent: own, .. } in members {
            let member = match Reach::of(&setting(&value)) {
                Reach::Other if value.as_unknown().is_some() => continue,
                Reach::Federated => self.pool_reference(&value),
                _ => setting(&self.names.filled(&value)),
            };
            match Unknown::either(
                own.as_ref(),
                maybe_absent.as_ref().map(|maybe_absent| &maybe_absent.value),
            )
            .filter(|_| own.is_some())
            {
                Some(own) => {
                    let (role, condition) = (role.clone(), condition.clone());
                    grants.push((
                        Binding { role, members: vec![member], condition },
                        Some(value.span.holding(own)),
                    ));
                }
                None => certain.push(member),
            }
        }
        grants.push((Binding { role, members: certain, condition }, maybe_absent));
        Some(())
    }

    fn condition(&mut self, block: &Value) -> Option<BindingCondition> {
        let label =
            |name| block.field(name)?.as_str().filter(|text| !text.is_empty()).map(str::to_owned);
        let expression = match block.as_unknown() {
            Some(unknown) => unknown_setting(unknown, &block.span),
            None => self.required_text(block, "expression")?,
        };
        Some(BindingCondition {
            title: label("title"),
            description: label("description"),
            expression,
        })
    }

    fn on_account(
        &mut self,
        resource: &Resource,
        account: &Value,
        grants: &[Grant],
    ) -> Option<String> {
        let email = self.email(account);
        let known = email.known().map(|known| email.span.holding(known.clone()));
        for (binding, maybe_absent) in
            grants.iter().filter(|(binding, _)| !binding.members.is_empty())
        {
            match (known.as_ref().map(|email| self.account(email)), maybe_absent) {
                (Some(account), None) => account.bindings.push(binding.clone()),
                (_, Some(maybe_absent)) => self.hide(
                    Some(&email),
                    binding,
                    maybe_absent.span.holding(maybe_absent.value.to_model()),
                ),
                (None, None) => self.hide(
                    Some(&email),
                    binding,
                    resource.header.holding(email.get().err()?.value),
                ),
            }
        }
        known.map(|email| email.value)
    }

    fn on_project(&mut self, resource: &Resource, grants: &[Grant]) -> Option<String> {
        let mut id = None;
        for (binding, maybe_absent) in
            grants.iter().filter(|(binding, _)| !binding.members.is_empty())
        {
            let is_known = binding.role.known().is_some()
                && binding.members.iter().all(|m| m.known().is_some());
            if !bears_on_tokens(binding) && (maybe_absent.is_some() || !is_known) {
                continue;
            }
            let project = id.insert(self.project_of(resource)?).clone();
            match maybe_absent {
                None => self.project_bindings(&project).push(binding.clone()),
                Some(maybe_absent) => {
                    let any = Value::unknown(
                        maybe_absent.value.derive("account", []),
                        &maybe_absent.span,
                    );
                    let domain = Value::text(project.value.as_str(), &maybe_absent.span);
                    let account = setting(&Value::formatted(
                        "{}@{}.iam.gserviceaccount.com",
                        &[&any, &domain],
                        &maybe_absent.span,
                    ));
                    self.hide(
                        Some(&account),
                        binding,
                        maybe_absent.span.holding(maybe_absent.value.to_model()),
                    );
                }
            }
        }
        id.map(|id| id.value)
    }

    pub(super) fn on_other(
        &mut self,
        resource: &Resource,
        kind: &str,
        grants: &[Grant],
    ) -> Option<String> {
        let name = self.names.name(&resource_name(resource, kind));
        let key = name
            .as_str()
            .map_or_else(|| const_hex::encode(Digest::of("", [&name]).0), str::to_owned);
        let name = setting(&name);
        for (binding, maybe_absent) in grants {
            // Which accounts lie under a folder or an organization is not known here.
            if matches!(kind, "google_folder" | "google_organization")
                && binding.may_create_tokens()
            {
                let cause = format!(
                    "`{}` grants a role that the accounts under it inherit",
                    resource.address()
                );
                let unknown =
                    Unknown::new(cause, "grant the role on the account or on its project");
                self.hide(
                    None,
                    binding,
                    resource
                        .header
                        .holding(unknown.derive(&key, [&resource.attributes]).to_model()),
                );
            }
            let federated =
                binding.members.iter().filter(|member| Reach::of(member) == Reach::Federated);
            let members: Vec<_> =
                federated.map(|member| in_doubt(member, maybe_absent.as_ref())).collect();
            if !members.is_empty() {
                let listed =
                    self.resources.entry((kind.to_owned(), key.clone())).or_insert_with(|| {
                        setup::Resource {
                            kind: kind.to_owned(),
                            name: name.clone(),
                            full_name: name.clone(),
                            maybe_absent: None,
                            bindings: Vec::new(),
                        }
                    });
                listed.bindings.push(Binding { members, ..binding.clone() });
            }
        }
        Some(key)
    }

    fn hide(
        &mut self,
        account: Option<&Setting<String>>,
        binding: &Binding,
        maybe_absent: setup::UnknownValue,
    ) {
        if bears_on_tokens(binding) {
            let kind = PartKind::Bindings {
                account: account.cloned(),
                binding: Some(Box::new(binding.clone())),
            };
            self.setup.unknown_parts.push(UnknownPart { kind, unknown: maybe_absent });
        }
    }
}

/// Whether it may give a workload a role, or let one account act as another.
fn bears_on_tokens(binding: &Binding) -> bool {
    binding.members.iter().any(|member| match Reach::of(member) {
        Reach::Federated => true,
        Reach::Account => binding.may_create_tokens(),
        _ => false,
    })
}

/// A member that may not be bound, as an unknown that can be nothing else.
fn in_doubt(
    member: &Setting<String>,
    maybe_absent: Option<&Located<Rc<Unknown>>>,
) -> Setting<String> {
    let (Some(maybe_absent), Some(text)) = (maybe_absent, member.known()) else {
        return member.clone();
    };
    let (span, rest) =
        (&member.span, Value::unknown(Rc::clone(&maybe_absent.value), &maybe_absent.span));
    setting(&Value::joined([Value::text(text.as_str(), span), rest], span))
}

pub(super) fn entries_of(list: &Value) -> Vec<Entry> {
    let or_unknown = || Value::unknown(mismatch(list, "a list"), &list.span).entries();
    list.entries().or_else(or_unknown).unwrap_or_default()
}

fn policy_bindings(policy: &Value) -> Vec<Entry> {
    let span = &policy.span;
    let decoded = policy.as_str().map(|text| {
        let decoded = Json::parse(&Source::confidential("", text)).and_then(Json::value);
        let decoded =
            decoded.unwrap_or_else(|_| Value::unknown(mismatch(policy, "a JSON policy"), span));
        decoded.rewritten(&mut |part| {
            let written = part.as_str().and_then(|text| span.find(text));
            part.at(written.as_ref().unwrap_or(span))
        })
    });
    let policy = decoded.as_ref().unwrap_or(policy);
    match policy.as_unknown() {
        Some(unknown) => entries_of(&Value::unknown(unknown.derive("bindings", []), span)),
        None => policy.field("bindings").map(entries_of).unwrap_or_default(),
    }
}

/// The attribute that says which resource it is: `bucket` for a `google_storage_bucket`.
fn resource_name(resource: &Resource, kind: &str) -> Value {
    const OTHERS: [&str; 12] = [
        "condition",
        "etag",
        "id",
        "location",
        "member",
        "members",
        "policy_data",
        "project",
        "region",
        "role",
        "timeouts",
        "zone",
    ];
    let pairs = resource.attributes.as_collection().into_iter().flat_map(|own| own.pairs());
    let candidates = pairs.filter_map(|(key, value)| Some((key.as_str()?, value)));
    let name = candidates
        .filter(|(key, value)| !OTHERS.contains(key) && !value.is_null())
        .min_by_key(|(key, _)| {
            let noun = key.strip_suffix("_id").or(key.strip_suffix("_name")).unwrap_or(key);
            (!kind.ends_with(noun), *key != "name")
        });
    let name = name.map(|(_, value)| value).or(resource.project());
    let name = name.cloned().unwrap_or_else(|| Value::text(resource.address(), &resource.header));
    match name.as_str().and_then(|name| name.strip_prefix("b/")) {
        Some(bucket) => Value::text(bucket, &name.span),
        None => name,
    }
}
