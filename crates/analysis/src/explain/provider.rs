//! The provider stage: a name that is malformed, names nothing, or names something disabled.

use federant_core::diagnostic::Code;
use federant_core::names::{IAM_HOST, ProviderName, is_number};
use federant_core::refusal::ProviderFault;
use federant_core::setup::{PartKind, UnknownPart};
use federant_core::text::redacted;
use federant_core::wire::iam::ApiError;
use federant_core::wire::sts::OAuthError;
use federant_core::{Refusal, Stage};

use super::catalog::{Catalog, Found, NameParts};
use super::report::some_of;
use super::{Credential, Diagnosis, Kind, Query, Step, binding};

const FULL_NAME: &str = "projects/NUMBER/locations/global/workloadIdentityPools/POOL/providers/ID";

/// The step, and the provider by which to judge the later stages.
pub(super) fn step<'a>(catalog: &Catalog<'a>, request: Query<'_>) -> (Step, Option<Found<'a>>) {
    let mut meant = match request.credential {
        Credential::Exchanged { .. } => catalog.named(request.audience),
        _ => catalog.meant(request.audience),
    };
    let (verdict, told) = match request.credential {
        Credential::Exchanged { identity, .. } => {
            let told = ApiError::unauthenticated().to_string();
            (catalog.policy.check_pool(&identity.provider.pool()), Some(told))
        }
        _ => (catalog.policy.provider(request.audience).map(drop), None),
    };
    let Err(refusal) = verdict else {
        let passed = meant.map_or("the pool is enabled".to_owned(), |(it, _)| {
            format!("`{}` in the pool `{}`", it.name().id(), it.pool().id())
        });
        return (Step::new(Stage::Provider, passed, Vec::new()), meant);
    };

    let mut found = Vec::new();
    if catalog.named(request.audience).is_none() {
        let diagnosis = misnamed(catalog, request, &refusal, meant);
        // What may exist unseen is not to be judged by the rules of its neighbour.
        meant = meant.filter(|_| diagnosis.refuses());
        found.push(diagnosis);
    }
    found.extend(meant.into_iter().flat_map(|meant| switched_off(catalog, meant)));
    let told = told.unwrap_or_else(|| OAuthError::from(&refusal).to_string());
    (Step::stopped(Stage::Provider, found).told_as(&told), meant)
}

fn switched_off(catalog: &Catalog<'_>, (provider, written): Found<'_>) -> Vec<Diagnosis> {
    let pool = catalog.pools.get(provider.pool()).and_then(|(_, pool)| pool.disabled.as_ref());
    let switches = [
        (
            "pool",
            provider.pool().id(),
            pool,
            "Its providers exchange no tokens, and the tokens that it has issued are suspended.",
        ),
        ("provider", provider.name().id(), written.disabled.as_ref(), "It exchanges no tokens."),
    ];
    let diagnoses = switches.into_iter().filter_map(|(what, id, disabled, effect)| {
        let disabled = disabled?;
        match disabled.get() {
            Ok(false) => None,
            Ok(true) => Some(
                Diagnosis::mistake(Code::Disabled, format!("the {what} `{id}` is disabled"))
                    .detail(effect)
                    .fix(format!(
                        "Find out why it was switched off. If it should be on, make `disabled` \
                         false on the {what} `{id}`."
                    ))
                    .at(&disabled.span),
            ),
            Err(unknown) => Some(Diagnosis::unknown(
                &format!("whether the {what} `{id}` is disabled"),
                &unknown,
            )),
        }
    });
    diagnoses.collect()
}

