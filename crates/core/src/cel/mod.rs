//! CEL as Google runs it in mappings and conditions.

mod check;
mod clauses;
mod functions;
mod growth;
mod iam;
mod inputs;
mod re2;
mod scope;
mod symbols;
mod syntax;
mod term;

use std::sync::Arc;

use cel::{Context, ExecutionError, IdedExpr, Program, Value};

pub use check::{Mistake, Reads, Type};
pub use clauses::Clause;
use functions::Patterns;
pub use functions::{extract, split_template};
pub use iam::Request;
pub(crate) use inputs::Inputs;
pub use re2::regex_syntax;
pub use scope::Scope;
pub(crate) use symbols::Truth;
pub use term::{Loop, Term};

/// The brackets that the parser lets stand inside each other.
const MAX_NESTING: usize = 95;

/// An expression whose syntax, variables and functions have been checked.
#[derive(Debug)]
pub struct Expression {
    program: Program,
    result: Type,
    reads: Reads,
    patterns: Option<Arc<Patterns>>,
}

impl Expression {
    pub fn compile(text: &str, scope: Scope) -> Result<Self, Vec<Mistake>> {
        let (length, limit) = (text.chars().count(), scope.max_length());
        if length > limit {
            let message =
                format!("the expression has {length} characters, and the limit is {limit}");
            return Err(vec![Mistake { message, range: 0..0, help: None }]);
        }
        let program = functions::environment()
            .compile(text)
            .map_err(|errors| vec![syntax_mistake(text, &errors)])?;
        let check::Checked { result, reads, patterns } = check::check(&program, scope)?;
        Ok(Self { program, result, reads, patterns: patterns.map(Arc::new) })
    }

    pub fn text(&self) -> &str {
        &self.program.source_info().source
    }

    /// The type of the result, as far as the text tells.
    pub fn result(&self) -> Type {
        self.result
    }

    pub fn reads(&self) -> &Reads {
        &self.reads
    }

    /// Whether a binding's condition needs nothing that only Google knows.
    pub fn reads_only_the_time(&self) -> bool {
        self.reads.is_at_most("request", "time")
    }

    pub(crate) fn evaluate(&self, inputs: &Inputs<'_>) -> Result<Value, ExecutionError> {
        self.evaluate_part(self.program.expression(), inputs)
    }

    fn evaluate_part(&self, part: &IdedExpr, inputs: &Inputs<'_>) -> Result<Value, ExecutionError> {
        let mut context = Context::with_env(Arc::clone(functions::environment()));
        context.set_variable_resolver(inputs);
        if let Some(patterns) = &self.patterns {
            patterns.install(&mut context);
        }
        context.resolve(part)
    }
}

/// Only the first error counts: the rest come from the parser's attempts to recover.
fn syntax_mistake(text: &str, errors: &cel::ParseErrors) -> Mistake {
    if nesting(text) > MAX_NESTING {
        let message = format!("the expression nests more than {MAX_NESTING} brackets");
        return Mistake { message, range: 0..0, help: None };
    }
    // The parser marks the errors of its grammar, which it words for those who write grammars.
    let Some(error) = errors.errors.iter().find(|error| error.msg.starts_with("Syntax error"))
    else {
        let cause = errors.errors.first().map(|error| format!(": {}", error.msg));
        let message = format!("invalid CEL{}", cause.unwrap_or_default());
        return Mistake { message, range: 0..0, help: None };
    };
    let from_one = |position: isize| usize::try_from(position - 1).unwrap_or_default();
    let line_start = text.split_inclusive('\n').take(from_one(error.pos.0)).map(str::len).sum();
    let line = text.get(line_start..).unwrap_or_default();
    let start = line.char_indices().nth(from_one(error.pos.1)).map_or(line.len(), |(at, _)| at);
    let token = first_token(line.get(start..).unwrap_or_default());
    let (fault, help) = misplaced(token);
    let start = if token.is_empty() { 0 } else { line_start + start };
    Mistake {
        message: format!("invalid CEL: {fault}"),
        range: start..start + token.len(),
        help: Some(help.to_owned()),
    }
}

/// The string, word or sign that `text` starts with. A string that is never closed takes all of it.
fn first_token(text: &str) -> &str {
    let is_in_word = |c: char| c.is_alphanumeric() || c == '_';
    let end = match text.chars().next() {
        Some(quote @ ('\'' | '"')) => text.match_indices(quote).nth(1).map(|(at, _)| at + 1),
        Some(first) if is_in_word(first) => text.find(|c| !is_in_word(c)),
        Some('=' | '&' | '|') => text.find(|c| !"=&|".contains(c)),
        first => first.map(char::len_utf8),
    };
    end.and_then(|end| text.get(..end)).unwrap_or(text)
}

/// What is wrong where the parser stopped at `token`, and what to do about it.
fn misplaced(token: &str) -> (String, &'static str) {
    let mut chars = token.chars();
    let help = match (token, chars.next()) {
        (_, None) => {
            let help = "complete its last clause, and close every bracket";
            return ("the expression ends too early".to_owned(), help);
        }
        (_, Some(quote @ ('\'' | '"'))) if chars.next_back() != Some(quote) => {
            return ("a string is never closed".to_owned(), "add its closing quote");
        }
        (_, Some('\'' | '"')) if token.contains('\\') => {
            let help = "write the backslash twice, or put `r` before the opening quote";
            return (format!("the string {token} has an escape that CEL does not know"), help);
        }
        ("=", _) => "compare with `==`",
        ("&" | "|" | "and" | "or" | "AND" | "OR", _) => "join clauses with `&&` or `||`",
        ("not" | "NOT", _) => "write `!(...)` around what must not hold",
        ("‘" | "’" | "“" | "”", _) => "use straight quotes",
        _ => "remove it, or add the value, operator or bracket that is missing before it",
    };
    (format!("`{token}` is not allowed here"), help)
}

/// The most brackets that are open at once.
fn nesting(text: &str) -> usize {
    let depths = text.chars().scan(0_usize, |open, c| {
        match c {
            '(' | '[' | '{' => *open += 1,
            ')' | ']' | '}' => *open = open.saturating_sub(1),
            _ => {}
        }
        Some(*open)
    });
    depths.max().unwrap_or_default()
}

#[cfg(test)]
mod tests;
