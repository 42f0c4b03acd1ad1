//! The nodes and the steps of the graph.

use std::collections::HashSet;
use std::fmt;

use federant_core::model::{Grant, Target};
use federant_core::names::PoolName;
use federant_core::setup::UnknownValue;

use super::method::Method;

/// Something that a workload can come to be.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Node {
    Account(Target),
    /// An account in `delegates`. Only its permissions to create tokens can be used.
    Delegate(Target),
    /// The holder of one permission on every account under a project, a folder or an organization.
    Accounts {
        scope: Target,
        permission: &'static str,
        method: Method,
        denials: Denials,
    },
    /// Whoever can grant any role on a target.
    Administrator(Target),
    /// Any identity of a pool.
    Pool(PoolName),
    /// Any pod of one of GKE's pools.
    Pods(String),
}

/// The deny rules that name someone, by their positions, each with whether that is certain.
pub(crate) type Denials = Vec<(usize, bool)>;

#[derive(Clone, Debug)]
pub(crate) struct Step<'a> {
    pub(crate) to: Node,
    pub(crate) method: Method,
    /// `None` where the step only spells out what the last one gave.
    pub(crate) grant: Option<&'a Grant>,
    /// A second grant that the method needs.
    pub(crate) with: Option<&'a Grant>,
    /// Why it may not work.
    pub(crate) unknown: Option<UnknownValue>,
}

impl Node {
    pub(crate) fn account(&self) -> Option<&Target> {
        if let Self::Account(account) | Self::Delegate(account) = self {
            Some(account)
        } else {
            None
        }
    }
}

impl Step<'_> {
    /// Whether it is what federation is for: the tokens of one account, by a role on that account.
    pub(crate) fn is_plain(&self) -> bool {
        self.method == Method::CreateToken && self.to.account().is_some()
    }

    /// What it lets its holder do, such as "create a key for any account of project acme".
    pub(crate) fn ability(&self) -> String {
        format!("{} {}", self.method.verb(), self.to)
    }

    /// The certain ones among `steps`, one for each thing that they lead to.
    pub(crate) fn abilities(steps: &[Self]) -> Vec<String> {
        let mut certain: Vec<_> = steps.iter().filter(|step| step.unknown.is_none()).collect();
        // Whoever can grant any role can do all the rest.
        if certain.iter().any(|step| step.method == Method::SetPolicy) {
            certain.retain(|step| step.method == Method::SetPolicy);
        }
        certain.sort_by_key(|step| step.method);
        let mut seen = HashSet::new();
        certain.retain(|step| seen.insert(step.to.to_string()));
        if certain.iter().any(|step| matches!(step.to, Node::Accounts { .. })) {
            certain.retain(|step| step.method != Method::StartBuild);
        }
        certain.into_iter().map(Self::ability).collect()
    }

    /// The step in words, unless it only names one of the accounts that the last step led to.
    pub(crate) fn told(&self, holder: &str) -> Option<String> {
        let object = match &self.to {
            Node::Account(it)
            | Node::Delegate(it)
            | Node::Administrator(it)
            | Node::Accounts { scope: it, .. } => Some(it),
            Node::Pool(_) | Node::Pods(_) => None,
        };
        let held = |grant: &Grant| {
            let place =
                (object != Some(&grant.target)).then(|| format!(" on {}", grant.target.quoted()));
            format!("`{}`{}", grant.role(), place.unwrap_or_default())
        };
        let grants: Vec<_> = self.grant.into_iter().chain(self.with).map(held).collect();
        match (grants.as_slice(), &self.to) {
            ([], Node::Account(_) | Node::Delegate(_) | Node::Accounts { .. }) => None,
            ([], _) => Some(format!("it can then {}", self.ability())),
            (grants, _) => {
                Some(format!("{holder} can {}, with {}", self.ability(), grants.join(" and ")))
            }
        }
    }
}

impl fmt::Display for Node {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Account(account) | Self::Delegate(account) => f.write_str(&account.quoted()),
            Self::Accounts { scope, .. } => write!(f, "any account in {}", scope.quoted()),
            Self::Administrator(target) => f.write_str(&target.quoted()),
            Self::Pool(pool) => write!(f, "the pool `{}`", pool.id()),
            Self::Pods(pool) => write!(f, "any identity of `{pool}`"),
        }
    }
}
