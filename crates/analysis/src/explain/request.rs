//! A request as people and servers give it, with whatever is obvious left out.

use chrono::{DateTime, NaiveDate, NaiveTime};
use federant_core::credential::saml::Message;
use federant_core::credential::{Form, Token};
use federant_core::issuers::{Part, Role, Shape};
use federant_core::policy::{Identity, Provider};
use federant_core::refusal::CredentialFault;
use federant_core::roles::Permission;
use federant_core::setup::Assumption;
use federant_core::{Model, Time};
use serde_json::{Map, Value};

use super::description::{Base, Description};
use super::words::plain;
use crate::Redactor;

pub struct Request {
    /// The exchange's `audience`, with or without its host. An [addressed](Credential::Addressed)
    /// credential may give `POOL/ID` or the id. Without it, the provider that the credential fits.
    pub provider: Option<String>,
    pub credential: Credential,
    pub target: Target,
    pub now: Time,
}

pub enum Credential {
    /// Claims as someone wrote them down. Absent times count as valid.
    Written(Description),
    /// Like `Written`, but an absent `iss` or `aud` is the one that the provider expects.
    Addressed(Description),
    /// Like `Addressed`, for a token of some shape. Since it is a guess at the real one, an allowed
    /// answer also says which usual variations of it would be refused.
    Typical(Description),
    /// Like `Written`, for one of a job's tokens.
    OfJob {
        claims: Map<String, Value>,
        /// The parts that the job does not decide.
        open: Vec<&'static Part>,
        /// The made-up project number for which the job gives the real one.
        stand_in: Option<String>,
    },
    /// A real credential, with the function that checks its form and signature.
    Token(Token, Inspect),
    /// What a server read from a real credential, and what it found wrong with it.
    Presented { claims: Map<String, Value>, fault: Option<CredentialFault> },
    /// An exchange has already made this identity, so only its pool and the bindings count.
    Exchanged { claims: Map<String, Value>, identity: Identity },
}

/// The broker's offline check of a token. The analyser verifies no signatures itself.
pub type Inspect = fn(&Token, &Provider, Time) -> Option<CredentialFault>;

/// What the workload wants. The default is a federated token and no more.
#[derive(Clone, Default)]
pub struct Target {
    /// An email or a unique id.
    pub service_account: Option<String>,
    /// What is asked of the account.
    pub call: Permission,
    /// The accounts to go through on the way, in order.
    pub delegates: Vec<String>,
    /// What the account then uses or, without an account, the workload itself.
    pub resource: Option<String>,
    /// What must be held on the resource. With neither, any role will do.
    pub role: Option<String>,
    pub permission: Option<String>,
    /// Whether naming neither an account nor a resource means the only one in the set-up.
    pub infer: bool,
}

/// The calls that can be asked of an account, by the names that users give them.
pub const CALLS: [(&str, Permission); 4] = [
    ("access-token", Permission::GetAccessToken),
    ("id-token", Permission::GetOpenIdToken),
    ("sign-jwt", Permission::SignJwt),
    ("sign-blob", Permission::SignBlob),
];

impl Request {
    /// The names from which a reader can take a project's number or id.
    pub fn mentioned(&self) -> Vec<String> {
        let named = self.provider.iter().chain(&self.target.service_account).cloned();
        named.chain(self.credential.audiences(&Redactor::default())).collect()
    }
}

impl Credential {
    /// The claims, as they would be sent to `provider`. A name that was copied from an answer,
    /// such as `${var.owner}` or `PROJECT_NUMBER`, stands for itself.
    pub(super) fn claims(
        &self,
        provider: Option<&Provider>,
        redactor: &Redactor,
    ) -> Map<String, Value> {
        match (self, provider) {
            (Self::Addressed(it) | Self::Typical(it), Some(provider)) => {
                it.with_stand_ins(redactor).claims_for(provider)
            }
            (Self::Written(it) | Self::Addressed(it) | Self::Typical(it), _) => {
                it.with_stand_ins(redactor).claims()
            }
            (
                Self::Token(Token { claims, .. }, _)
                | Self::OfJob { claims, .. }
                | Self::Presented { claims, .. }
                | Self::Exchanged { claims, .. },
                _,
            ) => claims.clone(),
        }
    }

