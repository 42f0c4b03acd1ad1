//! Claims that are written down or made up, in place of a real token.

use federant_core::credential::{CredentialRules, parse_claims};
use federant_core::issuers::{
    AWS, NESTING, REGISTERED_CLAIMS, Role, SAML, SAML_ATTRIBUTES, Shape, X509, claim_value,
    insert_claim, nested_setting,
};
use federant_core::jose::Jwt;
use federant_core::policy::Provider;
use federant_core::text::{closest, quoted_list};
use serde_json::{Map, Value};

use crate::Redactor;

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
    pub(super) fn pairs(&self) -> impl Iterator<Item = (&str, &str)> {
        self.settings.iter().map(|(name, text)| (name.as_str(), text.as_str()))
    }

    pub(super) fn with_stand_ins(&self, redactor: &Redactor) -> Self {
        let mut copy = self.clone();
        copy.settings.iter_mut().for_each(|(_, text)| *text = redactor.with_stand_ins(text));
        if let Base::Claims(claims) = &mut copy.base {
            let mut pending: Vec<_> = claims.values_mut().collect();
            while let Some(claim) = pending.pop() {
                match claim {
                    Value::String(text) => *text = redactor.with_stand_ins(text),
                    Value::Array(items) => pending.extend(items),
                    Value::Object(fields) => pending.extend(fields.values_mut()),
                    _ => {}
                }
            }
        }
        copy
    }

    /// The usual ways in which a real token differs from a typical one, each with the options that
    /// ask for it.
    pub(super) fn variations(&self) -> Vec<(String, Self)> {
        let Base::Shape(shape) = self.base else { return Vec::new() };
        let (model, mut found) = (shape.model(), Vec::new());
        for other in Shape::all().filter(|other| other.model() == model) {
            found
                .push((format!("--as {other}"), Self { base: Base::Shape(other), ..self.clone() }));
        }
        // What a workload is called is no variation, but the form of its token and its branch are.
        let varied: Vec<_> = model.outline.kinds.iter().map(|(_, noun)| *noun).collect();
        for (part, _) in shape.unset(self.pairs()) {
            if part.role == Role::Switch && part.name != model.outline.switch
                || part.role == Role::Chosen && varied.contains(&part.noun)
            {
                for value in part.examples {
                    let mut other = self.clone();
                    other.settings.push((part.name.to_owned(), (*value).to_owned()));
                    found.push((format!("--set {}={value}", part.name), other));
                }
            }
        }
        found
    }

    /// The claims, with nothing filled in.
    pub fn claims(&self) -> Map<String, Value> {
        match &self.base {
            Base::Shape(shape) => shape.claims(self.pairs()),
            Base::Claims(claims) => {
                let mut claims = claims.clone();
                let is_jwt = claims.contains_key("sub");
                for (name, text) in self.pairs() {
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
            Base::Shape(shape) if [&AWS, &SAML, &X509].contains(&shape.model()) => return claims,
            Base::Shape(shape) => shape.issuer(trusted_issuer),
            Base::Claims(_) => trusted_issuer,
        };
        claims.entry("iss").or_insert(issuer.into());
        claims.entry("aud").or_insert(audience.into());
        claims
    }

    /// Says so if the judged `claims` have an issuer that is unusual for the shape, and was not set.
    pub(super) fn other_issuer(&self, shape: Shape, claims: &Map<String, Value>) -> Option<String> {
        let (issuer, usual) = (claims.get("iss")?.as_str()?, shape.model().shared_uris);
        let is_set = self.pairs().any(|(name, _)| name == "iss");
        (!usual.is_empty() && !usual.contains(&issuer) && !is_set).then(|| {
            let usual = quoted_list(usual);
            format!("Its issuer is taken to be the provider's, `{issuer}`, and not {usual}.")
        })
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
