//! Typical tokens, for people who have no real one at hand.

use std::collections::HashMap;
use std::fmt;
use std::str::FromStr;
use std::sync::{LazyLock, Mutex, PoisonError};

use regex::Regex;
use serde_json::{Map, Value};

use super::model::{Case, IssuerModel, Level, NESTING, Part, Piece, Settings, insert_claim};
use super::{SAML, SAML_ATTRIBUTES, nested_setting};
use crate::text::quoted_list;

/// A kind of token, such as `github:push`.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    name: &'static str,
    model: &'static IssuerModel,
    /// The parts that differ from the model's defaults.
    parts: Settings,
}

#[derive(Debug, thiserror::Error)]
#[error("there is no such shape; there are {}", quoted_list(Shape::names()))]
pub struct UnknownShape;

type Values = HashMap<&'static str, String>;

impl Shape {
    pub fn all() -> impl Iterator<Item = Self> {
        IssuerModel::all().flat_map(|model| {
            model.shapes.iter().map(move |&(name, parts)| Self { name, model, parts })
        })
    }

    /// The issuer's token in which every part has its default.
    pub fn of(model: &'static IssuerModel) -> Self {
        Self { name: model.id, model, parts: &[] }
    }

    pub fn names() -> Vec<&'static str> {
        Self::all().map(|shape| shape.name).collect()
    }

    pub fn model(self) -> &'static IssuerModel {
        self.model
    }

    /// The `iss` of such a token, when shown to a provider that trusts `trusted`. That is the
    /// provider's own issuer, which may be self-hosted, unless it is another product's or a slip.
    pub fn issuer(self, trusted: &str) -> &str {
        match IssuerModel::recognize(trusted, |_| false) {
            Some(own) if own == self.model => trusted,
            Some(_) => self.model.shared_uris.first().unwrap_or(&"https://kubernetes.default.svc"),
            None => self.model.meant_by(trusted).unwrap_or(trusted),
        }
    }

    /// The claims of such a token, without `iss`, `aud` and the times unless they are set.
    ///
    /// A setting names a claim, whose value is taken apart so that the claims that depend on it
    /// follow, or one of the model's parts, such as `branch` or `sub_format`. A claim that is set has
    /// exactly that value, even one that the issuer would never give.
    pub fn claims<'a>(
        self,
        settings: impl IntoIterator<Item = (&'a str, &'a str)>,
    ) -> Map<String, Value> {
        let (model, (set, verbatim)) = (self.model, self.read(settings));
        let mut claims = model.render(&|part| self.value(part, &set), |name| name != "aud");
        for (path, value) in verbatim {
            insert_claim(&mut claims, path, value);
        }
        claims
    }

    /// The parts that neither the settings nor the choice of shape gives, each with its value.
    pub fn unset<'a>(
        self,
        settings: impl IntoIterator<Item = (&'a str, &'a str)>,
    ) -> Vec<(&'static Part, String)> {
        let (set, _) = self.read(settings);
        let presets: Vec<_> = self.model.shapes.iter().flat_map(|(_, parts)| *parts).collect();
        let is_unset = |part: &&Part| {
            !set.contains_key(part.name) && presets.iter().all(|(name, _)| *name != part.name)
        };
        let unset = self.model.parts.iter().filter(is_unset);
        unset.map(|part| (part, self.value(part, &set).to_owned())).collect()
    }

    /// The parts that the settings give, and the claims that they give as they stand.
    fn read<'a>(
        self,
        settings: impl IntoIterator<Item = (&'a str, &'a str)>,
    ) -> (Values, Vec<(Vec<&'a str>, Value)>) {
        let model = self.model;
        let mut set = Values::new();
        let mut verbatim = Vec::new();
        let is_saml = *model == SAML;
        verbatim.extend(is_saml.then(|| (vec![SAML_ATTRIBUTES], Map::new().into())));
        for (name, text) in settings {
            if let Some(attribute) = nested_setting(name, text).filter(|_| is_saml) {
                verbatim.push(attribute);
                continue;
            }
            match (model.paths().find(|path| path.replace(NESTING, ".") == name), model.part(name))
            {
                (Some(path), _) => {
                    set.extend(self.take_apart(path, text, &set));
                    verbatim.push((path.split(NESTING).collect(), Value::from(text)));
                }
                (None, Some(part)) => drop(set.insert(part.name, text.to_owned())),
                (None, None) => verbatim.push((vec![name], claim_value(name, text))),
            }
        }
        (set, verbatim)
    }

    fn value<'a>(self, part: &Part, set: &'a Values) -> &'a str {
        let preset =
            self.parts.iter().find(|(name, _)| *name == part.name).map(|(_, value)| *value);
        // Another owner or repository must not pass for the default one by its id.
        let named = part.id_of.and_then(|name| self.model.part(name));
        let renamed =
            named.is_some_and(|name| set.get(name.name).is_some_and(|v| v != name.default_value()));
        let other_id = part.examples.last().copied().filter(|_| renamed);
        let given = set.get(part.name).map(String::as_str);
        given.or(preset).or(other_id).unwrap_or(part.default_value())
    }

    /// The parts that give the claim the value `text`, moving as few switches as possible.
    fn take_apart(self, path: &str, text: &str, set: &Values) -> Values {
        let mut cases = self.model.cases(path);
        cases.sort_by_key(|case| {
            let moved = |(switch, wanted): &&(&str, &str)| {
                self.model.part(switch).is_some_and(|switch| self.value(switch, set) != *wanted)
            };
            case.when.iter().filter(moved).count()
        });
        let fitting = |case: &Case| {
            let mut found = captures(case, text)?;
            found.extend(case.when.iter().map(|&(switch, value)| (switch, value.to_owned())));
            // An earlier case may hide this one.
            let value = |part: &'static Part| {
                found.get(part.name).map_or(self.value(part, set), String::as_str)
            };
            let gives = self.model.render_cases(&self.model.cases(path), &value)?;
            (gives == text).then_some(found)
        };
        // A workflow of another repository is a called one, and does not rename the caller's.
        let agrees = |found: &Values| {
            found.iter().all(|(part, value)| set.get(part).is_none_or(|earlier| earlier == value))
        };
        let mut fits = cases.iter().filter_map(fitting);
        let Some(first) = fits.next() else { return Values::new() };
        if agrees(&first) { first } else { fits.find(agrees).unwrap_or(first) }
    }
}

