//! The graph read backwards: from an account to the grants by which outsiders come to be it.

use federant_core::member::Member;
use federant_core::model::{Grant, Grantee, Target};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Node, Spread};

impl<'a> Spread<'a> {
    /// The grants to pools and to the public that lead to `account`, or may.
    pub(crate) fn grants_leading_to(&self, account: &Target) -> Vec<&'a Grant> {
        let is_for_outsiders = |grant: &&Grant| {
            matches!(
                grant.grantee,
                Grantee::Member(
                    Member::Federated(_) | Member::AllUsers | Member::AllAuthenticatedUsers
                )
            )
        };
        let mut first_steps = Vec::new();
        for grant in self.model.grants().iter().filter(is_for_outsiders) {
            first_steps.extend(self.steps_by(grant).into_iter().map(|step| (grant, step.to)));
        }

        let mut pending = Vec::from_iter(first_steps.iter().map(|(_, node)| node.clone()));
        let (mut seen, mut before) =
            (FxHashSet::default(), FxHashMap::<Node, Vec<Node>>::default());
        while let Some(node) = pending.pop() {
            if seen.insert(node.clone()) {
                for step in self.steps_from(&node).iter() {
                    before.entry(step.to.clone()).or_default().push(node.clone());
                    pending.push(step.to.clone());
                }
            }
        }

        let (mut pending, mut leading) =
            (vec![Node::Account(account.clone())], FxHashSet::default());
        while let Some(node) = pending.pop() {
            pending.extend(before.remove(&node).unwrap_or_default());
            leading.insert(node);
        }
        first_steps.retain(|(_, node)| leading.contains(node));
        first_steps.into_iter().map(|(grant, _)| grant).collect()
    }
}
