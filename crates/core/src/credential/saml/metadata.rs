//! What a provider takes from `idp_metadata_xml`.

use chrono::{Months, TimeDelta};

use super::xml::{self, Element, METADATA, SIGNATURE, from_base64};
use crate::Time;
use crate::credential::Certificate;
use crate::text::quoted_list;

#[derive(Debug, Default)]
pub struct Metadata {
    pub entity_id: String,
    /// The signing certificates. There are several while one replaces another.
    pub certificates: Vec<Certificate>,
}

impl Metadata {
    /// The error is a clause about the text.
    pub fn parse(text: &str) -> Result<Self, String> {
        const ENTITY: xml::Name = (METADATA, "EntityDescriptor");
        let document = xml::parse(text)?;
        let entity = match Element::root(&document) {
            Some(root) if root.is(ENTITY) => root,
            Some(root) if root.is((METADATA, "EntitiesDescriptor")) => root.one(ENTITY)?,
            _ => return Err("it is not a SAML 2.0 `EntityDescriptor`".to_owned()),
        };
        let entity_id = entity.attribute("entityID").map(str::trim).filter(|id| !id.is_empty());
        let entity_id = entity_id.ok_or("`EntityDescriptor` has no `entityID`")?.to_owned();

        // AD FS also lists keys for its other roles, and for encryption.
        let keys = entity.one((METADATA, "IDPSSODescriptor"))?.all((METADATA, "KeyDescriptor"));
        let mut certificates = Vec::new();
        for key in keys.filter(|key| key.attribute("use").is_none_or(|usage| usage == "signing")) {
            let certificate = certificate(key)?;
            if !certificates.contains(&certificate) {
                certificates.push(certificate);
            }
        }
        if certificates.is_empty() {
            return Err("`IDPSSODescriptor` has no signing certificate".to_owned());
        }
        Ok(Self { entity_id, certificates })
    }

    /// Google's rules for the moment at which metadata is uploaded, perhaps over the `replaced`.
    pub fn check_upload(&self, replaced: Option<&Self>, now: Time) -> Result<(), String> {
        if let Some(fault) = self.too_far_ahead(now).next().or_else(|| self.lapse(now)) {
            return Err(fault);
        }
        let in_use: Vec<_> = replaced.into_iter().flat_map(|old| old.unexpired(now)).collect();
        let is_kept = |old: &&Certificate| {
            self.unexpired(now).any(|new| new.public_key() == old.public_key())
        };
        match in_use.is_empty() || in_use.iter().any(is_kept) {
            true => Ok(()),
            false => Err(format!(
                "the new metadata must keep one of the unexpired signing keys, {}; upload metadata \
                 with the old and the new key first",
                quoted_list(in_use)
            )),
        }
    }

    pub(super) fn too_far_ahead(&self, now: Time) -> impl Iterator<Item = String> {
        self.certificates.iter().filter_map(move |certificate| {
            let (event, at, limit) = if certificate.not_before - now > TimeDelta::days(7) {
                ("starts", certificate.not_before, "7 days")
            } else if now.checked_add_months(Months::new(25 * 12))? < certificate.not_after {
                ("ends", certificate.not_after, "25 years")
            } else {
                return None;
            };
            Some(format!(
                "the signing certificate `{certificate}` {event} at {at:?}, and Google's limit is {limit} from now"
            ))
        })
    }

    pub(super) fn lapse(&self, now: Time) -> Option<String> {
        let end =
            self.certificates.iter().map(Certificate::not_after).max().filter(|end| *end < now)?;
        Some(format!("the last signing certificate in `idp_metadata_xml` expired at {end:?}"))
    }

    fn unexpired(&self, now: Time) -> impl Iterator<Item = &Certificate> {
        self.certificates.iter().filter(move |certificate| certificate.not_after >= now)
    }
}

/// Any certificates after the first are those of its issuers, who must not sign assertions.
fn certificate(key: Element<'_>) -> Result<Certificate, String> {
    let data = key.one((SIGNATURE, "KeyInfo"))?.all((SIGNATURE, "X509Data"));
    let first = data.flat_map(|data| data.all((SIGNATURE, "X509Certificate"))).next();
    let text = first.ok_or("a signing key has no `X509Certificate`")?.text();
    let der = from_base64(&text).ok_or("an `X509Certificate` is not base64")?;
    Certificate::from_der(&der)
        .map_err(|error| format!("an `X509Certificate` cannot be read: {error}"))
}
