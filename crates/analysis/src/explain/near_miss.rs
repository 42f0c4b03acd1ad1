//! Near misses: ways in which a value in a set-up can fail to say what its author meant.

use federant_core::diagnostic::Code;
use federant_core::setup::Unknown;
use percent_encoding::percent_decode_str;

use super::answer::Diagnosis;
use super::caller::{Caller, Level, repository_part, without_ids};
use super::query::Exchange;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum NearMiss {
    Case,
    Padding,
    Wildcard,
    Escaped,
    Template,
    IdsAdded,
    IdsAbsent,
    RoleArn,
    OtherClaim,
    Part,
    Surplus,
}

impl NearMiss {
    pub(super) fn diagnosis(self) -> Diagnosis {
        use Code::{
            LetterCase, LiteralWildcard, OtherClaim, StrayCharacters, SubjectShape, ValueForm,
        };
        let (code, headline) = match self {
            Self::Case => (LetterCase, "the values differ only in letter case"),
            Self::Padding => (StrayCharacters, "the expected value has stray spaces or quotes"),
            Self::Wildcard => (LiteralWildcard, "a `*` in a value is no wildcard"),
            Self::Escaped => (StrayCharacters, "one of the values is percent-encoded"),
            Self::Template => (StrayCharacters, "a placeholder was never filled in"),
            Self::IdsAdded => (SubjectShape, "the token's `sub` is in GitHub's immutable format"),
            Self::IdsAbsent => (SubjectShape, "the token's `sub` is in GitHub's older format"),
            Self::RoleArn => (ValueForm, "a role is named by its IAM ARN"),
            Self::OtherClaim => (OtherClaim, "the expected value belongs to another claim"),
            Self::Part => (ValueForm, "the expected value is only part of the actual one"),
            Self::Surplus => (ValueForm, "the expected value has more to it than the actual one"),
        };
        Diagnosis::mistake(code, headline).detail(match self {
            Self::Case => "Comparisons are case-sensitive.",
            Self::Wildcard => "It is compared literally, like any other character.",
            Self::Escaped => "Google compares values as they stand, `/` and `:` included.",
            Self::IdsAdded => {
                "That puts `@ID` after the owner and the repository, for repositories that are \
                 new, renamed, moved or opted in."
            }
            Self::IdsAbsent => "Only repositories that use the immutable format have `@ID` in it.",
            Self::RoleArn => {
                "AWS reports a role as `arn:aws:sts::ACCOUNT:assumed-role/ROLE/SESSION`."
            }
            _ => "Values are compared whole and exactly.",
        })
    }
}

/// What to check before taking the advice, with a space before it.
pub(super) fn caveat(
    exchange: &Exchange<'_>,
    miss: NearMiss,
    actual: &str,
    expected: &str,
) -> String {
    let refs = [actual, expected].map(|value| value.split_once("refs/").map(|(_, name)| name));
    let names_nobody = exchange.may_be_stranger(expected) && !exchange.may_be_stranger(actual);
    match (miss, refs) {
        (NearMiss::Case, [Some(actual), Some(expected)]) if !actual.starts_with(expected) => {
            " Check first that they are one branch: to Git, these are two names.".to_owned()
        }
        (NearMiss::Wildcard | NearMiss::Template | NearMiss::Part, _) if names_nobody => format!(
            " Check first that the caller is yours: `{}` names no {}.",
            expected.replace("/*", "/…"),
            exchange.caller.owner.noun
        ),
        _ => String::new(),
    }
}

/// The near miss by which `expected` was meant to be all of `actual`.
pub(super) fn whole(caller: &Caller<'_>, actual: &str, expected: &str) -> Option<NearMiss> {
    if let Some((miss, _)) = partial(caller, actual, expected).filter(|(_, meant)| meant == actual)
    {
        return Some(miss);
    }
    let decoded = |text| percent_decode_str(text).decode_utf8_lossy();
    let either_format = [actual.into(), without_ids(actual)];
    let fits = |pattern: &str| either_format.iter().any(|actual| glob(pattern, actual));
    Some(match expected {
        _ if expected.is_empty() || expected == actual => return None,
        _ if expected.contains('*') && fits(expected) => NearMiss::Wildcard,
        _ if placeholders_as_stars(expected).is_some_and(|pattern| fits(&pattern)) => {
            NearMiss::Template
        }
        // Bitbucket writes its ids in braces.
        _ if actual.replace(['{', '}'], "") == expected => NearMiss::Part,
        _ if decoded(expected) == decoded(actual) => NearMiss::Escaped,
        _ if is_role_arn_of(actual, expected) => NearMiss::RoleArn,
        _ if is_other_claim(caller, actual, expected) => NearMiss::OtherClaim,
        _ if is_part(caller, actual, expected) => NearMiss::Part,
        _ if is_surplus(actual, expected) => NearMiss::Surplus,
        _ => return None,
    })
}

