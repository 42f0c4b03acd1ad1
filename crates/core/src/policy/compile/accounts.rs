//! Create-time rules for service accounts, bindings and the workspace mapping.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::members::invalid_member;
use super::{Compiler, disabled};
use crate::cel::{Expression, Scope, Type};
use crate::diagnostic::{Code, Diagnostic};
use crate::member::{FederatedMember, Member, Selector};
use crate::names::{AccountEmail, PoolName, is_number};
use crate::policy::bindings::{Account, Entry, Index, Terms};
use crate::policy::{GROUPS, Policy, workspaces};
use crate::roles::{self, Permission, WORKLOAD_IDENTITY_USER};
use crate::setup::{Binding, BindingCondition, ServiceAccount, Workspace};
use crate::source::{Located, Span};
use crate::text::did_you_mean;

const MAX_MEMBERS_PER_POLICY: usize = 1500;

/// What members are checked against.
struct Declared<'a> {
    policy: &'a Policy,
    /// The keys that each pool's providers map; `None` where some of them are unknown.
    mapped: HashMap<&'a PoolName, Option<HashSet<&'a str>>>,
    projects_with_pools: HashSet<&'a str>,
}

impl Compiler<'_> {
    pub(super) fn accounts(&mut self, policy: &mut Policy) {
        let setup = self.setup;
        for role in setup.custom_roles.iter().filter(|role| !roles::is_custom(&role.name.value)) {
            self.error(&role.name.span, "a custom role is named `projects/ID/roles/ROLE` or `organizations/NUMBER/roles/ROLE`");
        }

        let declared = Declared::new(policy);
        let mut inherited = HashMap::new();
        for project in &setup.projects {
            let index = Arc::new(self.index(&project.id.span, &project.bindings, &declared));
            for name in std::iter::once(&project.id).chain(&project.number) {
                inherited.insert(name.value.as_str(), Arc::clone(&index));
            }
        }
        let accounts: Vec<_> = (setup.service_accounts.iter())
            .filter_map(|account| Some((account, self.account(account, &inherited, &declared)?)))
            .collect();

        for (written, account) in accounts {
            if let Some(id) = &written.unique_id
                && (!is_number(&id.value)
                    || policy
                        .emails_by_unique_id
                        .insert(id.value.clone(), account.email.clone())
                        .is_some())
            {
                self.error(&id.span, "`unique_id` must be a number that no other account has");
            }
            if policy.accounts.insert(account.email.clone(), account).is_some() {
                self.error(
                    &written.email.span,
                    format!("the account `{}` is declared twice", written.email.value),
                );
            }
        }
        for workspace in &setup.terraform_workspaces {
            self.workspace(workspace, policy);
        }
    }

    fn account(
        &mut self,
        account: &ServiceAccount,
        inherited: &HashMap<&str, Arc<Index>>,
        declared: &Declared<'_>,
    ) -> Option<Account> {
        let email = self.email(&account.email);
        self.check_labels(&account.labels, 100);
        let own = self.index(&account.email.span, &account.bindings, declared);
        let email = email?;
        let inherited =
            email.project().and_then(|project| inherited.get(project.as_str()).cloned());
        Some(Account { email, disabled: disabled(account.disabled.as_ref()), own, inherited })
    }

    fn email(&mut self, Located { value, span }: &Located<String>) -> Option<AccountEmail> {
        let email = AccountEmail::parse(value);
        if email.is_none() {
            let help =
                "it looks like `NAME@PROJECT.iam.gserviceaccount.com`, in lower case".to_owned();
            self.problems.push(
                Diagnostic::error(span, format!("`{value}` is not a service account's email"))
                    .help(help),
            );
        }
        email
    }

    /// A binding that is invalid or unknown in any part binds nobody.
    fn index(&mut self, owner: &Span, bindings: &[Binding], declared: &Declared<'_>) -> Index {
        let count = bindings.iter().map(|binding| binding.members.len()).sum();
        self.check_limit(owner, "members in this policy", count, MAX_MEMBERS_PER_POLICY);
        let mut index = Index::default();
        for binding in bindings {
            let terms = self.terms(binding, declared);
            for written in &binding.members {
                let Some(text) = written.known() else { continue };
                let member = self.member(text, &written.span, declared);
                if let (Some(member), Some(terms)) = (member, &terms) {
                    index.insert(
                        member,
                        Entry { member: text.as_str().into(), terms: Arc::clone(terms) },
                    );
                }
            }
        }
        index
    }

    fn terms(&mut self, binding: &Binding, declared: &Declared<'_>) -> Option<Arc<Terms>> {
        let condition =
            binding.condition.as_ref().map(|condition| self.binding_condition(condition));
        let (role, span) = (binding.role.known()?, &binding.role.span);
        let permissions = declared.policy.roles.permissions(role);
        let working = Permission::ALL.map(Permission::narrowest_role);
        if !role.starts_with("roles/") && !roles::is_custom(role) {
            let problem = Diagnostic::error(span, format!("`{role}` is not the name of a role"));
            self.problems.push(problem.help(did_you_mean(&format!("roles/{role}"), working)));
        } else if permissions.is_none() {
            self.problems.push(Diagnostic::warning(
                span,
                format!("the set-up does not say what `{role}` holds"),
            ));
        } else if permissions.is_some_and(|held| held.is_empty())
            && let Some(help) = did_you_mean(role, working)
        {
            self.problems.push(
                Diagnostic::warning(span, format!("`{role}` cannot create tokens")).help(help),
            );
        }
        // A condition that does not compile must not pass for no condition.
        let condition = match condition {
            Some(None) => return None,
            Some(Some(compiled)) => Some(compiled),
            None => None,
        };
        Some(Arc::new(Terms { role: role.clone(), permissions: permissions?, condition }))
    }

    fn binding_condition(&mut self, condition: &BindingCondition) -> Option<Arc<Expression>> {
        let expression = self
            .expression("a binding's condition", &condition.expression, Scope::Binding, Type::Bool)
            .ok()?;
        if !expression.reads_only_the_time() {
            let message =
                "only `request.time` has a value here, so a test of anything else does not hold";
            self.problems.push(Diagnostic::warning(&condition.expression.span, message));
        }
        Some(expression)
    }

    fn member(&mut self, text: &str, span: &Span, declared: &Declared<'_>) -> Option<Member> {
        let member = text.parse::<Member>();
        self.problems.extend(match &member {
            Ok(Member::Federated(member)) => declared.problem_with(member, span),
            Ok(_) => None,
            Err(error) => Some(invalid_member(self.setup, text, span, error).0),
        });
        member.ok()
    }

    fn workspace(&mut self, workspace: &Workspace, policy: &mut Policy) {
        let Located { value: name, span } = &workspace.name;
        let permissions = [Permission::GetAccessToken].into_iter().collect();
        let terms = Arc::new(Terms {
            role: WORKLOAD_IDENTITY_USER.to_owned(),
            permissions,
            condition: None,
        });
        let plan = workspace.plan.as_ref().and_then(|email| self.email(email));
        let apply = match (&workspace.plan, &workspace.apply) {
            (Some(plan_email), Some(apply)) if plan_email.value == apply.value => plan.clone(),
            (_, apply) => apply.as_ref().and_then(|email| self.email(email)),
        };
        for (phase, email) in [("plan", plan), ("apply", apply)] {
            let Some((key, selector)) = workspaces::lower(name, phase) else {
                return self.error(
                    span,
                    format!("`{name}` is neither `ORGANIZATION/WORKSPACE` nor a `ws-` id"),
                );
            };
            let entry =
                Entry { member: format!("workspace:{key}").into(), terms: Arc::clone(&terms) };
            if policy.workspaces.accounts.insert(key, email.clone()).is_some() {
                return self.error(span, format!("the workspace `{name}` is mapped twice"));
            }
            let Some(email) = email else { continue };
            // An account that only this mapping lists is not opened to its project's bindings.
            let unlisted = || Account {
                email: email.clone(),
                disabled: Ok(false),
                own: Index::default(),
                inherited: None,
            };
            let account = policy.accounts.entry(email.clone()).or_insert_with(unlisted);
            account.own.insert(
                Member::Federated(FederatedMember { pool: PoolName::workspaces(), selector }),
                entry,
            );
        }
    }
}

