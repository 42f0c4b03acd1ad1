//! How an evaluation fails.

use federant_core::Diagnostic;
use federant_core::source::Span;

pub(super) type Outcome<T = crate::value::Value> = Result<T, Fault>;

pub(super) enum Fault {
    /// An expression fails. `try` catches this; otherwise the value becomes unknown.
    Invalid(Box<Diagnostic>),
    /// The configuration as a whole cannot be read.
    Fatal(Box<Diagnostic>),
}

impl Fault {
    pub(super) fn invalid(span: &Span, message: impl Into<String>) -> Self {
        Self::Invalid(Box::new(Diagnostic::error(span, message)))
    }

    pub(super) fn fatal(span: &Span, message: impl Into<String>) -> Self {
        Diagnostic::error(span, message).into()
    }

    pub(super) fn into_problem(self) -> Diagnostic {
        let (Self::Invalid(problem) | Self::Fatal(problem)) = self;
        *problem
    }
}

impl From<Diagnostic> for Fault {
    fn from(problem: Diagnostic) -> Self {
        Self::Fatal(Box::new(problem))
    }
}
