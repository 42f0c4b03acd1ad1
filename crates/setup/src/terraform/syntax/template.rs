//! Lowers templates, and applies their `~` markers.

use federant_core::Diagnostic;
use federant_core::source::Span;
use hcl_edit::parser;
use hcl_edit::template::{Directive, Element, StringTemplate, Strip, Template};

use super::native::Place;
use super::tree::{Expr, ExprKind, Part};
use crate::value::Value;

impl Place<'_> {
    pub(super) fn parse_template(self, text: &str) -> Result<Expr, Diagnostic> {
        let template = parser::parse_template(text).map_err(|error| self.invalid(&error))?;
        Ok(self.lines(&template, self.span(Some(0..text.len()))))
    }

    pub(super) fn quoted(self, template: &StringTemplate, span: Span) -> Expr {
        Lowering { place: self, span: &span, by_line: false }.whole(template)
    }

    /// A heredoc or a file.
    pub(super) fn lines(self, template: &Template, span: Span) -> Expr {
        Lowering { place: self, span: &span, by_line: true }.whole(template)
    }
}

struct Lowering<'a> {
    place: Place<'a>,
    span: &'a Span,
    /// Terraform scans such text a line at a time, so a marker strips no further than that.
    by_line: bool,
}

impl Lowering<'_> {
    fn whole(&self, template: &Template) -> Expr {
        // A lone interpolation keeps its type.
        if let Some(Element::Interpolation(only)) = template.as_single_element() {
            return self.place.expr(&only.expr);
        }
        let parts = self.parts(template, Strip::None, Strip::None);
        Expr { kind: ExprKind::Template(parts), span: self.span.clone() }
    }

    /// `opening` and `closing` are the markers of the directives around `template`.
    fn parts(&self, template: &Template, opening: Strip, closing: Strip) -> Vec<Part> {
        let parts = template.iter().enumerate().map(|(at, element)| match element {
            Element::Literal(text) => {
                let before = at.checked_sub(1).and_then(|at| template.get(at));
                let before = before.map_or(opening, |element| markers(element).1);
                let after = template.get(at + 1).map_or(closing, |element| markers(element).0);
                let text = self.stripped(text, before.strip_end(), after.strip_start());
                Part::Value(Expr::literal(Value::text(text, self.span)))
            }
            Element::Interpolation(inner) => Part::Value(self.place.expr(&inner.expr)),
            Element::Directive(directive) => self.directive(directive),
        });
        parts.collect()
    }

    fn directive(&self, directive: &Directive) -> Part {
        match directive {
            Directive::If(choice) => {
                let (first, second, end) = (&choice.if_expr, &choice.else_expr, &choice.endif_expr);
                let middle = second.as_ref().map_or(end.strip, |second| second.strip);
                let otherwise =
                    second.as_ref().map(|e| self.parts(&e.template, e.strip, end.strip));
                Part::If(
                    self.place.expr(&first.cond_expr),
                    [
                        self.parts(&first.template, first.strip, middle),
                        otherwise.unwrap_or_default(),
                    ],
                )
            }
            Directive::For(repeat) => {
                let head = &repeat.for_expr;
                Part::For(
                    self.place.over(head.key_var.as_ref(), &head.value_var, &head.collection_expr),
                    self.parts(&head.template, head.strip, repeat.endfor_expr.strip),
                )
            }
        }
    }

    fn stripped(&self, text: &str, start: bool, end: bool) -> String {
        let mut lines: Vec<&str> =
            if self.by_line { text.split_inclusive('\n').collect() } else { vec![text] };
        if let Some(first) = lines.first_mut().filter(|_| start) {
            *first = first.trim_start();
        }
        if let Some(last) = lines.last_mut().filter(|_| end) {
            *last = last.trim_end();
        }
        let text = lines.concat();
        // How a checkout ends its lines must not change what the set-up means.
        if self.by_line { text.replace("\r\n", "\n") } else { text }
    }
}

/// The markers at an element's two ends.
fn markers(element: &Element) -> (Strip, Strip) {
    match element {
        Element::Literal(_) => (Strip::None, Strip::None),
        Element::Interpolation(inner) => (inner.strip, inner.strip),
        Element::Directive(directive) => match &**directive {
            Directive::If(choice) => (choice.if_expr.strip, choice.endif_expr.strip),
            Directive::For(repeat) => (repeat.for_expr.strip, repeat.endfor_expr.strip),
        },
    }
}
