//! GitLab's `rules`, `only` and `except`, and the variables that they read, in one run.

use std::sync::{Arc, LazyLock};

use federant_core::jobs::Pattern;
use federant_core::setup::Unknown;
use regex::Regex;

use super::document::Document;
use crate::pipelines::run::{BRANCHES, Run, TAGS};
use crate::pipelines::stored::Stored;
use crate::pipelines::text::{Text, joined, stored_elsewhere};
use crate::yaml::Node;

pub(super) const MERGE_REQUEST: &str = "merge_request_event";

const MAX_DEPTH: usize = 8;
const MAX_TOKENS: usize = 500;

#[expect(clippy::unwrap_used, reason = "the pattern is fixed")]
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let token = r#"\$\{?\w+\}?|"[^"]*"|'[^']*'|/(?:\\.|[^/\\])*/[a-z]*|[=!][=~]|&&|\|\||null|\S"#;
    Regex::new(token).unwrap()
});

#[expect(clippy::unwrap_used, reason = "the pattern is fixed")]
static VARIABLE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\$\{\w+\}|\$\w+").unwrap());

type Truth = Result<bool, Arc<Unknown>>;

pub(super) struct Rules<'a> {
    pub(super) document: &'a Document,
    pub(super) stored: &'a Stored<'a>,
    pub(super) run: &'a mut Run,
    pub(super) source: &'a str,
    /// Maps of variables. Later ones win.
    pub(super) variables: Vec<Node>,
    /// Whether the rule that matched waits for someone to start the job.
    pub(super) is_manual: bool,
    /// Whether the ref is the default branch.
    pub(super) is_on_default: bool,
    /// How many more variables may be expanded.
    pub(super) budget: usize,
}

enum Operand {
    Text(String),
    Null,
    Regex(String),
    /// The short name of the ref, which most likely has this prefix.
    Ref(&'static str),
    DefaultBranch,
    Unknown(Arc<Unknown>),
}

impl Rules<'_> {
    /// The first rule that matches decides, and its variables apply.
    pub(super) fn admit(&mut self, rules: &Node) -> Truth {
        // The rules that may have matched, each with what it would decide.
        let mut unknowns = Vec::new();
        let mut decision = false;
        for rule in self.document.flattened(rules).ok_or_else(unreadable)? {
            let admits = rule.text_at("when") != Some("never");
            match rule.text_at("if").map_or(Ok(true), |text| self.condition(text)) {
                Ok(false) => {}
                // Which files have changed is anyone's choice.
                Ok(true) if rule.get("changes").or(rule.get("exists")).is_some() && !admits => {}
                Ok(true) => {
                    self.variables.extend(rule.get("variables").cloned());
                    self.is_manual |= rule.text_at("when") == Some("manual");
                    decision = admits;
                    break;
                }
                Err(unknown) => unknowns.push((unknown, admits)),
            }
        }
        let contrary = unknowns.into_iter().find(|(_, admits)| *admits != decision);
        contrary.map_or(Ok(decision), |(unknown, _)| Err(unknown))
    }

