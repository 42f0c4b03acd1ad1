//! One decision of the broker, and what `explain` says about it.

use std::sync::{Arc, Weak};

use federant_analysis::explain::{Credential, Explainer, Explanation, Request, Target};
use federant_broker::audit::{Outcome, Record};
use federant_core::issuers::IssuerModel;
use federant_core::names::{IAM_HOST, ProviderName};
use federant_core::policy::Identity;
use federant_core::wire::iam::Method;
use federant_core::{Claims, Refusal, Time};
use serde_json::{Map, Value, json};

use crate::store::Snapshot;

pub(super) struct Decision {
    /// The audit record.
    record: Value,
    pub(super) message: String,
    pub(super) time: Time,
    pub(super) is_granted: bool,
    pub(super) refusal: Option<Refusal>,
    pub(super) audience: Option<String>,
    pub(super) caller: Option<Arc<Caller>>,
    method: Option<Method>,
    setup: Weak<Snapshot>,
}

/// What an exchange has learnt. Later calls show only the token that it gave.
pub(super) struct Caller {
    /// The claims as they were sent, with every digit of their numbers.
    pub(super) json: String,
    pub(super) claims: Map<String, Value>,
    /// If not, the claims are only what the credential says.
    pub(super) is_verified: bool,
    pub(super) issuer: Option<&'static IssuerModel>,
    identity: Option<Identity>,
}

impl Caller {
    fn of(record: &Record, snapshot: &Snapshot) -> Option<Self> {
        let unverified = record.asked.as_ref().map(|asked| &asked.unverified_claims);
        let unverified = unverified.filter(|claims| !claims.is_empty());
        let json = record.claims.clone().or_else(|| Some(json!(unverified?).to_string()))?;
        let claims: Map<String, Value> = serde_json::from_str(&json).ok()?;
        let provider = record.provider.as_ref().and_then(|name| snapshot.model.provider(name));
        let provider = provider.map(|provider| provider.compiled);
        let by_uri =
            || IssuerModel::recognize(claims.get("iss")?.as_str()?, |it| claims.contains_key(it));
        let issuer = by_uri().or_else(|| provider?.issuer());
        let verified = record.claims.as_deref().and_then(|json| Claims::parse(json).ok());
        let identity =
            provider.zip(verified).map(|(it, claims)| it.trace(&claims, record.time).identity);
        Some(Self { json, claims, is_verified: record.claims.is_some(), issuer, identity })
    }
}

impl Decision {
    pub(super) fn new(record: &Record, snapshot: &Arc<Snapshot>) -> Self {
        let refusal = match &record.outcome {
            Outcome::Refused { evidence, .. } => Some(evidence.clone()),
            _ => None,
        };
        let asked = record.asked.as_ref().map(|asked| asked.audience.clone());
        Self {
            record: json!(record),
            message: record.to_string(),
            time: record.time,
            is_granted: matches!(record.outcome, Outcome::Granted),
            refusal,
            audience: record.provider.as_ref().map(ProviderName::audience).or(asked),
            caller: Caller::of(record, snapshot).map(Arc::new),
            method: Method::parse(record.call),
            setup: Arc::downgrade(snapshot),
        }
    }

    /// A field of the audit record.
    pub(super) fn field(&self, name: &str) -> Option<&str> {
        self.record.get(name)?.as_str()
    }

    /// Takes over the caller of the exchange that issued this call's token.
    pub(super) fn follow<'a>(&mut self, mut earlier: impl Iterator<Item = &'a Self>) {
        if let Some(shown) = self.field("token_sha256").filter(|_| self.method.is_some()) {
            let exchange = earlier.find(|it| it.field("issued_sha256") == Some(shown));
            self.caller = exchange.and_then(|exchange| exchange.caller.clone());
        }
    }

    /// The set-up that decided it, unless many others have come since.
    pub(super) fn setup(&self) -> Option<Arc<Snapshot>> {
        self.setup.upgrade()
    }

    /// The broker knows more than its record holds. So an explanation is shown only if it comes to
    /// the broker's own verdict, at the same stage.
    pub(super) fn explain(&self) -> Option<Explanation> {
        let (snapshot, caller) = (self.setup()?, self.caller.as_deref());
        let claims = caller.map(|caller| caller.claims.clone()).unwrap_or_default();
        let mut target = Target::default();
        let credential = match (self.method, &self.refusal) {
            (Some(method), _) => {
                target.service_account = Some(self.field("service_account")?.into());
                target.call = method.permission();
                Credential::Exchanged { claims, identity: caller?.identity.clone()? }
            }
            (None, Some(Refusal::Credential(fault))) if caller.is_none_or(|it| !it.is_verified) => {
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
        let agrees = match stage {
            None => self.is_granted && explanation.allowed == Some(true),
            Some(_) => explanation.allowed == Some(false) && explanation.stage == stage,
        };
        agrees.then_some(explanation)
    }
}
