//! The one form of XML signature that SAML needs.
//!
//! The library that verifies knows all of XML Signature: it would read files, run XPath and XSLT,
//! and take SHA-1. It also finds some elements and attributes by their local names alone. So it is
//! only ever shown a signature that has exactly these parts.

use uppsala::NodeId;

use super::xml::{Element, SIGNATURE, structure};
use crate::refusal::SamlFault;
use crate::text::{quoted_list, redacted};

const EXCLUSIVE: &str = "http://www.w3.org/2001/10/xml-exc-c14n#";
const CANONICALIZATIONS: &[&str] =
    &[EXCLUSIVE, "http://www.w3.org/2001/10/xml-exc-c14n#WithComments"];
const ENVELOPED: &[&str] = &["http://www.w3.org/2000/09/xmldsig#enveloped-signature"];

const SIGNATURE_METHODS: &[&str] = &[
    "http://www.w3.org/2001/04/xmldsig-more#rsa-sha256",
    "http://www.w3.org/2001/04/xmldsig-more#rsa-sha384",
    "http://www.w3.org/2001/04/xmldsig-more#rsa-sha512",
    "http://www.w3.org/2001/04/xmldsig-more#ecdsa-sha256",
    "http://www.w3.org/2001/04/xmldsig-more#ecdsa-sha384",
    "http://www.w3.org/2001/04/xmldsig-more#ecdsa-sha512",
];

const DIGEST_METHODS: &[&str] = &[
    "http://www.w3.org/2001/04/xmlenc#sha256",
    "http://www.w3.org/2001/04/xmldsig-more#sha384",
    "http://www.w3.org/2001/04/xmlenc#sha512",
];

/// Canonicalization goes through these at every element. Identity providers list a handful.
const MAX_PREFIXES: usize = 12;
const MAX_PREFIX_LIST_BYTES: usize = 128;

/// A well-formed signature that is yet to be verified.
#[derive(Clone, Copy, Debug)]
pub struct Signature {
    pub node: NodeId,
    /// Its parent, which its only reference names.
    pub signed: NodeId,
    /// `Assertion` or `Response`.
    pub signed_name: &'static str,
}

impl Signature {
    pub(super) fn check(
        signature: Element<'_>,
        signed: Element<'_>,
        signed_name: &'static str,
    ) -> Result<Self, SamlFault> {
        // What `KeyInfo` says is never believed.
        let [info, value] = match parts(signature, ["SignedInfo", "SignatureValue", "KeyInfo"]) {
            Ok([info, value, _]) => [info, value],
            Err(_) => parts(signature, ["SignedInfo", "SignatureValue"])?,
        };
        let [canonicalization, method, reference] =
            parts(info, ["CanonicalizationMethod", "SignatureMethod", "Reference"])?;
        check_target(reference, signed, signed_name)?;
        let [transforms, digest_method, digest] =
            parts(reference, ["Transforms", "DigestMethod", "DigestValue"])?;
        let [enveloped, transform] = parts(transforms, ["Transform", "Transform"])?;

        check_algorithm(canonicalization, "CanonicalizationMethod", CANONICALIZATIONS)?;
        check_algorithm(method, "SignatureMethod", SIGNATURE_METHODS)?;
        check_algorithm(enveloped, "Transform", ENVELOPED)?;
        check_algorithm(transform, "Transform", CANONICALIZATIONS)?;
        check_algorithm(digest_method, "DigestMethod", DIGEST_METHODS)?;
        for number in [digest, value] {
            if number.children().next().is_some() || number.has_comment() {
                return Err(structure(format!("`{}` holds more than text", number.local_name)));
            }
        }
        Ok(Self { node: signature.id, signed: signed.id, signed_name })
    }
}

/// The children of `parent`, which must be exactly `names`.
fn parts<'a, const N: usize>(
    parent: Element<'a>,
    names: [&'static str; N],
) -> Result<[Element<'a>; N], SamlFault> {
    let children = <[_; N]>::try_from(parent.children().take(N + 1).collect::<Vec<_>>()).ok();
    let fit = |children: &[Element<'_>; N]| {
        children.iter().zip(names).all(|(child, name)| child.is((SIGNATURE, name)))
    };
    children.filter(fit).ok_or_else(|| {
        structure(format!("`{}` must hold just {}", parent.local_name, quoted_list(names)))
    })
}

fn check_target(reference: Element<'_>, signed: Element<'_>, name: &str) -> Result<(), SamlFault> {
    // Other characters could spell an XPointer.
    let is_plain = |id: &&str| {
        !id.is_empty()
            && id.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '-' | '.' | ':'))
    };
    let id = signed.attribute("ID").filter(is_plain);
    let id = id.ok_or_else(|| structure(format!("the signed `{name}` has no valid `ID`")))?;
    let uri = reference.sole_attribute("URI").unwrap_or_default();
    if uri.strip_prefix('#') == Some(id) {
        return Ok(());
    }
    Err(structure(format!(
        "the signature in the `{name}` refers to `{}`, not to its id",
        redacted(uri)
    )))
}

fn check_algorithm(
    method: Element<'_>,
    element: &'static str,
    accepted: &[&str],
) -> Result<(), SamlFault> {
    let actual = method.sole_attribute("Algorithm").unwrap_or_default();
    if !accepted.contains(&actual) {
        return Err(SamlFault::Algorithm { element, actual: redacted(actual) });
    }
    let is_prefix_list = |child: Element<'_>| {
        let list = child.sole_attribute("PrefixList");
        let list = list.filter(|list| list.split_whitespace().count() <= MAX_PREFIXES);
        child.is((EXCLUSIVE, "InclusiveNamespaces"))
            && list.is_some_and(|list| list.len() <= MAX_PREFIX_LIST_BYTES)
    };
    match method.children().all(is_prefix_list) {
        true => Ok(()),
        false => Err(structure(format!("`{element}` may hold only a short `InclusiveNamespaces`"))),
    }
}
