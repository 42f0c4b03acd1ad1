//! The checks that the CEL library leaves until an expression runs: that its variables and
//! functions exist, and what type it gives.

use std::collections::BTreeSet;
use std::fmt;
use std::ops::Range;

use cel::common::ast::{CallExpr, Expr, LiteralValue, operators as op};
use cel::{IdedExpr, Program};

use super::functions::{self, BAD_TEMPLATE, Patterns};
use super::growth;
use super::scope::Scope;
use super::syntax::{children, field_access, string_literal, token_range};
use crate::diagnostic::Diagnostic;
use crate::source::Span;
use crate::text::{closest, did_you_mean, quoted_list};

/// As much of a value's type as decisions care about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    Bool,
    String,
    List,
    Map,
    Number,
    Other,
    /// Known only once there is a token.
    Dynamic,
}

impl Type {
    pub fn could_be(self, wanted: Self) -> bool {
        self == wanted || self == Self::Dynamic
    }

    pub(crate) fn of(value: &cel::Value) -> Self {
        use cel::Value;
        match value {
            Value::Bool(_) => Self::Bool,
            Value::String(_) => Self::String,
            Value::List(_) => Self::List,
            Value::Map(_) => Self::Map,
            Value::Int(_) | Value::UInt(_) | Value::Float(_) => Self::Number,
            _ => Self::Other,
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Bool => "a boolean",
            Self::String => "a string",
            Self::List => "a list",
            Self::Map => "a map",
            Self::Number => "a number",
            Self::Other | Self::Dynamic => "another type",
        })
    }
}

