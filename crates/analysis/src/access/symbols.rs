//! Keeps "nobody" from resting on two stand-ins being different.

use federant_core::model::{Grant, ResolvedProvider};
use federant_core::setup::UnknownValue;

use super::Analysis;
use crate::solver::Solver;

impl Analysis<'_> {
    /// The values on which it depends whether `provider` admits anyone, if no stand-in passes.
    pub(crate) fn may_admit(&self, provider: &ResolvedProvider<'_>) -> Option<UnknownValue> {
        let unknown = self.model.setup().symbols.unknown(expressions(provider))?;
        let mut all = self.for_any_values().providers();
        let (_, solved) = all.find(|(it, _)| it.compiled.name() == provider.compiled.name())?;
        let is_empty = solved.is_ok_and(|it| it.symbolic.admitted.is_empty());
        (!is_empty).then(|| provider.condition_span().holding(unknown))
    }

    /// The values on which it depends whether anyone holds `grant`, if no stand-in does.
    pub(crate) fn may_be_held(&self, grant: &Grant) -> Option<UnknownValue> {
        let symbols = &self.model.setup().symbols;
        let pool = &grant.federated().filter(|_| !symbols.is_empty())?.pool;
        let written = self.model.providers_of(pool).flat_map(|provider| expressions(&provider));
        let unknown = symbols.unknown(std::iter::once(grant.value()).chain(written))?;
        let key = grant.federated()?.selector.key();
        let may_map_it = |provider: ResolvedProvider<'_>| {
            let mut keys = provider.compiled.mappings().map(|(key, _)| key);
            provider.compiled.mapping().is_err()
                || key.as_ref().is_none_or(|key| keys.any(|it| it == key || symbols.are_in(it)))
        };
        // A symbol in a member may have another form than its stand-in.
        let is_open = (symbols.are_in(grant.value())
            && self.model.providers_of(pool).any(may_map_it))
            || self.for_any_values().holders(grant).next().is_some();
        is_open.then(|| grant.member.span.holding(unknown))
    }

    fn for_any_values(&self) -> &Self {
        self.for_any_values.get_or_init(|| {
            let solver = Solver::for_any_values(self.model.setup().symbols.clone());
            let providers: Vec<_> = self.providers.iter().map(|(provider, _)| *provider).collect();
            Box::new(Self::with(solver, self.model, self.now, &providers, self.grants.clone()))
        })
    }
}

fn expressions<'a>(provider: &ResolvedProvider<'a>) -> Vec<&'a str> {
    let mappings = provider.compiled.mappings().filter_map(|(_, expression)| expression);
    let condition = provider.compiled.condition().and_then(Result::ok);
    condition.into_iter().chain(mappings).map(|expression| expression.text()).collect()
}
