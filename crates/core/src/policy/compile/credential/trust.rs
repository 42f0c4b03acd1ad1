//! Create-time rules for the `x509` and `saml` blocks.

use crate::credential::saml::Metadata;
use crate::credential::{Certificate, NameKind, SamlRules, TrustStore, X509Rules, check_authority};
use crate::diagnostic::Diagnostic;
use crate::policy::compile::Compiler;
use crate::setup::{Saml, Setting, UnknownValue, X509};
use crate::source::{Located, Span};

const MAX_PEM_BYTES: usize = 32 << 10;
const MAX_METADATA_CHARACTERS: usize = 128 << 10;

/// The most that the signature library takes.
const MAX_SIGNING_RSA_BITS: usize = 8192;

impl Compiler<'_> {
    pub(super) fn x509(&mut self, x509: &X509) -> X509Rules {
        if x509.trust_anchors.known().is_some_and(Vec::is_empty) {
            self.error(
                &x509.trust_anchors.span,
                "`trust_store` needs at least one of `trust_anchors`",
            );
        }
        let anchors = self.authorities("trust anchors", &x509.trust_anchors, 3);
        let intermediates = self.authorities("intermediate CAs", &x509.intermediate_cas, 10);
        let trust_store =
            anchors.and_then(|anchors| Ok(TrustStore { anchors, intermediates: intermediates? }));
        X509Rules { trust_store }
    }

    fn authorities(
        &mut self,
        what: &str,
        list: &Setting<Vec<Setting<String>>>,
        limit: usize,
    ) -> Result<Vec<Located<Certificate>>, UnknownValue> {
        let pems = list.get()?;
        self.check_limit(&list.span, what, pems.len(), limit);
        // Every one is judged before an unknown one ends the matter. Messages point at the start
        // only: the text may hold a private key, given by mistake.
        let judge = |pem: &Setting<String>| Ok(self.authority(pem.get()?, &pem.span.position()));
        let judged: Vec<Result<_, UnknownValue>> = pems.iter().map(judge).collect();
        judged.into_iter().filter_map(Result::transpose).collect()
    }

    fn authority(&mut self, pem: &str, span: &Span) -> Option<Located<Certificate>> {
        self.check_limit(span, "bytes in `pem_certificate`", pem.len(), MAX_PEM_BYTES);
        let authority = (only_certificate(pem))
            .map_err(|fault| self.error(span, format!("`pem_certificate` cannot be used: {fault}")))
            .ok()?;
        if let Err(fault) = check_authority(&authority) {
            self.problems
                .push(Diagnostic::error(span, fault.to_string()).help(fault.remedy().to_owned()));
            return None;
        }
        let mut constraints = authority.name_constraints.iter();
        if let Some(NameKind::Other(kind)) =
            constraints.find(|kind| **kind != NameKind::DnsOrAddress)
        {
            let message = format!(
                "Federant cannot check the name constraints of `{authority}` on any {kind}, so it \
                 refuses every certificate below it that has one"
            );
            self.problems.push(Diagnostic::warning(span, message));
        }
        Some(span.holding(authority))
    }

    pub(super) fn saml(&mut self, saml: &Saml) -> SamlRules {
        // The text is too long to show.
        let span = saml.idp_metadata_xml.span.position();
        let metadata = saml.idp_metadata_xml.get().map(|xml| self.metadata(xml, &span));
        SamlRules { metadata, span }
    }

    fn metadata(&mut self, xml: &str, span: &Span) -> Metadata {
        let length = xml.chars().count();
        self.check_limit(span, "characters in `idp_metadata_xml`", length, MAX_METADATA_CHARACTERS);
        if length > MAX_METADATA_CHARACTERS {
            return Metadata::default();
        }
        let mut metadata = Metadata::parse(xml).unwrap_or_else(|fault| {
            self.error(span, format!("`idp_metadata_xml` cannot be used: {fault}"));
            Metadata::default()
        });
        self.check_limit(span, "signing certificates", metadata.certificates.len(), 3);
        let is_weak = |one: &mut Certificate| !one.key.is_accepted(MAX_SIGNING_RSA_BITS);
        for weak in metadata.certificates.extract_if(.., is_weak) {
            let message = format!(
                "the key of the signing certificate `{weak}` is {}, and only P-256, P-384 and RSA of \
                 2048 to 8192 bits are accepted",
                weak.key
            );
            self.error(span, message);
        }
        metadata
    }
}

fn only_certificate(pem: &str) -> Result<Certificate, String> {
    if pem.contains("PRIVATE KEY-----") {
        return Err("it holds a private key, which must stay with the authority".to_owned());
    }
    match <[_; 1]>::try_from(Certificate::all_from_pem(pem).map_err(|error| error.to_string())?) {
        Ok([only]) => Ok(only),
        Err(all) => {
            Err(format!("it holds {} certificates, and each needs its own entry", all.len()))
        }
    }
}
