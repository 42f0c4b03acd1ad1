//! The functions that expressions may call.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use cel::common::types::{CelString, CelTimestamp};
use cel::extractors::This;
use cel::{Context, Env, ExecutionError, RuntimeOptions};
use chrono::{NaiveDate, NaiveTime};
use regex::{Regex, RegexBuilder};

use super::re2::regex_syntax;

/// Steps of `all`, `exists`, `map` and `filter` in one evaluation: enough to test 400 groups
/// against 25 names.
const MAX_ITERATIONS: u64 = 10_000;

/// Bytes of one compiled regular expression.
const MAX_PATTERN_SIZE: usize = 1 << 20;

pub(super) fn environment() -> &'static Arc<Env> {
    #[expect(clippy::expect_used, reason = "fails only if two of these fixed declarations clash")]
    static ENVIRONMENT: LazyLock<Arc<Env>> = LazyLock::new(|| {
        let mut env = Env::stdlib().with_optional_support(false);
        env.set_options(RuntimeOptions::default().with_max_iterations(MAX_ITERATIONS));
        env.add_extension(cel::extensions::strings).expect("distinct overloads");
        cel::add_member_overload!(env, fn extract_overload: (CelString, CelString) -> Result<CelString>,
            name = "extract")
        .expect("distinct overloads");
        cel::add_overload!(env, fn date: (CelString) -> Result<CelTimestamp>)
            .expect("distinct overloads");
        Arc::new(env)
    });
    &ENVIRONMENT
}

/// Google's `text.extract('prefix{name}suffix')`: what stands between the first prefix and the
/// first suffix after it, or nothing. `None` if the template is not of that form.
pub fn extract<'a>(text: &'a str, template: &str) -> Option<&'a str> {
    let (prefix, suffix) = split_template(template)?;
    let found = text.split_once(prefix).and_then(|(_, rest)| match suffix {
        "" => Some(rest),
        _ => rest.split_once(suffix).map(|(found, _)| found),
    });
    Some(found.unwrap_or_default())
}

/// The text before and after the `{name}` in a template of [`extract`].
pub fn split_template(template: &str) -> Option<(&str, &str)> {
    let (prefix, rest) = template.split_once('{')?;
    let (name, suffix) = rest.split_once('}')?;
    let plain_name =
        !name.is_empty() && name.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_');
    (plain_name && !prefix.contains('}') && !suffix.contains(['{', '}']))
        .then_some((prefix, suffix))
}

pub(super) const BAD_TEMPLATE: &str = "the template of `extract` needs exactly one `{name}`";

fn extract_overload(
    text: &CelString<'_>,
    template: &CelString<'_>,
) -> Result<CelString<'static>, ExecutionError> {
    match extract(text, template) {
        Some(found) => Ok(found.to_owned().into()),
        None => Err(ExecutionError::function_error("extract", BAD_TEMPLATE)),
    }
}

/// `date('2030-01-31')` in an IAM Condition: the start of that day in UTC.
fn date(text: &CelString<'_>) -> Result<CelTimestamp, ExecutionError> {
    let day = NaiveDate::parse_from_str(text.inner(), "%Y-%m-%d")
        .map_err(|_| ExecutionError::function_error("date", "write the date as YYYY-MM-DD"))?;
    Ok(day.and_time(NaiveTime::MIN).and_utc().fixed_offset().into())
}

/// The literal patterns of one expression, compiled once. The library's `matches` would compile
/// them on every call.
#[derive(Debug, Default)]
pub(super) struct Patterns(HashMap<String, Regex>);

impl Patterns {
    pub(super) fn add(&mut self, pattern: &str) -> Result<(), regex::Error> {
        self.0.insert(pattern.to_owned(), compile(pattern)?);
        Ok(())
    }

    pub(super) fn install(self: &Arc<Self>, context: &mut Context<'_, '_>) {
        let patterns = Arc::clone(self);
        let matches = move |This(text): This<Arc<String>>, pattern: Arc<String>| match patterns
            .0
            .get(&*pattern)
        {
            Some(regex) => Ok(regex.is_match(&text)),
            None => compile(&pattern).map(|regex| regex.is_match(&text)).map_err(|_| {
                ExecutionError::function_error("matches", "invalid regular expression")
            }),
        };
        // This fails only if the library has been built with a `matches` of its own, which then serves.
        let _ = context.add_function("matches", matches);
    }
}

fn compile(pattern: &str) -> Result<Regex, regex::Error> {
    RegexBuilder::new(&regex_syntax(pattern)).size_limit(MAX_PATTERN_SIZE).build()
}
