//! Lowers HCL's native syntax.

use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use federant_core::Diagnostic;
use federant_core::source::{Source, Span};
use hcl_edit::expr::{Expression, ForExpr, FuncCall, ObjectKey, Traversal, TraversalOperator};
use hcl_edit::structure::{self, Structure};
use hcl_edit::{Decorated, Ident, Span as _, parser};

use super::mend::{self, Added};
use super::tree::{Block, Body, Expr, ExprKind, For, Loop, Step};
use crate::value::Value;

pub(super) type Parsed = (structure::Body, Added);

pub(super) fn parse(source: &Arc<Source>) -> Result<Parsed, Diagnostic> {
    mend::parse(source.text()).map_err(|(at, message)| invalid(&source.span(at..at + 1), &message))
}

pub(super) fn lower(source: &Arc<Source>, (body, added): Parsed) -> Body {
    Place::Exact(source, &added).body(body)
}

/// Parses a whole source as a template.
pub(in crate::terraform) fn template(source: &Arc<Source>) -> Result<Expr, Diagnostic> {
    Place::Exact(source, &Added::default()).parse_template(source.text())
}

/// Parses text that was written, in another notation, at `span`.
pub(in crate::terraform) fn expression(text: &str, span: &Span) -> Result<Expr, Diagnostic> {
    let place = Place::Within(span);
    Ok(place.expr(&parser::parse_expr(text.trim()).map_err(|error| place.invalid(&error))?))
}

/// What the parser's offsets refer to.
#[derive(Clone, Copy)]
pub(super) enum Place<'a> {
    Exact(&'a Arc<Source>, &'a Added),
    /// The inside of a JSON string, whose escapes shift the offsets.
    Within(&'a Span),
}

