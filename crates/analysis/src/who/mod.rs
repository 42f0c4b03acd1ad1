//! Who can reach each service account and each directly granted resource.

mod words;

use std::collections::BTreeMap;

use federant_core::names::PoolName;
use federant_core::roles::WORKLOAD_IDENTITY_USER;
use serde::Serialize;

pub(crate) use words::describe;

use crate::access::{Answer, Grant, UnknownAnswer, Way, shown};
use crate::solver::{Holder, Set, Solved, TENANT};
use crate::{Analysis, Target, Witness};

/// The providers that are described for one grant.
const MAX_PROVIDERS: usize = 10;

#[derive(Debug, Serialize)]
pub struct Reachable {
    #[serde(flatten)]
    pub target: Target,
    /// Empty only if it is proved that no federated workload reaches it by a grant in the inputs.
    pub reached_by: Vec<Reach>,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Reach {
    /// Alternatives, in plain words. If `unknown` is set, at most these.
    pub who: Vec<String>,
    pub issuer: Option<String>,
    /// `POOL/PROVIDER`.
    pub provider: Option<String>,
    #[serde(skip)]
    pub pool: Option<PoolName>,
    pub member: String,
    pub role: String,
    /// Those of the bindings on the way.
    pub conditions: Vec<String>,
    /// The accounts that the workload acts as first, in order.
    pub through: Vec<String>,
    /// Whether the role lets them act as the target.
    pub impersonates: bool,
    /// Whether they get the account's own token, and so whatever it can reach.
    #[serde(skip)]
    pub(crate) can_go_on: bool,
    /// Whether someone whom the set-up does not name is shown to be among them.
    pub strangers: bool,
    /// For the first account on the way.
    pub witness: Option<Box<Witness>>,
    /// Why it is not certain who they are.
    pub unknown: Option<String>,
}

/// Every reach is shown by a witness, but together they take far more room than all the rest.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Witnesses {
    Keep,
    Discard,
}

impl Reach {
    /// Whether the role goes without saying.
    pub fn is_usual_role(&self) -> bool {
        self.role == WORKLOAD_IDENTITY_USER
    }
}

