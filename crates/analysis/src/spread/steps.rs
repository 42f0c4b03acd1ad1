//! The steps that a grant, an account or a power over others makes possible.

use std::rc::Rc;

use federant_core::model::{Grant, Held, Known, Target, Terms, any, both, unless};
use federant_core::setup::{Setting, Unknown, UnknownValue};

use super::grantable::grantable_roles;
use super::holdings::{Holdings, Powers};
use super::method::{self, ACT_AS, CREATE_POD, Method, UPDATE_ROLE};
use super::step::Denials;
use super::{Node, Spread, Step};

impl<'a> Spread<'a> {
    /// Where whoever is `node` can go next.
    pub(crate) fn steps_from(&self, node: &Node) -> Rc<[Step<'a>]> {
        if let Some(steps) = self.steps.borrow().get(node) {
            return Rc::clone(steps);
        }
        let steps: Rc<[_]> = from_node(self, node).into();
        self.steps.borrow_mut().insert(node.clone(), Rc::clone(&steps));
        steps
    }

    /// Where one grant takes those whom its member takes in.
    pub(crate) fn steps_by(&self, grant: &'a Grant) -> Vec<Step<'a>> {
        let needs_others =
            [ACT_AS, UPDATE_ROLE].iter().any(|it| !matches!(grant.terms.holds(it), Ok(false)))
                || grantable_roles(&grant.terms).is_some();
        let others = needs_others.then(|| self.powers.get_or_init(|| Powers::of(self.model)));
        let holder = Holdings::member_of(self.model, grant, others);
        let mut steps = Steps { spread: self, holder, found: Vec::new() };
        steps.use_grant(&Held { grant, unknown: None });
        steps.sorted()
    }
}

fn from_node<'a>(spread: &Spread<'a>, node: &Node) -> Vec<Step<'a>> {
    let grants = spread.held_by(node);
    let holder = match node.account() {
        Some(account) => Holdings::account(spread.model, account.name(), grants.clone()),
        None => Holdings { grants: grants.clone(), denials: Vec::new() },
    };
    let mut steps = Steps { spread, holder, found: Vec::new() };
    match node {
        Node::Accounts { scope, permission, method, denials } => {
            for (account, is_under) in spread.accounts_under(scope).iter() {
                steps.reach_account(
                    account,
                    (permission, *method),
                    denials,
                    is_under.clone(),
                    [None, None],
                );
            }
        }
        Node::Administrator(target) => steps.administer(target),
        _ => grants.iter().for_each(|held| steps.use_grant(held)),
    }
    let mut found = steps.sorted();
    found.retain(|step| step.to.account().is_none() || step.to.account() != node.account());
    if let Node::Delegate(_) = node {
        found.retain(|step| {
            matches!(step.method, Method::CreateToken | Method::Sign | Method::Delegate)
        });
    }
    found
}

struct Steps<'s, 'a> {
    spread: &'s Spread<'a>,
    holder: Holdings<'a>,
    found: Vec<Step<'a>>,
}

/// A role as its holder has it: by a grant, or by a right to grant itself just that role.
struct Use<'t, 'a> {
    grant: &'a Grant,
    terms: &'t Terms,
    in_force: Known,
}

impl Use<'_, '_> {
    fn holds(&self, permission: &str) -> Known {
        both(self.in_force.clone(), self.terms.holds(permission))
    }
}