impl Place<'_> {
    pub(super) fn span(self, range: Option<Range<usize>>) -> Span {
        match self {
            Self::Exact(source, added) => {
                let Range { start, end } = range.unwrap_or_default();
                source.span(added.undo(start)..added.undo(end))
            }
            Self::Within(span) => span.clone(),
        }
    }

    pub(super) fn invalid(self, error: &parser::Error) -> Diagnostic {
        let at = error.location().offset();
        invalid(&self.span(Some(at..at + 1)), error.message())
    }

    fn body(self, body: structure::Body) -> Body {
        let mut lowered = Body::default();
        for structure in body {
            match structure {
                Structure::Attribute(attribute) => {
                    lowered
                        .attributes
                        .push((self.name(&attribute.key), self.expr(&attribute.value)));
                }
                Structure::Block(block) => lowered.blocks.push(self.block(block)),
            }
        }
        lowered
    }

    fn block(self, block: structure::Block) -> Block {
        let start = block.ident.span().unwrap_or_default();
        let end = block.labels.last().and_then(|label| label.span()).unwrap_or(start.clone());
        Block {
            kind: block.ident.as_str().into(),
            labels: block.labels.iter().map(|label| label.as_str().into()).collect(),
            header: self.span(Some(start.start..end.end)),
            whole: self.span(block.span()),
            body: self.body(block.body),
        }
    }

    fn name(self, name: &Decorated<Ident>) -> Value {
        Value::text(name.as_str(), &self.span(name.span()))
    }

    pub(super) fn expr(self, expr: &Expression) -> Expr {
        let span = self.span(extent(expr));
        let kind = match expr {
            Expression::Null(_) => ExprKind::Literal(Value::null(&span)),
            Expression::Bool(value) => ExprKind::Literal(Value::bool(*value.value(), &span)),
            Expression::Number(number) => {
                let spelling = number.as_repr().map(|repr| repr.replace([' ', '\t'], ""));
                let spelling = spelling.unwrap_or_else(|| number.value().to_string());
                ExprKind::Literal(Value::numeral(&spelling, &span))
            }
            Expression::String(text) => {
                ExprKind::Literal(Value::text(text.as_str(), &span).composed())
            }
            Expression::Array(items) => {
                ExprKind::Tuple(items.iter().map(|item| self.expr(item)).collect())
            }
            Expression::Object(object) => {
                let pairs = object.iter().map(|(key, value)| {
                    let key = match key {
                        ObjectKey::Ident(name) => Expr::literal(self.name(name)),
                        ObjectKey::Expression(key) => self.expr(key),
                    };
                    (key, self.expr(value.expr()))
                });
                ExprKind::Object(pairs.collect())
            }
            Expression::StringTemplate(template) => return self.quoted(template, span),
            Expression::HeredocTemplate(heredoc) => return self.lines(&heredoc.template, span),
            Expression::Parenthesis(inner) => return self.expr(inner.inner()),
            Expression::Variable(name) => ExprKind::Reference(name.as_str().into(), Vec::new()),
            Expression::Conditional(choice) => ExprKind::Conditional(Box::new(
                [&choice.cond_expr, &choice.true_expr, &choice.false_expr].map(|e| self.expr(e)),
            )),
            Expression::FuncCall(call) => self.call(call),
            Expression::Traversal(traversal) => self.traversal(traversal, &span),
            Expression::UnaryOp(op) => {
                ExprKind::Unary(*op.operator.value(), Box::new(self.expr(&op.expr)))
            }
            Expression::BinaryOp(op) => ExprKind::Binary(
                *op.operator.value(),
                Box::new([&op.lhs_expr, &op.rhs_expr].map(|side| self.expr(side))),
            ),
            Expression::ForExpr(comprehension) => self.comprehension(comprehension),
        };
        Expr { kind, span }
    }

    fn call(self, call: &FuncCall) -> ExprKind {
        let path = call.name.namespace.iter().chain([&call.name.name]);
        let name = path.map(|part| part.as_str()).collect::<Vec<_>>().join("::");
        if name == mend::JOIN {
            let pairs = call.args.iter().flat_map(|part| match self.expr(part).kind {
                ExprKind::Object(pairs) => pairs,
                _ => Vec::new(),
            });
            return ExprKind::Object(pairs.collect());
        }
        ExprKind::Call {
            name: name.strip_prefix("core::").unwrap_or(&name).into(),
            arguments: call.args.iter().map(|argument| self.expr(argument)).collect(),
            expands_last: call.args.expand_final(),
        }
    }

    fn traversal(self, traversal: &Traversal, span: &Span) -> ExprKind {
        let steps = self.steps(&traversal.operators, span);
        match &traversal.expr {
            Expression::Variable(root) => ExprKind::Reference(root.as_str().into(), steps),
            other => ExprKind::Traversal(Box::new(self.expr(other)), steps),
        }
    }

    fn steps(self, mut operators: &[Decorated<TraversalOperator>], span: &Span) -> Vec<Step> {
        use TraversalOperator::{AttrSplat, FullSplat, GetAttr, Index, LegacyIndex};
        const MAX_SPLATS: usize = 64;
        let mut steps = Vec::new();
        // The steps before each `[*]` that is still open.
        let mut outer = Vec::new();
        while let Some((first, rest)) = operators.split_first() {
            operators = rest;
            match first.value() {
                GetAttr(name) => {
                    steps.push(Step::Index(Expr::literal(Value::text(name.as_str(), span))));
                }
                LegacyIndex(at) => {
                    let at = Value::number(*at.value(), span);
                    steps.push(Step::Index(Expr::literal(at)));
                }
                Index(key) => steps.push(Step::Index(self.expr(key))),
                FullSplat(_) if outer.len() < MAX_SPLATS => outer.push(std::mem::take(&mut steps)),
                // No value nests so deep; null is an index that fails when it is reached.
                FullSplat(_) => steps.push(Step::Index(Expr::literal(Value::null(span)))),
                AttrSplat(_) => {
                    let dotted = |op: &&Decorated<TraversalOperator>| {
                        matches!(op.value(), GetAttr(_) | LegacyIndex(_))
                    };
                    let (inner, after) = rest.split_at(rest.iter().take_while(dotted).count());
                    steps.push(Step::Splat(self.steps(inner, span)));
                    operators = after;
                }
            }
        }
        outer.into_iter().rev().fold(steps, |inner, mut before| {
            before.push(Step::Splat(inner));
            before
        })
    }

    fn comprehension(self, expr: &ForExpr) -> ExprKind {
        let intro = &expr.intro;
        ExprKind::For(Box::new(For {
            over: self.over(intro.key_var.as_ref(), &intro.value_var, &intro.collection_expr),
            key: expr.key_expr.as_ref().map(|key| self.expr(key)),
            value: self.expr(&expr.value_expr),
            condition: expr.cond.as_ref().map(|condition| self.expr(&condition.expr)),
            groups: expr.grouping,
        }))
    }

    pub(super) fn over(
        self,
        key: Option<&Decorated<Ident>>,
        value: &Decorated<Ident>,
        collection: &Expression,
    ) -> Loop {
        let name = |name: &Decorated<Ident>| Rc::from(name.as_str());
        Loop { key: key.map(name), value: name(value), collection: self.expr(collection) }
    }
}

fn invalid(span: &Span, message: &str) -> Diagnostic {
    Diagnostic::error(span, format!("invalid HCL: {message}"))
}

/// The parser gives no span to the operations inside a chain of operators.
fn extent(expr: &Expression) -> Option<Range<usize>> {
    expr.span().or_else(|| match expr {
        Expression::BinaryOp(op) => Some(extent(&op.lhs_expr)?.start..extent(&op.rhs_expr)?.end),
        _ => None,
    })
}
