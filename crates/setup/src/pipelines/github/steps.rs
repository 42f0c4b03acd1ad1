//! The steps of one job: those that authenticate, and what later ones do with the result.

use std::path::{Path, PathBuf};

use federant_core::jobs::{Login, Options, Tool, Use};
use federant_core::setup::{Setting, Unknown, UnknownValue};
use federant_core::source::{Located, Span};

use super::eval::{Evaluator, Scope};
use super::syntax;
use crate::pipelines::files::Files;
use crate::pipelines::script::{self, Command};
use crate::yaml::Node;

/// GitHub's limit for actions that call actions.
const MAX_DEPTH: usize = 10;

const IMPERSONATION_VARIABLES: [&str; 2] =
    ["GOOGLE_IMPERSONATE_SERVICE_ACCOUNT", "CLOUDSDK_AUTH_IMPERSONATE_SERVICE_ACCOUNT"];

/// The starts of the names of actions that take the job's token to another service.
const OTHER_SERVICES: [&str; 10] = [
    "actions/attest",
    "actions/deploy-pages",
    "anthropics/claude-code-action",
    "aws-actions/",
    "azure/login",
    "codecov/",
    "hashicorp/vault-action",
    "ossf/scorecard-action",
    "pypa/gh-action-pypi-publish",
    "sigstore/",
];

pub(super) struct Steps<'a, 'e> {
    evaluator: &'a mut Evaluator<'e>,
    files: &'a Files,
    /// The job's default `working-directory`.
    folder: Option<&'a Node>,
    /// Each with the `id` of its step.
    logins: Vec<(Option<String>, Login)>,
    outside_code: Option<Span>,
    /// Whether a step that is not understood may take the token to Google, if any shows either way.
    may_exchange: Option<bool>,
}

/// Where a step stands.
#[derive(Clone, Copy)]
struct Place<'a> {
    scope: &'a Scope,
    /// The steps that call the actions which it is part of, each with its scope.
    callers: &'a [(&'a Node, &'a Scope)],
}

impl<'a, 'e> Steps<'a, 'e> {
    /// At least one: a job that has none may still hold a token.
    pub(super) fn logins(
        evaluator: &'a mut Evaluator<'e>,
        files: &'a Files,
        entry: &(Located<String>, Node),
        folder: Option<&'a Node>,
        scope: &Scope,
    ) -> Vec<Login> {
        let (logins, outside_code) = (Vec::new(), None);
        let mut steps = Self { evaluator, files, folder, logins, outside_code, may_exchange: None };
        steps.walk(&entry.1, Place { scope, callers: &[] });
        let mut logins: Vec<_> = steps.logins.into_iter().map(|(_, login)| login).collect();
        if logins.is_empty() {
            // A permission that is given to this very job is there for something.
            let may_exchange = steps.may_exchange.unwrap_or(entry.1.get("permissions").is_some());
            let tool = if may_exchange { Tool::Unread } else { Tool::Nothing };
            logins.push(Login { tool, ..unread(entry) });
        }
        logins.iter_mut().for_each(|login| login.outside_code.clone_from(&steps.outside_code));
        logins
    }

    fn walk(&mut self, owner: &Node, outer: Place<'_>) {
        for step in owner.list_at("steps") {
            if !self.evaluator.spend() {
                return;
            }
            let place = Place { scope: &outer.scope.with_env_of(step), ..outer };
            if let Some(script) = step.get("run") {
                self.script(step, script, place);
            }
            let Some((uses, written)) = step.get("uses").and_then(|it| Some((it, it.scalar()?)))
            else {
                continue;
            };
            let action = written.split('@').next().unwrap_or_default().to_ascii_lowercase();
            match action.as_str() {
                "google-github-actions/auth" => self.google_action(step, &uses.span, place),
                _ if action.ends_with("/federant") => self.federant_action(step, &uses.span, place),
                _ if action.starts_with("./") => self.local_action(step, written, place),
                "actions/checkout" => self.checkout(step, &uses.span, place),
                "docker/login-action" => self.registry_login(step, &uses.span, place),
                "google-github-actions/setup-gcloud" => {}
                _ if action.starts_with("google-github-actions/") => {
                    self.add_use(step, place, &uses.span, Use::Call(action));
                }
                _ if OTHER_SERVICES.iter().any(|start| action.starts_with(start)) => {
                    self.may_exchange.get_or_insert(false);
                }
                _ => {
                    let mut inputs = step.get("with").into_iter().flat_map(Node::pairs);
                    if inputs.any(|(name, _)| name.value.ends_with("provider")) {
                        self.may_exchange = Some(true);
                    }
                }
            }
        }
    }

