//! The values that no output may show.

use std::collections::HashSet;

use secrecy::SecretString;

/// What the author marked as sensitive. No output may show it.
#[derive(Clone, Debug, Default)]
pub struct Sensitive {
    /// Only those that flow into the set-up.
    pub values: Vec<SensitiveValue>,
    /// Texts that no sensitive value went into, though they may happen to contain one.
    pub lookalikes: HashSet<String>,
}

/// For values of which it is not known where they go.
impl FromIterator<String> for Sensitive {
    fn from_iter<I: IntoIterator<Item = String>>(values: I) -> Self {
        let anywhere = |value: String| SensitiveValue { value: value.into(), uses: Uses::ALL };
        Self { values: values.into_iter().map(anywhere).collect(), ..Self::default() }
    }
}

#[derive(Clone, Debug)]
pub struct SensitiveValue {
    pub value: SecretString,
    pub uses: Uses,
}

/// Where a sensitive value goes, beside tests of whole claims.
#[derive(Clone, Copy, Debug, Default)]
pub struct Uses {
    /// Into the name of something, such as a project.
    pub in_a_name: bool,
    /// Into a name with no hyphen beside it, which may look like any word.
    pub as_a_name: bool,
    /// Into an expression that calls a function, which may match it against a part of a name.
    pub in_a_call: bool,
}

impl Uses {
    pub const ALL: Self = Self { in_a_name: true, as_a_name: true, in_a_call: true };

    pub fn add(&mut self, other: Self) {
        self.in_a_name |= other.in_a_name;
        self.as_a_name |= other.as_a_name;
        self.in_a_call |= other.in_a_call;
    }
}
