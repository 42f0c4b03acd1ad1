//! Claims that are written down or made up, in place of a real token.

use federant_core::credential::{CredentialRules, parse_claims};
use federant_core::issuers::{
    AWS, NESTING, REGISTERED_CLAIMS, SAML, SAML_ATTRIBUTES, Shape, X509, claim_value, insert_claim,
    nested_setting,
};
use federant_core::jose::Jwt;
use federant_core::policy::Provider;
use federant_core::symbols::Symbols;
use federant_core::text::{closest, quoted_list};
use serde_json::{Map, Value};

/// A credential as someone describes it.
#[derive(Clone)]
pub struct Description {
    pub base: Base,
    /// Of two with the same name, the later wins.
    pub settings: Vec<(String, String)>,
}

#[derive(Clone)]
pub enum Base {
    Shape(Shape),
    Claims(Map<String, Value>),
}

/// It never quotes the file, which may be a token given by mistake.
#[derive(Debug, thiserror::Error)]
pub enum ClaimsError {
    #[error("{0} holds a token, not a JSON object of claims")]
    Token(String),
    #[error("{0} holds no JSON object of claims")]
    NoObject(String),
    #[error("cannot read the claims in {0}: {1}")]
    Invalid(String, serde_json::Error),
}

impl Base {
    /// Reads the claims in `json`, the content of the file `name`.
    pub fn parse(name: String, json: &str) -> Result<Self, ClaimsError> {
        if json.trim_start().starts_with('{') {
            parse_claims(json).map(Self::Claims).map_err(|error| ClaimsError::Invalid(name, error))
        } else if Jwt::parse(json.trim()).is_ok() {
            Err(ClaimsError::Token(name))
        } else {
            Err(ClaimsError::NoObject(name))
        }
    }
}

impl Description {
    pub(super) fn of(shape: Shape, settings: &[(String, String)]) -> Self {
        Self { base: Base::Shape(shape), settings: settings.to_vec() }
    }

    pub(super) fn with_stand_ins(mut self, symbols: &Symbols) -> Self {
        self.settings.iter_mut().for_each(|(_, text)| *text = symbols.with_stand_ins(text));
        if let Base::Claims(claims) = &mut self.base {
            let mut pending: Vec<_> = claims.values_mut().collect();
            while let Some(claim) = pending.pop() {
                match claim {
                    Value::String(text) => *text = symbols.with_stand_ins(text),
                    Value::Array(items) => pending.extend(items),
                    Value::Object(fields) => pending.extend(fields.values_mut()),
                    _ => {}
                }
            }
        }
        self
    }

    /// The claims, with nothing filled in.
    pub fn claims(&self) -> Map<String, Value> {
        let settings = self.settings.iter().map(|(name, text)| (name.as_str(), text.as_str()));
        match &self.base {
            Base::Shape(shape) => shape.claims(settings),
            Base::Claims(claims) => {
                let mut claims = claims.clone();
                let is_jwt = claims.contains_key("sub");
                for (name, text) in settings {
                    let nested = nested_setting(name, text).filter(|_| !is_jwt);
                    let (path, value) =
                        nested.unwrap_or_else(|| (vec![name], claim_value(name, text)));
                    insert_claim(&mut claims, path, value);
                }
                claims
            }
        }
    }

    /// The claims, with the `iss` and `aud` that `provider` expects wherever they have none.
    pub fn claims_for(&self, provider: &Provider) -> Map<String, Value> {
        match provider.credential() {
            Ok(CredentialRules::Oidc(rules)) => self.addressed(
                rules.issuer().unwrap_or_default(),
                &rules.usual_audience(provider.name()),
            ),
            _ => self.claims(),
        }
    }

    /// Like [`claims_for`](Self::claims_for), for a provider of which only these two are at hand.
    pub fn addressed(&self, trusted_issuer: &str, audience: &str) -> Map<String, Value> {
        let mut claims = self.claims();
        let issuer = match self.base {
            Base::Shape(shape) if !is_oidc(shape) => return claims,
            Base::Shape(shape) => shape.issuer(trusted_issuer),
            Base::Claims(_) => trusted_issuer,
        };
        claims.entry("iss").or_insert(issuer.into());
        claims.entry("aud").or_insert(audience.into());
        claims
    }

    /// Sentences on what was made up, given the claims that were judged.
    pub(super) fn assumptions(&self, claims: &Map<String, Value>) -> Vec<String> {
        let Base::Shape(shape) = self.base else { return Vec::new() };
        let mut notes = Vec::new();
        let usual = shape.model().shared_uris;
        if let Some(issuer) = claims.get("iss").and_then(Value::as_str)
            && !usual.is_empty()
            && !usual.contains(&issuer)
            && self.settings.iter().all(|(name, _)| name != "iss")
        {
            let usual = quoted_list(usual);
            notes.push(format!(
                "Its issuer is taken to be the provider's, `{issuer}`, and not {usual}."
            ));
        }
        notes.extend(self.strange_settings());
        notes
    }

    /// A sentence for each setting that the shape's issuer would not know: probably a slip.
    pub fn strange_settings(&self) -> Vec<String> {
        let Base::Shape(shape) = self.base else { return Vec::new() };
        let model = shape.model();
        let parts = model.parts.iter().map(|part| part.name);
        let paths: Vec<_> = model.paths().map(|path| path.replace(NESTING, ".")).collect();
        let known: Vec<_> = model
            .claims()
            .into_iter()
            .chain(paths.iter().map(String::as_str))
            .chain(parts)
            .chain(REGISTERED_CLAIMS.iter().copied())
            .collect();
        let is_known = |name: &str| {
            known.iter().any(|it| {
                let is_open = model.open_ended || *it == SAML_ATTRIBUTES;
                name.strip_prefix(it)
                    .is_some_and(|rest| rest.is_empty() || (is_open && rest.starts_with('.')))
            }) || model.custom_claim_prefix.is_some_and(|prefix| name.starts_with(prefix))
        };
        let strange = self.settings.iter().filter(|(name, _)| !is_known(name));
        let sentences = strange.map(|(name, _)| {
            let hint =
                closest(name, known.iter().copied()).map(|it| format!(" Did you mean `{it}`?"));
            format!(
                "{} has no claim `{name}`; it was added as given.{}",
                model.name,
                hint.unwrap_or_default()
            )
        });
        sentences.collect()
    }
}

fn is_oidc(shape: Shape) -> bool {
    ![&AWS, &SAML, &X509].contains(&shape.model())
}
