//! Deny policies, which refuse whatever any grant says.

use super::known::{Known, any, both, unless};
use super::permissions::parts;
use super::{Model, Principal, Target, Terms};
use crate::member::Member;
use crate::roles::Permission;
use crate::setup::{DenyRule, Setting, Unknown, UnknownValue};
use crate::{Diagnostic, Setup};

const UNLISTED_WILDCARD: &str = "iam.googleapis.com/serviceAccounts.*";

impl Model {
    /// The rule that denies `principal` a permission on `target`, if one does.
    pub fn denial(
        &self,
        principal: Principal<'_>,
        target: &Target,
        permission: &str,
    ) -> Known<Option<&DenyRule>> {
        let mut so_far = Ok(None);
        for rule in &self.setup.deny_rules {
            match both(self.rule_covers(rule, target, permission), self.rule_names(rule, principal))
            {
                Ok(true) => return Ok(Some(rule)),
                Ok(false) => {}
                Err(unknown) => so_far = Err(unknown),
            }
        }
        so_far
    }

    /// Whether a rule is about this permission on this target, whoever asks.
    pub fn rule_covers(&self, rule: &DenyRule, target: &Target, permission: &str) -> Known {
        let lists = |list: &Setting<Vec<String>>| {
            any(list.get()?.iter().map(|pattern| match matches_permission(pattern, permission) {
                true if pattern == UNLISTED_WILDCARD => Err(list.span.holding(Unknown::new(
                    format!("Google does not list `{pattern}` as a wildcard for deny rules"),
                    "name each permission",
                ))),
                is_match => Ok(is_match),
            }))
        };
        let excepted: Known = lists(&rule.exception_permissions);
        let listed = both(lists(&rule.denied_permissions), excepted.map(|is| !is));
        both(both(listed, self.rule_applies_to(rule, target)), unless(rule.maybe_absent.as_ref()))
    }

    /// Whether `target` lies where the rule's policy is attached.
    pub fn rule_applies_to(&self, rule: &DenyRule, target: &Target) -> Known {
        self.contains(&self.hierarchy().by_project_id(Target::written(&rule.parent)), target)
    }

    /// Whether a rule denies this principal, and makes no exception for it.
    pub fn rule_names(&self, rule: &DenyRule, principal: Principal<'_>) -> Known {
        let members = self.members_for(principal);
        let lists = |list: &Setting<Vec<String>>| {
            any(list.get()?.iter().map(|text| members.include(&Member::in_deny_policy(text))))
        };
        let is_excepted =
            any([lists(&rule.exception_principals), self.may_except_by_group(rule, principal)]);
        both(lists(&rule.denied_principals), is_excepted.map(|is| !is))
    }

    /// An account may be in a group whose members no input lists.
    fn may_except_by_group(&self, rule: &DenyRule, principal: Principal<'_>) -> Known {
        let Principal::Account(email) = principal else { return Ok(false) };
        for text in rule.exception_principals.get()? {
            if let Member::Group(group) = Member::in_deny_policy(text)
                && !self.lists_members_of(&group)
            {
                return Err(rule.exception_principals.span.holding(Unknown::new(
                    format!("a deny rule excepts `{group}`, and no input says whether `{email}` is in it"),
                    "add the input that lists the group's members",
                )));
            }
        }
        Ok(false)
    }

    /// Whether a rule leaves nobody out, so that granting a role to another identity is no way round.
    pub fn rule_names_everyone(&self, rule: &DenyRule) -> bool {
        matches!(self.rule_names(rule, Principal::Anonymous), Ok(true))
            && rule.exception_principals.known().is_some_and(Vec::is_empty)
    }

    /// Why a deny rule may keep `principal` from using all of a role on `target`.
    pub fn denial_within(
        &self,
        principal: Principal<'_>,
        target: &Target,
        role: &Terms,
    ) -> Option<UnknownValue> {
        let is_in_role = |pattern: &String| {
            let Some(parts @ [service, ..]) = parts(pattern) else { return false };
            match role.holds(&parts.join(".")) {
                Ok(holds) if !parts.contains(&"*") => holds,
                _ => role.may_be_for_service(service),
            }
        };
        let rule = self.setup.deny_rules.iter().find(|rule| {
            rule.denied_permissions.known().is_none_or(|denied| denied.iter().any(is_in_role))
                && !matches!(self.rule_applies_to(rule, target), Ok(false))
                && !matches!(self.rule_names(rule, principal), Ok(false))
        })?;
        let cause = format!("a deny rule may take away part of `{}`", role.role.shown());
        Some(
            rule.span.holding(Unknown::new(cause, "ask about one permission, with `--permission`")),
        )
    }

    /// Why a principal access boundary may refuse `principal`, whatever it is granted.
    pub fn boundary_around(&self, principal: Principal<'_>) -> Option<UnknownValue> {
        let own = match principal {
            _ if self.setup.bounded_principals.is_empty() => return None,
            Principal::Workload(identity) => self.pool_target(&identity.provider.pool()),
            Principal::Account(email) => Target::account(email),
            Principal::Pod(pod) => self.project(pod.pool.strip_suffix(".svc.id.goog")?),
            Principal::Anonymous => return None,
        };
        let set = self.setup.bounded_principals.iter().find(|set| {
            let scope = self.hierarchy().by_project_id(Target::written(set));
            set.known().is_none() || !matches!(self.contains(&scope, &own), Ok(false))
        })?;
        let cause =
            "a principal access boundary applies to the caller, and its rules are not modelled";
        Some(set.span.holding(Unknown::new(cause, "check that it lists the target's project")))
    }
}

impl Setup {
    /// An error for each deny rule that may refuse a token. A broker would give that token anyway.
    pub fn deny_rules_on_tokens(&self) -> impl Iterator<Item = Diagnostic> {
        let is_about_tokens = |pattern: &String| {
            Permission::ALL.iter().any(|permission| matches_permission(pattern, permission.name()))
        };
        (self.deny_rules.iter())
            .filter(move |rule| {
                rule.denied_permissions.known().is_none_or(|all| all.iter().any(is_about_tokens))
            })
            .map(|rule| {
                Diagnostic::error(&rule.span, "a broker would not honour this deny rule")
                    .help("narrow the bindings that it restricts, and leave it out".to_owned())
            })
    }
}

/// A deny policy writes `HOST/resource.verb`, with `*` for either of the last two.
fn matches_permission(pattern: &str, permission: &str) -> bool {
    let is_well_spelt = pattern
        .split_once(".googleapis.com/")
        .is_some_and(|(service, _)| service != "resourcemanager");
    match (parts(pattern), parts(permission)) {
        (Some(pattern), Some(asked)) if is_well_spelt => {
            pattern.into_iter().zip(asked).all(|(a, b)| a == b || a == "*")
        }
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::matches_permission as matches;

    #[test]
    fn permissions_are_spelt_with_their_hosts() {
        let set_policy = "resourcemanager.projects.setIamPolicy";
        assert!(matches("cloudresourcemanager.googleapis.com/projects.setIamPolicy", set_policy));
        assert!(matches("cloudresourcemanager.googleapis.com/projects.*", set_policy));
        assert!(!matches("cloudresourcemanager.googleapis.com/folders.*", set_policy));
        assert!(!matches("resourcemanager.googleapis.com/projects.setIamPolicy", set_policy));
        assert!(!matches(set_policy, set_policy));
        let edit = "iam.googleapis.com/workloadIdentityPools.update";
        assert!(matches("iam.googleapis.com/*.update", edit));
    }
}
