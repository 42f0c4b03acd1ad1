//! Where an expression stands.

/// Where an expression stands, which sets its variables and its length.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scope {
    Mapping,
    Condition,
    Binding,
}

impl Scope {
    pub(super) fn variables(self) -> &'static [&'static str] {
        match self {
            Self::Mapping => &["assertion"],
            Self::Condition => &["assertion", "attribute", "google"],
            Self::Binding => &["request", "resource", "api", "compute", "destination", "principal"],
        }
    }

    /// In characters. The first two are Google's; the limit also bounds the parser's work.
    pub(super) fn max_length(self) -> usize {
        match self {
            Self::Mapping => 2048,
            Self::Condition | Self::Binding => 4096,
        }
    }
}
