//! Finds federated members that one resource adds and another removes at each apply.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use federant_core::setup::{Assumption, Reach};
use federant_core::source::{Located, Span};

use super::grants::Grant;
use super::{Extent, Resource};

#[derive(Default)]
pub(super) struct Overwrites {
    /// The first and the last resource that set all of a policy, or all of a role in it.
    setters: HashMap<(String, Option<String>), Vec<Rc<Claim>>>,
    claims: Vec<(String, Rc<Claim>)>,
}

struct Claim {
    address: String,
    span: Span,
    /// Each role, with its condition, and a federated member that has it.
    members: HashSet<(String, String)>,
}

impl Overwrites {
    pub(super) fn add(
        &mut self,
        target: String,
        resource: &Resource,
        extent: Extent,
        grants: &[Grant],
    ) -> Option<()> {
        let (mut members, mut role) = (HashSet::new(), None);
        for (binding, maybe_absent) in grants {
            let condition =
                binding.condition.as_ref().map_or(Some(""), |c| c.expression.known().map(|e| &**e));
            let terms = role.insert(format!(
                "{} {}",
                binding.role.known()?,
                condition.filter(|_| maybe_absent.is_none())?
            ));
            for member in
                binding.members.iter().filter(|member| Reach::of(member) == Reach::Federated)
            {
                members.insert((terms.clone(), member.known()?.clone()));
            }
        }
        // An export has no address, and shows the outcome.
        let address = Some(resource.address().to_owned()).filter(|address| !address.is_empty())?;
        let claim = Rc::new(Claim { address, span: resource.header.clone(), members });
        if extent != Extent::Member {
            let setters = self
                .setters
                .entry((target.clone(), role.filter(|_| extent == Extent::Role)))
                .or_default();
            setters.truncate(1);
            setters.push(Rc::clone(&claim));
        }
        self.claims.push((target, claim));
        Some(())
    }

    pub(super) fn conflicts(&self) -> Vec<Located<Assumption>> {
        let mut reported = HashSet::new();
        let conflicts = self.claims.iter().filter_map(|(target, claim)| {
            let setters = claim.members.iter().flat_map(|held| {
                let setters = [None, Some(held.0.clone())]
                    .map(|role| self.setters.get(&(target.clone(), role)));
                setters
                    .into_iter()
                    .flatten()
                    .flatten()
                    .filter(|setter| !setter.members.contains(held))
            });
            let setter = setters.min_by_key(|setter| &setter.address)?;
            reported.insert(&setter.address).then(|| {
                setter.span.holding(Assumption::Other(format!(
                    "`{}` removes the members that `{}` adds, so which hold depends on what was \
                     applied last; all are taken to hold. Use `_iam_member` for both",
                    setter.address, claim.address
                )))
            })
        });
        conflicts.collect()
    }
}