impl<'a> Declared<'a> {
    fn new(policy: &'a Policy) -> Self {
        let mut mapped: HashMap<_, _> =
            policy.pools.keys().map(|pool| (pool, Some(HashSet::new()))).collect();
        for provider in policy.providers() {
            match mapped.get_mut(provider.pool()) {
                Some(Some(keys)) if provider.mapping.is_ok() => {
                    keys.extend(provider.mappings().map(|(key, _)| key))
                }
                Some(keys) => *keys = None,
                None => {}
            }
        }
        Self {
            policy,
            mapped,
            projects_with_pools: policy.pools.keys().map(PoolName::project).collect(),
        }
    }

    fn problem_with(
        &self,
        FederatedMember { pool, selector }: &FederatedMember,
        span: &Span,
    ) -> Option<Diagnostic> {
        let at = |text: &str| span.find(text).unwrap_or_else(|| span.clone());
        let (id, project) = (pool.id(), pool.project());
        let Some(keys) = self.mapped.get(pool) else {
            if !self.projects_with_pools.contains(project) {
                return Some(Diagnostic::warning(
                    &at(project),
                    format!("the set-up has no pool in the project {project}"),
                ));
            }
            let siblings = self
                .mapped
                .keys()
                .filter(|other| other.project() == project)
                .map(|other| other.id());
            let problem = Diagnostic::error(
                &at(pool.as_str()),
                format!("the project {project} has no pool `{id}`"),
            );
            return Some(problem.with_code(Code::UnknownPool).help(did_you_mean(id, siblings)));
        };
        let key = match selector {
            Selector::Attribute { name, .. } => &format!("attribute.{name}"),
            Selector::Group(_) => GROUPS,
            Selector::Subject(_) | Selector::WholePool => return None,
        };
        let keys = keys.as_ref().filter(|keys| !keys.contains(key))?;
        let problem =
            Diagnostic::warning(&at(key), format!("no provider of the pool `{id}` maps `{key}`"));
        Some(problem.help(did_you_mean(key, keys.iter().copied())))
    }
}
