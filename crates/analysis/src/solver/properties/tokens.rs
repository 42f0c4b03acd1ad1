//! Tokens to try, each with what the solver's variables are for it.

use std::collections::HashMap;

use federant_core::issuers::{IssuerModel, Part};
use serde_json::{Value, json};

use super::dice::Dice;
use crate::solver::{Aspect, Meaning, Root, Set, Solver, TENANT, Token, Variable};

pub(super) const AUDIENCE: &str = "gcp:acme";

/// Values that are awkward for some function, tried for every part whose pattern allows them.
#[rustfmt::skip]
const AWKWARD: &[&str] = &[
    "Acme", "acme-x", "a", "a/b", "a:b", " é a ", "1", "12", "1000002", "99999999999999999999", "release/1", "v1",
];

pub(super) struct Sample {
    pub(super) claims: Token,
    parts: HashMap<&'static str, &'static str>,
    /// Whether its names and ids are ones that no generated expression has.
    pub(super) is_stranger: bool,
}

/// For each part, the values that a token of the set-up's author may have.
pub(super) fn options(model: &IssuerModel) -> Vec<Vec<&'static str>> {
    let solver = Solver::new();
    let of_part = |part: &'static Part| {
        let domain = solver.domain(solver.part(part)).unwrap();
        let awkward = AWKWARD.iter().copied().filter(|value| domain.contains(value));
        let usual = if TENANT.contains(&part.role) { &part.examples[..1] } else { part.examples };
        usual.iter().copied().chain(awkward).collect()
    };
    model.parts.iter().map(of_part).collect()
}

pub(super) fn of_table(
    model: &IssuerModel,
    options: &[Vec<&'static str>],
    dice: &mut Dice,
) -> Vec<Sample> {
    let issuer = model.shared_uris[0];
    let sample = |position: usize| {
        let is_stranger = position % 4 == 3;
        let value = |(part, options): (&Part, &Vec<&'static str>)| match part.name {
            _ if is_stranger && TENANT.contains(&part.role) => {
                (part.name, *part.examples.last().unwrap())
            }
            "aud" | "audience" => (part.name, AUDIENCE),
            _ if dice.below(2) == 0 => (part.name, part.default_value()),
            _ => (part.name, dice.pick(options)),
        };
        let parts: HashMap<_, _> = model.parts.iter().zip(options).map(value).collect();
        let claims = addressed(model.render(&|part| parts[part.name], |_| true), issuer);
        Sample { claims, parts, is_stranger }
    };
    (0..24).map(sample).collect()
}

pub(super) fn of_any_type(issuer: &str, dice: &mut Dice) -> Vec<Sample> {
    let values = json!([
        "", "acme", "acme/app", "a:b", "é/a", "007", "12", true, false, null, 1, 12, 2.5, [], ["a"], ["acme", "a"],
        { "a": 1 }, { "name": "acme" },
    ]);
    let sample = |_| {
        let mut claims =
            Token::from_iter([("sub".to_owned(), dice.pick(&["a", "acme/app"]).into())]);
        for name in ["team", "org"] {
            let values = values.as_array().unwrap();
            let value = values.get(dice.below(values.len() + 2));
            claims.extend(value.map(|value| (name.to_owned(), value.clone())));
        }
        Sample { claims: addressed(claims, issuer), parts: HashMap::new(), is_stranger: false }
    };
    (0..60).map(sample).collect()
}

fn addressed(mut claims: Token, issuer: &str) -> Token {
    claims.insert("iss".to_owned(), issuer.into());
    claims.entry("aud").or_insert(AUDIENCE.into());
    claims
}

impl Sample {
    /// Whether it may be in the set, and whether it must, whatever the solver left open.
    pub(super) fn is_in(&self, solver: &Solver, set: Set) -> [bool; 2] {
        let Some(node) = solver.node(set) else { return [!set.is_empty(); 2] };
        if let Some(value) = self.value(solver, node.variable) {
            let taken = node.edges.iter().find(|(values, _)| values.contains(&value));
            return taken.map_or([false; 2], |(_, rest)| self.is_in(solver, *rest));
        }
        [node.edges.iter().any(|(_, rest)| self.is_in(solver, *rest)[0]), false]
    }

    fn value(&self, solver: &Solver, variable: Variable) -> Option<String> {
        let (path, aspect) = match &*solver.meaning(variable) {
            Meaning::Part(part) => return Some(self.parts[part.0.name].to_owned()),
            Meaning::SubjectTemplate => return Some(String::new()),
            Meaning::Free(path, _) if path.root != Root::Claims => return None,
            Meaning::Free(path, aspect) => (path.names.clone(), aspect.clone()),
        };
        let (first, inner) = path.split_first()?;
        let claim = inner.iter().fold(self.claims.get(first), |claim, name| claim?.get(name));
        let answer = |yes: bool| Some(if yes { "yes" } else { "no" }.to_owned());
        match (aspect, claim) {
            (Aspect::Kind, claim) => Some(kind(claim).to_owned()),
            (Aspect::Text, Some(Value::Array(items))) => items.first()?.as_str().map(str::to_owned),
            (Aspect::Text, claim) => claim?.as_str().map(str::to_owned),
            // A fraction is some number that no expression has.
            (Aspect::Digits, claim) => Some(claim?.as_i64().unwrap_or(-77).to_string()),
            (Aspect::Item(item), claim) => answer(claim?.as_array()?.contains(&item.into())),
            (Aspect::Truth, claim) => answer(claim?.as_array().is_some_and(|it| !it.is_empty())),
        }
    }
}

fn kind(claim: Option<&Value>) -> &'static str {
    match claim {
        None => "missing",
        Some(Value::Null) => "null",
        Some(Value::Bool(true)) => "true",
        Some(Value::Bool(false)) => "false",
        Some(Value::Number(_)) => "number",
        Some(Value::String(_)) => "text",
        Some(Value::Array(_)) => "list",
        Some(Value::Object(_)) => "object",
    }
}