    /// Whether the step and those around it pass their `if`.
    fn runs(&mut self, step: &Node, place: Place<'_>) -> Result<bool, UnknownValue> {
        let mut result = Ok(true);
        for (step, scope) in place.callers.iter().copied().chain([(step, place.scope)]) {
            match self.evaluator.passes(step, scope).get() {
                Ok(false) => return Ok(false),
                other => result = result.and(other.copied()),
            }
        }
        result
    }

    fn input(&mut self, step: &Node, name: &str, place: Place<'_>) -> Option<Setting<String>> {
        self.evaluator.setting(step.get("with")?.get_any_case(name)?, place.scope)
    }

    fn google_action(&mut self, step: &Node, span: &Span, place: Place<'_>) {
        let runs = self.runs(step, place);
        if matches!(runs, Ok(false)) {
            return;
        }
        let mut input = |name| self.input(step, name, place);
        let (provider, key) = (input("workload_identity_provider"), input("credentials_json"));
        // With a key, a provider that may well be empty is no sign of federation.
        if key.is_some() && provider.as_ref().is_none_or(|provider| provider.known().is_none()) {
            self.may_exchange = Some(provider.is_some());
            return;
        }
        let provider = provider.unwrap_or_else(|| span.holding(String::new()).into());
        let login = Login {
            maybe_skipped: runs.err(),
            service_account: input("service_account"),
            audience: input("audience"),
            options: Options {
                token_format: input("token_format"),
                id_token_audience: input("id_token_audience"),
                access_token_subject: input("access_token_subject"),
                access_token_lifetime: input("access_token_lifetime"),
                delegates: input("delegates"),
                credentials_json: key,
                create_credentials_file: input("create_credentials_file"),
                universe: input("universe"),
                broker: None,
            },
            ..Login::new(Tool::GoogleAction, span, provider)
        };
        self.logins.push((step.text_at("id").map(str::to_owned), login));
    }

    fn federant_action(&mut self, step: &Node, span: &Span, place: Place<'_>) {
        let runs = self.runs(step, place);
        if matches!(runs, Ok(false)) {
            return;
        }
        let mut input = |name| self.input(step, name, place);
        let Some(provider) = input("provider") else { return };
        let login = Login {
            maybe_skipped: runs.err(),
            service_account: input("service-account"),
            audience: input("subject-audience"),
            options: Options {
                id_token_audience: input("audience"),
                access_token_lifetime: input("lifetime"),
                delegates: input("delegates"),
                broker: input("broker"),
                ..Options::default()
            },
            ..Login::new(Tool::FederantAction, span, provider)
        };
        self.logins.push((step.text_at("id").map(str::to_owned), login));
    }

    fn local_action(&mut self, step: &Node, folder: &str, place: Place<'_>) {
        let action = self.files.action(folder).filter(|_| place.callers.len() < MAX_DEPTH);
        let Some((action, runs)) = action.as_ref().and_then(|it| Some((it, it.get("runs")?)))
        else {
            return;
        };
        let inputs = action.get("inputs").cloned();
        let scope = Scope { caller: place.scope.defer(step), inputs, ..place.scope.clone() };
        let callers = [place.callers, &[(step, place.scope)]].concat();
        let first = self.logins.len();
        self.walk(runs, Place { scope: &scope, callers: &callers });
        // The ids of an action's steps mean nothing outside it.
        self.logins.iter_mut().skip(first).for_each(|(id, _)| *id = None);
    }

    fn checkout(&mut self, step: &Node, span: &Span, place: Place<'_>) {
        if !self.evaluator.trigger.is_open_to_outsiders() {
            return;
        }
        self.evaluator.has_read_head = false;
        self.input(step, "ref", place);
        self.input(step, "repository", place);
        if self.evaluator.has_read_head && matches!(self.runs(step, place), Ok(true)) {
            self.outside_code = Some(span.clone());
        }
    }

    fn registry_login(&mut self, step: &Node, span: &Span, place: Place<'_>) {
        if self.logins.is_empty() {
            return;
        }
        let password = step.get("with").and_then(|with| with.get_any_case("password"));
        if let Some(password) = password {
            return self.read_outputs(step, password, place);
        }
        let registry = self.input(step, "registry", place).map(|registry| match registry.value {
            Ok(known) => known,
            Err(unknown) => unknown.fragments.join("*"),
        });
        let host = registry.as_deref().and_then(|registry| registry.split('/').next());
        if let Some(host) = host.filter(|it| it.ends_with(".pkg.dev") || it.ends_with("gcr.io")) {
            self.add_use(step, place, span, Use::RegistryWithoutPassword(host.to_owned()));
        }
    }

