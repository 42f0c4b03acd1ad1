//! The `_iam_member`, `_iam_binding` and `_iam_policy` resources.

use std::rc::Rc;

use federant_core::setup::{
    self, Binding, BindingCondition, PartKind, Reach, Setting, UnknownPart,
};
use federant_core::source::{Located, Source};

use super::declared::{Extent, Resource};
use super::resources::{block, entries_of, mismatch, setting, unknown_setting};
use super::{Draft, datasets};
use crate::json::Json;
use crate::value::{Entry, Unknown, Value};

/// A binding, and why it may not exist.
pub(super) type Grant = (Binding, Option<Located<Rc<Unknown>>>);

impl Draft {
    pub(super) fn grant(&mut self, resource: &Resource, on: &str, extent: Extent) {
        let (attributes, mut grants) = (&resource.attributes, Vec::new());
        self.refuse_misspellings(attributes, &["condition"]);
        let entries = match extent {
            Extent::Policy => match self.required(attributes, "policy_data") {
                Some(policy) => policy_bindings(policy),
                None => return,
            },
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
            "google_service_account" => (self.required(attributes, "service_account_id"))
                .and_then(|account| self.on_account(resource, account, &grants)),
            "google_project" => self.on_project(resource, &grants),
            _ => self.on_other(resource, on, &grants),
        };
        if let Some(target) = target {
            self.overwrites.add(target, resource, extent, &grants);
        }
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
    ) {
        let Some(role) = self.required(written, "role") else { return };
        let role = setting(&self.names.filled(role));
        let condition = match written.field("condition").and_then(block) {
            Some(written) if let Some(condition) = self.condition(&written) => Some(condition),
            Some(_) => return,
            None => None,
        };
        let mut certain = Vec::new();
        for Entry { value, maybe_absent: own, .. } in members {
            let member = match Reach::of(&setting(&value)) {
                Reach::Other if value.as_unknown().is_some() => continue,
                Reach::Federated => self.pool_reference(&value),
                Reach::Gke | Reach::Group => setting(&self.names.name(&value)),
                Reach::Account | Reach::Other => setting(&self.names.filled(&value)),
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

    /// Each of these three gives the target's full name, if that is known.
    fn on_account(
        &mut self,
        resource: &Resource,
        account: &Value,
        grants: &[Grant],
    ) -> Option<String> {
        let email = self.email(account);
        for grant @ (binding, maybe_absent) in
            grants.iter().filter(|(it, _)| !it.members.is_empty())
        {
            let unknown = match (email.get(), maybe_absent) {
                (Ok(known), None) => {
                    self.account(&email.span.holding(known.clone())).bindings.push(binding.clone());
                    continue;
                }
                (_, Some(unknown)) => unknown.span.holding(unknown.value.to_model()),
                (Err(unknown), None) => resource.header.holding(unknown.value),
            };
            if bears_on_tokens(binding) {
                let kind = PartKind::Bindings {
                    account: Some(email.clone()),
                    binding: Some(Box::new(binding.clone())),
                };
                self.setup.unknown_parts.push(UnknownPart { kind, unknown });
            } else {
                self.add_grant("service_account", [&email, &email], grant);
            }
        }
        email.value.ok()
    }

    fn on_project(&mut self, resource: &Resource, grants: &[Grant]) -> Option<String> {
        let id = self.project_of(resource)?;
        let full_name = format!("projects/{}", id.value);
        for grant @ (binding, maybe_absent) in
            grants.iter().filter(|(it, _)| !it.members.is_empty())
        {
            match maybe_absent {
                None => self.project_bindings(&id).push(binding.clone()),
                Some(_) => {
                    let names = [id.clone().into(), id.span.holding(full_name.clone()).into()];
                    self.add_grant("google_project", names.each_ref(), grant);
                }
            }
        }
        Some(full_name)
    }

    pub(super) fn on_other(
        &mut self,
        resource: &Resource,
        kind: &str,
        grants: &[Grant],
    ) -> Option<String> {
        let names = self.names_of(resource, kind);
        for grant in grants.iter().filter(|(binding, _)| !binding.members.is_empty()) {
            self.add_grant(kind, names.each_ref(), grant);
        }
        let [_, full_name] = names;
        full_name.value.ok()
    }

    fn add_grant(
        &mut self,
        kind: &str,
        [name, full_name]: [&Setting<String>; 2],
        (binding, maybe_absent): &Grant,
    ) {
        let resources = &mut self.setup.resources;
        if let (Some(full_name), None) = (full_name.known(), maybe_absent) {
            let position =
                *self.resource_positions.entry(full_name.clone()).or_insert(resources.len());
            if let Some(listed) = resources.get_mut(position) {
                return listed.bindings.push(binding.clone());
            }
        }
        resources.push(setup::Resource {
            kind: kind.to_owned(),
            name: name.clone(),
            full_name: full_name.clone(),
            bindings: vec![binding.clone()],
            maybe_absent: maybe_absent.as_ref().map(|it| it.span.holding(it.value.to_model())),
        });
    }
}

/// Whether it may give a workload a role, or let one account create another's tokens.
fn bears_on_tokens(binding: &Binding) -> bool {
    binding.members.iter().any(|member| match Reach::of(member) {
        Reach::Federated => true,
        Reach::Account => binding.may_create_tokens(),
        _ => false,
    })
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
