//! The provider stage: a name that is malformed, or names something missing, disabled or forbidden.

use federant_core::diagnostic::Code;
use federant_core::model::ResolvedProvider;
use federant_core::names::{IAM_HOST, ProviderName, is_number};
use federant_core::refusal::ProviderFault;
use federant_core::setup::{Listing, PartKind, UnknownPart};
use federant_core::text::redacted;
use federant_core::wire::iam::ApiError;
use federant_core::wire::sts::OAuthError;
use federant_core::{Refusal, Stage};

use super::answer::{Diagnosis, Kind, Step};
use super::binding::closed_pool;
use super::names::{self, NameParts};
use super::query::Query;
use super::request::Credential;
use super::words::some_of;

const FULL_NAME: &str = "projects/NUMBER/locations/global/workloadIdentityPools/POOL/providers/ID";

/// The step, and the provider by which to judge the later stages.
pub(super) fn step<'a>(query: &Query<'a>) -> (Step, Option<ResolvedProvider<'a>>) {
    let (policy, named) = (query.model.policy(), names::named(query.model, query.audience));
    let (mut meant, verdict, told) = match query.credential {
        Credential::Exchanged { identity, .. } => {
            let told = ApiError::unauthenticated().to_string();
            (named, policy.check_pool(&identity.provider.pool()), Some(told))
        }
        _ => (
            names::meant(query.model, query.audience),
            policy.provider(query.audience).map(drop),
            None,
        ),
    };
    let Err(refusal) = verdict else {
        let passed = meant.map_or("the pool is enabled".to_owned(), |it| {
            format!("`{}` in the pool `{}`", it.compiled.name().id(), it.compiled.pool().id())
        });
        let forbidden = meant.and_then(|provider| forbidden(query, provider));
        return (Step::new(Stage::Provider, passed, Vec::from_iter(forbidden)), meant);
    };

    let mut found = Vec::new();
    if named.is_none() {
        let diagnosis = misnamed(query, &refusal, meant);
        // A provider that may exist unseen must not be judged by the rules of its neighbour.
        meant = meant.filter(|_| diagnosis.refuses());
        found.push(diagnosis);
    }
    found.extend(meant.into_iter().flat_map(switched_off));
    let told = told.unwrap_or_else(|| OAuthError::from(&refusal).to_string());
    (Step::stopped(Stage::Provider, found).told_as(&told), meant)
}

/// Says so if an organization policy keeps the provider from being created.
fn forbidden(query: &Query<'_>, provider: ResolvedProvider<'_>) -> Option<Diagnosis> {
    let model = query.model;
    // A provider that Google lists has been created, and a later policy does not stop it.
    let project = model.project(provider.compiled.pool().project()).name().to_owned();
    if query.is_complete || model.setup().listings.contains(&Listing::Pools { project }) {
        return None;
    }
    let policy = match model.policy_against(&provider) {
        Ok(policy) => policy?,
        Err(unknown) => {
            return Some(Diagnosis::unknown(
                "whether an organization policy allows the issuer",
                &unknown,
            ));
        }
    };
    let (constraint, origin) = (format!("constraints/{}", policy.constraint), provider.origin());
    let diagnosis =
        Diagnosis::mistake(Code::OrgPolicy, "an organization policy forbids this provider")
            .detail(format!(
                "`{constraint}` on `{}` does not allow `{origin}`, so Google refuses to create or \
             update the provider. One that is older than the policy keeps working.",
                policy.parent.shown()
            ))
            .fix(format!(
                "Ask the policy's owner to allow `{origin}` in `{constraint}` for this project."
            ));
    Some(diagnosis.at(&policy.rule.span))
}

fn switched_off(provider: ResolvedProvider<'_>) -> Vec<Diagnosis> {
    let Some((pool, written)) = provider.declared else { return Vec::new() };
    let suspended =
        "Its providers exchange no tokens, and the tokens that it has issued are suspended.";
    let switches = [
        ("pool", &pool.id.value, &pool.disabled, suspended),
        ("provider", &written.id.value, &written.disabled, "It exchanges no tokens."),
    ];
    let mut found = Vec::new();
    for (what, id, disabled, effect) in switches {
        let Some(disabled) = disabled else { continue };
        match disabled.get() {
            Ok(false) => {}
            Ok(true) => found.push(
                Diagnosis::mistake(Code::Disabled, format!("the {what} `{id}` is disabled"))
                    .detail(effect)
                    .fix(format!(
                        "Find out why it was switched off. If it should be on, make `disabled` \
                         false on the {what} `{id}`."
                    ))
                    .at(&disabled.span),
            ),
            Err(unknown) => found.push(Diagnosis::unknown(
                &format!("whether the {what} `{id}` is disabled"),
                &unknown,
            )),
        }
    }
    found
}