impl Analysis<'_> {
    /// Every listed account, and whatever else a federated member holds a role on.
    pub fn who(&self, witnesses: Witnesses) -> Vec<Reachable> {
        let accounts = self.graph.setup.service_accounts.iter();
        let mut all: BTreeMap<Target, Vec<Reach>> =
            accounts.map(|account| (Target::account(&account.email.value), Vec::new())).collect();
        let mut onward = Vec::new();
        for (target, grants) in self.graph.targets() {
            let direct = grants.iter().flat_map(|&position| self.reaches(position)).map(|reach| {
                Reach { witness: reach.witness.filter(|_| witnesses == Witnesses::Keep), ..reach }
            });
            let direct: Vec<_> = direct.collect();
            let with_token: Vec<_> = direct.iter().filter(|reach| reach.can_go_on).collect();
            if !with_token.is_empty() {
                onward.extend(self.passed_on(target, &with_token));
            }
            if !direct.is_empty() {
                all.insert(target.clone(), direct);
            }
        }
        for (target, reach) in onward {
            all.entry(target).or_default().push(reach);
        }
        let mut all: Vec<_> =
            all.into_iter().map(|(target, reached_by)| Reachable { target, reached_by }).collect();
        all.sort_by_key(|reachable| !reachable.target.is_account());
        all
    }

    /// Who holds one grant.
    fn reaches(&self, position: usize) -> Vec<Reach> {
        let grant = self.grant(position);
        let pool = self.graph.pool_of(grant);
        let blank = Reach {
            pool: pool.cloned(),
            member: grant.member(),
            impersonates: grant.impersonates(),
            can_go_on: grant.yields_access_token(),
            role: grant.role(),
            conditions: Vec::from_iter(grant.condition().map(shown)),
            ..Reach::default()
        };
        let unknown = |reason: String| Reach { unknown: Some(reason), ..blank.clone() };
        match pool {
            _ if grant.is_off() => return Vec::new(),
            _ if let Some(member) = grant.unknown_member() => {
                return vec![unknown(UnknownAnswer::from(member.clone()).to_string())];
            }
            Some(pool) if self.graph.is_elsewhere(pool) => {
                return vec![unknown(format!("no input declares the pool `{}`", pool.id()))];
            }
            _ => {}
        }
        let mut ways = self.ways_to(position);
        let described = ways.by_ref().take(MAX_PROVIDERS).filter_map(|met| {
            let reach =
                met.and_then(|(way, set)| self.solver.ask(|| self.reach(way, set, grant, &blank)));
            reach.unwrap_or_else(|hard| Some(unknown(UnknownAnswer::from(hard).to_string())))
        });
        let mut reaches: Vec<_> = described.collect();
        if ways.next().is_some() {
            reaches.push(Reach {
                who: vec!["the like from further providers of the pool".to_owned()],
                ..blank
            });
        }
        reaches
    }

    fn reach(
        &self,
        way: Way<'_, '_>,
        set: Set,
        grant: &Grant<'_>,
        blank: &Reach,
    ) -> Solved<Option<Reach>> {
        let (Way { entrance, symbolic }, solver) = (way, &self.solver);
        let selected = grant.selects(solver, symbolic)?;
        let literals = symbolic.literals.and(grant.value());
        let exposed = if entrance.provider.is_shared() {
            solver.and(symbolic.open_to, selected)?
        } else {
            Set::NONE
        };
        let strangers = solver.unnamed(exposed, TENANT, &literals)?;
        let stranger =
            self.show(way, strangers, Holder::Unnamed(TENANT, &literals), Some(grant))?.yes();
        let (witness, unknown) = match self.show(way, set, Holder::Anyone, Some(grant))? {
            Answer::No => return Ok(None),
            // The words cover more than the witness does, if any part of the set is in doubt.
            Answer::Yes(witness) if solver.is_exact(set) => (Some(*witness), None),
            Answer::Yes(witness) => {
                (Some(*witness), Some(UnknownAnswer::about(solver, symbolic, set)))
            }
            Answer::Unknown(why) => (None, Some(why)),
        };
        let product = symbolic.issuer.model.filter(|_| entrance.provider.is_shared());
        Ok(Some(Reach {
            who: describe(solver, symbolic, set, &[symbolic.condition, selected])?,
            issuer: Some(product.map_or_else(|| entrance.origin(), |model| model.name.to_owned())),
            provider: Some(entrance.label()),
            strangers: stranger.is_some(),
            witness: stranger.or(witness).map(Box::new),
            unknown: unknown.map(|why| why.to_string()),
            ..blank.clone()
        }))
    }

    /// What those who can act as `account` reach through it.
    fn passed_on(&self, account: &Target, holders: &[&Reach]) -> Vec<(Target, Reach)> {
        let mut found = Vec::new();
        for chain in self.graph.onward(account) {
            let Some(last) = chain.last() else { continue };
            let between =
                chain.iter().take(chain.len() - 1).map(|link| link.target.name.to_string());
            let through: Vec<_> =
                std::iter::once(account.name.to_string()).chain(between).collect();
            let unknown = chain
                .iter()
                .find_map(|link| link.unknowns().next())
                .map(|d| UnknownAnswer::from(d).to_string());
            found.extend(holders.iter().map(|&holder| {
                let mut reach = holder.clone();
                reach
                    .conditions
                    .extend(chain.iter().filter_map(|link| link.condition()).map(shown));
                let unknown = reach.unknown.or(unknown.clone());
                (
                    last.target.clone(),
                    Reach {
                        through: through.clone(),
                        role: last.role(),
                        can_go_on: last.yields_access_token(),
                        unknown,
                        ..reach
                    },
                )
            }));
        }
        found
    }
}
