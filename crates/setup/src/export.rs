//! The part of a set-up that a broker acts on, provided that all of it is certain.

use std::collections::{HashMap, HashSet};

use federant_core::diagnostic::Severity;
use federant_core::names::AccountEmail;
use federant_core::roles::{self, Permission, Roles};
use federant_core::setup::{
    Assumption, Binding, PartKind, Reach, Unknown, UnknownPart, UnknownValue,
};
use federant_core::{Diagnostic, Policy, Setup};

use crate::to_yaml;

pub struct Exported {
    /// A `federant.yaml`.
    pub text: String,
    /// The mistakes for which a broker will refuse it.
    pub warnings: Vec<Diagnostic>,
    /// Sentences on what the broker will not do.
    pub notes: Vec<String>,
}

/// The file, or every assumption and unknown that access would rest on.
pub fn export(setup: &Setup) -> Result<Exported, Vec<Diagnostic>> {
    let (policy, mistakes) = Policy::compile(setup);
    let judge = Judge::new(setup, policy.roles());
    let kept = judge.prune(setup.clone());
    let written = to_yaml(&kept);

    let unknown_parts = setup
        .unknown_parts
        .iter()
        .filter(|part| judge.matters(part))
        .map(|part| part.unknown.clone());
    let roles = all_bindings(&kept).filter_map(|binding| undefined_role(binding, &kept));
    let unknowns =
        unknown_parts.chain(written.left_out).chain(roles).map(|UnknownValue { value, span }| {
            Diagnostic::error(&span, value.cause.clone()).help(value.remedy.clone())
        });
    let assumptions = setup.assumptions.iter().filter(|assumption| match &assumption.value {
        Assumption::Number { number: name, .. } | Assumption::ProjectId { id: name, .. } => {
            written.text.contains(name)
        }
        Assumption::Other(_) => true,
    });
    let assumptions = assumptions.map(|it| Diagnostic::error(&it.span, it.value.to_string()));
    let mut seen = HashSet::new();
    let problems: Vec<_> = unknowns
        .chain(assumptions)
        .chain(setup.deny_rules_on_tokens())
        .chain(judge.not_for_a_broker(setup))
        .filter(|it| seen.insert(it.to_string()))
        .collect();
    if !problems.is_empty() {
        return Err(problems);
    }
    let mistakes = mistakes.into_iter().filter(Diagnostic::is_error);
    let warnings: Vec<_> = mistakes.map(|it| it.with_severity(Severity::Warning)).collect();
    Ok(Exported { text: written.text, notes: notes(setup, !warnings.is_empty()), warnings })
}

fn notes(setup: &Setup, has_mistakes: bool) -> Vec<String> {
    let mut notes = Vec::new();
    if has_mistakes {
        notes.push("`serve` refuses a file with such mistakes, as Google would.".to_owned());
    }
    if setup.terraform_workspaces.is_empty() && setup.pools().next().is_none() {
        notes.push("The inputs declare no pool, so a broker with this file admits nobody.".into());
    }
    if let Some(resource) =
        setup.resources.iter().find(|it| it.bindings.iter().any(Binding::is_federated))
    {
        notes.push(format!(
            "Direct grants, such as the one at {}, are left out: a broker's tokens reach resources \
             only through a service account.",
            resource.name.span
        ));
    }
    notes
}

/// Tells the bindings that can lead to a token from those that cannot.
struct Judge<'a> {
    roles: &'a Roles,
    /// Whether any workload may go through one account to another.
    has_delegation: bool,
}

impl<'a> Judge<'a> {
    fn new(setup: &Setup, roles: &'a Roles) -> Self {
        let has_delegation = all_bindings(setup).any(|binding| {
            let held = binding.role.known().and_then(|role| roles.permissions(role));
            held.is_none_or(|held| held.contains(Permission::ImplicitDelegation))
                && binding.is_federated()
        });
        Self { roles, has_delegation }
    }

    fn leads_to_token(&self, binding: &Binding) -> bool {
        let held = binding.role.known().and_then(|role| self.roles.permissions(role));
        held.is_none_or(|held| !held.is_empty())
            && binding.members.iter().any(|member| self.can_call(Reach::of(member)))
    }

    fn can_call(&self, member: Reach) -> bool {
        member == Reach::Federated || (member == Reach::Account && self.has_delegation)
    }

    fn matters(&self, part: &UnknownPart) -> bool {
        match &part.kind {
            PartKind::Bindings { binding: Some(binding), .. } => self.leads_to_token(binding),
            _ => true,
        }
    }

