//! YAML as a tree that keeps each value's place and spelling.
//!
//! Typed deserialisation would stop at the first mistake, and would turn an unquoted account id
//! such as `012345678901` into a number.

mod parse;
mod plain;
mod reader;

use std::rc::Rc;

use federant_core::source::{Located, Span};

pub(crate) use parse::{REFERENCE, parse_pipeline, parse_unmerged};
pub use parse::{parse, parse_all};
pub(crate) use plain::Plain;
pub use reader::{Fields, Reader};

#[derive(Clone, Debug)]
pub struct Node {
    pub span: Span,
    pub content: Content,
}

/// Collections are shared, so that an alias costs nothing.
#[derive(Clone, Debug)]
pub enum Content {
    Null,
    Scalar { text: Rc<str>, quoted: bool },
    List(Rc<[Node]>),
    Map(Rc<[(Located<String>, Node)]>),
}

impl Node {
    /// The JSON that the node stands for, in which unquoted numbers and booleans are such.
    pub fn to_json(&self) -> serde_json::Value {
        match &self.content {
            Content::Null => serde_json::Value::Null,
            Content::Scalar { text, quoted } => match serde_json::from_str(text) {
                Ok(value @ (serde_json::Value::Number(_) | serde_json::Value::Bool(_)))
                    if !quoted =>
                {
                    value
                }
                _ => (**text).into(),
            },
            Content::List(items) => items.iter().map(Self::to_json).collect(),
            Content::Map(entries) => {
                entries.iter().map(|(key, value)| (key.value.clone(), value.to_json())).collect()
            }
        }
    }
}
