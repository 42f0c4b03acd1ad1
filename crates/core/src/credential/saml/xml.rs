//! A strict way to read XML: no DTD, exact namespaces, and whole texts.

use base64::Engine;
use base64::alphabet::STANDARD;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use uppsala::{Document, NodeId, NodeKindTag, Parser};

use crate::refusal::SamlFault;
use crate::text::redacted;

/// An element's namespace and local name.
pub(super) type Name = (&'static str, &'static str);

pub(super) const ASSERTION: &str = "urn:oasis:names:tc:SAML:2.0:assertion";
pub(super) const METADATA: &str = "urn:oasis:names:tc:SAML:2.0:metadata";
pub(super) const PROTOCOL: &str = "urn:oasis:names:tc:SAML:2.0:protocol";
pub(super) const SIGNATURE: &str = "http://www.w3.org/2000/09/xmldsig#";

/// SAML nests about ten deep, and canonicalization recurses.
const MAX_DEPTH: u32 = 32;

/// Without a DTD there are no entities but XML's own five.
pub(super) fn parse(xml: &str) -> Result<Document<'_>, String> {
    let parser = Parser::new().with_forbid_dtd(true).with_max_depth(MAX_DEPTH);
    let xml = xml.trim_start_matches('\u{feff}').trim_start();
    parser.parse(xml).map_err(|error| match xml.contains("<!DOCTYPE") {
        true => "it has a DTD".to_owned(),
        false => format!("it is not XML ({})", redacted(&error.to_string())),
    })
}

#[derive(Clone, Copy)]
pub(super) struct Element<'a> {
    document: &'a Document<'a>,
    pub(super) id: NodeId,
    namespace: &'a str,
    pub(super) local_name: &'a str,
}

impl<'a> Element<'a> {
    pub(super) fn root(document: &'a Document<'a>) -> Option<Self> {
        Self::at(document, document.document_element()?)
    }

    pub(super) fn at(document: &'a Document<'a>, id: NodeId) -> Option<Self> {
        let (namespace, _prefix, local_name) = document.element_qname_parts(id)?;
        Some(Self { document, id, namespace: namespace.unwrap_or_default(), local_name })
    }

    pub(super) fn is(self, (namespace, local_name): Name) -> bool {
        self.local_name == local_name && self.namespace == namespace
    }

    /// An attribute without a prefix. The parser's plain getter takes one of any namespace.
    pub(super) fn attribute(self, name: &str) -> Option<&'a str> {
        self.document.get_attribute_exact(self.id, None, name)
    }

    /// The attribute, if that is also what the plain getter gives.
    pub(super) fn sole_attribute(self, name: &str) -> Option<&'a str> {
        self.attribute(name)
            .filter(|value| self.document.get_attribute(self.id, name) == Some(value))
    }

    pub(super) fn children(self) -> impl Iterator<Item = Self> {
        self.document.children_iter(self.id).filter_map(move |id| Self::at(self.document, id))
    }

    pub(super) fn all(self, name: Name) -> impl Iterator<Item = Self> {
        self.children().filter(move |child| child.is(name))
    }

    pub(super) fn at_most_one(self, name: Name) -> Result<Option<Self>, String> {
        let mut found = self.all(name);
        match (found.next(), found.next()) {
            (first, None) => Ok(first),
            _ => Err(format!("`{}` has more than one `{}`", self.local_name, name.1)),
        }
    }

    pub(super) fn one(self, name: Name) -> Result<Self, String> {
        self.at_most_one(name)?.ok_or_else(|| format!("`{}` has no `{}`", self.local_name, name.1))
    }

    /// All the text within. Signatures do not cover comments, so one must never end a text.
    pub(super) fn text(self) -> String {
        self.document.text_content_deep(self.id)
    }

    pub(super) fn has_comment(self) -> bool {
        let kind = |id| self.document.node_kind_tag_of(id);
        self.document.children_iter(self.id).any(|id| kind(id) == Some(NodeKindTag::Comment))
    }
}

/// Identity providers break their lines, and scripts use either alphabet.
pub(super) fn from_base64(text: &str) -> Option<Vec<u8>> {
    const BASE64: GeneralPurpose = GeneralPurpose::new(
        &STANDARD,
        GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
    );
    let tidied =
        || text.split_ascii_whitespace().collect::<String>().replace('-', "+").replace('_', "/");
    BASE64.decode(text).or_else(|_| BASE64.decode(tidied())).ok()
}

pub(super) fn structure(detail: impl Into<String>) -> SamlFault {
    SamlFault::Structure { detail: detail.into() }
}
