//! A real credential, as `explain --token` is given it.

use anyhow::bail;
use federant_broker::OfflineCredential;
use federant_core::Time;
use federant_core::credential::CredentialRules;
use federant_core::jose::Jwt;
use federant_core::policy::Provider;
use federant_core::refusal::CredentialFault;
use federant_core::text::redacted;
use federant_core::wire::sts::token_type;
use serde_json::{Map, Value};

use super::claims::parse_claims;

pub(crate) struct Token {
    /// Empty if they cannot be read.
    pub(super) claims: Map<String, Value>,
    form: Form,
}

enum Form {
    /// Its signature is not kept, so nothing here could be replayed.
    Jwt {
        key_id: Result<String, CredentialFault>,
    },
    Offline(OfflineCredential),
}

impl Token {
    /// Also takes the reply in which GitHub, Azure or an executable source hands a token over.
    pub(crate) fn parse(text: &str) -> anyhow::Result<Self> {
        let reply = serde_json::from_str::<Value>(text).unwrap_or_default();
        let fields = ["value", "id_token", "saml_response", "access_token", "token"];
        let wrapped = fields.iter().find_map(|field| reply.get(field)).unwrap_or(&reply).as_str();
        let text = wrapped.unwrap_or(text).trim();
        if let Some(offline) = OfflineCredential::recognize(text)? {
            let claims = offline.claims().as_deref().map(parse_claims).transpose()?;
            return Ok(Self { claims: claims.unwrap_or_default(), form: Form::Offline(offline) });
        }
        // Terminals and editors wrap long lines.
        let text: String =
            text.strip_prefix("Bearer ").unwrap_or(text).split_whitespace().collect();
        if text.starts_with("%7B") {
            bail!(
                "only AWS can say who signed this request: describe the caller with `--as aws:role`"
            );
        } else if text.starts_with('{') {
            bail!("this is JSON, not a token: give claims with `--claims`");
        }
        let jwt = Jwt::parse(&text)?;
        jwt.claims()?;
        let key_id = jwt.key_id().map(str::to_owned);
        Ok(Self { claims: parse_claims(jwt.payload())?, form: Form::Jwt { key_id } })
    }

    pub(super) fn offline(&self) -> Option<&OfflineCredential> {
        match &self.form {
            Form::Offline(offline) => Some(offline),
            Form::Jwt { .. } => None,
        }
    }

    /// A sentence on what only a real exchange would check.
    pub(super) fn unchecked(&self) -> Option<&'static str> {
        match self.offline() {
            None => Some("The token's signature was not checked."),
            Some(OfflineCredential::Chain(_)) => {
                Some("The client is taken to prove the certificate's key in its TLS handshake.")
            }
            Some(OfflineCredential::Saml(_)) => None,
        }
    }

    /// For a JWT, only what would keep Google from even trying the signature.
    pub(super) fn fault(&self, provider: Option<&Provider>, now: Time) -> Option<CredentialFault> {
        let key_id = match &self.form {
            Form::Offline(offline) => return offline.fault(provider?, now),
            Form::Jwt { key_id: Err(fault) } => return Some(fault.clone()),
            Form::Jwt { key_id: Ok(key_id) } => key_id,
        };
        let rules = match provider?.credential().ok()? {
            CredentialRules::Oidc(rules) => rules,
            other @ (CredentialRules::X509(_) | CredentialRules::Saml(_)) => {
                return Some(other.wrong_type(token_type::JWT));
            }
            CredentialRules::Aws(_) | CredentialRules::TerraformRun => return None,
        };
        // An empty set stands for keys that are unknown.
        let keys =
            rules.uploaded_keys().filter(|keys| keys.ids().len() > 0 && !keys.contains(key_id))?;
        let known = keys.ids().map(str::to_owned).collect();
        Some(CredentialFault::KeyNotUploaded { key_id: redacted(key_id), known })
    }
}
