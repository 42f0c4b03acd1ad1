//! The one validator: judges a [`Setup`] while it builds the [`Policy`].

mod accounts;
mod credential;
pub(super) mod members;
mod provider;

use std::collections::HashMap;
use std::sync::Arc;

use super::enabled::Disabled;
use super::{Policy, Provider};
use crate::cel::{Expression, Mistake, Scope, Type};
use crate::diagnostic::{Code, Diagnostic};
use crate::names::{PoolName, ProviderName, is_number};
use crate::refusal::Defect;
use crate::roles::Roles;
use crate::setup::{self, Labels, Setting, Setup};
use crate::source::{Located, Span};

impl Policy {
    /// Judges `setup` by Google's create-time rules, and prepares it whatever the verdict: a bad
    /// member binds nobody, and a bad expression refuses at its stage.
    pub fn compile(setup: &Setup) -> (Self, Vec<Diagnostic>) {
        let mut compiler = Compiler { setup, problems: Vec::new(), expressions: HashMap::new() };
        let workspaces = compiler.workspace_provider();
        let mut policy = Self {
            pools: HashMap::from([(workspaces.provider.pool.clone(), Ok(false))]),
            providers: HashMap::new(),
            accounts: HashMap::new(),
            emails_by_unique_id: HashMap::new(),
            workspaces,
            roles: Roles::new(&setup.custom_roles),
        };
        compiler.projects(&mut policy.pools, &mut policy.providers);
        compiler.accounts(&mut policy);
        (policy, compiler.problems)
    }
}

type Compiled = Result<Arc<Expression>, Vec<Mistake>>;

struct Compiler<'a> {
    setup: &'a Setup,
    problems: Vec<Diagnostic>,
    /// Large set-ups repeat the same few expressions, and parsing is the slow part of loading.
    expressions: HashMap<(Scope, String), Compiled>,
}

impl Compiler<'_> {
    fn projects(
        &mut self,
        pools: &mut HashMap<PoolName, Disabled>,
        providers: &mut HashMap<ProviderName, Provider>,
    ) {
        let mut ids_by_number = HashMap::new();
        for project in &self.setup.projects {
            let Some(number) = self.project_number(project) else { continue };
            if let Some(other) = ids_by_number.insert(&number.value, &project.id.value) {
                self.error(&number.span, format!("the project `{other}` has this number too"));
            }
            for pool in &project.pools {
                let name = PoolName::new(&number.value, &pool.id.value);
                self.check_id("pool", &pool.id);
                self.check_labels(&pool.labels, 32);
                if pools.insert(name.clone(), disabled(pool.disabled.as_ref())).is_some() {
                    self.error(
                        &pool.id.span,
                        format!("the pool `{}` is declared twice", pool.id.value),
                    );
                }
                for declared in &pool.providers {
                    self.check_id("provider", &declared.id);
                    self.check_labels(&declared.labels, 32);
                    let provider = self.provider(&name, declared);
                    if providers.insert(provider.name.clone(), provider).is_some() {
                        self.error(
                            &declared.id.span,
                            format!("the provider `{}` is declared twice", declared.id.value),
                        );
                    }
                }
            }
        }
    }

    /// The number for the project's pool names. Without one the id stands in, so that the mistakes
    /// in its pools are still found.
    fn project_number<'p>(&mut self, project: &'p setup::Project) -> Option<&'p Located<String>> {
        let id = &project.id.value;
        let help =
            format!("`gcloud projects describe {id} --format='value(projectNumber)'` prints it");
        match &project.number {
            Some(number) if !is_number(&number.value) => {
                let message = format!("`{}` is not a project number", number.value);
                self.problems.push(Diagnostic::error(&number.span, message).help(help));
            }
            None if project.pools.is_empty() => return None,
            None => {
                let message = format!("the project `{id}` has pools, so it needs a `number`");
                self.problems.push(Diagnostic::error(&project.id.span, message).help(help));
            }
            Some(_) => {}
        }
        Some(project.number.as_ref().unwrap_or(&project.id))
    }

    fn check_id(&mut self, what: &str, Located { value: id, span }: &Located<String>) {
        let plain = id.bytes().all(|b| matches!(b, b'a'..=b'z' | b'0'..=b'9' | b'-'));
        // A symbol may have any length that fits.
        let shortest = self.setup.symbols.assuming("a", id);
        if !plain || id.len() < 4 || shortest.len() > 32 {
            self.error(
                span,
                format!(
                    "the {what} id `{id}` must be 4 to 32 lower-case letters, digits or hyphens"
                ),
            );
        } else if id.starts_with("gcp-") {
            self.error(
                span,
                format!("the {what} id `{id}` starts with `gcp-`, which Google reserves"),
            );
        }
    }

    fn check_labels(&mut self, labels: &Labels, max_display_name: usize) {
        for (field, label, limit) in [
            ("display_name", &labels.display_name, max_display_name),
            ("description", &labels.description, 256),
        ] {
            if let Some(label) = label {
                self.check_limit(
                    &label.span,
                    &format!("characters in `{field}`"),
                    label.value.chars().count(),
                    limit,
                );
            }
        }
    }

    fn check_limit(&mut self, span: &Span, what: &str, count: usize, limit: usize) {
        if count > limit {
            self.error(span, format!("there are {count} {what}, and Google's limit is {limit}"));
        }
    }

    /// An expression of the wrong type is reported but kept, so that it refuses as it would at Google.
    fn expression(
        &mut self,
        what: &str,
        setting: &Setting<String>,
        scope: Scope,
        wanted: Type,
    ) -> Result<Arc<Expression>, Defect> {
        let text = setting.get()?;
        let compiled = self.expressions.entry((scope, text.clone()));
        match compiled.or_insert_with(|| Expression::compile(text, scope).map(Arc::new)).clone() {
            Ok(expression) => {
                if !expression.result().could_be(wanted) {
                    let message =
                        format!("{what} must be {wanted}, but this gives {}", expression.result());
                    self.problems.push(
                        Diagnostic::error(&setting.span, message)
                            .with_code(Code::InvalidExpression),
                    );
                }
                Ok(expression)
            }
            Err(mistakes) => {
                let mut problems = mistakes.iter().map(|mistake| {
                    mistake.at(&setting.span, text).with_code(Code::InvalidExpression)
                });
                let first = problems
                    .next()
                    .unwrap_or_else(|| Diagnostic::error(&setting.span, "invalid CEL"));
                let message = format!("{what} does not compile: {}", first.message);
                let defect = Defect::Invalid(Diagnostic { message, ..first.clone() });
                self.problems.extend(std::iter::once(first).chain(problems));
                Err(defect)
            }
        }
    }

    /// Reports a problem that leaves its part of the set-up unusable.
    fn defect(&mut self, problem: Diagnostic) -> Defect {
        self.problems.push(problem.clone());
        Defect::Invalid(problem)
    }

    fn error(&mut self, span: &Span, message: impl Into<String>) {
        self.problems.push(Diagnostic::error(span, message));
    }
}

fn disabled(setting: Option<&Setting<bool>>) -> Disabled {
    setting.map_or(Ok(false), |setting| setting.get().copied())
}

/// Terraform and gcloud write an empty string for a field that is not set.
fn filled(setting: Option<&Setting<String>>) -> Option<&Setting<String>> {
    setting.filter(|setting| setting.known().is_none_or(|text| !text.trim().is_empty()))
}
