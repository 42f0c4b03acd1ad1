//! Finds the members that one resource adds and another removes at each apply.

use std::collections::HashMap;
use std::rc::Rc;

use federant_core::setup::{Overwrite, Reach};
use federant_core::source::{Located, Span};
use indexmap::IndexMap;

use super::declared::{Extent, Resource};
use super::grants::Grant;

#[derive(Default)]
pub(super) struct Overwrites {
    /// The first and the last resource that set all of a policy, or all of a role in it.
    setters: HashMap<(String, Option<Terms>), Vec<Rc<Claim>>>,
    claims: Vec<Rc<Claim>>,
}

/// A role and its condition.
type Terms = (String, Option<String>);

/// What one resource puts into the policy of a target.
struct Claim {
    address: Located<String>,
    target: String,
    extent: Extent,
    /// The workloads and accounts among its members, with where each is written.
    members: IndexMap<(Terms, String), Span>,
}

impl Overwrites {
    pub(super) fn add(
        &mut self,
        target: String,
        resource: &Resource,
        extent: Extent,
        grants: &[Grant],
    ) {
        // An export has no address, and shows the outcome. What is not certain proves no conflict.
        if resource.address().is_empty()
            || grants.iter().any(|(_, maybe_absent)| maybe_absent.is_some())
        {
            return;
        }
        let (mut members, mut last_terms) = (IndexMap::new(), None);
        for (binding, _) in grants {
            let condition =
                binding.condition.as_ref().map(|it| it.expression.value.clone()).transpose();
            let (Some(role), Ok(condition)) = (binding.role.known(), condition) else { return };
            let terms = last_terms.insert((role.clone(), condition));
            for member in binding
                .members
                .iter()
                .filter(|it| !matches!(Reach::of(it), Reach::Group | Reach::Other))
            {
                let Some(text) = member.known() else { return };
                members.insert((terms.clone(), text.clone()), member.span.clone());
            }
        }
        let address = resource.header.holding(resource.address().to_owned());
        let claim = Rc::new(Claim { address, target: target.clone(), extent, members });
        if extent != Extent::Member {
            let setters = self
                .setters
                .entry((target, last_terms.filter(|_| extent == Extent::Role)))
                .or_default();
            setters.truncate(1);
            setters.push(Rc::clone(&claim));
        }
        self.claims.push(claim);
    }

    pub(super) fn conflicts(&self) -> Vec<Overwrite> {
        let mut conflicts = IndexMap::<_, Overwrite>::new();
        for claim in &self.claims {
            for (held @ (terms, member), span) in &claim.members {
                let keys = [None, Some(terms.clone())].map(|terms| (claim.target.clone(), terms));
                let mut setters = keys.iter().filter_map(|key| self.setters.get(key)).flatten();
                let Some(remover) = setters.find(|setter| !setter.members.contains_key(held))
                else {
                    continue;
                };
                let is_mutual = claim.extent != Extent::Member;
                let conflict = conflicts
                    .entry((remover.address.span.to_string(), &claim.target, is_mutual))
                    .or_insert_with(|| Overwrite {
                        remover: remover.address.clone(),
                        adder: claim.address.clone(),
                        is_mutual,
                        target: claim.target.clone(),
                        members: Vec::new(),
                    });
                conflict.members.push(span.holding(member.clone()));
            }
        }
        conflicts.into_values().collect()
    }
}