    /// Whether a job's `only` or `except` takes in this run.
    pub(super) fn lists(&mut self, keyword: &Node) -> Truth {
        if keyword.get("variables").is_some() {
            return Err(unreadable());
        }
        let refs = if keyword.pairs().is_empty() { Some(keyword) } else { keyword.get("refs") };
        let Some(refs) = refs else { return Ok(self.source != MERGE_REQUEST) };
        for word in refs.one_or_many().iter().filter_map(Node::scalar) {
            let is_listed = match word.split('@').next().unwrap_or(word) {
                "merge_requests" => self.source == MERGE_REQUEST,
                _ if self.source == MERGE_REQUEST => false,
                "branches" => !self.is_tag(),
                "tags" => self.is_tag(),
                "pushes" => self.source == "push",
                "schedules" | "triggers" | "pipelines" | "web" | "api" => {
                    self.source == word.trim_end_matches('s')
                }
                name => {
                    let wanted = match name.starts_with('/') {
                        true => self.operand(name),
                        false => Operand::Text(name.to_owned()),
                    };
                    self.compare(&Operand::Ref(BRANCHES), &wanted)?
                }
            };
            if is_listed {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// `text` with its variables expanded.
    pub(super) fn expand(&mut self, text: &str, depth: usize) -> Text {
        let (mut pieces, mut done) = (Vec::new(), 0);
        for found in VARIABLE.find_iter(text) {
            pieces.push(Ok(text.get(done..found.start()).unwrap_or_default().to_owned()));
            let name = found.as_str().trim_matches(['$', '{', '}']);
            pieces.push(match self.variable(name, depth + 1) {
                Operand::Text(text) => Ok(text),
                Operand::Null => Ok(String::new()),
                Operand::Unknown(unknown) => Err(unknown),
                _ => Err(stored_elsewhere(found.as_str(), name)),
            });
            done = found.end();
        }
        pieces.push(Ok(text.get(done..).unwrap_or_default().to_owned()));
        joined(pieces)
    }

    fn is_tag(&mut self) -> bool {
        !self.run.refs.label.starts_with(BRANCHES)
            && self.run.ref_matches(&format!("{TAGS}*"), Pattern::Regex(format!("{TAGS}.+")))
    }

    fn variable(&mut self, name: &str, depth: usize) -> Operand {
        let unknown = || Operand::Unknown(stored_elsewhere(&format!("${name}"), name));
        self.budget = self.budget.saturating_sub(1);
        if depth > MAX_DEPTH || self.budget == 0 {
            return unknown();
        }
        if let Some(given) = self.stored.given(name) {
            return Operand::Text(given.to_owned());
        }
        if let Some(node) = self.variables.iter().rev().find_map(|map| map.get(name)).cloned() {
            let text = node.text_at("value").or(node.scalar());
            let expanded = text.map(|text| self.expand(text, depth));
            return expanded
                .map_or_else(unknown, |it| it.map_or_else(Operand::Unknown, Operand::Text));
        }
        let is_merge_request = self.source == MERGE_REQUEST;
        let prefix = match name {
            "CI_PIPELINE_SOURCE" => return Operand::Text(self.source.to_owned()),
            "CI_DEFAULT_BRANCH" => return Operand::DefaultBranch,
            "CI_PROJECT_PATH" if let Some(path) = self.stored.repository => {
                return Operand::Text(path.to_owned());
            }
            "CI_MERGE_REQUEST_ID" | "CI_MERGE_REQUEST_IID" if is_merge_request => {
                return Operand::Text("1".to_owned());
            }
            "CI_OPEN_MERGE_REQUESTS" if !is_merge_request => return Operand::Null,
            _ if name.starts_with("CI_MERGE_REQUEST_") && !is_merge_request => {
                return Operand::Null;
            }
            "CI_COMMIT_TAG" if self.is_tag() => TAGS,
            "CI_COMMIT_BRANCH" if !is_merge_request && !self.is_tag() => BRANCHES,
            "CI_COMMIT_TAG" | "CI_COMMIT_BRANCH" => return Operand::Null,
            "CI_COMMIT_REF_NAME" => BRANCHES,
            _ => return unknown(),
        };
        match self.run.refs.only().and_then(|full| full.splitn(3, '/').last()) {
            Some(name) => Operand::Text(name.to_owned()),
            None => Operand::Ref(prefix),
        }
    }

    fn condition(&mut self, text: &str) -> Truth {
        let tokens: Vec<_> = TOKEN.find_iter(text).map(|found| found.as_str()).collect();
        if tokens.len() > MAX_TOKENS { Err(unreadable()) } else { self.holds(&tokens) }
    }

    fn holds(&mut self, tokens: &[&str]) -> Truth {
        for (operator, settling) in [("||", true), ("&&", false)] {
            let mut depth = 0;
            let outside_brackets = |token: &&str| {
                depth += i32::from(*token == "(") - i32::from(*token == ")");
                depth == 0 && *token == operator
            };
            let parts: Vec<_> = tokens.split(outside_brackets).collect();
            if parts.len() > 1 {
                let mut result = Ok(!settling);
                for part in parts {
                    match self.holds(part) {
                        Ok(truth) if truth == settling => return Ok(settling),
                        other => result = result.and(other),
                    }
                }
                return result;
            }
        }
        match tokens {
            ["(", inner @ .., ")"] => self.holds(inner),
            ["!", inner @ ..] => self.holds(inner).map(|truth| !truth),
            [only] => match self.operand(only) {
                Operand::Null => Ok(false),
                Operand::Text(text) => Ok(!text.is_empty()),
                Operand::Unknown(unknown) => Err(unknown),
                _ => Ok(true),
            },
            [left, operator @ ("==" | "!=" | "=~" | "!~"), right] => {
                let (left, right) = (self.operand(left), self.operand(right));
                if operator.ends_with('~') && !matches!(right, Operand::Regex(_)) {
                    return Err(unreadable());
                }
                Ok(self.compare(&left, &right)? != operator.starts_with('!'))
            }
            _ => Err(unreadable()),
        }
    }

    fn operand(&mut self, token: &str) -> Operand {
        match token.split_at_checked(1) {
            Some(("$", name)) => self.variable(name.trim_matches(['{', '}']), 0),
            Some((quote @ ("\"" | "'"), rest)) => {
                Operand::Text(rest.trim_end_matches(quote).into())
            }
            Some(("/", rest)) if let Some((pattern, flags)) = rest.rsplit_once('/') => {
                Operand::Regex(format!(
                    "{}{pattern}",
                    if flags.contains('i') { "(?i)" } else { "" }
                ))
            }
            _ if token == "null" => Operand::Null,
            _ => Operand::Unknown(unreadable()),
        }
    }

    fn compare(&mut self, left: &Operand, right: &Operand) -> Truth {
        use Operand::{DefaultBranch, Null, Ref, Text};
        match (left, right) {
            (Operand::Unknown(it), _) | (_, Operand::Unknown(it)) => Err(Arc::clone(it)),
            (Text(_) | DefaultBranch, Ref(_)) => self.compare(right, left),
            (Text(a), Text(b)) => Ok(a == b),
            (Null, Null) => Ok(true),
            (Null, _) | (_, Null) => Ok(false),
            (Text(text), Operand::Regex(pattern)) => {
                Regex::new(pattern).map(|regex| regex.is_match(text)).map_err(|_| unreadable())
            }
            (Ref(_), DefaultBranch) => {
                let is_default = !self.is_tag() && self.run.whether("default branch");
                self.is_on_default |= is_default;
                Ok(is_default)
            }
            (Ref(prefix), Text(name)) => {
                let full = format!("{prefix}{name}");
                Ok(self.run.ref_matches(&full, Pattern::Exactly(full.clone())))
            }
            (Ref(prefix), Operand::Regex(pattern)) => {
                let whole = Pattern::Regex(format!("refs/(?:heads|tags)/{}", whole_name(pattern)?));
                let prefix =
                    if *prefix == TAGS { TAGS } else { self.run.refs.label.trim_end_matches('*') };
                Ok(self.run.ref_matches(&format!("{prefix}/{pattern}/"), whole))
            }
            _ => Err(stored_elsewhere("$CI_DEFAULT_BRANCH", "CI_DEFAULT_BRANCH")),
        }
    }
}

/// A pattern that is searched for in a name, as one that the whole name matches. After the ref's
/// prefix an anchor could never hold, so only one at the very start is understood.
fn whole_name(pattern: &str) -> Result<String, Arc<Unknown>> {
    let (flags, rest) = pattern.strip_prefix("(?i)").map_or(("", pattern), |rest| ("i", rest));
    let (before, body) = rest.strip_prefix('^').map_or((".*", rest), |body| ("", body));
    if body.replace("[^", "").contains('^') || Regex::new(pattern).is_err() {
        return Err(unreadable());
    }
    Ok(format!("{before}(?{flags}:{body}).*"))
}

fn unreadable() -> Arc<Unknown> {
    Unknown::new("a rule cannot be worked out", "describe one run with `--as` and `--set`")
}
