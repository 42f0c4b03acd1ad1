//! Finds the clauses that make a condition fail, and the values they saw.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;

use cel::common::ast::{Expr, operators as op};
use cel::{ExecutionError, IdedExpr, Value};
use serde::Serialize;

use super::scope::Scope;
use super::syntax::{children, field_access, string_literal, token_range};
use super::{Expression, Inputs, Type};

/// A part of `a && b && c` that does not hold.
#[derive(Clone, Debug, Serialize)]
pub struct Clause {
    pub text: String,
    /// Its place in the whole expression.
    #[serde(skip)]
    pub range: Range<usize>,
    /// Each claim and attribute that it names, with its value or `None` if the token lacks it.
    pub values: BTreeMap<String, Option<serde_json::Value>>,
    /// Why it could not be evaluated, unless a missing value is the reason.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// The strings and numbers written in it: what it expects.
    #[serde(skip)]
    pub literals: Vec<serde_json::Value>,
}

impl fmt::Display for Clause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = self.text.lines().map(str::trim).collect::<Vec<_>>().join(" ");
        match &self.error {
            Some(error) => write!(f, "`{text}` fails ({error})")?,
            None => write!(f, "`{text}` does not hold")?,
        }
        for (position, (name, value)) in self.values.iter().enumerate() {
            f.write_str(if position == 0 { ": " } else { ", " })?;
            match value {
                Some(value) => write!(f, "{name} is {value}")?,
                None => write!(f, "{name} is missing")?,
            }
        }
        Ok(())
    }
}

impl Expression {
    /// Whether `&& more` after it would hold for only a part of it.
    pub fn needs_brackets(&self) -> bool {
        let Expr::Call(call) = &self.program.expression().expr else { return false };
        [op::LOGICAL_OR, op::CONDITIONAL].contains(&call.func_name.as_str())
    }

    /// The text of each clause of the outermost `&&`.
    pub fn clauses(&self) -> Vec<&str> {
        let (text, mut conjuncts) = (self.text(), Vec::new());
        self.split(self.program.expression(), 0..text.len(), &mut conjuncts);
        let ranges = conjuncts.into_iter().map(|(node, range)| self.range_of(node, range));
        ranges.filter_map(|range| text.get(range)).collect()
    }

    /// Every clause of the outermost `&&` that is not true. For a mapping that is the whole.
    pub(crate) fn failing_clauses(&self, inputs: &Inputs<'_>) -> Vec<Clause> {
        let mut conjuncts = Vec::new();
        self.split(self.program.expression(), 0..self.text().len(), &mut conjuncts);
        conjuncts
            .into_iter()
            .filter_map(|(node, range)| {
                let error = match self.evaluate_part(node, inputs) {
                    Ok(Value::Bool(true)) => return None,
                    Ok(Value::Bool(false)) | Err(ExecutionError::NoSuchKey(_)) => None,
                    Ok(other) => Some(format!("it gives {}, not a boolean", Type::of(&other))),
                    Err(error) => Some(error.to_string()),
                };
                Some(self.describe(node, range, error, inputs))
            })
            .collect()
    }

    fn split<'a>(
        &self,
        node: &'a IdedExpr,
        range: Range<usize>,
        found: &mut Vec<(&'a IdedExpr, Range<usize>)>,
    ) {
        if let Expr::Call(call) = &node.expr
            && let (op::LOGICAL_AND, [left, right]) =
                (call.func_name.as_str(), call.args.as_slice())
            && let Some(operator) = token_range(&self.program, node)
        {
            self.split(left, range.start..operator.start, found);
            self.split(right, operator.end..range.end, found);
        } else {
            found.push((node, range));
        }
    }

    /// `range` without the brackets that belong to what is around `clause`.
    fn range_of(&self, clause: &IdedExpr, range: Range<usize>) -> Range<usize> {
        let (mut strings, mut pending) = (Vec::new(), vec![clause]);
        while let Some(node) = pending.pop() {
            if string_literal(node).is_some() {
                strings.extend(token_range(&self.program, node));
            }
            pending.extend(children(node));
        }
        balanced(self.text(), range, &strings)
    }

    fn describe(
        &self,
        node: &IdedExpr,
        range: Range<usize>,
        error: Option<String>,
        inputs: &Inputs<'_>,
    ) -> Clause {
        let mut values = BTreeMap::new();
        let mut literals = Vec::new();
        let mut pending = vec![node];
        while let Some(node) = pending.pop() {
            if let Some(path) = path(node) {
                values.insert(path, self.evaluate_part(node, inputs).ok().as_ref().map(to_json));
            } else if let Expr::Literal(_) = node.expr {
                literals.extend(self.evaluate_part(node, inputs).ok().as_ref().map(to_json));
            } else {
                pending.extend(children(node).into_iter().rev());
            }
        }
        let range = self.range_of(node, range);
        Clause {
            text: self.text().get(range.clone()).unwrap_or_default().to_owned(),
            range,
            values,
            error,
            literals,
        }
    }
}

/// The name of a claim or attribute, such as `assertion['kubernetes.io'].namespace`.
fn path(node: &IdedExpr) -> Option<String> {
    let (operand, field) = field_access(node)?;
    let parent = match &operand.expr {
        Expr::Ident(name)
            if Scope::Condition.variables().contains(&name.as_str()) || name == "request" =>
        {
            name.clone()
        }
        _ => path(operand)?,
    };
    match &node.expr {
        Expr::Select(select) if select.test => Some(format!("has({parent}.{field})")),
        Expr::Select(_) => Some(format!("{parent}.{field}")),
        _ => Some(format!("{parent}['{field}']")),
    }
}

/// Trims the space, and the brackets of an enclosing group, from a clause cut out of `text`.
fn balanced(text: &str, range: Range<usize>, strings: &[Range<usize>]) -> Range<usize> {
    let cut = text.get(range.clone()).unwrap_or_default();
    let count = |bracket: char| {
        let outside_strings = |(at, _): &(usize, &str)| {
            !strings.iter().any(|string| string.contains(&(range.start + at)))
        };
        cut.match_indices(bracket).filter(outside_strings).count()
    };
    let (opened, closed) = (count('('), count(')'));
    let rest = (closed..opened)
        .fold(cut.trim_start(), |rest, _| rest.strip_prefix('(').unwrap_or(rest).trim_start());
    let clause = (opened..closed)
        .fold(rest.trim_end(), |rest, _| rest.strip_suffix(')').unwrap_or(rest).trim_end());
    let start = range.start + cut.len() - rest.len();
    start..start + clause.len()
}

fn to_json(value: &Value) -> serde_json::Value {
    match value {
        Value::Bool(value) => (*value).into(),
        Value::Int(value) => (*value).into(),
        Value::UInt(value) => (*value).into(),
        // A claim's integer arrives as a double, and should be shown as it was sent.
        Value::Float(value) => value.to_string().parse().unwrap_or_default(),
        Value::String(value) => value.as_str().into(),
        Value::Timestamp(value) => {
            value.to_utc().to_rfc3339_opts(chrono::SecondsFormat::Secs, true).into()
        }
        Value::List(items) => items.iter().map(to_json).collect(),
        Value::Map(map) => {
            map.map.iter().map(|(key, value)| (key.to_string(), to_json(value))).collect()
        }
        _ => serde_json::Value::Null,
    }
}