    /// Whom it says that it is for.
    pub(super) fn audiences(&self, redactor: &Redactor) -> Vec<String> {
        if let Self::Token(Token { form: Form::Saml { xml }, .. }, _) = self {
            return Message::parse(xml).map(|message| message.audiences()).unwrap_or_default();
        }
        let listed = match self.claims(None, redactor).remove("aud") {
            Some(Value::Array(audiences)) => audiences,
            other => Vec::from_iter(other),
        };
        listed.iter().filter_map(Value::as_str).map(str::to_owned).collect()
    }

    /// What is wrong with it that its claims do not show.
    pub(super) fn fault(&self, provider: &Provider, now: Time) -> Option<CredentialFault> {
        match self {
            Self::Token(token, inspect) => inspect(token, provider, now),
            Self::Presented { fault, .. } => fault.clone(),
            _ => None,
        }
    }

    /// Adds the option that goes back in time, unless a server has judged the credential.
    pub(super) fn advice_on_age(&self, advice: &str) -> String {
        match self {
            Self::Presented { .. } => advice.to_owned(),
            _ => format!("{advice} To judge this one at another time, pass `--at`."),
        }
    }

    /// Whether it is a real one, as against claims that are written down or made up.
    pub(super) fn is_real(&self) -> bool {
        matches!(self, Self::Token(..) | Self::Presented { .. } | Self::Exchanged { .. })
    }

    /// For a made-up token, its shape and the settings that the user gave.
    pub(super) fn typical(&self) -> Option<(Shape, &Description)> {
        let (Self::Addressed(description) | Self::Typical(description)) = self else { return None };
        if let Base::Shape(shape) = description.base { Some((shape, description)) } else { None }
    }

    /// The parts that nobody gave, with their values. An id that a member names is the author's own.
    pub(super) fn made_up(&self, model: &Model) -> Vec<(&'static Part, String)> {
        let mut parts = match (self, self.typical()) {
            (Self::OfJob { open, claims, .. }, _) => {
                let value =
                    |part: &Part| claims.get(part.name).map_or(part.default_value().into(), plain);
                open.iter().map(|part| (*part, value(part))).collect()
            }
            (_, Some((shape, description))) => shape.unset(description.pairs()),
            _ => Vec::new(),
        };
        parts.retain(|(part, value)| match part.role {
            Role::TenantId => model.grants().iter().all(|grant| grant.value() != value),
            role => !matches!(role, Role::Switch | Role::Listed),
        });
        parts
    }

    /// Whether it gives the value that a reader had to assume.
    pub(super) fn settles(&self, assumption: &Assumption) -> bool {
        matches!((self, assumption), (Self::OfJob { stand_in: Some(own), .. }, Assumption::Number { number, .. }) if own == number)
    }

    /// Sentences on what was taken for granted about it, given the claims that were judged.
    pub(super) fn assumptions(&self, claims: &Map<String, Value>) -> Vec<String> {
        let note = match self {
            Self::Typical(Description { base: Base::Shape(shape), .. }) => {
                Some(format!("The claims are those of a typical `{shape}` token, except as set."))
            }
            Self::Token(Token { form: Form::Jwt { .. }, .. }, _) => {
                Some("The token's signature was not checked.".to_owned())
            }
            Self::Token(Token { form: Form::Certificates(_), .. }, _) => Some(
                "The client is taken to prove the certificate's key in its TLS handshake.".into(),
            ),
            _ => None,
        };
        let typical = self.typical().into_iter().flat_map(|(shape, description)| {
            description
                .other_issuer(shape, claims)
                .into_iter()
                .chain(description.strange_settings())
        });
        note.into_iter().chain(typical).collect()
    }
}

/// Reads the time of a request: RFC 3339, a day, or seconds since 1970.
pub fn parse_time(text: &str) -> Result<Time, &'static str> {
    let midnight = |day: NaiveDate| day.and_time(NaiveTime::MIN).and_utc();
    (DateTime::parse_from_rfc3339(text).ok().map(|time| time.to_utc()))
        .or_else(|| text.parse().ok().and_then(Time::from_timestamp_secs))
        .or_else(|| text.parse().ok().map(midnight))
        .ok_or("write a time as `2026-03-01T12:00:00Z`, a day, or seconds since 1970")
}