    fn script(&mut self, step: &Node, node: &Node, place: Place<'_>) {
        let text = node.scalar().unwrap_or_default();
        let commands = script::commands(text);
        if text.contains("ACTIONS_ID_TOKEN_REQUEST")
            || commands.iter().any(|it| it.program == "federant")
        {
            self.may_exchange = Some(true);
        }
        let fetches_head = |it: &Command| it.program == "gh" && it.has("pr") && it.has("checkout");
        if self.evaluator.trigger.is_open_to_outsiders()
            && commands.iter().any(fetches_head)
            && matches!(self.runs(step, place), Ok(true))
        {
            self.outside_code = Some(node.span.clone());
        }
        if !self.logins.is_empty() {
            self.read_outputs(step, node, place);
            for used in self.uses_in(step, node, &commands, place) {
                self.add_use(step, place, &node.span, used);
            }
        }
        if text.contains("GITHUB_ENV") {
            self.evaluator.env_scripts.push(text.to_owned());
        }
    }

    fn uses_in(
        &mut self,
        step: &Node,
        script: &Node,
        commands: &[Command],
        place: Place<'_>,
    ) -> Vec<Use> {
        let mut uses = Vec::new();
        let mut moves = Vec::new();
        for command in commands {
            let flag = command.option("--impersonate-service-account");
            let flag = flag.or_else(|| command.option("auth/impersonate_service_account"));
            if let Some(account) = flag {
                let account = account_in_script(account, &script.span);
                uses.push(Use::Impersonation { setting: "--impersonate-service-account", account });
            } else if command.calls_google() {
                uses.push(Use::Call(command.program.clone()));
            } else if command.program == "cd" {
                moves.extend(command.arguments.first().map(String::as_str));
            } else if command.runs_terraform() {
                let moves = moves.iter().copied().chain(command.option("-chdir"));
                let folder = self.folder(step, place).map(|it| it.join(PathBuf::from_iter(moves)));
                let accounts = folder.map(|it| self.evaluator.stored.impersonated_in(&it));
                uses.extend(accounts.into_iter().flatten().map(|account| Use::Impersonation {
                    setting: "impersonate_service_account",
                    account,
                }));
            }
        }
        let readers = [Command::runs_terraform, Command::calls_google];
        for (setting, is_read_by) in IMPERSONATION_VARIABLES.into_iter().zip(readers) {
            if commands.iter().any(is_read_by)
                && let Some(value) = self.evaluator.written_env(setting, place.scope)
            {
                let account = Setting { value: value.to_text(), span: script.span.clone() };
                uses.push(Use::Impersonation { setting, account });
            }
        }
        uses
    }

    /// The folder in which a script starts, if that is known.
    fn folder(&mut self, step: &Node, place: Place<'_>) -> Option<PathBuf> {
        let default = self.folder.filter(|_| place.callers.is_empty());
        let written = step.get("working-directory").or(default);
        let folder = match written.and_then(|node| self.evaluator.setting(node, place.scope)) {
            Some(folder) => folder.value.ok()?,
            None => String::new(),
        };
        Some(self.files.root()?.join(Path::new(&folder)))
    }

    /// Notes the output of a login that `node` cannot do without.
    fn read_outputs(&mut self, step: &Node, node: &Node, place: Place<'_>) {
        if self.logins.iter().all(|(id, _)| id.is_none()) {
            return;
        }
        for (id, output) in syntax::step_outputs(node.scalar().unwrap_or_default()) {
            let login = self.logins.iter().rposition(|(own, _)| own.as_ref() == Some(&id));
            if login.is_some()
                && matches!(self.runs(step, place), Ok(true))
                && let Some((_, login)) = login.and_then(|at| self.logins.get_mut(at))
            {
                login.uses.push(node.span.holding(Use::Output(output)));
            }
        }
    }

    /// Gives a use to the latest login, whose credentials the environment holds.
    fn add_use(&mut self, step: &Node, place: Place<'_>, span: &Span, used: Use) {
        // Only a use that can be at fault is worth telling runs apart for.
        let counts = matches!(used, Use::Call(_))
            || !self.logins.is_empty() && matches!(self.runs(step, place), Ok(true));
        if let Some((_, login)) = self.logins.last_mut().filter(|_| counts) {
            login.uses.push(span.holding(used));
        }
    }
}

fn account_in_script(word: &str, span: &Span) -> Setting<String> {
    let value = match word.contains('$') {
        true => super::value::Value::unknown(word).to_text(),
        false => Ok(word.to_owned()),
    };
    Setting { value, span: span.clone() }
}

/// Stands for whatever a job does with a token that it may ask for.
pub(super) fn unread((name, job): &(Located<String>, Node)) -> Login {
    let cause = match job.text_at("uses") {
        Some(uses) => format!("`{}` calls `{uses}`, which is not among the inputs", name.value),
        None => format!("`{}` may ask for a token, but no known action exchanges one", name.value),
    };
    let provider = Setting { value: Err(Unknown::new(cause, "")), span: name.span.clone() };
    Login::new(Tool::Unread, &name.span, provider)
}
