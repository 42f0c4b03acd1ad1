//! Finds a known error in a log.
//!
//! A log may hold secrets, so none of it is kept but names of a strict form.

use std::collections::BTreeMap;

use federant_core::Stage;
use federant_core::roles::Permission;
use federant_core::text::redacted;
use regex::{Captures, Regex, RegexBuilder};

use super::known::KnownError;
use super::table;

/// The start of a line of GitHub's logs, which `gh run view --log` gives two more columns.
const LINE_START: &str = r"(?m)^([^\t\n]*\t){0,2}\x{feff}?[0-9]{4}-[0-9-]{5}T[0-9:.]+Z";

/// Colours, Terraform's frame, and the quotes and escapes that each layer of JSON adds.
const DECORATION: &str = r#"(\x1b|\^\[)\[[0-9;]*[A-Za-z]|\\+u002[27]|&quot;|&#39;|["'`‘’“”│╷╵]"#;

const PROVIDER: &str = r"(provider:? |token for |audience: ?)(//iam\.googleapis\.com/)?(?<name>projects/[a-z0-9-]{1,30}/locations/global/workloadIdentityPools/[a-z0-9-]{1,32}/providers/[a-z0-9-]{1,32})";

const EMAIL: &str = r"(?<name>[a-z0-9-]{1,30}@[a-z0-9.-]{1,64}\.gserviceaccount\.com)";

/// How far after an error its message may still name an account or a provider.
const MESSAGE_BYTES: usize = 400;

#[derive(Clone)]
pub struct LoggedError {
    pub(super) known: &'static KnownError,
    /// Such as `project` and `permission`.
    pub(super) names: BTreeMap<String, String>,
}

impl LoggedError {
    /// The first error, since later ones tend to follow from it.
    pub fn find(log: &str) -> Option<Self> {
        let log = plain(log);
        let found = table::all().filter_map(|known| {
            let pattern = compiled(known.pattern);
            let captures = pattern.captures(&log)?;
            Some((known, captures.get_match().range(), groups(&pattern, &captures)))
        });
        let mut found: Vec<_> = found.collect();
        if found.iter().any(|(known, ..)| !known.is_vague) {
            found.retain(|(known, ..)| !known.is_vague);
        }
        let first_end = found.iter().map(|(_, place, _)| place.end).min()?;
        let (known, place, mut names) =
            found.into_iter().find(|(_, place, _)| place.start < first_end)?;

        let so_far = log.get(..log.ceil_char_boundary(place.end + MESSAGE_BYTES))?;
        let nearest = |patterns: &[&str]| {
            let all = patterns.iter().flat_map(|pattern| {
                let pattern = compiled(pattern);
                Vec::from_iter(pattern.captures_iter(so_far).filter_map(|it| it.name("name")))
            });
            all.min_by_key(|name| name.start().abs_diff(place.start)).map(|it| it.as_str().into())
        };
        let named =
            format!(r"(service[_-]account[:=] ?|token for |for email |impersonate \[){EMAIL}");
        let called = format!(r"serviceAccounts/{EMAIL}:(generate|sign)");
        names.extend(nearest(&[PROVIDER]).map(|name| ("provider".to_owned(), name)));
        names.extend(nearest(&[&named, &called]).map(|name| ("account".to_owned(), name)));
        Some(Self { known, names })
    }

    pub fn stage(&self) -> Stage {
        self.known.stage
    }

    /// The provider that the workload asked for, if the log shows it.
    pub fn provider(&self) -> Option<&str> {
        self.name("provider")
    }

    pub fn account(&self) -> Option<&str> {
        self.name("account")
    }

    /// What was asked of the account, if the error says so.
    pub fn call(&self) -> Option<Permission> {
        let name = format!("iam.serviceAccounts.{}", self.name("call")?);
        let calls = crate::explain::CALLS.into_iter().map(|(_, permission)| permission);
        calls.into_iter().find(|permission| permission.name().eq_ignore_ascii_case(&name))
    }

    pub(super) fn name(&self, name: &str) -> Option<&str> {
        self.names.get(name).map(String::as_str)
    }
}

/// The log on one line, as its messages were before they were quoted, coloured and wrapped.
fn plain(log: &str) -> String {
    let log = compiled(LINE_START).replace_all(log, " ");
    let log = compiled(DECORATION).replace_all(&log, "");
    let log = log.replace("\\n", " ").replace('\\', "").replace("%40", "@");
    log.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn groups(pattern: &Regex, captures: &Captures<'_>) -> BTreeMap<String, String> {
    let names = pattern.capture_names().flatten();
    names.filter_map(|it| Some((it.to_owned(), redacted(captures.name(it)?.as_str())))).collect()
}

#[expect(clippy::expect_used, reason = "the patterns are constant, and each search compiles all")]
fn compiled(pattern: &str) -> Regex {
    RegexBuilder::new(pattern).case_insensitive(true).build().expect("a valid pattern")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_wording_that_is_shown_is_recognized_as_the_same_error() {
        let abridged =
            ["malformed-request", "already-exists", "api-disabled", "no-credential-file"];
        for known in table::all().filter(|it| !abridged.contains(&it.id) && !it.is_vague) {
            let wording = (known.wording.replace("{attribute}", "google.subject"))
                .replace("{permission}", "run.services.get")
                .replace(
                    "{call}",
                    if known.id == "signing-denied" { "signJwt" } else { "getAccessToken" },
                );
            let found = LoggedError::find(&wording).map(|error| error.known.id);
            assert_eq!(found, Some(known.id), "{wording}");
        }
    }
}
