//! The one way to say that something is wrong: in an input, a set-up or a request.
//!
//! Code branches on a diagnostic's [`Code`], never on its words.

mod code;

use std::fmt;

use serde::Serialize;

use crate::source::Span;
pub use code::Code;

#[derive(Clone, Debug)]
pub struct Diagnostic {
    pub code: Code,
    pub severity: Severity,
    pub message: String,
    pub span: Span,
    pub fix: Option<Box<Fix>>,
}

/// The gravest comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    /// The input cannot be read, the set-up cannot work, or a stranger gets in.
    Error,
    /// Google would accept it, but it is risky or cannot do what its author meant.
    Warning,
    Note,
}

/// What to do about a diagnostic.
#[derive(Clone, Debug, Default)]
pub struct Fix {
    pub text: String,
    /// The same advice as data, where it comes down to new values. They hold only together.
    pub edits: Vec<Edit>,
    /// The part of the advice that is not written anywhere yet.
    pub additions: Vec<Addition>,
}

#[derive(Clone, Debug, Serialize)]
#[serde(tag = "add", rename_all = "snake_case")]
pub enum Addition {
    /// An entry of the `attribute_mapping` of the provider with this full name.
    Mapping { provider: String, key: String, expression: String },
    /// The `attribute_condition` of a provider that has none.
    Condition { provider: String, expression: String },
    /// An entry of a provider's `allowed_audiences`.
    Audience { provider: String, audience: String },
    /// A binding on an account's email, or on a resource's full name.
    Grant { target: String, role: String, member: String },
}

/// A new value for one setting. How that is written in the file is for the file's format to say.
#[derive(Clone, Debug)]
pub struct Edit {
    /// The place of the setting.
    pub span: Span,
    pub old: String,
    pub new: String,
}

impl Diagnostic {
    pub fn new(code: Code, severity: Severity, span: &Span, message: impl Into<String>) -> Self {
        Self { code, severity, message: message.into(), span: span.clone(), fix: None }
    }

    /// An input that cannot be read, or that Google would refuse to create.
    pub fn error(span: &Span, message: impl Into<String>) -> Self {
        Self::new(Code::InvalidSetup, Severity::Error, span, message)
    }

    pub fn warning(span: &Span, message: impl Into<String>) -> Self {
        Self::new(Code::InvalidSetup, Severity::Warning, span, message)
    }

    #[must_use]
    pub fn with_code(self, code: Code) -> Self {
        Self { code, ..self }
    }

    /// Adds a fix that is only words.
    #[must_use]
    pub fn help(self, help: impl Into<Option<String>>) -> Self {
        Self { fix: help.into().map(|text| Box::new(text.into())), ..self }
    }

    /// Like [`Self::help`], unless it has a fix already.
    #[must_use]
    pub fn or_help(self, help: &str) -> Self {
        Self { fix: self.fix.or_else(|| Some(Box::new(help.into()))), ..self }
    }

    #[must_use]
    pub fn with_severity(self, severity: Severity) -> Self {
        Self { severity, ..self }
    }

    pub fn advice(&self) -> Option<&str> {
        self.fix.as_ref().map(|fix| fix.text.as_str())
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}

impl Severity {
    pub fn name(self) -> &'static str {
        match self {
            Self::Error => "error",
            Self::Warning => "warning",
            Self::Note => "note",
        }
    }
}

impl Fix {
    /// All that its edits and additions would write.
    pub fn new_values(&self) -> impl Iterator<Item = &str> {
        let added = self.additions.iter().map(|addition| match addition {
            Addition::Mapping { expression, .. } | Addition::Condition { expression, .. } => {
                expression
            }
            Addition::Audience { audience, .. } => audience,
            Addition::Grant { member, .. } => member,
        });
        self.edits.iter().map(|edit| &edit.new).chain(added).map(String::as_str)
    }
}

impl From<String> for Fix {
    fn from(text: String) -> Self {
        Self { text, ..Self::default() }
    }
}

impl From<&str> for Fix {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.span, self.message)
    }
}

impl std::error::Error for Diagnostic {}
