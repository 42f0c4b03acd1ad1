//! Create-time rules for the block that gives a provider its kind.

mod trust;

use url::Url;

use super::{Compiler, filled};
use crate::credential::{AwsRules, CredentialRules, OidcRules};
use crate::diagnostic::Diagnostic;
use crate::jose::KeySet;
use crate::names::is_number;
use crate::setup::{Aws, Oidc, ProviderKind, Setting};

impl Compiler<'_> {
    pub(super) fn credential(&mut self, kind: &ProviderKind) -> CredentialRules {
        match kind {
            ProviderKind::Oidc(oidc) => CredentialRules::Oidc(self.oidc(oidc)),
            ProviderKind::Aws(aws) => CredentialRules::Aws(self.aws(aws)),
            ProviderKind::X509(x509) => CredentialRules::X509(self.x509(x509)),
            ProviderKind::Saml(saml) => CredentialRules::Saml(self.saml(saml)),
            ProviderKind::TerraformRun => CredentialRules::TerraformRun,
        }
    }

    fn oidc(&mut self, oidc: &Oidc) -> OidcRules {
        if let Some(fault) = oidc.issuer_uri.known().and_then(|uri| issuer_fault(uri)) {
            self.error(&oidc.issuer_uri.span, format!("`issuer_uri` {fault}"));
        }
        if let Some(Setting { value: Ok(audiences), span }) = &oidc.allowed_audiences {
            self.check_limit(span, "allowed audiences", audiences.len(), 10);
            for audience in audiences {
                let span = span.find(audience).unwrap_or_else(|| span.clone());
                self.check_limit(&span, "characters in an audience", audience.chars().count(), 256);
                if audience.is_empty() {
                    self.error(&span, "an allowed audience is empty");
                }
            }
        }
        OidcRules {
            issuer_uri: oidc.issuer_uri.get().cloned(),
            allowed_audiences: oidc
                .allowed_audiences
                .as_ref()
                .map_or(Ok(Vec::new()), |list| list.get().cloned()),
            uploaded_keys: filled(oidc.jwks_json.as_ref()).map(|jwks| self.uploaded_keys(jwks)),
        }
    }

    fn uploaded_keys(&mut self, jwks: &Setting<String>) -> KeySet {
        let Some(json) = jwks.known() else { return KeySet::default() };
        let (keys, mut faults) = KeySet::parse(json.as_bytes()).unwrap_or_else(|error| {
            (KeySet::default(), vec![format!("the text is not a JWK set: {error}")])
        });
        if faults.is_empty() && keys.ids().len() == 0 {
            faults.push("there is no key".to_owned());
        }
        for fault in faults {
            // Point at the start only: the text may be a private key, given by mistake.
            self.problems
                .push(Diagnostic::error(&jwks.span.position(), format!("in `jwks_json`, {fault}")));
        }
        self.check_limit(&jwks.span.position(), "keys in `jwks_json`", keys.ids().len(), 8);
        keys
    }

    fn aws(&mut self, aws: &Aws) -> AwsRules {
        if let Some(id) = aws.account_id.known().filter(|id| id.len() != 12 || !is_number(id)) {
            self.error(
                &aws.account_id.span,
                format!("the AWS account id `{id}` must be 12 digits"),
            );
        }
        AwsRules {
            account_id: aws.account_id.get().cloned(),
            require_signed_target: aws.require_signed_target,
        }
    }
}

fn issuer_fault(uri: &str) -> Option<&'static str> {
    match Url::parse(uri) {
        _ if !uri.starts_with("https://") => Some("must start with `https://`"),
        // The URL parser forgives what the comparison with a token's `iss` would not.
        Ok(_) if uri.contains(char::is_whitespace) => Some("must not hold white space"),
        Ok(url)
            if url.query().is_some() || url.fragment().is_some() || !url.username().is_empty() =>
        {
            Some("must have no user, query or fragment")
        }
        Ok(url) if url.path().contains("/.well-known/") => Some("must end before `/.well-known/`"),
        Ok(_) => None,
        Err(_) => Some("is not a URL"),
    }
}
