//! Google's rules for a client's certificate chain. Signatures are the broker's part.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use chrono::TimeDelta;

use super::Certificate;
use super::unknown::known;
use crate::Time;
use crate::diagnostic::Diagnostic;
use crate::refusal::{Refusal, X509Fault};
use crate::setup::UnknownValue;
use crate::source::Located;

/// Counting the leaf and the trust anchor.
const MAX_DEPTH: usize = 5;
const MAX_LEAF_LIFETIME: TimeDelta = TimeDelta::days(390);
const MAX_NAME_CONSTRAINTS: usize = 10;
const MAX_RSA_BITS: usize = 4096;

#[derive(Debug)]
pub struct X509Rules {
    pub(crate) trust_store: Result<TrustStore, UnknownValue>,
}

/// It holds only the certificates that passed the create-time rules.
#[derive(Debug)]
pub struct TrustStore {
    pub anchors: Vec<Located<Certificate>>,
    pub intermediates: Vec<Located<Certificate>>,
}

impl X509Rules {
    pub fn trust_store(&self) -> Result<&TrustStore, Refusal> {
        known(&self.trust_store)
    }

    /// Whether every certificate that this provider accepts is one that `other` accepts, if that
    /// is known. Intermediates make no difference, since a client can send its own.
    pub fn trusts_no_more_than(&self, other: &Self) -> Option<bool> {
        let (ours, theirs) = (self.trust_store().ok()?, other.trust_store().ok()?);
        let is_theirs = |anchor: &Certificate| theirs.anchors.iter().any(|a| a.value == *anchor);
        Some(ours.anchors.iter().all(|anchor| is_theirs(&anchor.value)))
    }

    pub(crate) fn date_problems(&self, now: Time) -> Vec<Diagnostic> {
        let all = self.trust_store.iter().flat_map(|s| s.anchors.iter().chain(&s.intermediates));
        all.filter_map(|Located { value, span }| {
            Some(Diagnostic::warning(span, check_time(value, now).err()?.to_string()))
        })
        .collect()
    }
}

/// The certificates of a subject token.
#[derive(Debug)]
pub struct Chain {
    pub leaf: Certificate,
    /// In any order. None of them is trusted for being here.
    pub others: Vec<Certificate>,
}

impl Chain {
    /// Reads a JSON list of certificates in base64 DER, the leaf first.
    pub fn parse(token: &str) -> Result<Self, X509Fault> {
        let malformed = |detail: String| X509Fault::Format { detail };
        let encoded: Vec<String> = serde_json::from_str(token)
            .map_err(|_| malformed("it is not a JSON list of strings".to_owned()))?;
        // This also bounds the paths that a stranger can make the verifier try.
        if encoded.len() > MAX_DEPTH {
            return Err(X509Fault::Depth { depth: encoded.len() });
        }
        let mut certificates = encoded.iter().zip(1..).map(|(text, number)| {
            let der = (BASE64_STANDARD.decode(text))
                .map_err(|_| malformed(format!("item {number} is not base64")))?;
            Certificate::from_der(&der)
                .map_err(|error| malformed(format!("item {number} cannot be read: {error}")))
        });
        let leaf = certificates.next().ok_or_else(|| malformed("it is empty".to_owned()))??;
        Ok(Self { leaf, others: certificates.collect::<Result<_, _>>()? })
    }

