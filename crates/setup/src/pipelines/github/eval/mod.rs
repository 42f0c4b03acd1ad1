//! Works out GitHub's expressions for one run.

mod contexts;

use std::cmp::Ordering;
use std::rc::Rc;
use std::sync::Arc;

use federant_core::jobs::Pattern;
use federant_core::setup::{Setting, Unknown};

use super::syntax::{self, Expr};
use super::triggers::Trigger;
use super::value::Value;
use crate::pipelines::run::{BRANCHES, Run, TAGS};
use crate::pipelines::stored::Stored;
use crate::yaml::{Content, Node};

/// Values that refer to each other can double the work at each level.
pub(super) const BUDGET: usize = 20_000;

type Truth = Result<bool, Arc<Unknown>>;

pub(super) struct Evaluator<'a> {
    pub(super) run: &'a mut Run,
    pub(super) trigger: &'a Trigger,
    pub(super) repository: Option<&'a str>,
    pub(super) stored: &'a Stored<'a>,
    /// Whether the event is the merge of a pull request.
    pub(super) is_merged: bool,
    /// The scripts so far that may have set variables through `GITHUB_ENV`.
    pub(super) env_scripts: Vec<String>,
    /// Whether something was read that identifies the code of a pull request.
    pub(super) has_read_head: bool,
    pub(super) budget: usize,
}

/// What the contexts hold at one place in a workflow.
#[derive(Clone, Default)]
pub(super) struct Scope {
    /// The innermost `env`, whose own scope holds the next.
    pub(super) env: Option<Rc<Deferred>>,
    pub(super) matrix: Option<Rc<Deferred>>,
    /// The job that calls this workflow, or the step that calls this action.
    pub(super) caller: Option<Rc<Deferred>>,
    /// The job whose `secrets` this workflow gets.
    pub(super) calling_job: Option<Rc<Deferred>>,
    /// The `inputs` that the called workflow or action declares.
    pub(super) inputs: Option<Node>,
    pub(super) environment: Option<Setting<String>>,
}

/// YAML that is evaluated only when needed, so that only what matters tells runs apart.
pub(super) struct Deferred {
    pub(super) node: Node,
    pub(super) scope: Scope,
}

impl Scope {
    pub(super) fn defer(&self, node: &Node) -> Option<Rc<Deferred>> {
        Some(Rc::new(Deferred { node: node.clone(), scope: self.clone() }))
    }

    /// With the `env` of a workflow, a job or a step.
    pub(super) fn with_env_of(&self, owner: &Node) -> Self {
        let env = owner.get("env").map_or_else(|| self.env.clone(), |env| self.defer(env));
        Self { env, ..self.clone() }
    }
}

#[derive(Clone, Copy, Debug)]
enum Test {
    Equals,
    StartsWith,
    EndsWith,
    Contains,
}

