//! The question the other way round: whose reach is wanted.

use federant_core::member::GkeSelector;
use federant_core::model::Grant;

use crate::access::SolvedProvider;
use crate::solver::{Set, Solved, Solver};

/// One repository, project, workspace or Kubernetes account, by whichever of its name and its id
/// are given. An id that is not given may be any that the set-up pins.
#[derive(Clone, Debug)]
pub struct Caller {
    pub names_and_ids: Vec<String>,
}

impl Caller {
    pub(super) fn may_hold(&self, grant: &Grant) -> bool {
        let Some(member) = grant.gke() else { return true };
        let mut accounts = self.names_and_ids.iter().filter_map(|name| name.split_once('/'));
        accounts.any(|asked| match &member.selector {
            GkeSelector::ServiceAccount { namespace, name } => asked == (namespace, name),
            GkeSelector::Namespace(namespace) => asked.0 == namespace,
            _ => true,
        })
    }

    /// Its tokens at one provider.
    pub(super) fn tokens(&self, solver: &Solver, solved: SolvedProvider<'_, '_>) -> Solved<Set> {
        let symbolic = solved.symbolic;
        let claims = match symbolic.issuer.model.map(|model| model.workload) {
            Some(level) => [level.name, level.id, Some("sub")].into_iter().flatten().collect(),
            None => vec!["sub"],
        };
        let mut tokens = Set::ALL;
        for value in &self.names_and_ids {
            let mut fitting = claims.iter().map(|claim| symbolic.claim_is(solver, claim, value));
            // A value that can be an id is not also tried as a name.
            let set = fitting.rfind(|set| !set.is_ok_and(Set::is_empty));
            tokens = solver.and(tokens, set.unwrap_or(Ok(Set::NONE))?)?;
        }
        Ok(tokens)
    }
}