    /// The subject token for `certificates`, of which the first is the leaf.
    pub fn token<'a>(certificates: impl IntoIterator<Item = &'a Certificate>) -> String {
        let encoded = certificates.into_iter().map(|one| BASE64_STANDARD.encode(one.der()));
        serde_json::Value::from_iter(encoded).to_string()
    }

    /// The rules for the leaf alone.
    pub fn check_leaf(&self, now: Time) -> Result<(), X509Fault> {
        let leaf = &self.leaf;
        let lifetime = leaf.not_after - leaf.not_before;
        let certificate = || leaf.to_string();
        check_any(leaf)?;
        check_time(leaf, now)?;
        if leaf.is_authority {
            Err(X509Fault::LeafIsAuthority { certificate: certificate() })
        } else if !leaf.may_sign {
            Err(X509Fault::Usage { certificate: certificate(), lacks: "digitalSignature" })
        } else if lifetime > MAX_LEAF_LIFETIME {
            let days = (lifetime + TimeDelta::days(1) - TimeDelta::seconds(1)).num_days();
            Err(X509Fault::Lifetime { certificate: certificate(), days })
        } else {
            Ok(())
        }
    }

    /// The rules for the authorities of one path, from the leaf's issuer up to the trust anchor.
    pub fn check_issuers(issuers: &[&Certificate], now: Time) -> Result<(), X509Fault> {
        if issuers.len() >= MAX_DEPTH {
            return Err(X509Fault::Depth { depth: issuers.len() + 1 });
        }
        for (issuer, below) in issuers.iter().zip(0..) {
            check_authority(issuer)?;
            check_time(issuer, now)?;
            if let Some(allowed) = issuer.path_length.filter(|allowed| *allowed < below) {
                return Err(X509Fault::PathLength { certificate: issuer.to_string(), allowed });
            }
        }
        Ok(())
    }

    /// X.509 binds only the alternative names to name constraints. Where the subject decides who
    /// gets in, an authority that is limited to some domains could then name anybody.
    pub fn check_common_name(&self, issuers: &[&Certificate]) -> Result<(), X509Fault> {
        let Some(name) = self.leaf.common_name() else { return Ok(()) };
        match issuers.iter().find(|issuer| !issuer.permits_name(name)) {
            None => Ok(()),
            Some(authority) => Err(X509Fault::CommonName {
                certificate: self.leaf.to_string(),
                authority: authority.to_string(),
            }),
        }
    }

    /// The path that the names suggest, for putting a refusal into words.
    pub fn likely_issuers<'a>(
        &'a self,
        anchors: &[&'a Certificate],
        intermediates: &[&'a Certificate],
    ) -> Result<Vec<&'a Certificate>, X509Fault> {
        let mut issuers = Vec::new();
        loop {
            let last = issuers.last().copied().unwrap_or(&self.leaf);
            if let Some(anchor) = anchors.iter().find(|anchor| last.names_as_issuer(anchor)) {
                issuers.push(anchor);
                return Ok(issuers);
            }
            let mut unused = intermediates.iter().filter(|other| !issuers.contains(other));
            let next = unused.find(|other| last.names_as_issuer(other));
            issuers.push(next.ok_or_else(|| X509Fault::Untrusted {
                certificate: last.to_string(),
                issuer: last.issuer.to_string(),
                anchors: anchors.iter().map(ToString::to_string).collect(),
            })?);
        }
    }
}

/// The rules for an authority that hold at any time.
pub(crate) fn check_authority(authority: &Certificate) -> Result<(), X509Fault> {
    let certificate = || authority.to_string();
    let count = authority.name_constraints.len();
    check_any(authority)?;
    if !authority.is_authority {
        Err(X509Fault::NotAnAuthority { certificate: certificate() })
    } else if !authority.may_certify {
        Err(X509Fault::Usage { certificate: certificate(), lacks: "keyCertSign" })
    } else if count > MAX_NAME_CONSTRAINTS {
        Err(X509Fault::TooManyNameConstraints { certificate: certificate(), count })
    } else {
        Ok(())
    }
}

fn check_any(any: &Certificate) -> Result<(), X509Fault> {
    let certificate = || any.to_string();
    if !any.is_version_3 {
        Err(X509Fault::Version { certificate: certificate() })
    } else if !any.key.is_accepted(MAX_RSA_BITS) {
        Err(X509Fault::Key { certificate: certificate(), key: any.key.to_string() })
    } else if !any.may_serve_clients {
        Err(X509Fault::Usage { certificate: certificate(), lacks: "clientAuth" })
    } else {
        Ok(())
    }
}

fn check_time(certificate: &Certificate, now: Time) -> Result<(), X509Fault> {
    if certificate.is_valid_at(now) {
        return Ok(());
    }
    let Certificate { not_before, not_after, .. } = *certificate;
    Err(X509Fault::Time { certificate: certificate.to_string(), not_before, not_after, now })
}