/// The near miss by which `expected` was meant to be some stretch of `actual`, and that stretch.
pub(super) fn partial(
    caller: &Caller<'_>,
    actual: &str,
    expected: &str,
) -> Option<(NearMiss, String)> {
    let trimmed = expected.trim_matches(|c: char| c.is_whitespace() || matches!(c, '"' | '\''));
    let in_case_of = |text: &str, wanted: &str| {
        let start = text.to_ascii_lowercase().find(&wanted.to_ascii_lowercase())?;
        text.get(start..start + wanted.len()).map(str::to_owned)
    };
    if trimmed.is_empty() || actual.contains(expected) {
        return None;
    } else if actual.contains(trimmed) {
        return Some((NearMiss::Padding, trimmed.to_owned()));
    } else if let Some(meant) = in_case_of(actual, expected) {
        return Some((NearMiss::Case, meant));
    }

    let (bare_actual, bare_expected) = (without_ids(actual), without_ids(expected));
    let meant =
        in_case_of(&bare_actual, &bare_expected).filter(|_| expected.starts_with("repo:"))?;
    match (bare_actual != actual, bare_expected != expected) {
        (true, false) => {
            let with_ids = repository_part(actual).split_inclusive('/');
            let names = with_ids.zip(repository_part(&bare_actual).split_inclusive('/'));
            // Ids go in only after names that the expected value has in full.
            let (mut known, mut rest) = (String::new(), meant.as_str());
            for (with_id, name) in names {
                let Some(after) = rest.strip_prefix(name) else { break };
                known.push_str(with_id);
                rest = after;
            }
            Some((NearMiss::IdsAdded, known + rest))
        }
        (false, true) => {
            let mut ids =
                repository_part(expected).split('/').zip([&caller.owner, &caller.workload]);
            let same = ids.all(|(part, level)| {
                level.id.is_none_or(|(_, id)| part.split_once('@').is_none_or(|(_, its)| its == id))
            });
            same.then_some((NearMiss::IdsAbsent, meant))
        }
        _ => None,
    }
}

/// `refs/tags/v` for `v`, if that is how the branch's or the tag's own name starts.
pub(super) fn start_of_ref(actual: &str, expected: &str) -> Option<String> {
    let in_full = ["refs/heads/", "refs/tags/"].map(|kind| format!("{kind}{expected}"));
    in_full.into_iter().find(|start| actual.starts_with(start))
}

/// Whether `text` would match if `*`, or `.*`, stood for anything.
fn glob(pattern: &str, text: &str) -> bool {
    let fragments = pattern.replace(".*", "*").split('*').map(str::to_owned).collect();
    Unknown::pattern(fragments).could_be(text)
}

/// `${name}`, `${{ name }}` and `<name>` as wildcards, if there are any.
fn placeholders_as_stars(text: &str) -> Option<String> {
    let (before, rest) = text.split_once("${").or_else(|| text.split_once('<'))?;
    let (_, after) = rest.rsplit_once(['}', '>'])?;
    Some(format!("{before}*{after}"))
}

