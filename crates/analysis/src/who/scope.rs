//! Which repositories, projects or workspaces a route is open to, by their names and ids.

use federant_core::issuers::{IssuerModel, Role};
use federant_core::member::{FederatedMember, GkeMember, GkeSelector, Selector};
use federant_core::model::Grant;

use crate::access::SolvedProvider;
use crate::solver::{Automaton, Language, Set, Solved, Solver, Variable};

/// The alternatives that are told apart for one grant and provider.
const MAX_SCOPES: usize = 200;

/// Some workloads of one issuer.
#[derive(Clone, Debug, Default)]
pub(crate) struct Scope {
    /// Who vouches for them.
    pub(crate) origin: String,
    /// What the issuer calls an owner, and a workload.
    pub(crate) nouns: (&'static str, &'static str),
    /// Whether they have names of the form `OWNER/NAME`.
    pub(crate) has_names: bool,
    pub(crate) owner: Limits,
    pub(crate) workload: Limits,
}

/// `None` if any value will do.
#[derive(Clone, Debug, Default)]
pub(crate) struct Limits {
    pub(crate) name: Option<Automaton>,
    pub(crate) id: Option<Automaton>,
}

impl Limits {
    pub(crate) fn only_name(&self) -> Option<&str> {
        self.name.as_ref()?.only_word()
    }

    pub(crate) fn only_id(&self) -> Option<&str> {
        self.id.as_ref()?.only_word()
    }
}

pub(super) fn of_pods(member: &GkeMember) -> Scope {
    let (namespace, name) = match &member.selector {
        GkeSelector::ServiceAccount { namespace, name } => (Some(namespace), Some(name)),
        GkeSelector::Namespace(namespace) => (Some(namespace), None),
        _ => (None, None),
    };
    let named = |name: Option<&String>| Limits {
        name: name.map(|it| Language::word(it).automaton()),
        id: None,
    };
    Scope {
        origin: member.pool.to_string(),
        nouns: ("namespace", "Kubernetes account"),
        has_names: true,
        owner: named(namespace),
        workload: named(name),
    }
}

/// The scopes of `set`, which holds `grant`.
pub(super) fn at_provider(
    solver: &Solver,
    solved: SolvedProvider<'_, '_>,
    set: Set,
    grant: &Grant,
) -> Vec<Scope> {
    let Some(model) = solved.symbolic.issuer.model else { return Vec::from_iter(by_member(grant)) };
    let anyone = Scope {
        origin: solved.provider.origin(),
        nouns: (model.owner.noun, model.workload.noun),
        has_names: true,
        ..Scope::default()
    };
    // Where the solver gives up, the route may be anyone's.
    solver.ask(|| scopes(solver, model, set, &anyone)).unwrap_or_else(|_| vec![anyone])
}

/// Where nothing is known of the issuer, a workload is a subject of the pool.
fn by_member(grant: &Grant) -> Option<Scope> {
    let FederatedMember { pool, selector } = grant.federated().filter(|_| !grant.is_workspace())?;
    let workload = match selector {
        Selector::Subject(subject) => {
            Limits { id: Some(Language::word(subject).automaton()), name: None }
        }
        Selector::WholePool => Limits::default(),
        // A subject has no name here, so a limit on that leaves open whether it is taken in.
        _ => Limits { name: Some(Language::starting_with("").automaton()), id: None },
    };
    Some(Scope {
        origin: pool.to_string(),
        nouns: ("pool", "subject"),
        workload,
        ..Scope::default()
    })
}

/// One scope for each path through `set`, once all but names and ids is left out of it.
fn scopes(solver: &Solver, model: &IssuerModel, set: Set, anyone: &Scope) -> Solved<Vec<Scope>> {
    let naming_part = |variable: Variable| {
        solver.part_of(variable).filter(|part| {
            part.is_naming() && [model.owner.noun, model.workload.noun].contains(&part.noun)
        })
    };
    let set = solver.forget(set, |variable| naming_part(variable).is_none())?;
    let (mut found, mut pending) = (Vec::new(), vec![(set, anyone.clone())]);
    while let Some((set, scope)) = pending.pop() {
        if found.len() == MAX_SCOPES {
            found.push(anyone.clone());
            break;
        }
        let Some(node) = solver.node(set) else {
            found.extend((!set.is_empty()).then_some(scope));
            continue;
        };
        let Some(part) = naming_part(node.variable) else { continue };
        for (values, rest) in &node.edges {
            let mut scope = scope.clone();
            let is_owner = part.noun == model.owner.noun;
            let limits = if is_owner { &mut scope.owner } else { &mut scope.workload };
            let limit = if part.role == Role::TenantId { &mut limits.id } else { &mut limits.name };
            *limit = Some(values.automaton());
            pending.push((*rest, scope));
        }
    }
    Ok(found)
}
