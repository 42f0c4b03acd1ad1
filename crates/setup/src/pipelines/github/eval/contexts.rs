//! What `github`, `env`, `inputs`, `matrix`, `secrets` and `vars` hold in one run.

use federant_core::jobs::{Pattern, RefSource};

use super::{Evaluator, Scope};
use crate::pipelines::github::matrix;
use crate::pipelines::github::triggers::is_pull_request;
use crate::pipelines::github::value::Value;
use crate::pipelines::run::{BRANCHES, TAGS};
use crate::pipelines::text::stored_elsewhere;
use crate::yaml::Node;

/// Parts of an event's payload, each with the starts of the names of the events that have it.
const PAYLOADS: [(&str, &[&str]); 11] = [
    ("pull_request", &["pull_request"]),
    ("number", &["pull_request"]),
    ("head_commit", &["push"]),
    ("commits", &["push"]),
    ("release", &["release"]),
    ("workflow_run", &["workflow_run"]),
    ("schedule", &["schedule"]),
    ("issue", &["issue"]),
    ("comment", &["issue_comment", "pull_request_review_comment", "discussion_comment"]),
    ("client_payload", &["repository_dispatch"]),
    ("inputs", &["workflow_dispatch"]),
];

impl Evaluator<'_> {
    pub(super) fn context(&mut self, context: &str, path: &[String], scope: &Scope) -> Value {
        let written = format!("{context}.{}", path.join("."));
        let Some((name, rest)) = path.split_first() else { return Value::unknown(context) };
        let value = match context {
            "github" => {
                let path = path.join(".").to_ascii_lowercase();
                return self.github(&path).unwrap_or_else(|| Value::unknown(&written));
            }
            "matrix" => return self.matrix(path, &written, scope),
            "env" => self.env(name, scope),
            "inputs" => self.input(name, scope),
            "secrets" => self.secret(name, scope),
            "vars" => self.stored("vars", name, scope),
            _ => return Value::unknown(&written),
        };
        rest.iter().fold(value, |value, key| value.member(key))
    }

    fn github(&mut self, path: &str) -> Option<Value> {
        let event = self.trigger.event.value.as_str();
        if self.trigger.source == RefSource::Caller && !path.starts_with("ref") {
            return None;
        }
        let only_ref = self.run.refs.only().map(str::to_owned);
        Some(match (path, only_ref) {
            ("event_name", _) => event.into(),
            ("ref", Some(name)) => Value::Text(name),
            ("ref_name", Some(name)) => name.splitn(3, '/').last()?.into(),
            ("ref" | "ref_name", None) => Value::Ref { is_full: path == "ref" },
            ("event.ref", _) if event == "push" => self.github("ref")?,
            ("ref_type", _) => {
                let label = &self.run.refs.label;
                let is_branch = label.starts_with(BRANCHES) || label.starts_with("refs/pull/");
                let (label, tags) = (format!("{TAGS}*"), Pattern::Regex(format!("{TAGS}.+")));
                if !is_branch && self.run.ref_matches(&label, tags) { "tag" } else { "branch" }
                    .into()
            }
            ("repository" | "event.repository.full_name", _) => self.repository?.into(),
            ("repository_owner", _) => self.repository?.split_once('/')?.0.into(),
            ("event.repository.name", _) => self.repository?.split_once('/')?.1.into(),
            ("head_ref" | "base_ref", _) if !is_pull_request(event) => "".into(),
            ("base_ref", _) => self.base_branch()?,
            ("head_ref", _) => Value::Chosen("github.head_ref".to_owned()),
            _ => self.payload(path.strip_prefix("event.")?)?,
        })
    }

    fn base_branch(&mut self) -> Option<Value> {
        let bases = &self.trigger.bases;
        let base = bases.get(self.run.choose("base", bases.len()))?;
        Some(base.only()?.strip_prefix(BRANCHES)?.into())
    }

    fn payload(&mut self, path: &str) -> Option<Value> {
        let event = self.trigger.event.value.as_str();
        let (part, rest) = path.split_once('.').unwrap_or((path, ""));
        let events = PAYLOADS.iter().find(|(name, _)| *name == part).map(|(_, events)| events);
        if events.is_some_and(|events| !events.iter().any(|start| event.starts_with(start))) {
            return Some(Value::Null);
        }
        self.has_read_head |= matches!(
            path,
            "number"
                | "issue.number"
                | "pull_request.number"
                | "pull_request.head.sha"
                | "pull_request.head.repo.full_name"
                | "pull_request.merge_commit_sha"
                | "workflow_run.head_sha"
                | "workflow_run.head_commit.id"
                | "workflow_run.head_repository.full_name"
        );
        Some(match (part, rest) {
            (_, "") if events.is_some() && !matches!(part, "number" | "schedule") => {
                Value::Object(Vec::new())
            }
            ("inputs", name) => self
                .manual_input(name)
                .to_text()
                .map_or_else(|_| Value::Chosen(format!("inputs.{name}")), Value::Text),
            ("action", _) if self.is_merged => "closed".into(),
            ("action", _) if matches!(event, "push" | "schedule" | "workflow_dispatch") => {
                Value::Null
            }
            ("action", _) => {
                let types = self.trigger.types();
                (*types.get(self.run.choose("action", types.len()))?).into()
            }
            ("pull_request", "merged") if event == "pull_request" => Value::Bool(self.is_merged),
            ("pull_request", "base.ref") => self.base_branch()?,
            // A fork's run of this event has no token, so only the others count.
            ("pull_request", "head.repo.fork") if event == "pull_request" => Value::Bool(false),
            ("pull_request", "head.repo.full_name") if event == "pull_request" => {
                self.repository?.into()
            }
            ("pull_request", "draft" | "title" | "body" | "head.ref")
            | ("issue", "title" | "body" | "pull_request")
            | ("comment", "body")
            | ("head_commit", "message")
            | ("release", "prerelease" | "draft")
            | ("workflow_run", "conclusion") => Value::Chosen(format!("github.event.{path}")),
            ("workflow_run", "event") => {
                let is_pull_request = self.run.whether(path);
                if is_pull_request { "pull_request".into() } else { return None }
            }
            _ => return None,
        })
    }

    fn matrix(&mut self, path: &[String], written: &str, scope: &Scope) -> Value {
        let Some(matrix) = &scope.matrix else { return Value::Null };
        let legs = matrix::legs(&self.node(&matrix.node, &matrix.scope));
        let chosen = self.run.choose(&matrix.node.span.to_string(), legs.len());
        let leg = legs.into_iter().nth(chosen).unwrap_or(Value::Null);
        let value = path.iter().fold(leg, |value, key| value.member(key));
        if let Value::Text(text) = &value {
            self.run.note(written, text);
        }
        value
    }

    fn env(&mut self, name: &str, scope: &Scope) -> Value {
        let is_set_by_script = self.env_scripts.iter().any(|script| script.contains(name));
        // An action, too, can set any variable that the file leaves unset.
        self.written_env(name, scope)
            .filter(|_| !is_set_by_script)
            .unwrap_or_else(|| Value::unknown(&format!("env.{name}")))
    }

    pub(in crate::pipelines::github) fn written_env(
        &mut self,
        name: &str,
        scope: &Scope,
    ) -> Option<Value> {
        let mut layers = std::iter::successors(scope.env.as_ref(), |env| env.scope.env.as_ref());
        let (node, scope) = layers.find_map(|env| Some((env.node.get(name)?, &env.scope)))?;
        Some(self.node(node, scope).to_text().map_or_else(Value::Unknown, Value::Text))
    }

    fn input(&mut self, name: &str, scope: &Scope) -> Value {
        let Some(caller) = &scope.caller else {
            return match self.trigger.event.value.as_str() {
                "workflow_dispatch" => self.manual_input(name),
                "workflow_call" => Value::unknown(&format!("inputs.{name}")),
                _ => Value::Null,
            };
        };
        if let Some(given) = caller.node.get("with").and_then(|with| with.get_any_case(name)) {
            return self.node(given, &caller.scope);
        }
        let declared = scope.inputs.as_ref().and_then(|inputs| inputs.get_any_case(name));
        match declared.and_then(|declared| declared.get("default")) {
            Some(default) => self.node(default, &Scope::default()),
            None => Value::Null,
        }
    }

    /// Each option of a choice is a way in which the job is meant to run.
    fn manual_input(&mut self, name: &str) -> Value {
        let inputs = self.trigger.settings.as_ref().and_then(|settings| settings.get("inputs"));
        let Some(declared) = inputs.and_then(|inputs| inputs.get_any_case(name)) else {
            return Value::Null;
        };
        let written = format!("inputs.{}", name.to_ascii_lowercase());
        let options: Vec<_> = declared.list_at("options").iter().filter_map(Node::scalar).collect();
        let default = declared.text_at("default").filter(|default| !default.is_empty());
        let text = match (declared.text_at("type"), default) {
            (Some("boolean"), _) => return Value::Bool(self.run.whether(&written)),
            _ if !options.is_empty() => {
                options.get(self.run.choose(&written, options.len())).copied()
            }
            (_, default) => default,
        };
        text.inspect(|text| self.run.note(&written, text))
            .map_or(Value::Chosen(written), Value::from)
    }

    fn secret(&mut self, name: &str, scope: &Scope) -> Value {
        let passed = scope
            .calling_job
            .as_ref()
            .and_then(|job| Some((job.node.get("secrets")?.get_any_case(name)?, &job.scope)));
        match passed {
            Some((node, scope)) => self.node(node, scope),
            None => self.stored("secrets", name, scope),
        }
    }

    fn stored(&self, context: &str, name: &str, scope: &Scope) -> Value {
        let value = self.stored.value(context == "secrets", name, scope.environment.as_ref());
        value
            .unwrap_or_else(|| Err(stored_elsewhere(&format!("{context}.{name}"), name)))
            .map_or_else(Value::Unknown, Value::Text)
    }
}
