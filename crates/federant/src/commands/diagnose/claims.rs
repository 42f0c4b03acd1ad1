//! Claims that are written down or made up, for the commands that take no real token.

use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use federant_core::Claims;
use federant_core::credential::CredentialRules;
use federant_core::issuers::{
    AWS, NESTING, REGISTERED_CLAIMS, SAML, SAML_ATTRIBUTES, Shape, X509, claim_value, insert_claim,
    nested_setting,
};
use federant_core::jose::Jwt;
use federant_core::policy::Provider;
use federant_core::text::{closest, redacted};
use federant_setup::text;
use serde_json::{Map, Value};

/// The arguments of which one must be given. A command may add its own, as `explain` does
/// `--token`.
pub(crate) const SOURCE: &str = "claims_source";

pub(crate) const HEADING: &str = "The credential";

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new(SOURCE).required(true))]
pub(crate) struct ClaimsArgs {
    /// A JSON object of claims; `-` reads standard input
    #[arg(long, value_name = "FILE", group = SOURCE, help_heading = HEADING)]
    claims: Option<PathBuf>,
    /// A typical token of this kind
    #[arg(long = "as", value_name = "SHAPE", group = SOURCE, help_heading = HEADING)]
    #[arg(value_parser = PossibleValuesParser::new(Shape::names()).try_map(|s| s.parse::<Shape>()))]
    shape: Option<Shape>,
    /// Sets a claim. With `--as`, the claims that depend on it follow, `sub` among them
    #[arg(long, value_name = "CLAIM=VALUE", value_parser = name_and_value, help_heading = HEADING)]
    set: Vec<(String, String)>,
}

impl ClaimsArgs {
    pub(crate) fn read(&self) -> anyhow::Result<Description> {
        let base = match (self.shape, &self.claims) {
            (Some(shape), _) => Base::Shape(shape),
            (None, Some(path)) => Base::Claims(read_claims(path)?),
            (None, None) => bail!("give `--claims` or `--as`"),
        };
        Ok(Description { base, settings: self.set.clone() })
    }
}

/// A credential as someone describes it.
#[derive(Clone)]
pub(crate) struct Description {
    pub(crate) base: Base,
    /// Of two with the same name, the later wins.
    pub(crate) settings: Vec<(String, String)>,
}

#[derive(Clone)]
pub(crate) enum Base {
    Shape(Shape),
    Claims(Map<String, Value>),
}

impl Description {
    /// The claims, with nothing filled in.
    pub(crate) fn claims(&self) -> Map<String, Value> {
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
    pub(crate) fn claims_for(&self, provider: &Provider) -> Map<String, Value> {
        match provider.credential() {
            Ok(CredentialRules::Oidc(rules)) => self.addressed(
                rules.issuer().unwrap_or_default(),
                &rules.usual_audience(provider.name()),
            ),
            _ => self.claims(),
        }
    }

    /// Like [`claims_for`](Self::claims_for), for a provider of which only these two are at hand.
    pub(crate) fn addressed(&self, trusted_issuer: &str, audience: &str) -> Map<String, Value> {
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

    /// A sentence for each setting that the shape's issuer would not know: probably a slip.
    pub(crate) fn strange_settings(&self) -> Vec<String> {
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

/// Its errors never quote the file, which may be a token given by mistake.
pub(super) fn read_claims(path: &Path) -> anyhow::Result<Map<String, Value>> {
    let json = read_private(path)?;
    if !json.trim_start().starts_with('{') {
        let held = if Jwt::parse(json.trim()).is_ok() { "a token, not a" } else { "no" };
        bail!("{} holds {held} JSON object of claims", path.display());
    }
    parse_claims(&json).with_context(|| format!("cannot read the claims in {}", path.display()))
}

pub(super) fn parse_claims(json: &str) -> serde_json::Result<Map<String, Value>> {
    Claims::parse(json).and_then(|_| serde_json::from_str(json))
}

/// Reads a file whose content may have been given in place of its name.
pub(super) fn read_private(path: &Path) -> anyhow::Result<String> {
    text::read_file_or_stdin(path).map_err(|error| {
        let name = path.to_string_lossy();
        if name.starts_with("eyJ") || name.starts_with('{') {
            anyhow::anyhow!(
                "give the name of a file, or `-` for standard input, not the content itself"
            )
        } else if name.contains("eyJ") {
            anyhow::anyhow!(redacted(&error.to_string()))
        } else {
            error.into()
        }
    })
}

fn name_and_value(argument: &str) -> Result<(String, String), &'static str> {
    match argument.split_once('=') {
        Some((name, value)) if !name.trim().is_empty() => {
            Ok((name.trim().to_owned(), value.to_owned()))
        }
        _ => Err("write a claim and its value, as in `repository=acme/app`"),
    }
}
