//! One tree for Terraform's two syntaxes.

mod json;
mod mend;
mod native;
mod template;

use std::rc::Rc;
use std::sync::Arc;

use federant_core::Diagnostic;
use federant_core::source::{Source, Span};
pub(super) use hcl_edit::expr::{BinaryOperator, UnaryOperator};
pub(super) use native::{expression, template};

use crate::value::Value;

/// A file of configuration as the parser gives it. Unlike a [`Body`], it can change threads.
pub(super) struct Parsed {
    source: Arc<Source>,
    /// `None` for JSON, which is parsed as it is lowered.
    native: Option<native::Parsed>,
}

pub(super) fn parse(source: Arc<Source>) -> Result<Parsed, Diagnostic> {
    let native = (!is_json(&source)).then(|| native::parse(&source)).transpose()?;
    Ok(Parsed { source, native })
}

impl Parsed {
    pub(super) fn source(&self) -> &Source {
        &self.source
    }

    pub(super) fn lower(self) -> Result<Body, Diagnostic> {
        match self.native {
            Some(parsed) => Ok(native::lower(&self.source, parsed)),
            None => json::configuration(&self.source),
        }
    }
}

/// Parses a file of values for variables.
pub(super) fn variables(source: &Arc<Source>) -> Result<Body, Diagnostic> {
    if is_json(source) {
        json::variables(source)
    } else {
        Ok(native::lower(source, native::parse(source)?))
    }
}

fn is_json(source: &Source) -> bool {
    source.name().ends_with(".json") || source.text().trim_start().starts_with('{')
}

#[derive(Debug, Default)]
pub(super) struct Body {
    /// The names are text.
    pub(super) attributes: Vec<(Value, Expr)>,
    pub(super) blocks: Vec<Block>,
}

impl Body {
    pub(super) fn get(&self, name: &str) -> Option<&Expr> {
        self.attributes.iter().find(|(key, _)| key.as_str() == Some(name)).map(|(_, expr)| expr)
    }

    /// An attribute that is written as a plain value.
    pub(super) fn literal(&self, name: &str) -> Option<&Value> {
        match &self.get(name)?.kind {
            ExprKind::Literal(value) => Some(value),
            _ => None,
        }
    }

    pub(super) fn flag(&self, name: &str) -> Option<bool> {
        self.literal(name)?.to_bool()
    }
}

#[derive(Debug)]
pub(super) struct Block {
    pub(super) kind: Rc<str>,
    pub(super) labels: Vec<Rc<str>>,
    /// Its kind and labels.
    pub(super) header: Span,
    pub(super) whole: Span,
    pub(super) body: Body,
}

impl Block {
    pub(super) fn label(&self, index: usize) -> &str {
        self.labels.get(index).map_or("", |label| label)
    }
}

#[derive(Debug)]
pub(super) struct Expr {
    pub(super) kind: ExprKind,
    pub(super) span: Span,
}

#[derive(Debug)]
pub(super) enum ExprKind {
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
pub(super) enum Step {
    /// `.name`, `.0` or `[key]`.
    Index(Expr),
    /// `[*]` or `.*`, and the steps that it takes in each element.
    Splat(Vec<Step>),
}

#[derive(Debug)]
pub(super) struct For {
    pub(super) over: Loop,
    pub(super) key: Option<Expr>,
    pub(super) value: Expr,
    pub(super) condition: Option<Expr>,
    pub(super) groups: bool,
}

/// `for key, value in collection`
#[derive(Debug)]
pub(super) struct Loop {
    pub(super) key: Option<Rc<str>>,
    pub(super) value: Rc<str>,
    pub(super) collection: Expr,
}

#[derive(Debug)]
pub(super) enum Part {
    Value(Expr),
    If(Expr, [Vec<Part>; 2]),
    For(Loop, Vec<Part>),
}

impl Expr {
    fn literal(value: Value) -> Self {
        Self { span: value.span.clone(), kind: ExprKind::Literal(value) }
    }

    pub(super) fn as_str(&self) -> Option<&str> {
        match &self.kind {
            ExprKind::Literal(value) => value.as_str(),
            _ => None,
        }
    }

    /// A name such as `google.europe`, where Terraform expects one and evaluates nothing.
    pub(super) fn as_name(&self) -> Option<String> {
        let ExprKind::Reference(root, steps) = &self.kind else {
            return self.as_str().map(str::to_owned);
        };
        let names = std::iter::once(Some(&**root)).chain(steps.iter().map(Step::name));
        Some(names.collect::<Option<Vec<_>>>()?.join("."))
    }
}

impl Step {
    pub(super) fn name(&self) -> Option<&str> {
        match self {
            Self::Index(key) => key.as_str(),
            Self::Splat(_) => None,
        }
    }
}
