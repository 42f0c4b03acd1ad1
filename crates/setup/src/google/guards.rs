//! Deny policies and organization policies, and what may restrict access in ways that are not modelled.

use federant_core::setup::{DenyRule, OrgPolicy, OrgRule, Setting, Uninterpreted};

use super::Draft;
use super::declared::{Resource, Sort};
use super::hierarchy::within;
use super::resources::{block, entries_of, setting, unknown_setting};
use crate::value::{Digest, Entry, Unknown, Value};

/// The constraints that the model acts on.
pub const CONSTRAINTS: [&str; 6] = [
    "iam.workloadIdentityPoolProviders",
    "iam.workloadIdentityPoolAwsAccounts",
    "iam.disableServiceAccountKeyCreation",
    "iam.disableServiceAccountKeyUpload",
    "iam.managed.disableServiceAccountKeyCreation",
    "iam.managed.disableServiceAccountKeyUpload",
];

impl Draft {
    pub(super) fn deny_policy(&mut self, resource: &Resource) {
        let (Some(parent), Some(rules)) = (resource.get("parent"), resource.get("rules")) else {
            return;
        };
        let parent = self.attachment_point(parent);
        for entry in entries_of(rules) {
            let Entry { value, maybe_absent, .. } = entry.within(resource.maybe_absent.as_ref());
            let Some(rule) = value.field("deny_rule").map_or(Some(value.clone()), block) else {
                continue;
            };
            let condition = rule.field("denial_condition").and_then(block).map(|condition| {
                let unknown = Unknown::new("a deny rule has a condition on tags", "check the tags");
                unknown.derive("holds", [&condition])
            });
            let maybe_absent = Unknown::either(maybe_absent.as_ref(), condition.as_ref());
            let mut list = |name, read| match (rule.as_unknown(), rule.field(name)) {
                (Some(unknown), _) => unknown_setting(&unknown.derive(name, []), &rule.span),
                (_, Some(list)) => self.texts(list, read),
                (_, None) => rule.span.holding(Vec::new()).into(),
            };
            let rule = DenyRule {
                parent: parent.clone(),
                denied_principals: list(
                    "denied_principals",
                    Self::principal as fn(&mut Self, &Value) -> _,
                ),
                exception_principals: list("exception_principals", Self::principal),
                denied_permissions: list("denied_permissions", Self::text),
                exception_permissions: list("exception_permissions", Self::text),
                maybe_absent: maybe_absent.map(|unknown| rule.span.holding(unknown.to_model())),
                span: rule.span.clone(),
            };
            self.setup.deny_rules.push(rule);
        }
    }

    fn principal(&mut self, value: &Value) -> Setting<String> {
        let member = self.pool_reference(value);
        if member.known().is_some() {
            return member;
        }
        let name = self.names.name(value);
        self.text(&name)
    }

    /// It is written as `cloudresourcemanager.googleapis.com/projects/ID`, mostly URL-encoded.
    fn attachment_point(&mut self, parent: &Value) -> Setting<String> {
        let parent = self.names.name(parent);
        let decoded = parent
            .as_str()
            .map(|text| Value::text(text.replace("%2F", "/").replace("%2f", "/"), &parent.span));
        self.full_name(&decoded.unwrap_or(parent).after("cloudresourcemanager.googleapis.com/"))
    }

    /// A `google_org_policy_policy`, or one of the older resources for each level.
    pub(super) fn org_policy(&mut self, resource: &Resource) {
        let Some(name) = resource.get("constraint").or(resource.get("name")) else { return };
        let name = self.names.name(name);
        let Some(constraint) = name.as_str().and_then(|name| name.rsplit('/').next()) else {
            return self.uninterpreted(resource);
        };
        if !CONSTRAINTS.contains(&constraint) {
            if ["iam.", "custom."].iter().any(|start| constraint.starts_with(start)) {
                self.uninterpreted(resource);
            }
            return;
        }
        let parent = match (resource.get("parent"), resource.get("folder"), resource.get("org_id"))
        {
            (Some(parent), ..) => parent.clone(),
            (_, Some(folder), _) => within("folders", folder),
            (_, _, Some(organization)) => within("organizations", organization),
            _ if let Some(project) = resource.project() => within("projects", project),
            _ => return,
        };
        let rule = match resource.get("constraint") {
            Some(_) => self.older_rule(&resource.attributes),
            None if let Some(spec) = resource.get("spec").and_then(block) => self.rule(&spec),
            // A policy with only a `dry_run_spec` enforces nothing.
            None => return,
        };
        let rule = match rule.filter(|_| resource.maybe_absent.is_none()) {
            Some(rule) => resource.header.holding(rule).into(),
            None => {
                let cause =
                    format!("the policy for `{constraint}` has conditions or unknown parts");
                let unknown = Unknown::new(cause, "review it").derive("of", [&resource.attributes]);
                unknown_setting(&unknown, &resource.header)
            }
        };
        let parent = self.full_name(&parent);
        self.setup.org_policies.push(OrgPolicy { parent, constraint: constraint.to_owned(), rule });
    }

