//! GitLab's jobs that have `id_tokens`.

mod document;
mod rules;

use federant_core::jobs::{ClaimTest, Job, Login, Platform, RefSource, Tool};
use federant_core::names::ProviderName;
use federant_core::setup::{Setting, Unknown, UnknownValue};
use federant_core::source::Located;

use super::files::Files;
use super::run::{BRANCHES, Refs, Run};
use super::script::{self, Command};
use super::stored::Stored;
use crate::yaml::{Content, Node};
use document::Document;
use rules::{MERGE_REQUEST, Rules};

const NOT_JOBS: [&str; 6] = ["default", "include", "spec", "stages", "variables", "workflow"];

/// Besides pushes and merge requests, these count for a job that runs on neither.
const OTHER_SOURCES: [&str; 5] = ["schedule", "web", "api", "trigger", "pipeline"];

pub(super) fn jobs(node: &Node, files: &Files, stored: &Stored<'_>) -> Vec<Job> {
    let document = Document::new(node, files);
    let mut all = Vec::new();
    for (name, written) in document.root.pairs() {
        if name.value.starts_with('.') || NOT_JOBS.contains(&name.value.as_str()) {
            continue;
        }
        let skip = |reason: &str| files.skip(&name.span, format!("`{}` {reason}", name.value));
        let job = match document.extended(written) {
            Ok(job) => job,
            Err(missing) => {
                skip(&format!("extends `{}`, which was not read", missing.value));
                continue;
            }
        };
        if job.get("identity").is_some() {
            skip("uses `identity`, whose provider is in the project's settings");
        }
        if document.keyword(&job, "id_tokens").is_none() || job.get("script").is_none() {
            continue;
        }
        let reader = Reader { document: &document, stored, name, job: &job };
        let mut jobs = Vec::new();
        for sources in [&["push", MERGE_REQUEST][..], &OTHER_SOURCES] {
            let is_needed = jobs.is_empty();
            for &source in sources.iter().filter(|_| is_needed) {
                let refs = match source {
                    MERGE_REQUEST => Refs::under(BRANCHES),
                    _ => Refs::branch_or_tag(),
                };
                if Run::each(&refs, &mut jobs, |run| Vec::from_iter(reader.run(source, run)))
                    .is_err()
                {
                    skip("can run in too many ways to list");
                }
            }
        }
        all.extend(jobs);
    }
    all
}

struct Reader<'a> {
    document: &'a Document,
    stored: &'a Stored<'a>,
    name: &'a Located<String>,
    job: &'a Node,
}

