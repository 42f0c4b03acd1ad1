//! How large an expression's values can become.
//!
//! The CEL library counts the steps of macros but not the bytes of values, and a few calls of
//! `replace` or `map` can multiply a text until memory runs out.

use cel::IdedExpr;
use cel::common::ast::{ComprehensionExpr, Expr, operators as op};

use super::syntax::{children, string_literal};

/// The most bytes that any value may reach, if each claim is as large as [`CLAIM`].
pub(super) const MAX_BYTES: u64 = 1 << 20;

/// A text, or a list of texts.
const CLAIM: Size = Size { items: 32, bytes: 64 };

/// A number, written out.
const NUMBER: Size = Size::text(32);

/// An upper bound.
#[derive(Clone, Copy)]
struct Size {
    /// If it is a list or a map.
    items: u64,
    /// Of the text, or of the largest item.
    bytes: u64,
}

impl Size {
    const fn text(bytes: u64) -> Self {
        Self { items: 1, bytes }
    }

    fn total(self) -> u64 {
        self.items.saturating_mul(self.bytes.max(1))
    }

    fn or(self, other: Self) -> Self {
        Self { items: self.items.max(other.items), bytes: self.bytes.max(other.bytes) }
    }
}

/// The innermost part of the expression whose value can pass [`MAX_BYTES`].
pub(super) fn oversized(expression: &IdedExpr) -> Option<&IdedExpr> {
    size(expression, &mut Vec::new()).err()
}

type Locals<'a> = Vec<(&'a str, Size)>;

fn size<'a>(node: &'a IdedExpr, locals: &mut Locals<'a>) -> Result<Size, &'a IdedExpr> {
    let size = match &node.expr {
        Expr::Ident(name) => {
            locals.iter().rfind(|(local, _)| local == name).map_or(CLAIM, |(_, size)| *size)
        }
        Expr::Literal(_) => string_literal(node).map_or(NUMBER, |it| Size::text(it.len() as u64)),
        Expr::Comprehension(parts) => of_macro(parts, locals)?,
        _ => {
            let operands = children(node).into_iter().map(|child| size(child, locals));
            of_operation(node, &operands.collect::<Result<Vec<_>, _>>()?)
        }
    };
    if size.total() > MAX_BYTES { Err(node) } else { Ok(size) }
}

fn of_macro<'a>(
    parts: &'a ComprehensionExpr,
    locals: &mut Locals<'a>,
) -> Result<Size, &'a IdedExpr> {
    let list = size(&parts.iter_range, locals)?;
    let outer = locals.len();
    locals.push((&parts.iter_var, Size::text(list.bytes)));
    locals.push((&parts.accu_var, Size { items: 0, bytes: 0 }));
    let added = size(&parts.loop_step, locals)?;
    locals.truncate(outer);
    Ok(match parts.accu_init.expr {
        Expr::List(_) => Size { items: list.items, bytes: added.bytes },
        _ => NUMBER,
    })
}

fn of_operation(node: &IdedExpr, operands: &[Size]) -> Size {
    let largest = operands.iter().copied().fold(Size::text(0), Size::or);
    let Expr::Call(call) = &node.expr else {
        let bytes = operands.iter().map(|item| item.total()).max().unwrap_or_default();
        return match node.expr {
            Expr::Select(_) => largest,
            _ => Size { items: operands.len() as u64, bytes },
        };
    };
    match (call.func_name.as_str(), operands) {
        (op::ADD, [a, b]) => {
            let items = if largest.items > 1 { a.items + b.items } else { 1 };
            Size { items, bytes: a.bytes + b.bytes }
        }
        (op::CONDITIONAL, [_, then, otherwise]) => then.or(*otherwise),
        (op::INDEX, [container, _]) => *container,
        ("replace", [text, _, new, ..]) => {
            let old = call.args.first().and_then(string_literal).map_or(0, str::len) as u64;
            let added = (text.bytes / old.max(1) + 1) * new.bytes.saturating_sub(old);
            Size::text(text.bytes + added)
        }
        ("split", [text, ..]) => Size { items: text.bytes + 1, bytes: text.bytes },
        ("join", [list, glue @ ..]) => {
            // The pieces of a text are together no longer than it.
            let is_split = matches!(
                call.target.as_deref().map(|list| &list.expr),
                Some(Expr::Call(inner)) if inner.func_name == "split"
            );
            let pieces = if is_split { list.bytes } else { list.total() };
            Size::text(pieces + list.items * glue.first().map_or(0, |glue| glue.bytes))
        }
        ("format", [text, list]) => Size::text(text.bytes + 2 * list.total()),
        ("quote", _) => Size::text(2 * largest.bytes + 2),
        _ => Size::text(largest.bytes),
    }
}
