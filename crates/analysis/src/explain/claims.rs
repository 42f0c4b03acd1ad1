//! Finds the claim that an expression was meant to read.

use std::collections::VecDeque;

use federant_core::diagnostic::Fix;
use federant_core::policy::GROUPS;
use federant_core::text::closest;
use serde_json::{Map, Value};

use super::advice::Proposal;
use super::change::Change;
use super::query::Exchange;
use super::words::field;

/// As Google's default mapping gives `attribute.aws_role`.
pub(super) const AWS_ROLE: &str = "assertion.arn.extract('{account_arn}assumed-role/') + \
     'assumed-role/' + assertion.arn.extract('assumed-role/{role_name}/')";

/// A claim that an expression reads and the token lacks.
pub(super) struct Missing {
    /// Such as `assertion.repositry`.
    pub(super) written: String,
    /// What it probably misspells.
    pub(super) meant: Option<String>,
}

impl Missing {
    /// For `claim`, which `expression` reads.
    pub(super) fn new(exchange: &Exchange<'_>, expression: &str, claim: &str) -> Self {
        Self::dotted(exchange, expression).unwrap_or_else(|| {
            let meant = misspelt(exchange, claim).map(|name| field("assertion", name));
            Self { written: field("assertion", claim), meant }
        })
    }

    /// A claim whose name CEL takes for a path, or for a sum, unless it stands in brackets.
    pub(super) fn dotted(exchange: &Exchange<'_>, expression: &str) -> Option<Self> {
        exchange.claims.keys().find_map(|name| {
            let (written, meant) = (format!("assertion.{name}"), field("assertion", name));
            let is_odd = name.contains(['.', '/', '-', ':']);
            (is_odd && expression.contains(&written))
                .then_some(Self { written, meant: Some(meant) })
        })
    }

    /// `expression` with the claim that was meant, and a sentence that says so.
    pub(super) fn respelt(&self, expression: &str) -> Option<(String, String)> {
        let Self { written, meant: Some(meant) } = self else { return None };
        Some((
            expression.replace(written, meant),
            format!("Write `{meant}` in place of `{written}`."),
        ))
    }

    /// The first that the mapping of `key` reads.
    pub(super) fn in_mapping(exchange: &Exchange<'_>, key: &str) -> Option<Self> {
        let expression = exchange.mapping(key)?;
        let mut read = expression.reads().fields("assertion");
        let claim = read.find(|claim| !exchange.claims.contains_key(*claim))?;
        Some(Self::new(exchange, expression.text(), claim))
    }

    /// The advice to correct the spelling in the mapping of `key`.
    pub(super) fn mend_mapping(&self, exchange: &Exchange<'_>, key: &str) -> Option<Fix> {
        let Self { written, meant: Some(meant) } = self else { return None };
        let mended = exchange.mapping(key)?.text().replace(written, meant);
        let text = format!("In the mapping of `{key}`, write `{meant}` in place of `{written}`.");
        Some(Proposal::new(exchange, [Change::map(key, &mended)]).correcting().advise(text))
    }
}

/// The token's claim that `claim` misspells. A claim that the issuer has in other tokens is spelt right.
fn misspelt<'a>(exchange: &Exchange<'a>, claim: &str) -> Option<&'a str> {
    if exchange.issuer_has(claim) || claim.len() <= 3 {
        return None;
    }
    let names = || exchange.query.claims.keys().map(String::as_str);
    let shortened = || names().filter(|name| name.starts_with(claim)).min_by_key(|name| name.len());
    closest(claim, names()).or_else(shortened)
}

/// An expression that would give `key` this value for the caller.
pub(super) fn source_for(exchange: &Exchange<'_>, key: &str, value: &str) -> Option<String> {
    let caller = &exchange.caller;
    if key == GROUPS {
        let has_it = |claim: &Value| claim.as_array().is_some_and(|it| it.contains(&value.into()));
        let (name, _) = exchange.claims.iter().find(|(_, claim)| has_it(claim))?;
        return Some(field("assertion", name));
    }
    match caller.aws_role() {
        Some(role) if role == value => Some(AWS_ROLE.to_owned()),
        Some(_) if caller.workload.is(value) => {
            Some("assertion.arn.extract('assumed-role/{role}/')".to_owned())
        }
        _ => source_of(exchange.claims, key.trim_start_matches("attribute."), value),
    }
}

/// The expression for a claim, however nested, that has this value. One called `name` is preferred.
pub(super) fn source_of(claims: &Map<String, Value>, name: &str, value: &str) -> Option<String> {
    let mut first = None;
    let mut pending = VecDeque::from([("assertion".to_owned(), claims)]);
    while let Some((path, object)) = pending.pop_front() {
        for (key, claim) in object {
            match claim {
                Value::Object(inner) => pending.push_back((field(&path, key), inner)),
                _ if claim != value => {}
                _ if key == name => return Some(field(&path, key)),
                _ => first = first.or(Some(field(&path, key))),
            }
        }
    }
    first
}