fn misnamed(
    query: &Query<'_>,
    refusal: &Refusal,
    meant: Option<ResolvedProvider<'_>>,
) -> Diagnosis {
    let given = redacted(query.audience.strip_prefix(IAM_HOST).unwrap_or(query.audience));
    let parts = NameParts::of(&given);
    let well_formed = query.audience.strip_prefix(IAM_HOST).and_then(ProviderName::parse);
    let is_pool_id = query.model.pools().iter().any(|pool| pool.id() == given);
    let diagnosis = match (&well_formed, parts.project) {
        (Some(_), Some(project)) if !is_number(project) => {
            Diagnosis::mistake(Code::ProjectId, "the provider's name has the project id")
                .detail(format!("Google takes only the project number, not `projects/{project}`."))
        }
        (Some(name), _) => match missing(query, name, refusal, meant) {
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
    if let Some(provider) = meant {
        let name = provider.compiled.name();
        return (diagnosis.comparing(actual, format!("`{name}`")))
            .fix(format!(
                "Have the workload ask for `{name}`, the `name` of the provider resource."
            ))
            .at(provider.span);
    }
    let mut choices: Vec<_> = names::providers(query.model).map(|it| it.compiled.name()).collect();
    if choices.iter().any(|name| Some(name.pool().id()) == parts.pool) {
        choices.retain(|name| Some(name.pool().id()) == parts.pool);
    }
    let fix = match choices.as_slice() {
        [] => "Declare the provider, or add the input that does.".to_owned(),
        _ => format!("Have the workload ask for a provider that exists: {}.", some_of(choices)),
    };
    diagnosis.comparing(actual, "the full name of a provider that exists").fix(fix)
}

/// A well-formed name that the set-up does not have.
fn missing(
    query: &Query<'_>,
    name: &ProviderName,
    refusal: &Refusal,
    meant: Option<ResolvedProvider<'_>>,
) -> Diagnosis {
    let model = query.model;
    let may_be_it = |it: ResolvedProvider<'_>| {
        query.may_equal(name.as_str(), it.compiled.name().as_str(), it.span)
    };
    if let Some(unknown) = names::providers(model).find_map(may_be_it) {
        return Diagnosis::unknown("the name of a provider that may be this one", &unknown);
    }
    let hides_providers =
        |part: &&UnknownPart| matches!(part.kind, PartKind::Anything | PartKind::Providers);
    let needed = format!("the provider `{}` of the pool `{}`", name.id(), name.pool().id());
    if let Some(part) = model.setup().unknown_parts.iter().find(hides_providers) {
        return Diagnosis::unread(&needed, &part.unknown);
    }
    let Refusal::Provider(ProviderFault::UnknownPool { pool }) = refusal else {
        return Diagnosis::mistake(Code::NoSuchProvider, refusal.to_string());
    };
    let project = pool.project();
    if query.is_complete
        || !model.is_outside(pool)
        || model.pools().iter().any(|it| it.project() == project)
    {
        let headline = format!("the project `{project}` has no pool `{}`", pool.id());
        return Diagnosis::mistake(Code::NoSuchPool, headline);
    }

    let twin = meant.map(|it| it.compiled.pool()).filter(|twin| twin.id() == pool.id());
    if let Some(twin) = twin.filter(|_| closed_pool(query, pool).is_some()) {
        return Diagnosis::mistake(
            Code::ProjectNumber,
            "the provider's name has another project's number",
        )
        .detail(format!(
            "The pool `{}` is declared in the project `{}`. If the project `{project}` has one \
                 too, no binding names it.",
            twin.id(),
            twin.project()
        ));
    }
    let headline = format!("no input declares the pools of the project `{project}`");
    Diagnosis::new(Kind::Unknown, Code::UndeclaredProject, headline)
        .detail(format!("So {needed} may or may not exist."))
        .details(
            twin.map(|it| format!("There is a pool of that id in the project `{}`.", it.project())),
        )
        .fix(format!(
            "Add the input that declares `{pool}` as another SETUP. If you have, check the number."
        ))
}
