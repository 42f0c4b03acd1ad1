//! Who a workload is within its pool.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::member::{FederatedMember, Selector};
use crate::names::ProviderName;

/// The outcome of a provider's mapping. Bindings see this and nothing else of a credential.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Identity {
    pub provider: ProviderName,
    pub subject: String,
    pub groups: Option<Vec<String>>,
    /// Custom attributes, named without `attribute.`.
    pub attributes: Vec<(Arc<str>, String)>,
}

impl Identity {
    pub fn attribute(&self, name: &str) -> Option<&str> {
        self.attributes
            .iter()
            .find(|(mapped, _)| **mapped == *name)
            .map(|(_, value)| value.as_str())
    }

    /// The `principal://` member that names this identity alone.
    pub fn principal(&self) -> FederatedMember {
        FederatedMember {
            pool: self.provider.pool(),
            selector: Selector::Subject(self.subject.clone()),
        }
    }

    /// The bytes that count towards Google's limit on mapped attributes.
    pub(super) fn size(&self) -> usize {
        let groups = self.groups.iter().flatten().map(String::len);
        let attributes = self.attributes.iter().map(|(_, value)| value.len());
        self.subject.len() + groups.chain(attributes).sum::<usize>()
    }
}

impl fmt::Display for Identity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the subject `{}`", self.subject)?;
        if let Some(groups) = &self.groups {
            write!(f, ", google.groups {groups:?}")?;
        }
        self.attributes
            .iter()
            .try_for_each(|(name, value)| write!(f, ", attribute.{name} `{value}`"))
    }
}
