//! YAML to be written, in block style and with no more quoting than it takes.

use std::fmt::{self, Write};

/// YAML limits a key that stands before its colon to 1,024 characters.
const MAX_SIMPLE_KEY: usize = 1000;

pub(crate) enum Plain {
    /// A number or a boolean.
    Bare(&'static str),
    Text(String),
    List(Vec<Plain>),
    Map(Vec<(String, Plain)>),
}

impl Plain {
    pub(crate) fn text(text: &str) -> Self {
        Self::Text(text.to_owned())
    }

    pub(crate) fn texts(texts: &[String]) -> Self {
        Self::List(texts.iter().map(|text| Self::text(text)).collect())
    }

    /// A map of those fields that have a value.
    pub(crate) fn map(fields: impl IntoIterator<Item = (&'static str, Option<Self>)>) -> Self {
        Self::Map(
            fields.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?))).collect(),
        )
    }

    /// Writes from the middle of a line, whose later lines start at `indent`, to the end of one.
    fn write(&self, f: &mut fmt::Formatter<'_>, indent: usize) -> fmt::Result {
        match self {
            Self::Bare(word) => writeln!(f, "{word}"),
            Self::Text(text) if suits_block(text) => {
                writeln!(f, "{}", if text.ends_with('\n') { "|" } else { "|-" })?;
                text.lines().try_for_each(|line| match line {
                    "" => writeln!(f),
                    _ => writeln!(f, "{:indent$}{line}", ""),
                })
            }
            Self::Text(text) => writeln!(f, "{}", scalar(text)),
            Self::List(items) if items.is_empty() => writeln!(f, "[]"),
            Self::Map(entries) if entries.is_empty() => writeln!(f, "{{}}"),
            Self::List(items) => items.iter().enumerate().try_for_each(|(at, item)| {
                write!(f, "{:1$}- ", "", if at == 0 { 0 } else { indent })?;
                item.write(f, indent + 2)
            }),
            Self::Map(entries) => entries.iter().enumerate().try_for_each(|(at, (key, value))| {
                write!(f, "{:1$}", "", if at == 0 { 0 } else { indent })?;
                match scalar(key) {
                    key if key.len() > MAX_SIMPLE_KEY => write!(f, "? {key}\n{:indent$}:", "")?,
                    key => write!(f, "{key}:")?,
                }
                if value.starts_a_block() {
                    write!(f, "\n{:1$}", "", indent + 2)?
                } else {
                    f.write_char(' ')?
                }
                value.write(f, indent + 2)
            }),
        }
    }

    fn starts_a_block(&self) -> bool {
        match self {
            Self::List(items) => !items.is_empty(),
            Self::Map(entries) => !entries.is_empty(),
            Self::Bare(_) | Self::Text(_) => false,
        }
    }
}

impl fmt::Display for Plain {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write(f, 0)
    }
}

/// Whether it has several lines, and none of the edges that a block would need markers for.
fn suits_block(text: &str) -> bool {
    let body = text.strip_suffix('\n').unwrap_or(text);
    body.contains('\n')
        && body == body.trim()
        && body.chars().all(|c| c == '\n' || is_visible(c))
        && body.lines().all(|line| line == line.trim_end())
}

/// Bare if every YAML reader, old ones too, takes it for this same text.
fn scalar(text: &str) -> String {
    const WORDS: [&str; 9] = ["true", "false", "null", "yes", "no", "on", "off", "y", "n"];
    let is_bare = text.starts_with(|c: char| c.is_ascii_alphabetic())
        && !text.ends_with([' ', ':'])
        && text.chars().all(is_visible)
        && !text.contains(": ")
        && !text.contains(" #")
        && !WORDS.iter().any(|word| text.eq_ignore_ascii_case(word));
    if is_bare {
        return text.to_owned();
    }
    let escaped = text.chars().map(|c| match c {
        '"' | '\\' | '\n' | '\t' | '\r' => c.escape_default().to_string(),
        _ if is_visible(c) => c.to_string(),
        _ if u32::from(c) <= 0xffff => format!("\\u{:04x}", u32::from(c)),
        _ => format!("\\U{:08x}", u32::from(c)),
    });
    format!("\"{}\"", escaped.collect::<String>())
}

fn is_visible(c: char) -> bool {
    c == ' ' || c.is_ascii_graphic() || c.is_alphanumeric()
}
