//! Changes to a command's environment.

use std::process::Command;
use std::{env, fmt};

/// Variables to set, extend or remove. It prints as commands for a POSIX shell.
#[derive(Default)]
pub struct Variables {
    /// `None` removes a variable.
    values: Vec<(String, Option<String>)>,
    prefixes: Vec<Prefix>,
}

/// Text that goes before whatever a variable already holds.
struct Prefix {
    name: &'static str,
    text: String,
    separator: char,
}

impl Variables {
    pub(crate) fn set(&mut self, names: &[&str], value: impl fmt::Display) {
        self.values.retain(|(name, _)| !names.contains(&name.as_str()));
        self.values.extend(names.iter().map(|&name| (name.to_owned(), Some(value.to_string()))));
    }

    pub(crate) fn remove(&mut self, names: impl IntoIterator<Item = impl Into<String>>) {
        self.values.extend(names.into_iter().map(|name| (name.into(), None)));
    }

    pub(crate) fn prepend(&mut self, name: &'static str, text: String, separator: char) {
        self.prefixes.push(Prefix { name, text, separator });
    }

    /// The variables that are set or removed.
    pub fn iter(&self) -> impl Iterator<Item = (&str, Option<&str>)> {
        self.values.iter().map(|(name, value)| (name.as_str(), value.as_deref()))
    }

    pub fn apply_to(&self, command: &mut Command) {
        for (name, value) in self.iter() {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        for Prefix { name, text, separator } in &self.prefixes {
            let mut value = std::ffi::OsString::from(text);
            if let Some(earlier) = env::var_os(name).filter(|earlier| !earlier.is_empty()) {
                value.extend([separator.to_string().into(), earlier]);
            }
            command.env(name, value);
        }
    }
}

impl fmt::Display for Variables {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let removed = self.iter().filter(|(_, value)| value.is_none()).map(|(name, _)| name);
        write!(f, "unset {}", removed.collect::<Vec<_>>().join(" "))?;
        for (name, value) in self.iter() {
            if let Some(value) = value {
                write!(f, "\nexport {name}={}", quoted(value))?;
            }
        }
        for Prefix { name, text, separator } in &self.prefixes {
            let earlier = format!("${{{name}:+{separator}${name}}}");
            write!(f, "\n{name}={}\"{earlier}\"; export {name}", quoted(text))?;
        }
        Ok(())
    }
}

fn quoted(value: &str) -> String {
    if value.chars().all(|c| c.is_ascii_alphanumeric() || "_-./:,@+=".contains(c)) {
        value.to_owned()
    } else {
        format!("'{}'", value.replace('\'', r"'\''"))
    }
}
