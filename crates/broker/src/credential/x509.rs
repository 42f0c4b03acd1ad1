//! Client certificates: the handshake's own, with a path of signatures from a trust anchor.

use std::cell::Cell;
use std::time::Duration;

use federant_core::Time;
use federant_core::credential::{Certificate, Chain, TrustStore};
use federant_core::policy::Provider;
use federant_core::refusal::X509Fault;
use rustls::pki_types::{CertificateDer, TrustAnchor, UnixTime};
use webpki::{ALL_VERIFICATION_ALGS, EndEntityCert, Error, KeyUsage, VerifiedPath};

use super::verified::{Proof, Verified};

/// The certificates that a provider builds paths from.
pub(super) struct Authorities<'a> {
    anchors: Vec<&'a Certificate>,
    intermediates: Vec<&'a Certificate>,
    reads_subject: bool,
    /// Its key may sign a leaf under any issuer's name.
    danger_issuer: Option<&'a Certificate>,
}

impl<'a> Authorities<'a> {
    pub(super) fn new(
        provider: &Provider,
        store: &'a TrustStore,
        danger_issuer: Option<&'a Certificate>,
    ) -> Self {
        let [anchors, intermediates] = [&store.anchors, &store.intermediates]
            .map(|listed| listed.iter().map(|one| &one.value).collect());
        let reads_subject = provider.reads().may_read("assertion", "subject");
        Self { anchors, intermediates, reads_subject, danger_issuer }
    }

    /// A certificate is public, so it counts only from the client that signed the `handshake` with it.
    pub(super) fn verify(
        &self,
        token: &str,
        handshake: Option<&CertificateDer<'_>>,
        now: Time,
    ) -> Result<Verified, X509Fault> {
        let handshake = handshake.ok_or(X509Fault::NoHandshake)?;
        let chain = Chain::parse(token)?;
        if chain.leaf.der() != handshake.as_ref() {
            return Err(X509Fault::OtherCertificate { certificate: chain.leaf.to_string() });
        }
        let expires = self.check(&chain, now)?;
        let proof = Proof::X509 { chain: token.to_owned() };
        Ok(Verified::until(chain.leaf.claims(), proof, expires, now))
    }

    /// Looks for a path that meets every rule, and gives the time at which it expires.
    pub(super) fn check(&self, chain: &Chain, now: Time) -> Result<Time, X509Fault> {
        chain.check_leaf(now)?;
        if self.danger_issuer.is_some_and(|issuer| has_signed(issuer, &chain.leaf, now).is_ok()) {
            return Ok(chain.leaf.not_after());
        }
        let mut intermediates = self.intermediates.clone();
        intermediates.extend(&chain.others);
        self.find_path(chain, &intermediates, now).or_else(|error| {
            // The library does not say which certificate is at fault.
            let issuers = chain.likely_issuers(&self.anchors, &intermediates)?;
            self.check_issuers(chain, &issuers, now)?;
            Err(describe(error, &chain.leaf, &issuers))
        })
    }

    fn check_issuers(
        &self,
        chain: &Chain,
        issuers: &[&Certificate],
        now: Time,
    ) -> Result<(), X509Fault> {
        Chain::check_issuers(issuers, now)?;
        if self.reads_subject { chain.check_common_name(issuers) } else { Ok(()) }
    }

    fn find_path(
        &self,
        chain: &Chain,
        intermediates: &[&Certificate],
        now: Time,
    ) -> Result<Time, Error> {
        let (anchor_ders, intermediate_ders) = (ders(&self.anchors), ders(intermediates));
        let anchors = anchor_ders.iter().map(webpki::anchor_from_trusted_cert);
        let anchors = anchors.collect::<Result<Vec<_>, _>>()?;

        // The library ignores key usage, and all of a trust anchor but its name, key and name
        // constraints. If a path fails our rules, it goes on to the next.
        let expires = Cell::new(now);
        let check_path = |path: &VerifiedPath<'_>| {
            let anchor = anchors.iter().position(|anchor| std::ptr::eq(anchor, path.anchor()));
            let issuers: Option<Vec<&Certificate>> = (path.intermediate_certificates())
                .map(|used| intermediates.iter().copied().find(|ours| ours.der() == &*used.der()))
                .chain([anchor.and_then(|at| self.anchors.get(at).copied())])
                .collect();
            let issuers = issuers.filter(|issuers| self.check_issuers(chain, issuers, now).is_ok());
            let ends = issuers.ok_or(Error::UnknownIssuer)?.into_iter().map(Certificate::not_after);
            expires.set(ends.fold(chain.leaf.not_after(), Time::min));
            Ok(())
        };
        let leaf = CertificateDer::from(chain.leaf.der());
        verify_path(&(&leaf).try_into()?, &anchors, &intermediate_ders, now, &check_path)?;
        Ok(expires.get())
    }
}

/// Whether the key of `issuer` signed `leaf`, whichever issuer that names.
fn has_signed(issuer: &Certificate, leaf: &Certificate, now: Time) -> Result<(), Error> {
    let (issuer, leaf) = (issuer.der().into(), leaf.der().into());
    let leaf = EndEntityCert::try_from(&leaf)?;
    let anchor =
        TrustAnchor { subject: leaf.issuer().into(), ..webpki::anchor_from_trusted_cert(&issuer)? };
    verify_path(&leaf, &[anchor], &[], now, &|_| Ok(()))
}

fn verify_path(
    leaf: &EndEntityCert<'_>,
    anchors: &[TrustAnchor<'_>],
    intermediates: &[CertificateDer<'_>],
    now: Time,
    check_path: &dyn Fn(&VerifiedPath<'_>) -> Result<(), Error>,
) -> Result<(), Error> {
    let now = UnixTime::since_unix_epoch(Duration::from_secs(now.timestamp().unsigned_abs()));
    let usage = KeyUsage::client_auth();
    leaf.verify_for_usage(
        ALL_VERIFICATION_ALGS,
        anchors,
        intermediates,
        now,
        usage,
        None,
        Some(check_path),
    )
    .map(drop)
}

fn ders<'a>(certificates: &[&'a Certificate]) -> Vec<CertificateDer<'a>> {
    certificates.iter().map(|certificate| certificate.der().into()).collect()
}

fn describe(error: Error, leaf: &Certificate, issuers: &[&Certificate]) -> X509Fault {
    let path = std::iter::once(&leaf).chain(issuers).map(ToString::to_string).collect();
    let detail = match error {
        Error::InvalidSignatureForPublicKey
        | Error::UnsupportedSignatureAlgorithmForPublicKeyContext(_) => {
            return X509Fault::Signature { path };
        }
        Error::UnsupportedSignatureAlgorithmContext(_) => return X509Fault::Algorithm { path },
        Error::NameConstraintViolation => return X509Fault::NameConstraint { path },
        Error::RequiredEkuNotFoundContext(_) => {
            "an extended key usage lacks `clientAuth`".to_owned()
        }
        Error::UnsupportedCriticalExtension => "an unknown extension is marked critical".to_owned(),
        other => format!("a certificate is not valid ({other})"),
    };
    X509Fault::Invalid { path, detail }
}
