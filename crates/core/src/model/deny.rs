//! Deny policies, which refuse whatever any grant says.

use super::{Known, Model, Principal, Target, any, both, unless};
use crate::member::Member;
use crate::roles::Permission;
use crate::setup::{DenyRule, Setting};
use crate::{Diagnostic, Setup};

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
            Ok(list.get()?.iter().any(|pattern| matches_permission(pattern, permission)))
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
        both(lists(&rule.denied_principals), lists(&rule.exception_principals).map(|is| !is))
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
    let parts = |text: &'_ str| {
        let (service, rest) =
            text.split_once(".googleapis.com/").or_else(|| text.split_once('.'))?;
        let (resource, verb) = rest.rsplit_once('.')?;
        let service = if service == "cloudresourcemanager" { "resourcemanager" } else { service };
        Some([service, resource, verb].map(str::to_owned))
    };
    match (parts(pattern), parts(permission)) {
        (Some(pattern), Some(asked)) => pattern.iter().zip(&asked).all(|(a, b)| a == b || a == "*"),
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
        let edit = "iam.googleapis.com/workloadIdentityPools.update";
        assert!(matches("iam.googleapis.com/*.update", edit));
    }
}