/// `arn:aws:iam::ACCOUNT:role/PATH/ROLE` for `arn:aws:sts::ACCOUNT:assumed-role/ROLE`, or for
/// `ROLE`.
fn is_role_arn_of(actual: &str, expected: &str) -> bool {
    let Some((account, path)) = expected.split_once(":role/") else { return false };
    let role = path.rsplit('/').next().unwrap_or(path);
    let assumed = format!("{}:assumed-role/{role}", account.replace(":iam:", ":sts:"));
    actual == role
        || actual
            .strip_prefix(&assumed)
            .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// A name for an id, or the reverse. Only what a stranger cannot choose counts: anyone can name a
/// branch, or a repository, after someone else.
fn is_other_claim(caller: &Caller<'_>, actual: &str, expected: &str) -> bool {
    let levels = [&caller.owner, &caller.workload];
    let is_name_for_id =
        |level: &&Level<'_>| level.id_value() == Some(actual) && level.is(expected);
    let path = caller.workload.name.as_deref().filter(|name| name.contains('/'));
    let expects_caller =
        path == Some(expected) || levels.iter().any(|it| it.id_value() == Some(expected));
    let names_caller = caller.text("sub") == Some(actual) || levels.iter().any(|it| it.is(actual));
    levels.iter().any(is_name_for_id) || expects_caller && names_caller
}

/// `main` for `refs/heads/main`, `app` for `acme/app`, or the front of a subject for all of it.
fn is_part(caller: &Caller<'_>, actual: &str, expected: &str) -> bool {
    // Branches and groups nest, so there a part is another branch or group.
    if expected.contains("refs/") || caller.owner.is(actual) {
        return false;
    }
    if actual.starts_with("refs/") || caller.git_ref() == Some(actual) {
        let short =
            actual.strip_prefix("refs/heads/").or_else(|| actual.strip_prefix("refs/tags/"));
        return short == Some(expected);
    }
    let is_break = |c| matches!(c, '/' | ':' | '@');
    let ends_in_ref = caller.git_ref().is_some_and(|name| actual.ends_with(name));
    let front = actual.strip_prefix(expected).is_some_and(|rest| {
        (rest.starts_with(is_break) || expected.ends_with(is_break)) && !expected.contains(":ref:")
    });
    front
        || !ends_in_ref
            && actual.strip_suffix(expected).is_some_and(|rest| rest.ends_with(is_break))
}

/// A repository's URL for its name, or a full ref for a branch's name.
fn is_surplus(actual: &str, expected: &str) -> bool {
    let bare = expected.trim_end_matches(".git").trim_end_matches('/');
    bare.strip_suffix(actual).is_some_and(|front| {
        matches!(front, "" | "refs/heads/" | "repo:" | "@")
            || front
                .trim_start_matches("https://")
                .split_once('/')
                .is_some_and(|(host, rest)| host.contains('.') && rest.is_empty())
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn slips_are_told_from_other_values() {
        let claims = json!({
            "repository": "acme/app", "repository_id": "2", "repository_owner": "acme",
            "repository_owner_id": "1", "ref": "refs/heads/main",
        });
        let caller =
            Caller::new(claims.as_object().unwrap(), Some(&federant_core::issuers::GITHUB));
        let role = "arn:aws:sts::1:assumed-role/ci";
        for (actual, expected, slip) in [
            ("acme/app", "Acme/App", Some(NearMiss::Case)),
            ("acme/app", "acme/app\n", Some(NearMiss::Padding)),
            ("acme/app", "acme/*", Some(NearMiss::Wildcard)),
            ("acme/app", "globex/*", None),
            ("acme/app", "acme%2Fapp", Some(NearMiss::Escaped)),
            ("acme/app", "${REPO}", Some(NearMiss::Template)),
            ("acme/app", "app", Some(NearMiss::Part)),
            ("acme/app", "acme/app2", None),
            ("acme/app", "globex/acme/app", None),
            ("acme/app", "https://github.com/acme/app.git", Some(NearMiss::Surplus)),
            ("2", "acme/app", Some(NearMiss::OtherClaim)),
            ("acme", "1", Some(NearMiss::OtherClaim)),
            ("acme", "app", None),
            ("refs/heads/main", "main", Some(NearMiss::Part)),
            ("refs/heads/x/main", "main", None),
            ("refs/heads/main/x", "refs/heads/main", None),
            (
                "repo:acme@1/app@2:pull_request",
                "repo:acme/app:pull_request",
                Some(NearMiss::IdsAdded),
            ),
            (
                "repo:acme/app:pull_request",
                "repo:acme@1/app@2:pull_request",
                Some(NearMiss::IdsAbsent),
            ),
            ("repo:acme/app:pull_request", "repo:acme@7/app@8:pull_request", None),
            (role, "arn:aws:iam::1:role/team/ci", Some(NearMiss::RoleArn)),
            (role, "arn:aws:iam::2:role/ci", None),
            (role, "ci", Some(NearMiss::Part)),
        ] {
            assert_eq!(whole(&caller, actual, expected), slip, "{actual} against {expected}");
        }
    }

    #[test]
    fn ids_go_into_a_prefix_only_after_whole_names() {
        let claims = serde_json::Map::new();
        let meant =
            |prefix| partial(&Caller::new(&claims, None), "repo:acme@1/app@2:ref:x", prefix);
        assert_eq!(meant("repo:acme/").unwrap().1, "repo:acme@1/");
        assert_eq!(meant("repo:acme/app:").unwrap().1, "repo:acme@1/app@2:");
    }
}
