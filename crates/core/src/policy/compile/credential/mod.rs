//! Create-time rules for the block that gives a provider its kind.

mod trust;

use url::Url;

use super::{Compiler, filled};
use crate::credential::{AwsRules, CredentialRules, OidcRules};
use crate::diagnostic::{Code, Diagnostic};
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
        if let Setting { value: Ok(uri), span } = &oidc.issuer_uri {
            if !uri.starts_with("https://") {
                let problem = Diagnostic::error(span, "`issuer_uri` must start with `https://`");
                self.problems.push(problem.with_code(Code::IssuerNotHttps));
            } else if let Some(fault) = issuer_fault(uri) {
                self.error(span, format!("`issuer_uri` {fault}"));
            }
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
        // Point at the start only: the text may be a private key, given by mistake.
        let problem =
            |fault| Diagnostic::error(&jwks.span.position(), format!("in `jwks_json`, {fault}"));
        let (keys, mut faults) = match KeySet::parse(json.as_bytes()) {
            Ok(parsed) => parsed,
            Err(error) => {
                let problem = problem(format!("the text is not a JWK set: {error}"));
                self.problems.push(problem.with_code(Code::MalformedJwks));
                return KeySet::default();
            }
        };
        if faults.is_empty() && keys.ids().len() == 0 {
            faults.push("there is no key".to_owned());
        }
        self.problems.extend(faults.into_iter().map(problem));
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
