//! A provider's `x509` and `saml` fields on the wire.

use chrono::Utc;
use federant_core::credential::saml::Metadata;
use federant_core::setup::{ProviderKind, Saml, Setting, X509};
use federant_core::source::Span;
use federant_core::wire::iam::ApiError;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{fields, wording};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct X509Body {
    trust_store: TrustStore,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct TrustStore {
    trust_anchors: Vec<Authority>,
    intermediate_cas: Vec<Authority>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Authority {
    pem_certificate: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct SamlBody {
    idp_metadata_xml: String,
}

impl X509Body {
    pub(super) fn read(self, origin: &Span) -> ProviderKind {
        let list = |authorities: Vec<Authority>| {
            let pems =
                authorities.into_iter().map(|one| origin.holding(one.pem_certificate).into());
            origin.holding(pems.collect()).into()
        };
        ProviderKind::X509(X509 {
            trust_anchors: list(self.trust_store.trust_anchors),
            intermediate_cas: list(self.trust_store.intermediate_cas),
        })
    }
}

impl SamlBody {
    pub(super) fn read(
        self,
        earlier: Option<&ProviderKind>,
        origin: &Span,
    ) -> Result<ProviderKind, ApiError> {
        let xml = self.idp_metadata_xml;
        let replaced = match earlier {
            Some(ProviderKind::Saml(saml)) => saml.idp_metadata_xml.known(),
            _ => None,
        };
        // A provider whose metadata has lapsed can still be disabled. The validator reports
        // metadata that cannot be read.
        if replaced != Some(&xml)
            && let Ok(metadata) = Metadata::parse(&xml)
        {
            let replaced = replaced.and_then(|xml| Metadata::parse(xml).ok());
            (metadata.check_upload(replaced.as_ref(), Utc::now()))
                .map_err(|cause| wording::invalid_because(cause.clone(), [cause].into_iter()))?;
        }
        Ok(ProviderKind::Saml(Saml { idp_metadata_xml: origin.holding(xml).into() }))
    }
}

pub(super) fn show_x509(x509: &X509) -> Value {
    let list = |pems: &Setting<Vec<Setting<String>>>| -> Value {
        pems.known()
            .into_iter()
            .flatten()
            .map(|pem| json!({"pemCertificate": pem.known()}))
            .collect()
    };
    let store = json!({"trustAnchors": list(&x509.trust_anchors), "intermediateCas": list(&x509.intermediate_cas)});
    json!({"x509": {"trustStore": fields::message([store])}})
}

pub(super) fn show_saml(saml: &Saml) -> Value {
    json!({"saml": {"idpMetadataXml": saml.idp_metadata_xml.known()}})
}
