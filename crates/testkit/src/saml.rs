//! A SAML identity provider.
//!
//! It writes XML that is already in canonical form, so it signs with no XML library, and shares
//! nothing with the product's. An edit to that XML must keep it canonical: attributes in order, no
//! empty-element tags, and each namespace declared where it is first used.

use aws_lc_rs::digest::{self, digest};
use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::signature::{ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use rcgen::SigningKey;

use crate::certificates::{Certified, DAY, Draft, rsa_key};
use crate::now;

pub const SAML2: &str = "urn:ietf:params:oauth:token-type:saml2";
pub const ENTITY_ID: &str = "https://idp.acme.example/saml";

const ASSERTION: &str = "urn:oasis:names:tc:SAML:2.0:assertion";
const DSIG: &str = "http://www.w3.org/2000/09/xmldsig#";
const EXCLUSIVE: &str = "http://www.w3.org/2001/10/xml-exc-c14n#";

/// The time that many seconds from now.
pub fn instant(seconds: i64) -> String {
    format!("{:?}", chrono::DateTime::from_timestamp_secs(now() + seconds).unwrap())
}

/// An unsigned assertion for `provider`, valid for five minutes. The subject is in the groups
/// `builders` and `web`.
pub fn assertion(provider: &str, subject: &str) -> String {
    let (start, end) = (instant(0), instant(300));
    format!(
        r#"<saml:Assertion xmlns:saml="{ASSERTION}" ID="_assertion" IssueInstant="{start}" Version="2.0">
<saml:Issuer>{ENTITY_ID}</saml:Issuer>
<saml:Subject>
<saml:NameID>{subject}</saml:NameID>
<saml:SubjectConfirmation Method="urn:oasis:names:tc:SAML:2.0:cm:bearer"><saml:SubjectConfirmationData NotOnOrAfter="{end}" Recipient="https://sts.googleapis.com/v1/token"></saml:SubjectConfirmationData></saml:SubjectConfirmation>
</saml:Subject>
<saml:Conditions NotBefore="{start}" NotOnOrAfter="{end}"><saml:AudienceRestriction><saml:Audience>https://iam.googleapis.com/{provider}</saml:Audience></saml:AudienceRestriction></saml:Conditions>
<saml:AuthnStatement AuthnInstant="{start}" SessionNotOnOrAfter="{end}"><saml:AuthnContext><saml:AuthnContextClassRef>urn:oasis:names:tc:SAML:2.0:ac:classes:Kerberos</saml:AuthnContextClassRef></saml:AuthnContext></saml:AuthnStatement>
<saml:AttributeStatement>
<saml:Attribute Name="department"><saml:AttributeValue>platform</saml:AttributeValue></saml:Attribute>
<saml:Attribute Name="groups"><saml:AttributeValue>builders</saml:AttributeValue><saml:AttributeValue>web</saml:AttributeValue></saml:Attribute>
</saml:AttributeStatement>
</saml:Assertion>"#
    )
}

/// An unsigned response around `assertion`.
pub fn response(assertion: &str) -> String {
    format!(
        r#"<samlp:Response xmlns:samlp="urn:oasis:names:tc:SAML:2.0:protocol" ID="_response" IssueInstant="{}" Version="2.0">
<saml:Issuer xmlns:saml="{ASSERTION}">{ENTITY_ID}</saml:Issuer>
<samlp:Status><samlp:StatusCode Value="urn:oasis:names:tc:SAML:2.0:status:Success"></samlp:StatusCode></samlp:Status>
{assertion}
</samlp:Response>"#,
        instant(0)
    )
}

pub fn token(xml: &str) -> String {
    BASE64_STANDARD.encode(xml)
}

/// The metadata of an identity provider with these signing certificates, in base64.
pub fn metadata(certificates: impl IntoIterator<Item = String>) -> String {
    let key = |certificate: String| {
        format!(r#"<md:KeyDescriptor use="signing">{}</md:KeyDescriptor>"#, key_info(&certificate))
    };
    format!(
        r#"<?xml version="1.0" encoding="UTF-8"?>
<md:EntityDescriptor xmlns:md="urn:oasis:names:tc:SAML:2.0:metadata" xmlns:ds="{DSIG}" entityID="{ENTITY_ID}">
<md:IDPSSODescriptor protocolSupportEnumeration="urn:oasis:names:tc:SAML:2.0:protocol">{}</md:IDPSSODescriptor>
</md:EntityDescriptor>"#,
        certificates.into_iter().map(key).collect::<String>()
    )
}

/// The `saml` block of a provider in a `federant.yaml`, on one line.
pub fn saml_block(metadata: &str) -> String {
    format!("saml: {{idp_metadata_xml: {}}}", serde_json::Value::from(metadata))
}

fn key_info(certificate: &str) -> String {
    format!(
        "<ds:KeyInfo><ds:X509Data><ds:X509Certificate>{certificate}</ds:X509Certificate></ds:X509Data></ds:KeyInfo>"
    )
}

/// A signing certificate, with a key that is RSA or on P-256.
#[derive(Clone)]
pub struct Signer(pub Certified);

impl Signer {
    pub fn rsa() -> Self {
        Self(Draft::client("Acme SSO").with_key(rsa_key()).valid(-DAY, 365 * DAY).self_signed())
    }

    pub fn ec(name: &str) -> Self {
        Self(Draft::client(name).self_signed())
    }

    pub fn metadata(&self) -> String {
        metadata([self.0.base64()])
    }

    /// Puts a signature after the `Issuer` of the root of `xml`.
    pub fn sign(&self, xml: &str) -> String {
        self.sign_with(xml, |signed_info| signed_info)
    }

    /// The same, with a change to `SignedInfo` before it is signed.
    pub fn sign_with(&self, xml: &str, change: impl FnOnce(String) -> String) -> String {
        let is_rsa = self.0.key().is_compatible(&rcgen::PKCS_RSA_SHA256);
        let method = if is_rsa { "rsa-sha256" } else { "ecdsa-sha256" };
        let id =
            xml.split(" ID=\"").nth(1).and_then(|rest| rest.split('"').next()).unwrap_or_default();
        let hash = BASE64_STANDARD.encode(digest(&digest::SHA256, xml.as_bytes()));
        let signed_info = change(format!(
            r##"<ds:SignedInfo xmlns:ds="{DSIG}"><ds:CanonicalizationMethod Algorithm="{EXCLUSIVE}"></ds:CanonicalizationMethod><ds:SignatureMethod Algorithm="http://www.w3.org/2001/04/xmldsig-more#{method}"></ds:SignatureMethod><ds:Reference URI="#{id}"><ds:Transforms><ds:Transform Algorithm="{DSIG}enveloped-signature"></ds:Transform><ds:Transform Algorithm="{EXCLUSIVE}"></ds:Transform></ds:Transforms><ds:DigestMethod Algorithm="http://www.w3.org/2001/04/xmlenc#sha256"></ds:DigestMethod><ds:DigestValue>{hash}</ds:DigestValue></ds:Reference></ds:SignedInfo>"##
        ));
        let value = BASE64_STANDARD.encode(match is_rsa {
            true => self.0.key().sign(signed_info.as_bytes()).unwrap(),
            // XML wants the two numbers side by side, not in DER.
            false => {
                let key = self.0.key().serialized_der();
                let key = EcdsaKeyPair::from_pkcs8(&ECDSA_P256_SHA256_FIXED_SIGNING, key).unwrap();
                key.sign(&SystemRandom::new(), signed_info.as_bytes()).unwrap().as_ref().to_vec()
            }
        });
        let signature = format!(
            r#"<ds:Signature xmlns:ds="{DSIG}">{signed_info}<ds:SignatureValue>{value}</ds:SignatureValue>{}</ds:Signature>"#,
            key_info(&self.0.base64())
        );
        xml.replacen("</saml:Issuer>", &format!("</saml:Issuer>{signature}"), 1)
    }
}
