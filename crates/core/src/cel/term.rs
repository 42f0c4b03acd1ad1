//! An expression's structure without its positions, for those who reason about it.

use cel::IdedExpr;
use cel::common::ast::{ComprehensionExpr, EntryExpr, Expr, LiteralValue, operators as op};

use super::Expression;

/// Equal terms mean the same, however they were laid out or quoted.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Term {
    Text(String),
    Bool(bool),
    Integer(i64),
    Null,
    Variable(String),
    List(Vec<Term>),
    /// Each key, followed by its value.
    Map(Vec<Term>),
    Has(Box<Term>, String),
    /// A function or an operator, under CEL's name for it, such as `_==_`. A field is `_[_]`.
    Call(String, Vec<Term>),
    /// The receiver is the first of the operands.
    Method(String, Vec<Term>),
    /// `list.all(variable, test)` with `_&&_`, or `list.exists(variable, test)` with `_||_`.
    Fold {
        operator: String,
        list: Box<Term>,
        variable: String,
        test: Box<Term>,
    },
    /// `map`, `filter` or `exists_one`.
    Loop(Box<Loop>),
    /// Any other literal, under a name that tells it from the rest.
    Other(String),
}

/// The accumulator begins as `start`, and becomes `step` for each item of `list`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Loop {
    pub list: Term,
    pub variable: String,
    pub accumulator: String,
    pub start: Term,
    pub step: Term,
    pub result: Term,
}

impl Expression {
    pub fn term(&self) -> Term {
        Term::of(self.program.expression())
    }
}

impl Term {
    fn of(node: &IdedExpr) -> Self {
        match &node.expr {
            Expr::Literal(literal) => Self::literal(literal),
            Expr::Ident(name) => Self::Variable(name.clone()),
            Expr::Select(select) if select.test => {
                Self::Has(Self::of(&select.operand).into(), select.field.clone())
            }
            Expr::Select(select) => Self::Call(
                op::INDEX.to_owned(),
                vec![Self::of(&select.operand), Self::Text(select.field.clone())],
            ),
            Expr::Call(call) => {
                let operands = call.target.as_deref().into_iter().chain(&call.args).map(Self::of);
                match call.target {
                    Some(_) => Self::Method(call.func_name.clone(), operands.collect()),
                    None => Self::Call(call.func_name.clone(), operands.collect()),
                }
            }
            Expr::List(list) => Self::List(list.elements.iter().map(Self::of).collect()),
            Expr::Map(map) => {
                let entries = map.entries.iter().filter_map(|entry| match &entry.expr {
                    EntryExpr::MapEntry(entry) => Some([&entry.key, &entry.value]),
                    EntryExpr::StructField(_) => None,
                });
                Self::Map(entries.flatten().map(Self::of).collect())
            }
            Expr::Comprehension(comprehension) => Self::comprehension(comprehension),
            // An expression that holds one of these does not compile.
            Expr::Struct(_) | Expr::Unspecified => Self::Other("message".to_owned()),
        }
    }

    fn literal(literal: &LiteralValue) -> Self {
        match literal {
            LiteralValue::String(text) => Self::Text(text.inner().to_owned()),
            LiteralValue::Boolean(value) => Self::Bool(*value.inner()),
            LiteralValue::Int(value) => Self::Integer(*value.inner()),
            LiteralValue::Null => Self::Null,
            other => Self::Other(format!("{other:?}")),
        }
    }

    fn comprehension(parts: &ComprehensionExpr) -> Self {
        if let Expr::Call(step) = &parts.loop_step.expr
            && let (op::LOGICAL_AND | op::LOGICAL_OR, [_, test]) =
                (step.func_name.as_str(), step.args.as_slice())
        {
            return Self::Fold {
                operator: step.func_name.clone(),
                list: Self::of(&parts.iter_range).into(),
                variable: parts.iter_var.clone(),
                test: Self::of(test).into(),
            };
        }
        Self::Loop(Box::new(Loop {
            list: Self::of(&parts.iter_range),
            variable: parts.iter_var.clone(),
            accumulator: parts.accu_var.clone(),
            start: Self::of(&parts.accu_init),
            step: Self::of(&parts.loop_step),
            result: Self::of(&parts.result),
        }))
    }

    /// This term and all those inside it.
    pub fn walk(&self) -> impl Iterator<Item = &Self> {
        let mut pending = vec![self];
        std::iter::from_fn(move || {
            let term = pending.pop()?;
            match term {
                Self::List(inner)
                | Self::Map(inner)
                | Self::Call(_, inner)
                | Self::Method(_, inner) => pending.extend(inner),
                Self::Loop(parts) => pending.extend([&parts.list, &parts.step]),
                Self::Has(inner, _) => pending.push(inner),
                Self::Fold { list, test, .. } => pending.extend([&**list, test]),
                Self::Text(_)
                | Self::Bool(_)
                | Self::Integer(_)
                | Self::Null
                | Self::Other(_)
                | Self::Variable(_) => {}
            }
            Some(term)
        })
    }
}
