//! Finds the provider that a name stands for, even if the name is short or wrong.

use federant_core::Model;
use federant_core::model::ResolvedProvider;
use federant_core::names::{IAM_HOST, ProviderName};
use federant_core::text::closest;

/// The parts of a provider's name, as far as some text has them.
pub(super) struct NameParts<'t> {
    pub(super) project: Option<&'t str>,
    pub(super) pool: Option<&'t str>,
    pub(super) provider: Option<&'t str>,
}

impl<'t> NameParts<'t> {
    pub(super) fn of(text: &'t str) -> Self {
        let segments: Vec<_> = text.trim().trim_matches(['"', '\'']).split('/').collect();
        let after = |keyword: &str| {
            let is_keyword = |segment: &str| {
                let segment = segment.replace(['-', '_'], "").to_lowercase();
                keyword.strip_prefix(&segment).is_some_and(|rest| matches!(rest, "" | "s"))
            };
            let found = segments.array_windows().find(|[name, _]| is_keyword(name));
            found.map(|[_, value]| *value).filter(|value| !value.is_empty())
        };
        let (project, pool) = (after("projects"), after("workloadidentitypools"));
        match segments[..] {
            [id] => Self { project, pool: Some(id), provider: Some(id) },
            [pool, id] if project.is_none() => {
                Self { project, pool: Some(pool), provider: Some(id) }
            }
            _ => Self { project, pool, provider: after("providers") },
        }
    }
}

/// The providers that a workload can name.
pub(super) fn providers(model: &Model) -> impl Iterator<Item = ResolvedProvider<'_>> {
    model.providers().filter(|provider| provider.declared.is_some())
}

/// The audience that a workload sends when it is given `name`, right or wrong.
pub(super) fn audience_as_sent(name: &str) -> String {
    if name.starts_with("projects/") { format!("{IAM_HOST}{name}") } else { name.to_owned() }
}

/// The audience for a provider's full name, its id or `POOL/ID`. The error lists the providers that
/// fit, if several do.
pub fn audience_for<'a>(model: &'a Model, name: &str) -> Result<String, Vec<&'a ProviderName>> {
    let (pool, id) = name.split_once('/').map_or((None, name), |(pool, id)| (Some(pool), id));
    let names = providers(model).map(|provider| provider.compiled.name());
    let fits = |it: &&ProviderName| it.id() == id && pool.is_none_or(|id| it.pool().id() == id);
    let fitting: Vec<_> = names.filter(fits).collect();
    match fitting.as_slice() {
        [] => Ok(audience_as_sent(name)),
        [only] => Ok(only.audience()),
        _ => Err(fitting),
    }
}

/// The provider that `audience` names exactly.
pub(super) fn named<'a>(model: &'a Model, audience: &str) -> Option<ResolvedProvider<'a>> {
    let name = ProviderName::parse(audience.strip_prefix(IAM_HOST)?)?;
    model.provider(&name).filter(|provider| provider.declared.is_some())
}

/// The provider that `audience` names or, failing that, was probably meant to.
pub(super) fn meant<'a>(model: &'a Model, audience: &str) -> Option<ResolvedProvider<'a>> {
    if let Some(provider) = named(model, audience) {
        return Some(provider);
    }
    let NameParts { project, pool, provider } = NameParts::of(audience);
    let mut left: Vec<_> = providers(model).collect();
    let by_pool = keep_nearest(&mut left, pool, |it| it.compiled.pool().id());
    let by_id = keep_nearest(&mut left, provider, |it| it.compiled.name().id());
    if left.len() > 1 {
        let project = project.map(|project| model.project(project));
        left.retain(|it| Some(model.project(it.compiled.pool().project())) == project);
    }
    let names_no_pool = pool.is_none() || pool == provider;
    match left[..] {
        [only] if by_pool || by_id || names_no_pool => Some(only),
        _ => None,
    }
}

/// Keeps the providers whose `part` is `wanted`, or else nearest to it. `false` if none is near.
fn keep_nearest<'a>(
    left: &mut Vec<ResolvedProvider<'a>>,
    wanted: Option<&str>,
    part: impl Fn(&ResolvedProvider<'a>) -> &'a str,
) -> bool {
    let Some(nearest) = wanted.and_then(|wanted| closest(wanted, left.iter().map(&part))) else {
        return false;
    };
    left.retain(|provider| part(provider) == nearest);
    true
}
