//! Runs a request through every stage, also past one that refuses, so that one answer shows all.

use federant_core::credential::time_claim;
use federant_core::diagnostic::Code;
use federant_core::model::{Grant, Principal, ResolvedProvider};
use federant_core::names::{IAM_HOST, ProviderName};
use federant_core::policy::Trace;
use federant_core::refusal::{CredentialFault, TimeFault};
use federant_core::{Claims, Refusal, Stage, Time};

use super::answer::{Diagnosis, Status, Step};
use super::binding::{self, Route};
use super::caller::Caller;
use super::query::{Exchange, Query, mapped_values};
use super::request::Credential;
use super::words::one_line;
use super::{condition, credential, gke, mapping, provider};

/// What the stages found.
#[derive(Default)]
pub(super) struct Run<'a> {
    pub(super) steps: Vec<Step>,
    /// How the caller gets in, if no stage stops it.
    pub(super) admission: String,
    /// The provider whose condition the caller passed.
    pub(super) provider: Option<ResolvedProvider<'a>>,
    /// The grants that take in the caller.
    pub(super) grants: Vec<&'a Grant>,
    pub(super) assumptions: Vec<String>,
    /// For a token that has grown too old, when it was new.
    pub(super) issued: Option<Time>,
}

pub(super) fn run<'a>(query: &Query<'a>) -> Run<'a> {
    let mut run = Run::default();
    if let Some(pool) = gke::pool_in(query.audience) {
        run.for_pod(query, pool);
        return run;
    }
    let (step, provider) = provider::step(query);
    let is_unknown = step.status == Status::Unknown;
    run.steps.push(step);
    let json = provider.map(|provider| credential::claims_json(query, provider.compiled));
    let parsed = json.as_deref().and_then(|json| Claims::parse(json).ok());
    match (provider, parsed) {
        (Some(provider), Some(parsed)) => run.through(query, provider, &parsed),
        _ => run.without_provider(query, is_unknown),
    }
    run
}

impl<'a> Run<'a> {
    fn through(&mut self, query: &Query<'a>, provider: ResolvedProvider<'a>, parsed: &Claims<'_>) {
        let Some(written) = provider.written() else { return };
        let trace = match query.credential {
            Credential::Exchanged { identity, .. } => {
                Trace { identity: identity.clone(), refusals: Vec::new() }
            }
            _ => query.model.trace(provider, parsed, query.now),
        };
        let exchange = &Exchange {
            query: *query,
            provider,
            written,
            caller: Caller::new(query.claims, provider.compiled.issuer()),
            parsed,
            values: mapped_values(&trace.identity),
            trace,
            advised: Default::default(),
        };
        self.steps.push(credential::step(exchange));
        if query.claims.is_empty() && query.credential.fault(provider.compiled, query.now).is_some()
        {
            return self.skip(
                &[Stage::Mapping, Stage::Condition, Stage::Binding],
                "the credential gave no claims",
            );
        }
        self.steps.push(mapping::step(exchange));
        let step = condition::step(exchange);
        self.provider = (step.status == Status::Passed).then_some(provider);
        self.steps.push(step);

        let identity = exchange.identity();
        let route = binding::follow(query, Some(exchange), Principal::Workload(identity));
        self.add(route, &format!("subject `{}`", identity.subject));
        self.admission += &how_the_condition_holds(exchange);

        let is_too_old = |refusal: &Refusal| {
            matches!(
                refusal,
                Refusal::Credential(CredentialFault::Time {
                    fault: TimeFault::Expired { .. } | TimeFault::TooOld { .. },
                    ..
                })
            )
        };
        if exchange.trace.refusals.iter().any(is_too_old) && query.claims.contains_key("iat") {
            self.issued = time_claim(parsed, "iat");
        }
    }

    fn without_provider(&mut self, query: &Query<'a>, may_exist: bool) {
        const WHY: &str = "there is no provider to judge by";
        self.skip(&[Stage::Credential, Stage::Mapping, Stage::Condition], WHY);
        // A token outlives the provider that issued it.
        if let Credential::Exchanged { identity, .. } = query.credential {
            let route = binding::follow(query, None, Principal::Workload(identity));
            return self.add(route, &format!("subject `{}`", identity.subject));
        }
        let name = query.audience.strip_prefix(IAM_HOST).and_then(ProviderName::parse);
        match name.filter(|_| may_exist).and_then(|name| binding::closed_pool(query, &name.pool()))
        {
            Some(refusal) => self.steps.push(Step::stopped(Stage::Binding, vec![refusal])),
            None => self.skip(&[Stage::Binding], WHY),
        }
    }

    fn for_pod(&mut self, query: &Query<'a>, pool: &str) {
        let Some(pod) = gke::pod(query, pool) else {
            let diagnosis = Diagnosis::mistake(Code::CredentialType, "GKE's pool takes only the tokens of its pods")
                .fix("Describe the pod with `--as kubernetes:pod`, or name the provider that this credential is for.");
            self.steps.push(Step::new(Stage::Provider, format!("GKE's pool `{pool}`"), Vec::new()));
            self.steps.push(Step::stopped(Stage::Credential, vec![diagnosis]));
            return self.skip(
                &[Stage::Mapping, Stage::Condition, Stage::Binding],
                "there is no pod to judge",
            );
        };
        self.steps = gke::steps(query, &pod);
        let route = binding::follow(query, None, Principal::Pod(&pod));
        self.add(route, &format!("Kubernetes account `{}/{}`", pod.namespace, pod.service_account));
        if let Some(email) = &query.target.service_account {
            self.assumptions.push(format!(
                "The Kubernetes account is taken to have the annotation `iam.gke.io/gcp-service-account: {email}`."
            ));
        }
    }

    fn add(&mut self, route: Route<'a>, caller: &str) {
        self.admission = match route.admitted_by.split_first() {
            None => format!("The credential is exchanged for a token of the {caller}."),
            Some((first, later)) => {
                let later: String =
                    later.iter().map(|it| format!(" That account is admitted by {it}.")).collect();
                format!("The {caller} is admitted by {first}.{later}")
            }
        };
        self.steps.extend(route.steps);
        self.assumptions.extend(route.assumptions);
        self.grants = route.grants;
    }

    fn skip(&mut self, stages: &[Stage], why: &str) {
        self.steps.extend(stages.iter().map(|stage| Step::skipped(*stage, why)));
    }
}

/// A sentence, with a space before it.
fn how_the_condition_holds(exchange: &Exchange<'_>) -> String {
    let id = exchange.provider.compiled.name().id();
    let Some(text) = exchange.condition().map(one_line) else {
        return format!(" The provider `{id}` has no condition.");
    };
    let tested = condition::tested(exchange).into_iter();
    let tested: Vec<_> = tested.map(|(name, value)| format!("{name} is `{value}`")).collect();
    let colon = if tested.is_empty() { "" } else { ": " };
    format!(" At the provider `{id}`, `{text}` holds{colon}{}.", tested.join(" and "))
}