fn misnamed(
    catalog: &Catalog<'_>,
    request: Query<'_>,
    refusal: &Refusal,
    meant: Option<Found<'_>>,
) -> Diagnosis {
    let given = redacted(request.audience.strip_prefix(IAM_HOST).unwrap_or(request.audience));
    let parts = NameParts::of(&given);
    let well_formed = request.audience.strip_prefix(IAM_HOST).and_then(ProviderName::parse);
    let is_pool_id = catalog.pools.keys().any(|pool| pool.id() == given);
    let diagnosis = match (&well_formed, parts.project) {
        (Some(_), Some(project)) if !is_number(project) => {
            Diagnosis::mistake(Code::ProjectId, "the provider's name has the project id")
                .detail(format!("Google takes only the project number, not `projects/{project}`."))
        }
        (Some(name), _) => match missing(catalog, request, name, refusal, meant) {
            unknown if !unknown.refuses() => return unknown,
            diagnosis => diagnosis,
        },
        (None, _) if given.starts_with("https:") => Diagnosis::mistake(
            Code::MalformedName,
            "the provider's name starts with `https:`",
        )
        .detail(
            "Google takes that prefix in the token's `aud`, but not in the exchange's `audience`.",
        ),
        (None, _) if parts.provider.is_none() && parts.pool.is_some() || is_pool_id => {
            Diagnosis::mistake(Code::PoolForProvider, "the name is a pool's, not a provider's")
                .detail("A provider's name goes on with `/providers/` and its id.")
        }
        (None, _) => Diagnosis::mistake(Code::MalformedName, "this is not the name of a provider")
            .detail(format!("The form is `{FULL_NAME}`.")),
    };

    let actual = format!("the request names `{given}`");
    if let Some((provider, written)) = meant {
        let name = provider.name();
        return (diagnosis.comparing(actual, format!("`{name}`")))
            .fix(format!(
                "Have the workload ask for `{name}`, the `name` of the provider resource."
            ))
            .at(&written.id.span);
    }
    let in_pool: Vec<_> =
        catalog.providers().filter(|it| Some(it.pool().id()) == parts.pool).collect();
    let choices = if in_pool.is_empty() { catalog.providers().collect() } else { in_pool };
    let fix = match choices.as_slice() {
        [] => "Declare the provider, or add the input that does.".to_owned(),
        _ => format!(
            "Have the workload ask for a provider that exists: {}.",
            some_of(choices.iter().map(|provider| provider.name()))
        ),
    };
    diagnosis.comparing(actual, "the full name of a provider that exists").fix(fix)
}

/// A well-formed name that the set-up does not have.
fn missing(
    catalog: &Catalog<'_>,
    request: Query<'_>,
    name: &ProviderName,
    refusal: &Refusal,
    meant: Option<Found<'_>>,
) -> Diagnosis {
    let hides_providers =
        |gap: &&UnknownPart| matches!(gap.kind, PartKind::Anything | PartKind::Providers);
    let needed = format!("the provider `{}` of the pool `{}`", name.id(), name.pool().id());
    if let Some(gap) = catalog.setup.unknown_parts.iter().find(hides_providers) {
        return Diagnosis::gap(&needed, &gap.unknown);
    }
    let Refusal::Provider(ProviderFault::UnknownPool { pool }) = refusal else {
        return Diagnosis::mistake(Code::NoSuchProvider, refusal.to_string());
    };
    let project = pool.project();
    if catalog.complete || catalog.pools.keys().any(|other| other.project() == project) {
        let headline = format!("the project {project} has no pool `{}`", pool.id());
        return Diagnosis::mistake(Code::NoSuchPool, headline);
    }

    let twin = meant.map(|(provider, _)| provider.pool()).filter(|twin| twin.id() == pool.id());
    match twin {
        Some(twin) if binding::is_closed_to(catalog, request.target, pool) => Diagnosis::mistake(
            Code::ProjectNumber,
            "the provider's name has another project's number",
        )
        .detail(format!(
            "The pool `{}` is declared in the project {}. If the project {project} has one \
                     too, no binding names it.",
            twin.id(),
            twin.project()
        )),
        _ => {
            let headline = format!("no input declares the pools of the project {project}");
            Diagnosis::new(Kind::Unknown, Code::UndeclaredProject, headline)
                .detail(format!("So {needed} may or may not exist."))
                .details(twin.map(|twin| {
                    format!("There is a pool of that id in the project {}.", twin.project())
                }))
                .fix(format!(
                    "Check the number, or add the input that declares `{pool}` as another SETUP."
                ))
        }
    }
}