impl<'a> Steps<'_, 'a> {
    fn sorted(mut self) -> Vec<Step<'a>> {
        self.found.sort_by_key(|step| (step.unknown.is_some(), step.method));
        self.found
    }

    fn push(
        &mut self,
        to: Node,
        method: Method,
        works: Known,
        [grant, with]: [Option<&'a Grant>; 2],
    ) {
        if !matches!(works, Ok(false)) {
            self.found.push(Step { to, method, grant, with, unknown: works.err() });
        }
    }

    fn use_grant(&mut self, held: &Held<'a>) {
        let (grant, in_force) = (held.grant, self.in_force(held));
        let before = self.found.len();
        self.use_role(&Use { grant, terms: &grant.terms, in_force: in_force.clone() });
        if grantable_roles(&grant.terms).is_none() {
            return;
        }
        let mut unconfined = self.found.split_off(before);
        unconfined.retain(|it| !matches!(it.method, Method::SetPolicy | Method::SetAccountPolicy));
        for terms in &self.grantable_by(held) {
            self.use_role(&Use { grant, terms, in_force: in_force.clone() });
        }
        self.found.append(&mut unconfined);
    }

    /// The roles that the holder can grant itself, if a condition confines it to some.
    fn grantable_by(&self, Held { grant, .. }: &Held<'a>) -> Vec<Terms> {
        let Some(roles) = grantable_roles(&grant.terms) else { return Vec::new() };
        let role = Use { grant, terms: &grant.terms, in_force: Ok(true) };
        let permissions = set_policy_on(&grant.target).chain([method::SET_ACCOUNT_POLICY]);
        if matches!(self.can_use(&role, permissions), Ok(false)) {
            return Vec::new();
        }
        roles.iter().map(|it| self.spread.model.terms_of(it, &grant.terms.role.span)).collect()
    }

    /// A condition that does not hold today may hold on another day, so it never rules a step out.
    fn in_force(&self, Held { grant, unknown }: &Held<'a>) -> Known {
        let condition = match (
            grant.terms.condition_holds(&grant.target, self.spread.now),
            &grant.terms.condition,
        ) {
            // A request that changes no policy has an empty list of changed roles, which passes.
            _ if grantable_roles(&grant.terms).is_some() => Ok(true),
            (Ok(false), Some(written)) => Err(depends_on(written)),
            (answer, _) => answer,
        };
        both(both(unless(unknown.as_ref()), unless(grant.unknowns().next().as_ref())), condition)
    }

    fn use_role(&mut self, role: &Use<'_, 'a>) {
        let (grant, scope) = (role.grant, &role.grant.target);
        if (scope.is_account() || scope.is_container()) && !grant.terms.never_holds_on_accounts() {
            self.become_accounts(role);
        }
        if scope.is_container() {
            let can_set = self.can_use(role, set_policy_on(scope));
            self.push(
                Node::Administrator(scope.clone()),
                Method::SetPolicy,
                can_set,
                [Some(grant), None],
            );
            self.edit_roles(role);
            if grant.terms.unknown_contents().is_none() {
                self.edit_roles_of_others(role);
            }
            self.start_builds(
                scope,
                |steps, permission| steps.can_use(role, [permission]),
                Some(grant),
            );
            self.start_pods(scope, self.can_use(role, [CREATE_POD]), Some(grant));
        }
        self.edit_pools(scope, self.can_use(role, method::EDIT_POOL), Some(grant));
    }

    /// Whether the holder can use any of these permissions where the role is granted.
    fn can_use<'p>(
        &self,
        role: &Use<'_, 'a>,
        permissions: impl IntoIterator<Item = &'p str>,
    ) -> Known {
        any(permissions.into_iter().map(|permission| match role.holds(permission) {
            Ok(false) => Ok(false),
            held => {
                both(held, self.is_not_denied(&self.holder.denials, &role.grant.target, permission))
            }
        }))
    }

    fn is_not_denied(&self, denials: &Denials, target: &Target, permission: &str) -> Known {
        let model = self.spread.model;
        let denied = denials.iter().filter_map(|&(position, is_certain)| {
            let rule = model.setup().deny_rules.get(position)?;
            let cause = match is_certain {
                true if !self.spread.can_lift_denials => {
                    return Some(model.rule_covers(rule, target, permission));
                }
                true => "a deny policy is in the way, but a workload may be able to change it",
                false => "a deny policy may apply to some of them",
            };
            let unknown = rule.span.holding(Unknown::new(cause, "review the policy"));
            Some(both(model.rule_covers(rule, target, permission), Err(unknown)))
        });
        any(denied).map(|is| !is)
    }

    fn become_accounts(&mut self, role: &Use<'_, 'a>) {
        let (scope, denials) = (&role.grant.target, self.holder.denials.clone());
        for (permission, method) in method::ON_ACCOUNTS {
            let held = role.holds(permission);
            let ways = match method {
                _ if matches!(held, Ok(false)) => continue,
                Method::RunCode => self.ways_to_run_code(role),
                _ => vec![(scope.clone(), Ok(true), None)],
            };
            for (scope, works, with) in ways {
                let (works, grants) = (both(held.clone(), works), [Some(role.grant), with]);
                if scope.is_account() {
                    self.reach_account(&scope, (permission, method), &denials, works, grants);
                } else if self.is_open_for_some(&scope, (permission, method)) {
                    let denials = denials.clone();
                    self.push(
                        Node::Accounts { scope, permission, method, denials },
                        method,
                        works,
                        grants,
                    );
                }
            }
        }
    }

    /// Whether a method is not closed for a whole scope. Each account under it is judged later.
    fn is_open_for_some(&self, scope: &Target, (permission, method): (&str, Method)) -> bool {
        let is_constrained = method == Method::CreateKey
            && scope.is_project()
            && matches!(self.allows_keys(scope), Ok(false));
        !is_constrained
            && !matches!(self.is_not_denied(&self.holder.denials, scope, permission), Ok(false))
    }

    /// Where the holder of `actAs` can also run code, with the grant that lets it.
    fn ways_to_run_code(&self, role: &Use<'_, 'a>) -> Vec<(Target, Known, Option<&'a Grant>)> {
        let (model, scope) = (self.spread.model, &role.grant.target);
        if scope.is_container()
            && matches!(self.can_use(role, method::RUN_CODE.map(|(it, _)| it)), Ok(true))
        {
            return vec![(scope.clone(), Ok(true), None)];
        }
        let mut ways = Vec::<(Target, Known, _)>::new();
        for held in &self.holder.grants {
            let on = &held.grant.target;
            let counts = |kind: Option<&str>| {
                on.is_container() || kind.is_some_and(|it| on.kind().starts_with(it))
            };
            let permissions = method::RUN_CODE.into_iter().filter(|(_, kind)| counts(*kind));
            let (grantable, in_force) = (self.grantable_by(held), self.in_force(held));
            let can_run = any(std::iter::once(&*held.grant.terms).chain(&grantable).map(|terms| {
                let other = Use { grant: held.grant, terms, in_force: in_force.clone() };
                self.can_use(&other, permissions.clone().map(|(permission, _)| permission))
            }));
            if matches!(can_run, Ok(false)) {
                continue;
            }
            let place =
                std::iter::once(on.clone()).chain(model.ancestors(on)).find(Target::is_container);
            let place = place.as_ref().unwrap_or(on);
            let (narrower, overlaps) = match (
                model.contains(place, scope),
                model.contains(scope, place),
            ) {
                (Ok(true), _) => (scope, Ok(true)),
                (_, Ok(true)) => (place, Ok(true)),
                (Err(unknown), _) | (_, Err(unknown)) => (scope, Err(unknown)),
                _ => {
                    let cause = "it can run code only in another project, which an organization policy forbids by default";
                    let remedy = "check `iam.disableCrossProjectServiceAccountUsage`";
                    (scope, Err(held.grant.member.span.holding(Unknown::new(cause, remedy))))
                }
            };
            if ways.iter().all(|(known, works, _)| known != narrower || works.is_err()) {
                ways.push((narrower.clone(), both(can_run, overlaps), Some(held.grant)));
            }
        }
        ways
    }

    fn reach_account(
        &mut self,
        account: &Target,
        (permission, method): (&str, Method),
        denials: &Denials,
        works: Known,
        grants: [Option<&'a Grant>; 2],
    ) {
        let mut works = both(works, self.is_enabled_for(account, method));
        works = both(works, self.is_not_denied(denials, account, permission));
        if method == Method::CreateKey {
            works = both(works, self.allows_keys(account));
        }
        if method == Method::SetAccountPolicy {
            works = both(works, self.has_tokens_for_someone(account));
        }
        let node = if method == Method::Delegate { Node::Delegate } else { Node::Account };
        self.push(node(account.clone()), method, works, grants);
    }

    /// Most roles that manage an account's keys or policy can also enable it.
    fn is_enabled_for(&self, account: &Target, method: Method) -> Known {
        let model = self.spread.model;
        let is_disabled = model.is_disabled(account)?;
        match model.account(account.name()) {
            Some(listed)
                if is_disabled
                    && matches!(method, Method::CreateKey | Method::SetAccountPolicy) =>
            {
                let cause =
                    format!("{} is disabled, but the role may allow enabling it", account.quoted());
                Err(listed.email.span.holding(Unknown::new(cause, "delete the account")))
            }
            _ => Ok(!is_disabled),
        }
    }

    /// A deny rule stops whoever can grant roles only if it names every identity that could get one.
    fn has_tokens_for_someone(&self, target: &Target) -> Known {
        let ([(permission, _), ..], model) = (method::ON_ACCOUNTS, self.spread.model);
        let mut rules = model.setup().deny_rules.iter();
        let in_the_way = rules.find(|rule| {
            model.rule_names_everyone(rule)
                && !matches!(model.rule_covers(rule, target, permission), Ok(false))
        });
        in_the_way.map_or(Ok(true), |rule| {
            let cause = "a deny rule refuses everyone these tokens, but other ways may be open";
            Err(rule.span.holding(Unknown::new(cause, "review the policy")))
        })
    }

    fn allows_keys(&self, target: &Target) -> Known {
        let model = self.spread.model;
        match (model.forbids_keys(target)?, model.setup().org_policies.first()) {
            (true, Some(policy)) if self.spread.can_lift_constraints => {
                let cause =
                    "an organization policy forbids keys, but a workload may be able to change it";
                Err(policy
                    .rule
                    .span
                    .holding(Unknown::new(cause, "review who holds `roles/orgpolicy.policyAdmin`")))
            }
            (is_forbidden, _) => Ok(!is_forbidden),
        }
    }

    /// Whoever can edit a custom role that it holds can give itself any permission there.
    fn edit_roles(&mut self, role: &Use<'_, 'a>) {
        let can_edit = self.can_use(role, [UPDATE_ROLE]);
        if matches!(can_edit, Ok(false)) {
            return;
        }
        for held in self.holder.grants.clone() {
            let name = held.grant.terms.role.known();
            let Some((owner, _)) = name.and_then(|name| name.split_once("/roles/")) else {
                continue;
            };
            let is_covered = self.spread.model.contains(&role.grant.target, &Target::named(owner));
            let works = both(both(can_edit.clone(), is_covered), self.in_force(&held));
            let grants =
                [Some(role.grant), Some(held.grant).filter(|other| other.id != role.grant.id)];
            self.push(
                Node::Administrator(held.grant.target.clone()),
                Method::EditRole,
                works,
                grants,
            );
        }
    }

    /// Editing a role that another identity holds is of use to whoever can also act as that one.
    fn edit_roles_of_others(&mut self, role: &Use<'_, 'a>) {
        let (model, scope) = (self.spread.model, &role.grant.target);
        let can_edit = self.can_use(role, [UPDATE_ROLE]);
        if matches!(can_edit, Ok(false))
            || matches!(self.can_use(role, set_policy_on(scope)), Ok(true))
        {
            return;
        }
        for other in model.grants().iter().filter(|it| it.may_be_for_workloads()) {
            let name = other.terms.role.known();
            let Some((owner, _)) = name.and_then(|name| name.split_once("/roles/")) else {
                continue;
            };
            let cause =
                format!("it depends on whether they can also act as `{}`", other.short_member());
            let unknown =
                other.member.span.holding(Unknown::new(cause, "review who holds the role"));
            let works = both(
                both(can_edit.clone(), model.contains(scope, &Target::named(owner))),
                Err(unknown),
            );
            let node = Node::Administrator(other.target.clone());
            self.push(node, Method::EditRole, works, [Some(role.grant), Some(other)]);
        }
    }

    fn edit_pools(&mut self, scope: &Target, can_edit: Known, grant: Option<&'a Grant>) {
        if matches!(can_edit, Ok(false)) {
            return;
        }
        let model = self.spread.model;
        for pool in model.bound_pools() {
            let works = both(can_edit.clone(), model.contains(scope, &model.pool_target(pool)));
            self.push(Node::Pool(pool.clone()), Method::EditPool, works, [grant, None]);
        }
    }

    fn start_pods(&mut self, scope: &Target, can_start: Known, grant: Option<&'a Grant>) {
        if matches!(can_start, Ok(false)) {
            return;
        }
        let model = self.spread.model;
        for member in model.bound_gke_pools() {
            let works =
                both(can_start.clone(), model.contains(scope, &model.project(member.project())));
            self.push(Node::Pods(member.pool.clone()), Method::CreatePod, works, [grant, None]);
        }
    }

    fn start_builds(
        &mut self,
        scope: &Target,
        can_use: impl Fn(&Self, &'static str) -> Known,
        grant: Option<&'a Grant>,
    ) {
        let model = self.spread.model;
        for (permission, domain) in method::START_BUILD {
            let can_start = can_use(self, permission);
            if matches!(can_start, Ok(false)) {
                continue;
            }
            for project in &model.setup().projects {
                let works = both(
                    can_start.clone(),
                    model.contains(scope, &model.project(&project.id.value)),
                );
                let number = project.number.as_ref().map_or("NUMBER", |number| &number.value);
                let account = Target::account(&format!("{number}@{domain}"));
                self.push(Node::Account(account), Method::StartBuild, works, [grant, None]);
            }
        }
    }

    /// An administrator can grant a role to any other identity, so its own denials do not count.
    fn administer(&mut self, target: &Target) {
        let [(permission, method), ..] = method::ON_ACCOUNTS;
        let works = self.has_tokens_for_someone(target);
        if target.is_account() {
            self.reach_account(target, (permission, method), &Vec::new(), works, [None, None]);
        } else if target.is_container() {
            let accounts =
                Node::Accounts { scope: target.clone(), permission, method, denials: Vec::new() };
            self.push(accounts, method, works, [None, None]);
            self.start_builds(target, |_, _| Ok(true), None);
            self.start_pods(target, Ok(true), None);
        }
        self.edit_pools(target, Ok(true), None);
    }
}

/// Leaves an answer to a binding's condition.
pub(crate) fn depends_on(condition: &Setting<String>) -> UnknownValue {
    let cause = format!("it depends on the binding's condition `{}`", condition.shown());
    condition.span.holding(Unknown::new(cause, "review that condition"))
}

/// The permissions that set a policy at or under `scope`. That for a folder does nothing on a project.
fn set_policy_on(scope: &Target) -> impl Iterator<Item = &'static str> + use<> {
    let levels = [scope.is_project(), scope.is_folder(), scope.is_organization()];
    method::SET_POLICY.into_iter().take(levels.iter().position(|is| *is).map_or(0, |at| at + 1))
}
