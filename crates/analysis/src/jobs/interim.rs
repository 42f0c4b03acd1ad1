use crate::solver::{Solved, Solver, SymbolicProvider};
use federant_core::model::ResolvedProvider;
use federant_core::{Model, Time};
pub struct Analysis<'a> {
    pub(crate) model: &'a Model,
    pub(crate) now: Time,
    pub(crate) solver: Solver,
    all: Vec<(ResolvedProvider<'a>, Solved<SymbolicProvider<'a>>)>,
}
pub(crate) struct SolvedProvider<'s, 'a> {
    pub(crate) provider: &'s ResolvedProvider<'a>,
    pub(crate) symbolic: &'s SymbolicProvider<'a>,
}
impl<'a> Analysis<'a> {
    pub fn new(model: &'a Model, now: Time) -> Self {
        let solver = Solver::new();
        let all = model
            .providers()
            .map(|p| {
                let subjects: Vec<_> =
                    model.grants_of(p.compiled.pool()).map(|g| g.value()).collect();
                (
                    p,
                    solver.ask(|| {
                        SymbolicProvider::new(
                            &solver,
                            solver.issuer(&[p.compiled], &subjects)?,
                            p.compiled,
                            p.written(),
                        )
                    }),
                )
            })
            .collect();
        Self { model, now, solver, all }
    }
    pub(crate) fn providers(
        &self,
    ) -> impl Iterator<Item = (&ResolvedProvider<'a>, Solved<SolvedProvider<'_, 'a>>)> {
        self.all.iter().map(|(provider, s)| {
            (
                provider,
                s.as_ref().map(|symbolic| SolvedProvider { provider, symbolic }).map_err(|e| *e),
            )
        })
    }
}
