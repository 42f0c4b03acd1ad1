//! One tree for Terraform's two syntaxes.

mod json;
mod mend;
mod native;
mod template;
mod tree;

use std::sync::Arc;

use federant_core::Diagnostic;
use federant_core::source::Source;
pub(super) use hcl_edit::expr::{BinaryOperator, UnaryOperator};

pub(super) use native::{expression, template};
pub(super) use tree::{Block, Body, Expr, ExprKind, For, Loop, Part, Step};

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

/// A file that comes through a pipe has no extension to tell by.
fn is_json(source: &Source) -> bool {
    let has = |extension| source.name().ends_with(extension);
    has(".json") || !has(".tf") && !has(".tofu") && source.text().trim_start().starts_with('{')
}
