//! All that some grants lead to.

use std::collections::BTreeSet;
use std::rc::Rc;

use federant_core::model::{Grant, Target};
use federant_core::setup::UnknownValue;
use federant_core::text::and_list;
use indexmap::IndexSet;

use super::method::Method;
use super::stake::{Ranked, Stake, Worst};
use super::{Node, Spread, Step, Walk};

/// Each account may have a finding and lead to all the others, so following each to the end would
/// take the square of their number.
const MAX_FOLLOWED: usize = 250;

/// What is certainly reached by some grants.
#[derive(Clone, Debug, Default)]
pub struct Reach {
    /// The targets of the grants themselves, and then each account that is reached from there.
    pub targets: IndexSet<Target>,
    /// Each role that is held on the way, with its target.
    pub roles: BTreeSet<(Target, String)>,
    pub stake: Stake,
    /// Whether there is more than was followed.
    pub is_cut_short: bool,
}

impl Reach {
    /// Whether all of `other` is known to be in it.
    pub fn includes(&self, other: &Self) -> bool {
        !other.is_cut_short
            && other.targets.is_subset(&self.targets)
            && other.roles.is_subset(&self.roles)
    }

    /// The first few targets in words, and a count of the rest.
    pub fn named(&self) -> String {
        const SHOWN: usize = 4;
        let mut names: Vec<_> = self.targets.iter().take(SHOWN).map(Target::quoted).collect();
        let at_least = if self.is_cut_short { "at least " } else { "" };
        names.extend(
            (self.targets.len() > SHOWN)
                .then(|| format!("{at_least}{} more", self.targets.len() - SHOWN)),
        );
        if names.is_empty() { "nothing".to_owned() } else { and_list(names) }
    }
}

impl<'a> Spread<'a> {
    /// Each grant that `node` holds, with its stake and the steps that it allows. The worst is first.
    pub(crate) fn ranked(&self, node: &Node) -> Rc<[Ranked<'a>]> {
        let mut known = self.roles.borrow_mut();
        Rc::clone(known.entry(node.clone()).or_insert_with(|| self.rank(node).into()))
    }

    fn rank(&self, node: &Node) -> Vec<Ranked<'a>> {
        let mut steps = self.steps_from(node).to_vec();
        steps.sort_by_key(|step| step.grant.map(|grant| grant.id));
        let mut ranked = Vec::new();
        for held in self.held_by(node) {
            let id = |step: &Step<'_>| step.grant.map(|grant| grant.id);
            let from = steps.partition_point(|step| id(step) < Some(held.grant.id));
            let own = steps.iter().skip(from).take_while(|step| id(step) == Some(held.grant.id));
            let own: Vec<_> = own.cloned().collect();
            ranked.push(Ranked { stake: Stake::of(held.grant, &own), held, steps: own });
        }
        ranked.sort_by_cached_key(|Ranked { held, stake, .. }| {
            let on = &held.grant.target;
            (
                *stake,
                !on.is_organization(),
                !on.is_folder(),
                !on.is_project(),
                on.clone(),
                held.grant.role(),
            )
        });
        ranked
    }

    /// The worst that an account holds by itself, and why it may be worse.
    pub(crate) fn worst_role(&self, account: &Node) -> Rc<Worst<'a>> {
        if let Some(worst) = self.worst_roles.borrow().get(account) {
            return Rc::clone(worst);
        }
        let ranked = self.ranked(account);
        let open = ranked.iter().find_map(|it| self.open_stake(it.held.grant, &it.steps));
        let worst = Rc::new(Worst {
            role: ranked.iter().find(|it| it.held.unknown.is_none()).cloned(),
            open,
        });
        self.worst_roles.borrow_mut().insert(account.clone(), Rc::clone(&worst));
        worst
    }

    /// Why the `steps` of a grant may work: its role is not known, or its condition may hold.
    pub(crate) fn open_stake(&self, grant: &Grant, steps: &[Step<'_>]) -> Option<UnknownValue> {
        steps.iter().find(|step| step.unknown.is_some())?;
        let condition = || grant.terms.condition_holds(&grant.target, self.now).err();
        grant.terms.unknown_contents().cloned().or_else(condition)
    }

    /// What the holders of these grants certainly reach.
    pub(crate) fn reach(&self, grants: &[&'a Grant]) -> Reach {
        let (mut reach, mut first) = (Reach::default(), Vec::new());
        for &grant in grants {
            let steps = self.steps_by(grant);
            if !grant.target.is_account() {
                reach.hold(grant, Stake::of(grant, &steps));
            }
            // A role that creates tokens on a project is there for the project's accounts.
            if !grant.creates_tokens()
                || self.accounts_under(&grant.target).is_empty()
                || grant.target.is_account()
            {
                reach.targets.insert(grant.target.clone());
            }
            first.extend(steps);
        }
        let most = MAX_FOLLOWED + first.len();
        let walk = Walk::of_at_most(most, self, first, |arrival| arrival.unknown.is_none());
        reach.is_cut_short = walk.is_cut_short;
        for arrival in walk.arrivals.iter().filter(|arrival| arrival.unknown.is_none()) {
            let node = &arrival.step.to;
            let Node::Account(account) = node else { continue };
            let ranked = self.ranked(node);
            if arrival.step.method != Method::StartBuild || !ranked.is_empty() {
                reach.targets.insert(account.clone());
            }
            for Ranked { held, stake, .. } in ranked.iter().filter(|it| it.held.unknown.is_none()) {
                reach.hold(held.grant, *stake);
            }
        }
        if reach.targets.is_empty() {
            reach.targets.extend(grants.iter().map(|grant| grant.target.clone()));
        }
        reach
    }
}

impl Reach {
    fn hold(&mut self, grant: &Grant, stake: Stake) {
        self.roles.insert((grant.target.clone(), grant.role()));
        self.stake = self.stake.min(stake);
    }
}
