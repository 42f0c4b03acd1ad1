//! Blocks and expressions, whichever syntax they were written in.

use std::rc::Rc;

use federant_core::source::Span;
use hcl_edit::expr::{BinaryOperator, UnaryOperator};

use crate::value::Value;

#[derive(Debug, Default)]
pub(in crate::terraform) struct Body {
    /// The names are text.
    pub(in crate::terraform) attributes: Vec<(Value, Expr)>,
    pub(in crate::terraform) blocks: Vec<Block>,
}

impl Body {
    pub(in crate::terraform) fn get(&self, name: &str) -> Option<&Expr> {
        self.attributes.iter().find(|(key, _)| key.as_str() == Some(name)).map(|(_, expr)| expr)
    }

    /// An attribute that is written as a plain value.
    pub(in crate::terraform) fn literal(&self, name: &str) -> Option<&Value> {
        match &self.get(name)?.kind {
            ExprKind::Literal(value) => Some(value),
            _ => None,
        }
    }

    pub(in crate::terraform) fn flag(&self, name: &str) -> Option<bool> {
        self.literal(name)?.to_bool()
    }
}

#[derive(Debug)]
pub(in crate::terraform) struct Block {
    pub(in crate::terraform) kind: Rc<str>,
    pub(in crate::terraform) labels: Vec<Rc<str>>,
    /// Its kind and labels.
    pub(in crate::terraform) header: Span,
    pub(in crate::terraform) whole: Span,
    pub(in crate::terraform) body: Body,
}

impl Block {
    pub(in crate::terraform) fn label(&self, index: usize) -> &str {
        self.labels.get(index).map_or("", |label| label)
    }
}

#[derive(Debug)]
pub(in crate::terraform) struct Expr {
    pub(in crate::terraform) kind: ExprKind,
    pub(in crate::terraform) span: Span,
}

#[derive(Debug)]
pub(in crate::terraform) enum ExprKind {
    Literal(Value),
    Tuple(Vec<Expr>),
    Object(Vec<(Expr, Expr)>),
    Template(Vec<Part>),
    Reference(Rc<str>, Vec<Step>),
    Traversal(Box<Expr>, Vec<Step>),
    Call { name: Rc<str>, arguments: Vec<Expr>, expands_last: bool },
    Unary(UnaryOperator, Box<Expr>),
    Binary(BinaryOperator, Box<[Expr; 2]>),
    Conditional(Box<[Expr; 3]>),
    For(Box<For>),
}

#[derive(Debug)]
pub(in crate::terraform) enum Step {
    /// `.name`, `.0` or `[key]`.
    Index(Expr),
    /// `[*]` or `.*`, and the steps that it takes in each element.
    Splat(Vec<Step>),
}

#[derive(Debug)]
pub(in crate::terraform) struct For {
    pub(in crate::terraform) over: Loop,
    pub(in crate::terraform) key: Option<Expr>,
    pub(in crate::terraform) value: Expr,
    pub(in crate::terraform) condition: Option<Expr>,
    pub(in crate::terraform) groups: bool,
}

/// `for key, value in collection`
#[derive(Debug)]
pub(in crate::terraform) struct Loop {
    pub(in crate::terraform) key: Option<Rc<str>>,
    pub(in crate::terraform) value: Rc<str>,
    pub(in crate::terraform) collection: Expr,
}

#[derive(Debug)]
pub(in crate::terraform) enum Part {
    Value(Expr),
    If(Expr, [Vec<Part>; 2]),
    For(Loop, Vec<Part>),
}

impl Expr {
    pub(super) fn literal(value: Value) -> Self {
        Self { span: value.span.clone(), kind: ExprKind::Literal(value) }
    }

    pub(in crate::terraform) fn as_str(&self) -> Option<&str> {
        match &self.kind {
            ExprKind::Literal(value) => value.as_str(),
            _ => None,
        }
    }

    /// A name such as `google.europe`, where Terraform expects one and evaluates nothing.
    pub(in crate::terraform) fn as_name(&self) -> Option<String> {
        let ExprKind::Reference(root, steps) = &self.kind else {
            return self.as_str().map(str::to_owned);
        };
        let names = std::iter::once(Some(&**root)).chain(steps.iter().map(Step::name));
        Some(names.collect::<Option<Vec<_>>>()?.join("."))
    }
}

impl Step {
    pub(in crate::terraform) fn name(&self) -> Option<&str> {
        match self {
            Self::Index(key) => key.as_str(),
            Self::Splat(_) => None,
        }
    }
}
