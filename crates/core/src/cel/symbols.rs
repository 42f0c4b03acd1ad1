//! Whether a condition holds whatever values its symbols have.

use cel::common::ast::{Expr, operators as op};
use cel::{IdedExpr, Value};

use super::syntax::{children, string_literal};
use super::{Expression, Inputs, Term};
use crate::symbols::Symbols;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Truth {
    Always,
    Never,
    /// It cannot be evaluated, so neither it nor its negation holds.
    Fails,
    Depends,
}

impl Truth {
    fn not(self) -> Self {
        match self {
            Self::Always => Self::Never,
            Self::Never => Self::Always,
            other => other,
        }
    }

    fn and(self, other: Self) -> Self {
        let mut strongest = [Self::Never, Self::Depends, Self::Fails].into_iter();
        strongest.find(|it| [self, other].contains(it)).unwrap_or(Self::Always)
    }

    fn or(self, other: Self) -> Self {
        self.not().and(other.not()).not()
    }
}

impl Expression {
    pub(crate) fn truth(&self, inputs: &Inputs<'_>, symbols: &Symbols) -> Truth {
        Judge { expression: self, inputs, symbols }.truth(self.program.expression())
    }

    /// Whether a symbol has a say in which value it gives, and is not just joined to that value.
    pub(crate) fn branches_on(&self, symbols: &Symbols) -> bool {
        fn branches(term: &Term, symbols: &Symbols) -> bool {
            match term {
                Term::Text(_) => false,
                Term::Call(name, operands) if name == op::ADD => {
                    operands.iter().any(|operand| branches(operand, symbols))
                }
                _ => term.walk().any(|it| matches!(it, Term::Text(text) if symbols.are_in(text))),
            }
        }
        symbols.are_in(self.text()) && branches(&self.term(), symbols)
    }
}

struct Judge<'a, 'i> {
    expression: &'a Expression,
    inputs: &'a Inputs<'i>,
    symbols: &'a Symbols,
}

impl Judge<'_, '_> {
    fn truth(&self, node: &IdedExpr) -> Truth {
        let name = if let Expr::Call(call) = &node.expr { call.func_name.as_str() } else { "" };
        match (name, children(node).as_slice()) {
            (op::LOGICAL_AND, [left, right]) => self.truth(left).and(self.truth(right)),
            (op::LOGICAL_OR, [left, right]) => self.truth(left).or(self.truth(right)),
            (op::LOGICAL_NOT, [inner]) => self.truth(inner).not(),
            _ if !self.has_symbol(node) => match self.value(node) {
                Some(Value::Bool(true)) => Truth::Always,
                Some(Value::Bool(false)) => Truth::Never,
                _ => Truth::Fails,
            },
            (op::EQUALS, [a, b]) => self.equals(a, b),
            (op::NOT_EQUALS, [a, b]) => self.equals(a, b).not(),
            (op::IN, [item, list]) if matches!(list.expr, Expr::List(_)) => {
                let each = children(list).into_iter().map(|other| self.equals(item, other));
                each.fold(Truth::Never, Truth::or)
            }
            ("startsWith", [text, start]) => self.compare(text, start, |text, start| {
                (text.starts_with(start), self.symbols.could_start(text, start))
            }),
            _ => Truth::Depends,
        }
    }

    fn equals(&self, a: &IdedExpr, b: &IdedExpr) -> Truth {
        self.compare(a, b, |a, b| (a == b, self.symbols.could_equal(a, b)))
    }

    /// `test` says whether it holds as the texts stand, and whether it could.
    fn compare(
        &self,
        a: &IdedExpr,
        b: &IdedExpr,
        test: impl Fn(&str, &str) -> (bool, bool),
    ) -> Truth {
        // What a function makes of a stand-in says nothing of what it makes of the value.
        let is_computed =
            |side: &IdedExpr| matches!(side.expr, Expr::Call(_)) && self.has_symbol(side);
        match (self.value(a), self.value(b)) {
            _ if is_computed(a) || is_computed(b) => Truth::Depends,
            (None, _) | (_, None) => Truth::Fails,
            (Some(Value::String(a)), Some(Value::String(b))) => match test(&a, &b) {
                (true, _) => Truth::Always,
                (false, false) => Truth::Never,
                (false, true) => Truth::Depends,
            },
            _ => Truth::Depends,
        }
    }

    /// In its own text, or in an attribute that it reads.
    fn has_symbol(&self, node: &IdedExpr) -> bool {
        let is_in_value =
            || matches!(self.value(node), Some(Value::String(text)) if self.symbols.are_in(&text));
        match string_literal(node) {
            Some(text) => self.symbols.are_in(text),
            None => children(node).into_iter().any(|child| self.has_symbol(child)) || is_in_value(),
        }
    }

    fn value(&self, node: &IdedExpr) -> Option<Value> {
        self.expression.evaluate_part(node, self.inputs).ok()
    }
}