impl IssuerModel {
    /// What a token calls its owner or its workload.
    pub fn name_in(&self, level: Level, claims: &Map<String, Value>) -> Option<String> {
        let name = level.name?;
        let text = |claim: &str| claims.get(claim)?.as_str().filter(|text| !text.is_empty());
        if self.paths().chain(self.other_claims.iter().copied()).any(|path| path == name) {
            return text(name).map(str::to_owned);
        }
        self.paths().find_map(|path| {
            let text = text(path)?;
            self.cases(path).iter().find_map(|case| captures(case, text)?.remove(name))
        })
    }
}

/// The value of each of the case's parts in `text`.
fn captures(case: &Case, text: &str) -> Option<Values> {
    let pattern = case.pieces.iter().map(|piece| match piece {
        Piece::Text(text) => format!("({})", regex::escape(text)),
        Piece::Part(part) | Piece::Escaped(part) => format!("({})", part.regex()),
    });
    // The tables have only so many cases, and compiling one costs far more than matching it.
    static COMPILED: LazyLock<Mutex<HashMap<String, Option<Regex>>>> =
        LazyLock::new(Mutex::default);
    let mut compiled = COMPILED.lock().unwrap_or_else(PoisonError::into_inner);
    let regex = compiled
        .entry(pattern.collect())
        .or_insert_with_key(|it| Regex::new(&format!("^{it}$")).ok());
    let found = regex.as_ref()?.captures(text)?;
    let pieces = case.pieces.iter().zip(found.iter().skip(1));
    let parts = pieces.filter_map(|(piece, found)| match piece {
        Piece::Text(_) => None,
        Piece::Part(part) => Some((part.name, found?.as_str().to_owned())),
        Piece::Escaped(part) => Some((part.name, found?.as_str().replace("%3A", ":"))),
    });
    Some(parts.collect())
}

/// The value that `--set NAME=TEXT` means. Issuers send ids and most flags as strings, so only
/// times, lists and objects are read as JSON.
pub fn claim_value(name: &str, text: &str) -> Value {
    let is_json = matches!(name, "exp" | "iat" | "nbf") || text.starts_with(['[', '{']);
    is_json.then(|| serde_json::from_str(text).ok()).flatten().unwrap_or_else(|| text.into())
}

impl FromStr for Shape {
    type Err = UnknownShape;

    fn from_str(name: &str) -> Result<Self, UnknownShape> {
        Self::all().find(|shape| shape.name == name).ok_or(UnknownShape)
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}
