//! Lenient access to a pipeline's YAML. Its platform, not Federant, judges what is malformed.

use federant_core::source::Located;

use crate::yaml::{Content, Node};

impl Node {
    pub(crate) fn pairs(&self) -> &[(Located<String>, Node)] {
        match &self.content {
            Content::Map(entries) => entries,
            _ => &[],
        }
    }

    pub(crate) fn get(&self, key: &str) -> Option<&Node> {
        self.pairs().iter().find(|(name, _)| name.value == key).map(|(_, node)| node)
    }

    /// GitHub ignores case in the names of inputs, secrets and variables.
    pub(crate) fn get_any_case(&self, key: &str) -> Option<&Node> {
        let entry = self.pairs().iter().find(|(name, _)| name.value.eq_ignore_ascii_case(key));
        entry.map(|(_, node)| node)
    }

    pub(crate) fn scalar(&self) -> Option<&str> {
        match &self.content {
            Content::Scalar { text, .. } => Some(text),
            _ => None,
        }
    }

    pub(crate) fn text_at(&self, key: &str) -> Option<&str> {
        self.get(key)?.scalar()
    }

    /// The items of a list. One value may stand for a list of it.
    pub(crate) fn one_or_many(&self) -> &[Node] {
        match &self.content {
            Content::List(items) => items,
            Content::Null => &[],
            _ => std::slice::from_ref(self),
        }
    }

    pub(crate) fn list_at(&self, key: &str) -> &[Node] {
        self.get(key).map_or(&[], Node::one_or_many)
    }
}
