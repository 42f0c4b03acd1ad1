//! Mistakes in an input, each with its place.

use std::fmt;

use crate::source::Span;

#[derive(Clone, Debug)]
pub struct Problem {
    pub severity: Severity,
    pub message: String,
    pub span: Span,
    pub help: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    /// The input cannot be read, or Google would refuse to create what it describes.
    Error,
    /// Google would accept it, but it cannot do what its author meant.
    Warning,
}

impl Problem {
    pub fn error(span: &Span, message: impl Into<String>) -> Self {
        Self { severity: Severity::Error, message: message.into(), span: span.clone(), help: None }
    }

    pub fn warning(span: &Span, message: impl Into<String>) -> Self {
        Self { severity: Severity::Warning, ..Self::error(span, message) }
    }

    #[must_use]
    pub fn help(self, help: impl Into<Option<String>>) -> Self {
        Self { help: help.into(), ..self }
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.span, self.message)
    }
}

impl std::error::Error for Problem {}