    /// What leads to tokens at Google, and has no certain place in a broker's set-up.
    fn not_for_a_broker(&self, setup: &Setup) -> Vec<Diagnostic> {
        let mut problems = Vec::new();
        for resource in &setup.resources {
            let has_accounts = matches!(
                resource.kind.as_str(),
                "google_project" | "google_folder" | "google_organization"
            );
            if !has_accounts
                || !resource.bindings.iter().any(|binding| self.leads_to_token(binding))
            {
                continue;
            }
            problems.push(match &resource.maybe_absent {
                Some(unknown) => Diagnostic::error(&unknown.span, &unknown.value.cause)
                    .help(unknown.value.remedy.clone()),
                None => {
                    let message = format!(
                        "the accounts under `{}` inherit a role that creates tokens",
                        resource.full_name.shown()
                    );
                    Diagnostic::error(&resource.name.span, message)
                        .help("grant the role on the account or on its project".to_owned())
                }
            });
        }
        for overwrite in &setup.overwrites {
            if overwrite
                .members
                .iter()
                .any(|member| Reach::of(&member.clone().into()) == Reach::Federated)
            {
                let message = format!(
                    "`{}` removes the members that `{}` adds, so which hold depends on what was applied last",
                    overwrite.remover.value, overwrite.adder.value
                );
                problems.push(
                    Diagnostic::error(&overwrite.remover.span, message)
                        .help("use `_iam_member` for both".to_owned()),
                );
            }
        }
        problems
    }

    fn prune(&self, mut setup: Setup) -> Setup {
        for project in &mut setup.projects {
            project.bindings.retain(|binding| self.leads_to_token(binding));
            project.bindings = self.tidy(std::mem::take(&mut project.bindings));
        }
        setup.projects.retain(|project| !project.pools.is_empty() || !project.bindings.is_empty());
        let open = setup.projects.iter().filter(|project| !project.bindings.is_empty());
        let open: HashSet<_> = open
            .flat_map(|it| it.number.iter().chain([&it.id]))
            .map(|it| it.value.clone())
            .collect();
        setup.service_accounts.retain_mut(|account| {
            account.bindings = self.tidy(std::mem::take(&mut account.bindings));
            let project =
                AccountEmail::parse(&account.email.value).and_then(|email| email.project());
            !account.bindings.is_empty() || project.is_some_and(|project| open.contains(&project))
        });
        let used: HashSet<_> =
            all_bindings(&setup).filter_map(|it| it.role.known().cloned()).collect();
        setup.custom_roles.retain(|role| used.contains(&role.name.value));
        setup.resources.clear();
        setup.placements.clear();
        setup.group_memberships.clear();
        setup.deny_rules.clear();
        setup
    }

    /// Drops the members that can never call a broker, and joins bindings with the same terms. A
    /// known workload with a useless role stays, since that is a mistake worth seeing.
    fn tidy(&self, bindings: Vec<Binding>) -> Vec<Binding> {
        let (mut tidy, mut places, mut seen) =
            (Vec::<Binding>::new(), HashMap::new(), HashSet::new());
        for mut binding in bindings {
            let leads_to_token = self.leads_to_token(&binding);
            let terms = (
                binding.role.value.clone(),
                binding.condition.as_ref().map(|it| it.expression.value.clone()),
            );
            binding.members.retain(|member| {
                let is_kept = match Reach::of(member) {
                    Reach::Federated => leads_to_token || member.known().is_some(),
                    other => leads_to_token && self.can_call(other),
                };
                is_kept && seen.insert((terms.clone(), member.value.clone()))
            });
            if binding.members.is_empty() {
                continue;
            }
            let place = *places.entry(terms).or_insert(tidy.len());
            match tidy.get_mut(place) {
                Some(first) => first.members.append(&mut binding.members),
                None => tidy.push(binding),
            }
        }
        tidy
    }
}

fn all_bindings(setup: &Setup) -> impl Iterator<Item = &Binding> {
    let own = setup.service_accounts.iter().flat_map(|account| &account.bindings);
    own.chain(setup.projects.iter().flat_map(|project| &project.bindings))
}

fn undefined_role(binding: &Binding, setup: &Setup) -> Option<UnknownValue> {
    let role = binding.role.known().filter(|role| roles::is_custom(role))?;
    setup.custom_roles.iter().all(|defined| defined.name.value != *role).then(|| {
        binding.role.span.holding(Unknown::new(
            format!("no input says what the role `{role}` holds"),
            "add the input that declares it, or the output of `gcloud iam roles describe --format=json`",
        ))
    })
}
