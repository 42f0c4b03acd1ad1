//! The parts of a parsed expression.

use cel::common::ast::{EntryExpr, Expr, LiteralValue, operators as op};
use cel::{IdedExpr, Program};

/// The bytes of a node's own token: an identifier, a literal or an operator.
pub(super) fn token_range(program: &Program, node: &IdedExpr) -> Option<std::ops::Range<usize>> {
    let (first, last) = program.source_info().offset_for(node.id)?;
    Some(usize::try_from(first).ok()?..usize::try_from(last).ok()?.checked_add(1)?)
}

/// The two parts of `operand.field` or `operand['field']`.
pub(super) fn field_access(node: &IdedExpr) -> Option<(&IdedExpr, &str)> {
    match &node.expr {
        Expr::Select(select) => Some((&select.operand, &select.field)),
        Expr::Call(call) if call.func_name == op::INDEX => match call.args.as_slice() {
            [operand, key] => Some((operand, string_literal(key)?)),
            _ => None,
        },
        _ => None,
    }
}

pub(super) fn string_literal(node: &IdedExpr) -> Option<&str> {
    match &node.expr {
        Expr::Literal(LiteralValue::String(text)) => Some(text.inner()),
        _ => None,
    }
}

/// The parts of a node that its author wrote.
pub(super) fn children(node: &IdedExpr) -> Vec<&IdedExpr> {
    match &node.expr {
        Expr::Call(call) => call.target.as_deref().into_iter().chain(&call.args).collect(),
        Expr::Select(select) => vec![&select.operand],
        Expr::List(list) => list.elements.iter().collect(),
        Expr::Map(map) => map
            .entries
            .iter()
            .flat_map(|entry| match &entry.expr {
                EntryExpr::MapEntry(entry) => vec![&entry.key, &entry.value],
                EntryExpr::StructField(field) => vec![&field.value],
            })
            .collect(),
        Expr::Comprehension(comprehension) => {
            vec![&comprehension.iter_range, &comprehension.loop_step]
        }
        Expr::Ident(_) | Expr::Literal(_) | Expr::Struct(_) | Expr::Unspecified => Vec::new(),
    }
}
