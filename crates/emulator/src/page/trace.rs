//! One decision of the broker, and what `explain` says about it.

use std::sync::{Arc, Weak};

use federant_analysis::explain::{Credential, Explainer, Explanation, Request, Target};
use federant_broker::audit::{Outcome, Record};
use federant_core::names::{IAM_HOST, ProviderName};
use federant_core::policy::Identity;
use federant_core::refusal::ProviderFault;
use federant_core::wire::iam::Method;
use federant_core::{Claims, Refusal, Time};
use serde_json::{Map, Value, json};

use crate::store::Snapshot;

pub(super) struct Decision {
    /// The audit record.
    record: Value,
    message: String,
    time: Time,
    method: Option<Method>,
    refusal: Option<Refusal>,
    audience: Option<String>,
    setup: Weak<Snapshot>,
    caller: Option<Arc<Caller>>,
}

/// What an exchange has learnt. Later calls show only the token that it gave.
struct Caller {
    claims: Map<String, Value>,
    identity: Option<Identity>,
}

impl Decision {
    pub(super) fn new(record: &Record, snapshot: &Arc<Snapshot>) -> Self {
        let refusal = match &record.outcome {
            Outcome::Refused { evidence, .. } => Some(evidence.clone()),
            _ => None,
        };
        let audience = match &refusal {
            Some(Refusal::Provider(ProviderFault::MalformedAudience { audience })) => {
                Some(audience.clone())
            }
            Some(Refusal::Provider(
                ProviderFault::UnknownProvider { provider }
                | ProviderFault::ProviderDisabled { provider },
            )) => Some(provider.audience()),
            _ => record.provider.as_ref().map(ProviderName::audience),
        };
        let caller = record.claims.as_deref().and_then(|json| {
            let provider =
                audience.as_ref().and_then(|it| snapshot.model.policy().provider(it).ok());
            let trace = provider.zip(Claims::parse(json).ok());
            let identity = trace.map(|(it, claims)| it.trace(&claims, record.time).identity);
            Some(Arc::new(Caller { claims: serde_json::from_str(json).ok()?, identity }))
        });
        Self {
            record: json!(record),
            message: record.to_string(),
            time: record.time,
            method: Method::parse(record.call),
            refusal,
            audience,
            setup: Arc::downgrade(snapshot),
            caller,
        }
    }

    /// Takes over the caller of the exchange that issued this call's token.
    pub(super) fn follow<'a>(&mut self, mut earlier: impl Iterator<Item = &'a Self>) {
        if let Some(shown) = self.record.get("token_sha256").filter(|_| self.method.is_some()) {
            let exchange = earlier.find(|it| it.record.get("issued_sha256") == Some(shown));
            self.caller = exchange.and_then(|exchange| exchange.caller.clone());
        }
    }

    pub(super) fn show(&self) -> Value {
        json!({
            "time": self.time,
            "message": self.message,
            "record": self.record,
            "claims": self.caller.as_ref().map(|caller| &caller.claims),
            "explanation": self.explain(),
        })
    }

    /// The broker knows more than its record holds. So an explanation is shown only if it comes to
    /// the broker's own verdict, at the same stage.
    fn explain(&self) -> Option<Explanation> {
        let (snapshot, caller) = (self.setup.upgrade()?, self.caller.as_deref());
        let claims = caller.map(|caller| caller.claims.clone()).unwrap_or_default();
        let mut target = Target::default();
        let credential = match (self.method, &self.refusal) {
            (Some(method), _) => {
                target.service_account = Some(self.record.get("service_account")?.as_str()?.into());
                target.call = method.permission();
                Credential::Exchanged { claims, identity: caller?.identity.clone()? }
            }
            (None, Some(Refusal::Credential(fault))) if caller.is_none() => {
                Credential::Presented { claims, fault: Some(fault.clone()) }
            }
            (None, _) => Credential::Presented { claims, fault: None },
        };
        let audience = self.audience.as_deref()?;
        let is_workspace_call = audience.strip_prefix(IAM_HOST)
            == Some(snapshot.model.policy().workspaces().provider().name().as_str());
        if is_workspace_call {
            return None;
        }
        let request =
            Request { provider: Some(audience.into()), credential, target, now: self.time };
        let explainer = Explainer::new(&snapshot.model).complete();
        let mut explanation = explainer.explain(&request).ok()?;
        let stage = self.refusal.as_ref().map(Refusal::stage);
        if caller.is_none() {
            // Without the claims, what it says of the later stages is not about this request.
            explanation.steps.retain(|step| Some(step.stage) <= stage);
        }
        let agrees = match self.record.get("outcome")?.as_str()? {
            "granted" => explanation.allowed == Some(true),
            "refused" => explanation.allowed == Some(false) && explanation.stage == stage,
            _ => false,
        };
        agrees.then_some(explanation)
    }
}
