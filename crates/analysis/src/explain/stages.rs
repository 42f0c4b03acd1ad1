//! Runs a request through every stage, also past one that refuses, so that one answer shows all.

use federant_core::diagnostic::Code;
use federant_core::model::{Principal, ResolvedProvider};
use federant_core::names::{IAM_HOST, ProviderName};
use federant_core::policy::Trace;
use federant_core::{Claims, Stage};

use super::answer::{Diagnosis, Status, Step};
use super::caller::Caller;
use super::query::{Exchange, Query, Run, mapped_values};
use super::request::Credential;
use super::{binding, condition, credential, gke, mapping, provider};

pub(super) fn run(query: &Query<'_>) -> Run {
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

impl Run {
    fn through(&mut self, query: &Query<'_>, provider: ResolvedProvider<'_>, parsed: &Claims<'_>) {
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
            return self.skip_to(Stage::Binding, "the credential gave no claims");
        }
        self.steps.extend([mapping::step(exchange), condition::step(exchange)]);
        binding::follow(self, query, Some(exchange), Principal::Workload(exchange.identity()));
        self.admission.push(condition::how_it_holds(exchange));
    }

    fn without_provider(&mut self, query: &Query<'_>, may_exist: bool) {
        const WHY: &str = "there is no provider to judge by";
        self.skip_to(Stage::Condition, WHY);
        // A token outlives the provider that issued it.
        if let Credential::Exchanged { identity, .. } = query.credential {
            return binding::follow(self, query, None, Principal::Workload(identity));
        }
        let name = query.audience.strip_prefix(IAM_HOST).and_then(ProviderName::parse);
        match name.filter(|_| may_exist).and_then(|name| binding::closed_pool(query, &name.pool()))
        {
            Some(refusal) => self.steps.push(Step::stopped(Stage::Binding, vec![refusal])),
            None => self.skip_to(Stage::Binding, WHY),
        }
    }

    fn for_pod(&mut self, query: &Query<'_>, pool: &str) {
        self.steps.push(Step::passed(Stage::Provider, format!("GKE's pool `{pool}`")));
        let Some(pod) = gke::pod(query, pool) else {
            let diagnosis = Diagnosis::mistake(Code::CredentialType, "GKE's pool takes only the tokens of its pods")
                .fix("Describe the pod with `--as kubernetes:pod`, or name the provider that this credential is for.");
            self.steps.push(Step::stopped(Stage::Credential, vec![diagnosis]));
            return self.skip_to(Stage::Binding, "there is no pod to judge");
        };
        self.steps.extend(gke::steps(query, &pod));
        binding::follow(self, query, None, Principal::Pod(&pod));
        if let Some(email) = &query.target.service_account {
            self.assumptions.push(format!(
                "The Kubernetes account is taken to have the annotation `iam.gke.io/gcp-service-account: {email}`."
            ));
        }
    }

    /// Skips each stage that has no step yet, up to `last`.
    fn skip_to(&mut self, last: Stage, why: &str) {
        let left = Stage::ALL.into_iter().skip(self.steps.len()).filter(|stage| *stage <= last);
        self.steps.extend(left.map(|stage| Step::skipped(stage, why)));
    }
}
