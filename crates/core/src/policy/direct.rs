//! The binding stage for roles that a workload holds on a resource itself, with no account between.

use std::sync::Arc;

use super::Identity;
use super::bindings::{Caller, Entry, Index, Terms};
use crate::Time;
use crate::cel::{Expression, Scope};
use crate::roles::Permissions;
use crate::setup::Binding;

/// A role that a workload holds, and the member through which it does.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DirectGrant {
    pub member: String,
    pub role: String,
}

/// What `bindings` give to `identity`, narrowest member first. As on an account, a binding that is
/// invalid or unknown in any part binds nobody.
pub fn direct_grants(bindings: &[Binding], identity: &Identity, now: Time) -> Vec<DirectGrant> {
    let mut index = Index::default();
    for (binding, terms) in bindings.iter().filter_map(|binding| Some((binding, terms(binding)?))) {
        for text in binding.members.iter().filter_map(|member| member.known()) {
            if let Ok(member) = text.parse() {
                let entry = Entry { member: text.as_str().into(), terms: Arc::clone(&terms) };
                index.insert(member, entry);
            }
        }
    }
    (index.matching(Caller::Workload { pool: &identity.provider.pool(), identity }).into_iter())
        .filter(|entry| entry.terms.unmet(now).is_none())
        .map(|entry| DirectGrant {
            member: entry.member.to_string(),
            role: entry.terms.role.clone(),
        })
        .collect()
}

fn terms(binding: &Binding) -> Option<Arc<Terms>> {
    let condition = match &binding.condition {
        Some(condition) => {
            Some(Arc::new(Expression::compile(condition.expression.known()?, Scope::Binding).ok()?))
        }
        None => None,
    };
    let role = binding.role.known()?.clone();
    Some(Arc::new(Terms { role, permissions: Permissions::default(), condition }))
}
