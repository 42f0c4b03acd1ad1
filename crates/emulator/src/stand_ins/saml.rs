//! A SAML identity provider. It writes XML in canonical form, so that the text is what is signed.

use aws_lc_rs::digest::{SHA256, digest};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use federant_core::issuers::SAML_ATTRIBUTES;
use indexmap::IndexMap;
use secrecy::SecretString;
use serde::Deserialize;

use super::claims::{Claims, required, validity};
use super::xml::escaped;
use crate::Error;
use crate::keys::SigningKey;

const SHAPE: &str = "saml:assertion";
const ID: &str = "_federant";
const DSIG: &str = "http://www.w3.org/2000/09/xmldsig#";
const EXCLUSIVE: &str = "http://www.w3.org/2001/10/xml-exc-c14n#";

/// `iss` and `aud` give the issuer and the audience.
pub(super) fn assertion(key: &SigningKey, claims: &Claims) -> Result<SecretString, Error> {
    let text = |name| escaped(&required(claims, name, SHAPE)?, false);
    let (issuer, audience, subject) = (text("iss")?, text("aud")?, text("subject")?);
    let (start, end) = validity(claims);
    let head = format!(
        "<Assertion xmlns=\"urn:oasis:names:tc:SAML:2.0:assertion\" ID=\"{ID}\" \
         IssueInstant=\"{start:?}\" Version=\"2.0\"><Issuer>{issuer}</Issuer>"
    );
    let rest = format!(
        "<Subject><NameID>{subject}</NameID>\
         <SubjectConfirmation Method=\"urn:oasis:names:tc:SAML:2.0:cm:bearer\">\
         <SubjectConfirmationData NotOnOrAfter=\"{end:?}\"></SubjectConfirmationData>\
         </SubjectConfirmation></Subject>\
         <Conditions NotBefore=\"{start:?}\" NotOnOrAfter=\"{end:?}\">\
         <AudienceRestriction><Audience>{audience}</Audience></AudienceRestriction></Conditions>\
         <AuthnStatement AuthnInstant=\"{start:?}\"><AuthnContext>\
         <AuthnContextClassRef>urn:oasis:names:tc:SAML:2.0:ac:classes:unspecified</AuthnContextClassRef>\
         </AuthnContext></AuthnStatement>{}</Assertion>",
        attributes(claims)?
    );
    let signature = signature(key, &format!("{head}{rest}"))?;
    Ok(BASE64_STANDARD.encode(format!("{head}{signature}{rest}")).into())
}

fn attributes(claims: &Claims) -> Result<String, Error> {
    let given = claims.get(SAML_ATTRIBUTES).map(IndexMap::<String, Vec<String>>::deserialize);
    let given = given.transpose().map_err(|_| {
        Error::Usage(format!("`{SAML_ATTRIBUTES}` must map each name to a list of strings"))
    })?;
    let mut xml = String::new();
    for (name, values) in given.iter().flatten() {
        xml += &format!("<Attribute Name=\"{}\">", escaped(name, true)?);
        for value in values {
            xml += &format!("<AttributeValue>{}</AttributeValue>", escaped(value, false)?);
        }
        xml += "</Attribute>";
    }
    Ok(if xml.is_empty() { xml } else { format!("<AttributeStatement>{xml}</AttributeStatement>") })
}

fn signature(key: &SigningKey, assertion: &str) -> Result<String, Error> {
    let hash = BASE64_STANDARD.encode(digest(&SHA256, assertion.as_bytes()));
    let signed_info = format!(
        "<SignedInfo xmlns=\"{DSIG}\">\
         <CanonicalizationMethod Algorithm=\"{EXCLUSIVE}\"></CanonicalizationMethod>\
         <SignatureMethod Algorithm=\"http://www.w3.org/2001/04/xmldsig-more#rsa-sha256\"></SignatureMethod>\
         <Reference URI=\"#{ID}\"><Transforms>\
         <Transform Algorithm=\"{DSIG}enveloped-signature\"></Transform>\
         <Transform Algorithm=\"{EXCLUSIVE}\"></Transform></Transforms>\
         <DigestMethod Algorithm=\"http://www.w3.org/2001/04/xmlenc#sha256\"></DigestMethod>\
         <DigestValue>{hash}</DigestValue></Reference></SignedInfo>"
    );
    let value = BASE64_STANDARD.encode(key.sign(signed_info.as_bytes())?);
    Ok(format!(
        "<Signature xmlns=\"{DSIG}\">{signed_info}<SignatureValue>{value}</SignatureValue></Signature>"
    ))
}