    /// `None` if it is not known, or does not hold for everything alike.
    fn rule(&mut self, spec: &Value) -> Option<OrgRule> {
        if is_true(spec, "reset")? {
            return Some(OrgRule::Reset);
        }
        let (mut allowed, mut denied, mut allows_all) = (None::<Vec<_>>, Vec::new(), false);
        let mut inherit_from_parent = is_true(spec, "inherit_from_parent")?;
        for Entry { value: rule, maybe_absent, .. } in
            spec.field("rules").map(entries_of).unwrap_or_default()
        {
            if maybe_absent.is_some() || rule.field("condition").and_then(block).is_some() {
                return None;
            }
            if rule.field("enforce").is_some_and(|it| it.as_str() != Some("")) {
                return is_true(&rule, "enforce").map(OrgRule::Enforce);
            }
            if is_true(&rule, "deny_all")? {
                return Some(OrgRule::List {
                    allowed: Some(Vec::new()),
                    denied,
                    inherit_from_parent: false,
                });
            }
            allows_all |= is_true(&rule, "allow_all")?;
            if let Some(values) = rule.field("values").and_then(block) {
                let more = self.values(&values, "allowed_values")?;
                if !more.is_empty() {
                    allowed.get_or_insert_default().extend(more);
                }
                denied.extend(self.values(&values, "denied_values")?);
            }
        }
        inherit_from_parent &= !allows_all;
        Some(OrgRule::List {
            allowed: allowed.filter(|_| !allows_all),
            denied,
            inherit_from_parent,
        })
    }

    fn older_rule(&mut self, policy: &Value) -> Option<OrgRule> {
        if let Some(boolean) = policy.field("boolean_policy").and_then(block) {
            return is_true(&boolean, "enforced").map(OrgRule::Enforce);
        }
        let Some(list) = policy.field("list_policy").and_then(block) else {
            return Some(OrgRule::Reset);
        };
        let (mut allowed, mut denied) = (None, Vec::new());
        if let Some(allow) =
            list.field("allow").and_then(block).filter(|it| is_true(it, "all") != Some(true))
        {
            allowed = Some(self.values(&allow, "values")?);
        }
        if let Some(deny) = list.field("deny").and_then(block) {
            allowed = if is_true(&deny, "all")? { Some(Vec::new()) } else { allowed };
            denied = self.values(&deny, "values")?;
        }
        Some(OrgRule::List {
            allowed,
            denied,
            inherit_from_parent: is_true(&list, "inherit_from_parent")?,
        })
    }

    fn values(&mut self, block: &Value, name: &str) -> Option<Vec<String>> {
        match block.field(name) {
            Some(list) => self.texts(list, Self::text).value.ok(),
            None => block.as_unknown().is_none().then(Vec::new),
        }
    }

    pub(super) fn policy_binding(&mut self, resource: &Resource) {
        self.uninterpreted(resource);
        let Some(target) = resource.get("target").and_then(block) else { return };
        let set = self.names.name(target.field("principal_set").unwrap_or(&target));
        let name = self.full_name(&set.after(".googleapis.com/"));
        self.setup.bounded_principals.push(name);
    }

    pub(super) fn uninterpreted(&mut self, resource: &Resource) {
        let exists = resource.maybe_absent.clone().map(|it| Value::unknown(it, &resource.header));
        let Digest(digest) = Digest::of("", exists.iter().chain([&resource.attributes]));
        let what = match resource.address() {
            "" => "an exported policy".to_owned(),
            address => format!("`{address}`"),
        };
        let bucket = resource.get("bucket").filter(|_| matches!(resource.sort, Sort::StorageAcl));
        self.setup.uninterpreted.push(Uninterpreted {
            acl_of: bucket.map(|bucket| setting(&self.names.name(bucket))),
            what,
            digest,
            span: resource.header.clone(),
        });
    }
}

/// These resources write a flag as a bool or as `"TRUE"`. `None` if it is not known.
fn is_true(block: &Value, name: &str) -> Option<bool> {
    match block.field(name) {
        Some(flag) => Some(flag.to_text()?.eq_ignore_ascii_case("true")),
        None => block.as_unknown().is_none().then_some(false),
    }
}