impl Reader<'_> {
    fn run(&self, source: &str, run: &mut Run) -> Option<Job> {
        let mut rules = Rules {
            document: self.document,
            stored: self.stored,
            run,
            source,
            variables: Vec::from_iter(self.document.root.get("variables").cloned()),
            is_manual: self.job.text_at("when") == Some("manual"),
            is_on_default: false,
            budget: 10_000,
        };
        let maybe_skipped = match self.runs(&mut rules) {
            Ok(false) => return None,
            other => other.err(),
        };
        let environment = self.job.get("environment").map(|it| it.get("name").unwrap_or(it));
        let environment = environment.and_then(|name| setting(&mut rules, name));
        let mut logins = self.logins(&mut rules);
        let ref_source = match source {
            _ if rules.is_on_default => RefSource::DefaultBranch,
            "push" | MERGE_REQUEST if !rules.is_manual => RefSource::Event,
            _ => RefSource::Manual,
        };
        let mut tests = vec![
            ClaimTest::is("pipeline_source", source),
            ClaimTest::of_setting("environment", environment.as_ref()),
        ];
        tests.extend(rules.run.refs.claim_tests("ref_path"));
        for login in &mut logins {
            login.tokens = vec![tests.clone()];
            login.variant.clone_from(&rules.run.variant);
            login.maybe_skipped.clone_from(&maybe_skipped);
            login.environment.clone_from(&environment);
        }
        let git_ref = match ref_source {
            RefSource::DefaultBranch => format!("{BRANCHES}$CI_DEFAULT_BRANCH"),
            _ => rules.run.refs.label.clone(),
        };
        Some(Job {
            platform: Platform::GitLab,
            name: self.name.clone(),
            called: None,
            event: self.name.span.holding(source.to_owned()),
            git_ref: Some(git_ref),
            ref_source,
            repository: self.stored.repository.map(str::to_owned),
            logins,
        })
    }

    fn runs(&self, rules: &mut Rules<'_>) -> Result<bool, UnknownValue> {
        let workflow = self.document.root.get("workflow").and_then(|it| it.get("rules"));
        let started = workflow.map_or(Ok(true), |workflow| rules.admit(workflow));
        if started == Ok(false) {
            return Ok(false);
        }
        rules.variables.extend(self.job.get("variables").cloned());
        self.choose_from_matrix(rules);
        let admitted = match (self.job.get("rules"), self.job.get("only")) {
            (Some(own), _) => rules.admit(own),
            (None, Some(only)) => rules.lists(only),
            (None, None) => Ok(rules.source != MERGE_REQUEST || workflow.is_some()),
        };
        let excepted = self.job.get("except").map_or(Ok(false), |except| rules.lists(except));
        let all = [started, admitted, excepted.map(|excepted| !excepted)];
        if all.contains(&Ok(false)) {
            return Ok(false);
        }
        all.into_iter().find_map(Result::err).map_or(Ok(true), |it| Err(self.name.span.holding(it)))
    }

    /// Each combination of `parallel:matrix` is a run, with those values as its variables.
    fn choose_from_matrix(&self, rules: &mut Rules<'_>) {
        let matrix = self.job.get("parallel").map_or(&[][..], |it| it.list_at("matrix"));
        let Some(entry) = matrix.get(rules.run.choose("matrix", matrix.len())) else { return };
        let mut chosen = Vec::new();
        for (name, values) in entry.pairs() {
            let values = values.one_or_many();
            let question = format!("matrix.{}", name.value);
            let Some(value) = values.get(rules.run.choose(&question, values.len())) else {
                continue;
            };
            rules.run.note(&name.value, value.scalar().unwrap_or_default());
            chosen.push((name.clone(), value.clone()));
        }
        rules
            .variables
            .push(Node { span: entry.span.clone(), content: Content::Map(chosen.into()) });
    }

    /// One for each token. Its provider and account are known only where the script makes a
    /// credential file of them, or its audience names the provider.
    fn logins(&self, rules: &mut Rules<'_>) -> Vec<Login> {
        let tokens = self.document.keyword(self.job, "id_tokens").map_or(&[][..], Node::pairs);
        let exchange = self.exchange();
        // Every job gets the tokens under `default`, whether or not it has any use for them.
        if exchange.is_none() && self.job.get("id_tokens").is_none() {
            let cause = format!(
                "`{}` gets a token by default, but its script does not show an exchange",
                self.name.value
            );
            let span = &self.name.span;
            let provider = Setting { value: Err(Unknown::new(cause, "")), span: span.clone() };
            return vec![Login::new(Tool::Unread, span, provider)];
        }
        let exchange = exchange.filter(|_| tokens.len() == 1);
        let login = |(name, token): &(Located<String>, Node)| {
            let audiences: Vec<_> =
                token.list_at("aud").iter().filter_map(|aud| setting(rules, aud)).collect();
            let named = |aud: &Setting<String>| ProviderName::parse_any_form(aud.known()?);
            let audience = audiences.iter().find(|aud| named(aud).is_some()).or(audiences.first());
            let unknown = |what: &str, flag: &str| {
                let cause = format!("the job's script does not show its {what}");
                let value = Err(Unknown::new(cause, format!("pass `--{flag}`")));
                Setting { value, span: name.span.clone() }
            };
            let mut written = |word: Option<&str>| {
                let (line, _) = exchange.as_ref()?;
                Some(Setting { value: rules.expand(word?, 0), span: line.span.clone() })
            };
            let command = exchange.as_ref().map(|(_, command)| command);
            let in_audience = audience.and_then(|it| Some(it.span.holding(named(it)?.to_string())));
            let in_script =
                written(command.and_then(provider_in)).filter(|it| it.known().is_some());
            let provider = in_script.or(in_audience.map(Setting::from));
            let service_account = match command {
                Some(command) => written(command.option("--service-account")),
                None => Some(unknown("account", "service-account")),
            };
            let provider = provider.unwrap_or_else(|| unknown("provider", "provider"));
            Login {
                service_account,
                audience: audience.cloned(),
                ..Login::new(Tool::Script, &name.span, provider)
            }
        };
        tokens.iter().map(login).collect()
    }

    /// The command that names the provider, with its line.
    fn exchange(&self) -> Option<(&Node, Command)> {
        let scripts = ["before_script", "script"].map(|name| self.document.keyword(self.job, name));
        let lines = scripts.into_iter().flatten().filter_map(|it| self.document.flattened(it));
        lines.flatten().find_map(|line| {
            let mut commands = script::commands(line.scalar()?).into_iter();
            Some((line, commands.find(|command| provider_in(command).is_some())?))
        })
    }
}

fn provider_in(command: &Command) -> Option<&str> {
    match command.program.as_str() {
        "federant" => command.option("--provider"),
        "gcloud" => command.option("create-cred-config").filter(|word| !word.starts_with('-')),
        _ => None,
    }
}

fn setting(rules: &mut Rules<'_>, node: &Node) -> Option<Setting<String>> {
    Some(Setting { value: rules.expand(node.scalar()?, 0), span: node.span.clone() })
}