impl Evaluator<'_> {
    /// Whether a job or a step passes its `if`.
    pub(super) fn passes(&mut self, owner: &Node, scope: &Scope) -> Setting<bool> {
        let Some((node, text)) = owner.get("if").and_then(|node| Some((node, node.scalar()?)))
        else {
            return owner.span.holding(true).into();
        };
        let pieces = match text.contains("${{") {
            true => syntax::template(text.trim()),
            false => syntax::expression(text).map(|expr| vec![expr]),
        };
        let value = match pieces.as_deref() {
            Some([expr]) => self.truth(expr, scope),
            _ => Err(unreadable()),
        };
        Setting { value, span: node.span.clone() }
    }

    /// The text of a value, unless that is empty.
    pub(super) fn setting(&mut self, node: &Node, scope: &Scope) -> Option<Setting<String>> {
        let value = self.node(node, scope).to_text().map(|text| text.trim().to_owned());
        let is_empty = value.as_ref().is_ok_and(String::is_empty);
        (!is_empty).then(|| Setting { value, span: node.span.clone() })
    }

    pub(super) fn node(&mut self, node: &Node, scope: &Scope) -> Value {
        if !self.spend() {
            return Value::Unknown(too_large());
        }
        match &node.content {
            Content::Null => Value::Null,
            Content::Scalar { text, .. } if text.contains("${{") => {
                match syntax::template(text.trim()).as_deref() {
                    None => Value::Unknown(unreadable()),
                    Some([only]) => self.value(only, scope),
                    Some(pieces) => Value::joined(&self.values(pieces, scope)),
                }
            }
            Content::Scalar { text, quoted: false } if matches!(&**text, "true" | "false") => {
                Value::Bool(&**text == "true")
            }
            Content::Scalar { text, .. } => Value::from(&**text),
            Content::List(items) => {
                Value::List(items.iter().map(|item| self.node(item, scope)).collect())
            }
            Content::Map(entries) => Value::Object(
                entries.iter().map(|(key, it)| (key.value.clone(), self.node(it, scope))).collect(),
            ),
        }
    }

    pub(super) fn spend(&mut self) -> bool {
        self.budget = self.budget.saturating_sub(1);
        self.budget > 0
    }

    fn values(&mut self, exprs: &[Expr], scope: &Scope) -> Vec<Value> {
        exprs.iter().map(|expr| self.value(expr, scope)).collect()
    }

    fn value(&mut self, expr: &Expr, scope: &Scope) -> Value {
        if !self.spend() {
            return Value::Unknown(too_large());
        }
        match expr {
            Expr::Null => Value::Null,
            Expr::Bool(value) => Value::Bool(*value),
            Expr::Number(value) => Value::Number(*value),
            Expr::Text(text) => Value::Text(text.clone()),
            Expr::Name(name) => Value::unknown(name),
            Expr::Index(base, keys) => {
                let keys = self.values(keys, scope);
                match (&**base, keys.iter().map(Value::to_text).collect::<Result<Vec<_>, _>>()) {
                    (_, Err(unknown)) => Value::Unknown(unknown).member(""),
                    (Expr::Name(context), Ok(path)) => self.context(context, &path, scope),
                    (_, Ok(path)) => {
                        path.iter().fold(self.value(base, scope), |value, key| value.member(key))
                    }
                }
            }
            Expr::Call(name, arguments) => {
                let arguments = self.values(arguments, scope);
                self.call(name, &arguments).unwrap_or_else(Value::Unknown)
            }
            Expr::All(operands) => self.first_that_is(false, operands, scope),
            Expr::Any(operands) => self.first_that_is(true, operands, scope),
            Expr::Not(_) | Expr::Compare(..) => {
                self.truth(expr, scope).map_or_else(Value::Unknown, Value::Bool)
            }
        }
    }

    /// `&&` and `||` give the operand that settles them, or else the last.
    fn first_that_is(&mut self, settling: bool, operands: &[Expr], scope: &Scope) -> Value {
        let Some((last, earlier)) = operands.split_last() else { return Value::Null };
        let mut first_unknown = None;
        for operand in earlier {
            let value = self.value(operand, scope);
            match self.is_truthy(&value) {
                Ok(truth) if truth != settling => {}
                Ok(_) if first_unknown.is_none() || !settling => return value,
                Ok(_) => break,
                Err(unknown) => first_unknown = first_unknown.or(Some(unknown)),
            }
        }
        match first_unknown {
            Some(unknown) => Value::Unknown(unknown).member(""),
            None => self.value(last, scope),
        }
    }

    fn truth(&mut self, expr: &Expr, scope: &Scope) -> Truth {
        match expr {
            Expr::Not(inner) => self.truth(inner, scope).map(|truth| !truth),
            Expr::All(operands) | Expr::Any(operands) => {
                let settling = matches!(expr, Expr::Any(_));
                let mut result = Ok(!settling);
                for operand in operands {
                    match self.truth(operand, scope) {
                        Ok(truth) if truth == settling => return Ok(settling),
                        other => result = result.and(other),
                    }
                }
                result
            }
            Expr::Compare(operator, left, right) => {
                let (left, right) = (self.value(left, scope), self.value(right, scope));
                match *operator {
                    "==" => self.test(Test::Equals, &left, &right),
                    "!=" => self.test(Test::Equals, &left, &right).map(|equal| !equal),
                    _ => left.to_text().and(right.to_text()).map(|_| match left.compare(&right) {
                        Some(Ordering::Less) => operator.starts_with('<'),
                        Some(Ordering::Equal) => operator.ends_with('='),
                        Some(Ordering::Greater) => operator.starts_with('>'),
                        None => false,
                    }),
                }
            }
            _ => {
                let value = self.value(expr, scope);
                self.is_truthy(&value)
            }
        }
    }

    fn is_truthy(&mut self, value: &Value) -> Truth {
        Ok(match value {
            Value::Null => false,
            Value::Bool(value) => *value,
            Value::Number(value) => *value != 0.0 && !value.is_nan(),
            Value::Text(text) => !text.is_empty(),
            Value::List(_) | Value::Object(_) | Value::Ref { .. } => true,
            Value::Chosen(name) => self.run.whether(name),
            Value::Unknown(unknown) if !unknown.fragments.concat().is_empty() => true,
            Value::Unknown(unknown) => return Err(Arc::clone(unknown)),
        })
    }

    fn call(&mut self, name: &str, arguments: &[Value]) -> Result<Value, Arc<Unknown>> {
        Ok(match (name, arguments) {
            ("success" | "always", []) => Value::Bool(true),
            ("failure" | "cancelled", []) => Value::Bool(self.run.whether(name)),
            ("startswith", [a, b]) => Value::Bool(self.test(Test::StartsWith, a, b)?),
            ("endswith", [a, b]) => Value::Bool(self.test(Test::EndsWith, a, b)?),
            ("contains", [Value::List(items), wanted]) => {
                for item in items {
                    if self.test(Test::Equals, wanted, item)? {
                        return Ok(Value::Bool(true));
                    }
                }
                Value::Bool(false)
            }
            ("contains", [a, b]) => Value::Bool(self.test(Test::Contains, a, b)?),
            ("format", [Value::Text(pattern), values @ ..]) => formatted(pattern, values),
            ("fromjson", [text]) => serde_json::from_str(&text.to_text()?)
                .map_or_else(|_| Value::Unknown(unreadable()), Value::from_json),
            ("case", [cases @ .., otherwise]) => {
                for [condition, value] in cases.as_chunks().0 {
                    if self.is_truthy(condition)? {
                        return Ok(value.clone());
                    }
                }
                otherwise.clone()
            }
            _ => Value::unknown(&format!("{name}()")),
        })
    }

    fn test(&mut self, test: Test, left: &Value, right: &Value) -> Truth {
        match (test, left, right) {
            (_, Value::Ref { is_full }, _) => Ok(self.test_ref(test, *is_full, &right.to_text()?)),
            (_, Value::Chosen(name), _) => {
                Ok(self.run.whether(&format!("{name} {test:?} {right:?}")))
            }
            (Test::Equals, _, Value::Ref { .. } | Value::Chosen(_)) => self.test(test, right, left),
            _ => {
                let (a, b) = (left.to_text()?.to_lowercase(), right.to_text()?.to_lowercase());
                Ok(match test {
                    Test::Equals => left.compare(right) == Some(Ordering::Equal),
                    Test::StartsWith => a.starts_with(&b),
                    Test::EndsWith => a.ends_with(&b),
                    Test::Contains => a.contains(&b),
                })
            }
        }
    }

    /// GitHub ignores case here. Names that differ from `text` only in case are left out.
    fn test_ref(&mut self, test: Test, is_full: bool, text: &str) -> bool {
        let (before, after) = match test {
            Test::Equals => ("", ""),
            Test::StartsWith => ("", "*"),
            Test::EndsWith => ("*", ""),
            Test::Contains => ("*", "*"),
        };
        let is_tag = self.run.refs.label.starts_with(TAGS);
        let prefix = match (is_full, is_tag) {
            (true, _) => "",
            (false, true) => TAGS,
            (false, false) => BRANCHES,
        };
        let label = format!("{prefix}{before}{text}{after}");
        let pattern = match test {
            Test::Equals => Pattern::Exactly(label.clone()),
            _ => {
                let start = if is_full { "" } else { "refs/(?:heads|tags|pull)/" };
                let [before, after] = [before, after].map(|star| star.replace('*', ".*"));
                Pattern::Regex(format!("{start}{before}{}{after}", regex::escape(text)))
            }
        };
        self.run.ref_matches(&label, pattern)
    }
}

fn formatted(pattern: &str, values: &[Value]) -> Value {
    let (mut pieces, mut rest) = (Vec::new(), pattern);
    while let Some((before, after)) = rest.split_once('{') {
        pieces.push(Value::Text(before.replace("}}", "}")));
        let placeholder = after.split_once('}').and_then(|(position, after)| {
            Some((values.get(position.parse::<usize>().ok()?)?.clone(), after))
        });
        let brace = after.strip_prefix('{').map(|after| (Value::from("{"), after));
        let Some((value, after)) = brace.or(placeholder) else {
            return Value::Unknown(unreadable());
        };
        pieces.push(value);
        rest = after;
    }
    pieces.push(Value::Text(rest.replace("}}", "}")));
    Value::joined(&pieces)
}

fn unreadable() -> Arc<Unknown> {
    Unknown::new("an expression cannot be read", "check it with a linter for workflows")
}

fn too_large() -> Arc<Unknown> {
    Unknown::new("the job's expressions take too many steps to work out", "simplify them")
}
