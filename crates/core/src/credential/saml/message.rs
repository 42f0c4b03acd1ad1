//! A document in the one shape in which what is signed and what is read cannot differ.
//!
//! ```text
//! Response            optional
//!   Signature         of the response
//!   Assertion         the only one in the document
//!     Signature       of the assertion; one of the two must be there
//! ```

use std::collections::HashSet;

use uppsala::{Document, NodeId};

use super::assertion::{self, Statement};
use super::signature::Signature;
use super::xml::{self, ASSERTION, Element, PROTOCOL, SIGNATURE, structure};
use crate::Time;
use crate::names::ProviderName;
use crate::refusal::SamlFault;
use crate::text::redacted;

const SUCCESS: &str = "urn:oasis:names:tc:SAML:2.0:status:Success";

/// The attributes by which the signature library finds an element, in any namespace.
const ID_ATTRIBUTES: [&str; 4] = ["ID", "Id", "id", "AssertionID"];

const ENCRYPTED: [&str; 3] = ["EncryptedAssertion", "EncryptedAttribute", "EncryptedID"];

/// Canonicalization repeats a namespace's name at every element that uses it.
const MAX_NAMESPACE_BYTES: usize = 256;

/// The largest token has room for about 2,700 tags of real attribute values.
const MAX_TAGS: usize = 4000;

/// The parser compares each attribute of an element with every other.
const MAX_ATTRIBUTES: usize = 100;

/// Having one says nothing about who wrote it.
pub struct Message<'x> {
    document: Document<'x>,
    assertion: NodeId,
    signatures: Vec<Signature>,
}

impl<'x> Message<'x> {
    pub fn parse(xml: &'x str) -> Result<Self, SamlFault> {
        let malformed = |detail: String| SamlFault::Format { detail };
        check_size(xml)?;
        let document = xml::parse(xml).map_err(malformed)?;
        let census = Census::of(&document)?;
        let root = Element::root(&document)
            .filter(|root| root.is((PROTOCOL, "Response")) || root.is((ASSERTION, "Assertion")))
            .ok_or_else(|| {
                malformed("its root is neither `Assertion` nor `Response`".to_owned())
            })?;
        let response = Some(root).filter(|root| root.local_name == "Response");
        // A refusal by the identity provider has no assertion, and is the better thing to report.
        response.map(check_status).transpose()?;

        let assertion = response.map_or(Ok(root), |root| root.one((ASSERTION, "Assertion")));
        let assertion = assertion.map_err(structure)?;
        if census.assertions > 1 {
            return Err(structure("it has more than one `Assertion`"));
        }

        let mut signatures = Vec::new();
        for (signed, name) in [(response, "Response"), (Some(assertion), "Assertion")] {
            let Some(signed) = signed else { continue };
            if signed.attribute("Version") != Some("2.0") {
                return Err(malformed(format!("the `Version` of its `{name}` is not 2.0")));
            }
            let signature = signed.at_most_one((SIGNATURE, "Signature")).map_err(structure)?;
            signatures.extend(signature.map(|it| Signature::check(it, signed, name)).transpose()?);
        }
        if census.signatures > signatures.len() {
            return Err(structure(
                "a `Signature` is not directly in the response or the assertion",
            ));
        }
        let assertion = assertion.id;
        Ok(Self { document, assertion, signatures })
    }

    pub fn document(&self) -> &Document<'x> {
        &self.document
    }

    /// Every signature in the document. Each claims to cover the whole assertion.
    pub fn signatures(&self) -> &[Signature] {
        &self.signatures
    }

    /// Applies Google's rules on what a document must say, and gives the time at which it expires.
    pub fn check(
        &self,
        entity_id: &str,
        provider: &ProviderName,
        now: Time,
    ) -> Result<Time, SamlFault> {
        let assertion = self.assertion()?;
        let response = Element::root(&self.document).filter(|root| root.id != assertion.id);
        Statement { assertion, response, now }.check(entity_id, &provider.token_audience())
    }

    /// The issuer that the assertion names.
    pub fn check_issuer(&self, entity_id: &str) -> Result<(), SamlFault> {
        assertion::check_issuer(self.assertion()?, entity_id)
    }

    /// The JSON object that mappings and conditions see as `assertion`.
    pub fn claims(&self) -> Result<String, SamlFault> {
        assertion::claims(self.assertion()?)
    }

    pub fn audiences(&self) -> Vec<String> {
        let conditions =
            self.assertion().into_iter().flat_map(|it| it.all((ASSERTION, "Conditions")));
        conditions.flat_map(Element::children).flat_map(assertion::audiences).collect()
    }

    fn assertion(&self) -> Result<Element<'_>, SamlFault> {
        Element::at(&self.document, self.assertion)
            .ok_or_else(|| structure("it has no `Assertion`"))
    }
}

/// What the whole document holds, wherever and in whichever namespace.
#[derive(Default)]
struct Census {
    assertions: usize,
    signatures: usize,
}

impl Census {
    fn of(document: &Document<'_>) -> Result<Self, SamlFault> {
        let mut census = Self::default();
        let mut ids = HashSet::new();
        let nodes = document.descendants(document.root());
        for element in nodes.into_iter().filter_map(|id| document.element(id)) {
            let name = &*element.name.local_name;
            census.assertions += usize::from(name == "Assertion");
            census.signatures += usize::from(name == "Signature");
            // To pass over an encrypted attribute would defeat a condition that excludes by it.
            if let Some(element) = ENCRYPTED.into_iter().find(|encrypted| *encrypted == name) {
                return Err(SamlFault::Encrypted { element });
            }
            for attribute in &element.attributes {
                let is_id = ID_ATTRIBUTES.contains(&&*attribute.name.local_name);
                if is_id && !ids.insert(&*attribute.value) {
                    let id = redacted(&attribute.value);
                    return Err(structure(format!("the id `{id}` is used twice")));
                }
            }
            let mut namespaces = element.namespace_declarations.iter();
            if namespaces.any(|(prefix, name)| prefix.len() + name.len() > MAX_NAMESPACE_BYTES) {
                return Err(structure("a namespace is longer than 256 bytes"));
            }
        }
        Ok(census)
    }
}

/// Bounds the work that a stranger can ask for before any signature is checked.
fn check_size(xml: &str) -> Result<(), SamlFault> {
    // No tag holds a `<`, and each attribute takes an `=`, two quotes and a name.
    let is_crowded = |tag: &&str| {
        tag.len() > 4 * MAX_ATTRIBUTES
            && tag.matches('=').count().min(tag.matches(['"', '\'']).count() / 2) > MAX_ATTRIBUTES
    };
    match xml.split('<').enumerate().find(|(before, tag)| *before > MAX_TAGS || is_crowded(tag)) {
        None => Ok(()),
        Some((..=MAX_TAGS, _)) => Err(structure("an element has more than 100 attributes")),
        Some(_) => Err(structure("it has more than 4000 tags")),
    }
}

fn check_status(response: Element<'_>) -> Result<(), SamlFault> {
    const CODE: xml::Name = (PROTOCOL, "StatusCode");
    let status = response.one((PROTOCOL, "Status")).and_then(|status| status.one(CODE));
    let code = status.map_err(|detail| SamlFault::Format { detail })?;
    if code.attribute("Value") == Some(SUCCESS) {
        return Ok(());
    }
    let codes = std::iter::once(code).chain(code.all(CODE).take(1));
    let status = codes.map(|code| redacted(code.attribute("Value").unwrap_or_default()));
    Err(SamlFault::Status { status: status.collect() })
}