/// The variables that an expression reads, each with the field it names, or `None` where it uses
/// the variable as a whole.
#[derive(Clone, Debug, Default)]
pub struct Reads(BTreeSet<(&'static str, Option<String>)>);

impl Reads {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn variable(&self, variable: &str) -> bool {
        self.0.iter().any(|(read, _)| *read == variable)
    }

    pub fn whole(&self, variable: &str) -> bool {
        self.0.iter().any(|(read, field)| *read == variable && field.is_none())
    }

    pub fn fields(&self, variable: &str) -> impl Iterator<Item = &str> {
        self.0
            .iter()
            .filter(move |(read, _)| *read == variable)
            .filter_map(|(_, field)| field.as_deref())
    }

    pub fn may_read(&self, variable: &str, field: &str) -> bool {
        self.whole(variable) || self.fields(variable).any(|read| read == field)
    }

    /// Whether nothing is read but this field of this variable.
    pub fn is_at_most(&self, variable: &str, field: &str) -> bool {
        self.0.iter().all(|read| read.0 == variable && read.1.as_deref() == Some(field))
    }

    pub(crate) fn extend(&mut self, other: &Self) {
        self.0.extend(other.0.iter().cloned());
    }
}

pub(super) struct Checked {
    pub(super) result: Type,
    pub(super) reads: Reads,
    /// Present if the expression calls `matches`.
    pub(super) patterns: Option<Patterns>,
}

pub(super) fn check(program: &Program, scope: Scope) -> Result<Checked, Vec<Mistake>> {
    let mut checker = Checker {
        program,
        scope,
        locals: Vec::new(),
        reads: Reads::default(),
        patterns: None,
        mistakes: Vec::new(),
    };
    let result = checker.visit(program.expression());
    if let Some(node) = growth::oversized(program.expression()) {
        let message = format!("this can build a value of more than {} bytes", growth::MAX_BYTES);
        checker.refuse(node, message, Some("use `replace`, `join` and `map` less often".into()));
    }
    if !checker.mistakes.is_empty() {
        return Err(checker.mistakes);
    }
    Ok(Checked { result, reads: checker.reads, patterns: checker.patterns })
}

struct Checker<'a> {
    program: &'a Program,
    scope: Scope,
    /// The variables of the enclosing macros.
    locals: Vec<&'a str>,
    reads: Reads,
    patterns: Option<Patterns>,
    mistakes: Vec<Mistake>,
}

impl<'a> Checker<'a> {
    fn visit(&mut self, node: &'a IdedExpr) -> Type {
        if let Some((operand, field)) = field_access(node)
            && let Some(variable) = self.variable(operand)
        {
            return self.field(node, variable, field);
        }
        match &node.expr {
            Expr::Ident(name) => self.identifier(node, name),
            Expr::Literal(LiteralValue::Boolean(_)) => Type::Bool,
            Expr::Literal(LiteralValue::String(_)) => Type::String,
            Expr::Literal(LiteralValue::Null | LiteralValue::Bytes(_)) => Type::Other,
            Expr::Literal(_) => Type::Number,
            Expr::Call(call) => self.call(node, call),
            Expr::Select(select) => {
                self.visit(&select.operand);
                if select.test { Type::Bool } else { Type::Dynamic }
            }
            Expr::List(_) => self.container(node, Type::List),
            Expr::Map(_) => self.container(node, Type::Map),
            Expr::Comprehension(comprehension) => {
                self.visit(&comprehension.iter_range);
                let accumulated = self.visit(&comprehension.accu_init);
                let outer = self.locals.len();
                self.locals.extend([comprehension.iter_var.as_str(), &comprehension.accu_var]);
                self.visit(&comprehension.loop_step);
                self.locals.truncate(outer);
                // `exists_one` counts, then compares.
                if accumulated == Type::Number { Type::Bool } else { accumulated }
            }
            Expr::Struct(_) | Expr::Unspecified => {
                self.refuse(node, "messages cannot be built here".into(), None)
            }
        }
    }

    fn container(&mut self, node: &'a IdedExpr, container: Type) -> Type {
        for child in children(node) {
            self.visit(child);
        }
        container
    }

    fn variable(&self, node: &IdedExpr) -> Option<&'static str> {
        let Expr::Ident(name) = &node.expr else { return None };
        let shadowed = self.locals.contains(&name.as_str());
        self.scope.variables().iter().copied().find(|variable| variable == name && !shadowed)
    }

    fn field(&mut self, node: &IdedExpr, variable: &'static str, field: &str) -> Type {
        self.reads.0.insert((variable, Some(field.to_owned())));
        let value = match (variable, field) {
            ("google", "subject") | ("attribute", _) => Type::String,
            ("google", "groups") => Type::List,
            ("google", _) => {
                let help = "there are `google.subject` and `google.groups`".to_owned();
                self.refuse(node, format!("unknown attribute `google.{field}`"), Some(help))
            }
            _ => Type::Dynamic,
        };
        match &node.expr {
            Expr::Select(select) if select.test => Type::Bool,
            _ => value,
        }
    }

    fn identifier(&mut self, node: &IdedExpr, name: &str) -> Type {
        if let Some(variable) = self.variable(node) {
            self.reads.0.insert((variable, None));
            return Type::Map;
        }
        if self.locals.contains(&name) || functions::environment().types().find_type(name).is_some()
        {
            return Type::Dynamic;
        }
        let variables = self.scope.variables();
        let help = match closest(name, variables.iter().copied()) {
            Some(variable) => format!("did you mean `{variable}`?"),
            None if self.scope == Scope::Binding
                || Scope::Condition.variables().contains(&name) =>
            {
                format!("only {} can be used here", quoted_list(variables))
            }
            None => format!("write `assertion.{name}` for a claim, or `'{name}'` for a string"),
        };
        self.refuse(node, format!("unknown variable `{name}`"), Some(help))
    }

    fn call(&mut self, node: &'a IdedExpr, call: &'a CallExpr) -> Type {
        let operands: Vec<Type> =
            children(node).into_iter().map(|child| self.visit(child)).collect();
        match (call.func_name.as_str(), operands.as_slice()) {
            (op::CONDITIONAL, &[_, then, otherwise]) if then == otherwise => then,
            (op::ADD, &[left, right]) if [left, right].contains(&Type::String) => Type::String,
            (op::ADD, &[left, right]) if [left, right].contains(&Type::List) => Type::List,
            (op::CONDITIONAL | op::INDEX | op::ADD | op::SUBSTRACT, _) => Type::Dynamic,
            (op::MULTIPLY | op::DIVIDE | op::MODULO | op::NEGATE, _) => Type::Number,
            (op::LOGICAL_AND | op::LOGICAL_OR | op::LOGICAL_NOT, _) => {
                match operands.iter().find(|operand| !operand.could_be(Type::Bool)) {
                    Some(operand) => {
                        let name = call.func_name.trim_matches('_');
                        self.refuse(
                            node,
                            format!("`{name}` takes booleans, but is given {operand}"),
                            None,
                        )
                    }
                    None => Type::Bool,
                }
            }
            (op::EQUALS | op::NOT_EQUALS | op::IN | op::NOT_STRICTLY_FALSE, _)
            | (op::LESS | op::LESS_EQUALS | op::GREATER | op::GREATER_EQUALS, _) => Type::Bool,
            ("matches", [_, _]) => self.matches(call),
            (name, _) => self.function(node, call, name, operands.len()),
        }
    }

    fn matches(&mut self, call: &CallExpr) -> Type {
        let patterns = self.patterns.get_or_insert_default();
        if let Some(pattern) = call.args.last()
            && let Some(Err(error)) = string_literal(pattern).map(|text| patterns.add(text))
        {
            let reason = error.to_string();
            let reason = reason.lines().last().unwrap_or_default().trim_start_matches("error: ");
            self.refuse(pattern, format!("invalid regular expression: {reason}"), None);
        }
        Type::Bool
    }

    fn function(&mut self, node: &IdedExpr, call: &CallExpr, name: &str, operands: usize) -> Type {
        /// Those of IAM Conditions that only Google can evaluate.
        const IAM_FUNCTIONS: [&str; 8] = [
            "getAttribute",
            "hasOnly",
            "hasTagKey",
            "hasTagKeyId",
            "isForwardingRuleCreationOperation",
            "matchLoadBalancingSchemes",
            "matchTag",
            "matchTagId",
        ];
        const COMMON: [&str; 9] = [
            "contains",
            "endsWith",
            "extract",
            "join",
            "lowerAscii",
            "matches",
            "size",
            "split",
            "startsWith",
        ];
        if self.scope == Scope::Binding && IAM_FUNCTIONS.contains(&name) {
            return Type::Dynamic;
        }
        let is_method = call.target.is_some();
        let exists = |_: &_| name != "date" || self.scope == Scope::Binding;
        let Some(function) = functions::environment().function(name).filter(exists) else {
            return self.refuse(
                node,
                format!("unknown function `{name}`"),
                did_you_mean(name, COMMON),
            );
        };
        let fits = function.overloads().any(|overload| {
            overload.is_member_function() == is_method && overload.arg_types().len() == operands
        });
        if !fits {
            let form = if is_method { "method" } else { "function" };
            return self.refuse(
                node,
                format!("no {form} `{name}` takes {} argument(s)", call.args.len()),
                None,
            );
        }
        if let ("extract", [template]) = (name, call.args.as_slice())
            && string_literal(template).is_some_and(|text| functions::extract("", text).is_none())
        {
            return self.refuse(template, BAD_TEMPLATE.to_owned(), None);
        }
        match name {
            "bool" | "contains" | "endsWith" | "startsWith" => Type::Bool,
            "extract" | "join" | "lowerAscii" | "replace" | "string" | "substring" | "trim"
            | "upperAscii" => Type::String,
            "double" | "indexOf" | "int" | "lastIndexOf" | "size" | "uint" => Type::Number,
            "split" => Type::List,
            _ => Type::Dynamic,
        }
    }

    fn refuse(&mut self, node: &IdedExpr, message: String, help: Option<String>) -> Type {
        let mut range = token_range(self.program, node).unwrap_or_default();
        // A call's own token is its opening bracket.
        if let Expr::Call(call) = &node.expr
            && let Some(before) = self.program.source_info().source.get(..range.start)
            && before.ends_with(&call.func_name)
        {
            range = range.start - call.func_name.len()..range.start;
        }
        self.mistakes.push(Mistake { message, range, help });
        Type::Dynamic
    }
}

/// A fault in an expression's text.
#[derive(Clone, Debug)]
pub struct Mistake {
    pub message: String,
    /// The offending part of the text.
    pub range: Range<usize>,
    pub help: Option<String>,
}

impl Mistake {
    /// Places the mistake in the file where `text` was written.
    pub(crate) fn at(&self, span: &Span, text: &str) -> Diagnostic {
        Diagnostic::error(&span.narrow(text, self.range.clone()), &self.message)
            .help(self.help.clone())
    }
}
