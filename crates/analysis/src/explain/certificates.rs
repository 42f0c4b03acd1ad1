//! The credential stage of X.509 and SAML providers.

use federant_core::Refusal;
use federant_core::credential::CredentialRules;
use federant_core::diagnostic::Code;
use federant_core::refusal::{SamlFault, X509Fault};
use federant_core::setup::ProviderKind;
use federant_core::source::Span;
use federant_core::wire::sts::token_type;

use super::answer::{Diagnosis, Kind};
use super::query::Exchange;
use super::request::Credential;
use super::words::sentence;

/// What the claims cannot show.
pub(super) fn obstacle(exchange: &Exchange<'_>) -> Option<Refusal> {
    let rules = exchange.provider.compiled.credential().ok()?;
    let unknown_trust = match rules {
        CredentialRules::X509(rules) => rules.trust_store().err(),
        CredentialRules::Saml(rules) => rules.metadata().err(),
        _ => return None,
    };
    let has = |claim| exchange.claims.contains_key(claim);
    match exchange.credential {
        Credential::Token(..) | Credential::Presented { .. } => unknown_trust,
        other if other.typical().is_none() => None,
        _ if has("arn") => Some(rules.wrong_type(token_type::AWS).into()),
        _ if has("sub") => Some(rules.wrong_type(token_type::JWT).into()),
        _ => None,
    }
}

pub(super) fn passed(exchange: &Exchange<'_>, rules: &CredentialRules) -> String {
    let source = match rules {
        CredentialRules::Saml(rules) => match rules.metadata() {
            Ok(metadata) => format!("signed by `{}` for this provider", metadata.entity_id),
            Err(_) => "signed by the identity provider".to_owned(),
        },
        _ => "issued under one of the trust anchors".to_owned(),
    };
    match exchange.credential {
        Credential::Token(..) | Credential::Presented { .. } => source,
        _ => format!("taken to be {source}"),
    }
}

pub(super) fn x509(exchange: &Exchange<'_>, fault: &X509Fault) -> Diagnosis {
    let (reason, concerns_trust) = match fault {
        X509Fault::Untrusted { .. } => (Code::Issuer, true),
        X509Fault::Signature { .. } => (Code::NotVerified, true),
        X509Fault::Time { not_after, now, .. } if not_after < now => (Code::Expired, false),
        X509Fault::Time { .. } => (Code::NotYetValid, false),
        _ => (Code::Certificate, false),
    };
    let place = trust(exchange).filter(|_| concerns_trust);
    Diagnosis::mistake(reason, fault.to_string()).fix(sentence(fault.remedy())).at(place.as_ref())
}

pub(super) fn saml(exchange: &Exchange<'_>, fault: &SamlFault) -> Diagnosis {
    let (reason, concerns_trust) = match fault {
        SamlFault::Issuer { .. } => (Code::Issuer, true),
        SamlFault::Signature { .. } | SamlFault::CertificateTime { .. } => (Code::UnknownKey, true),
        SamlFault::Unsigned | SamlFault::Algorithm { .. } | SamlFault::Altered { .. } => {
            (Code::NotVerified, false)
        }
        SamlFault::Audience { .. } => (Code::Audience, false),
        SamlFault::Time { at, now, .. } if at < now => (Code::Expired, false),
        SamlFault::Time { .. } => (Code::NotYetValid, false),
        // Google may well take these two.
        SamlFault::Encrypted { .. } | SamlFault::Unsupported => {
            return Diagnosis::new(Kind::Unknown, Code::UnreadableAssertion, fault.to_string())
                .fix(sentence(fault.remedy()));
        }
        _ => (Code::Assertion, false),
    };
    let place = trust(exchange).filter(|_| concerns_trust);
    let diagnosis = Diagnosis::mistake(reason, fault.to_string()).at(place.as_ref());
    match reason {
        Code::Expired => diagnosis
            .fix(exchange.query.credential.advice_on_age("Get a new assertion for each exchange.")),
        _ => diagnosis.fix(sentence(fault.remedy())),
    }
}

/// The expression for a name that the certificate has. SPIFFE's, for one, have no common name.
pub(super) fn certificate_name(exchange: &Exchange<'_>) -> &'static str {
    let has = |claim, path| exchange.claims.get(claim).and_then(|it| it.pointer(path)).is_some();
    match (has("subject", "/dn/cn"), has("san", "/uri"), has("san", "/dns")) {
        (false, true, _) => "assertion.san.uri",
        (false, false, true) => "assertion.san.dns",
        _ => "assertion.subject.dn.cn",
    }
}

/// Where the provider says whom it trusts. The text there is too long to show.
fn trust(exchange: &Exchange<'_>) -> Option<Span> {
    match exchange.written.kind.known()? {
        ProviderKind::X509(x509) => Some(x509.trust_anchors.span.position()),
        ProviderKind::Saml(saml) => Some(saml.idp_metadata_xml.span.position()),
        _ => None,
    }
}
