//! How access spreads: from a grant to accounts, and from an account's own roles to others.
//!
//! It is a graph. A node is something that a workload can come to be, and a step is a documented
//! way to get there. "Any account of this project" is a node of its own, so that the graph grows
//! with the grants and the accounts, and not with their product.

mod grantable;
mod holdings;
mod method;
mod reach;
mod sources;
mod stake;
mod step;
mod steps;
mod walk;

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

use federant_core::member::Member;
use federant_core::model::{Grant, Grantee, Held, Known, Principal, Target};
use federant_core::names::AccountEmail;
use federant_core::{Model, Time};
use rustc_hash::FxHashMap;

pub(crate) use holdings::takes_in;
pub(crate) use method::Method;
pub use reach::Reach;
pub(crate) use stake::Ranked;
pub use stake::Stake;
pub(crate) use step::{Node, Step};
pub(crate) use steps::depends_on;
pub(crate) use walk::{Arrival, Walk};

type Accounts = Rc<[(Target, Known)]>;

pub(crate) struct Spread<'a> {
    model: &'a Model,
    now: Time,
    /// Every account that the inputs name, by its project.
    accounts: BTreeMap<Option<Target>, Vec<Target>>,
    /// Whether some workload or account may change organization policies; and deny policies.
    can_lift_constraints: bool,
    can_lift_denials: bool,
    powers: OnceCell<holdings::Powers<'a>>,
    accounts_under: RefCell<FxHashMap<Target, Accounts>>,
    steps: RefCell<FxHashMap<Node, Rc<[Step<'a>]>>>,
    roles: RefCell<FxHashMap<Node, Rc<[Ranked<'a>]>>>,
    worst_roles: RefCell<FxHashMap<Node, Rc<stake::Worst<'a>>>>,
}

impl<'a> Spread<'a> {
    pub(crate) fn new(model: &'a Model, now: Time) -> Self {
        Self::with_account(model, now, None)
    }

    /// `asked` counts as an account even if no input names it.
    pub(crate) fn with_account(model: &'a Model, now: Time, asked: Option<Target>) -> Self {
        let listed =
            model.setup().service_accounts.iter().map(|it| Target::account(&it.email.value));
        let unnamed = model.targets().filter(|target| target.is_account()).cloned();
        let is_ours =
            |email: &&str| AccountEmail::parse(email).is_some_and(|it| !it.is_service_agent());
        let mentioned = model.member_accounts().filter(is_ours).map(Target::account);

        let mut all: Vec<_> = listed.chain(unnamed).chain(mentioned).chain(asked).collect();
        all.sort();
        all.dedup();
        let mut accounts = BTreeMap::<_, Vec<_>>::new();
        for account in all {
            let project = model.ancestors(&account).into_iter().next();
            accounts.entry(project).or_default().push(account);
        }

        let is_held = |permissions: &[&str]| {
            let on_containers = model.grants().iter().filter(|grant| grant.target.is_container());
            on_containers
                .filter(|grant| match &grant.grantee {
                    Grantee::Member(Member::Group(email)) => model.lists_members_of(email),
                    _ => grant.may_be_for_workloads(),
                })
                .any(|grant| permissions.iter().any(|it| matches!(grant.terms.holds(it), Ok(true))))
        };
        Self {
            model,
            now,
            accounts,
            can_lift_constraints: is_held(&["orgpolicy.policy.set", "orgpolicy.policies.update"]),
            can_lift_denials: is_held(&["iam.denypolicies.update"]),
            powers: OnceCell::new(),
            accounts_under: RefCell::default(),
            steps: RefCell::default(),
            roles: RefCell::default(),
            worst_roles: RefCell::default(),
        }
    }

    /// Every account that the inputs name, but for Google's own service agents.
    pub(crate) fn accounts(&self) -> impl Iterator<Item = &Target> {
        self.accounts.values().flatten()
    }

    /// The accounts that lie under a project, a folder or an organization, or may.
    pub(crate) fn accounts_under(&self, scope: &Target) -> Accounts {
        let mut known = self.accounts_under.borrow_mut();
        let under = known.entry(scope.clone()).or_insert_with(|| {
            let mut under = Vec::new();
            for accounts in self.accounts.values() {
                let Some(first) = accounts.first() else { continue };
                let is_under = self.model.contains(scope, first);
                if !matches!(is_under, Ok(false)) {
                    under
                        .extend(accounts.iter().map(|account| (account.clone(), is_under.clone())));
                }
            }
            under.into()
        });
        Rc::clone(under)
    }

    /// An account that is known to be enabled, and to lie under `scope`.
    pub(crate) fn usable_account_under(&self, scope: &Target) -> Option<Target> {
        let is_usable = |(account, is_under): &&(Target, Known)| {
            is_under.is_ok() && matches!(self.model.is_disabled(account), Ok(false))
        };
        self.accounts_under(scope).iter().find(is_usable).map(|(account, _)| account.clone())
    }

    /// The grants that whoever is `node` holds. A grant to an unknown member is not among them: it
    /// stands for a party of its own.
    pub(crate) fn held_by(&self, node: &Node) -> Vec<Held<'a>> {
        let certain = |grant: &'a Grant| Held { grant, unknown: None };
        match node {
            Node::Account(account) | Node::Delegate(account) => {
                let mut held = self.model.held_by(Principal::Account(account.name()));
                held.retain(|held| match (&held.grant.grantee, account.unknown()) {
                    (Grantee::Unknown(_), Some(_)) => names_account(held.grant, account),
                    (
                        Grantee::Unknown(_)
                        | Grantee::Member(Member::AllUsers | Member::AllAuthenticatedUsers),
                        _,
                    ) => false,
                    _ => true,
                });
                held
            }
            Node::Pool(pool) => self.model.grants_of(pool).map(certain).collect(),
            Node::Pods(pool) => {
                let is_in_pool =
                    |grant: &&Grant| grant.gke().is_some_and(|member| member.pool == *pool);
                self.model.grants().iter().filter(is_in_pool).map(certain).collect()
            }
            Node::Accounts { .. } | Node::Administrator(_) => Vec::new(),
        }
    }
}

/// Whether a member that is not wholly known could be an account that is not either.
fn names_account(grant: &Grant, account: &Target) -> bool {
    grant.member.shown().strip_prefix("serviceAccount:") == Some(account.name())
}
