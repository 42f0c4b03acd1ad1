//! What the log and the inputs tell of the request that failed, which rules causes in or out.

use std::collections::BTreeSet;

use federant_core::Model;
use federant_core::credential::CredentialRules;
use federant_core::issuers::GITHUB;
use federant_core::model::ResolvedProvider;
use federant_core::names::{AccountEmail, ProviderName};
use federant_core::reading::Reading;
use federant_core::setup::{Assumption, Basis};

use super::find::LoggedError;
use super::known::When;
use crate::Redactor;
use crate::explain::{Explanation, some_of};

const ANY_POOL: &str = "projects/NUMBER/locations/global/workloadIdentityPools/POOL";

pub(super) struct Circumstances<'a> {
    error: &'a LoggedError,
    reading: &'a Reading,
    provider: Option<ResolvedProvider<'a>>,
    account: Option<String>,
    /// Whether the workload is known to name no account.
    is_direct: bool,
    is_pod: bool,
    /// Whether the inputs let the request pass the error's stage.
    is_judged: bool,
    redactor: Redactor,
}

impl<'a> Circumstances<'a> {
    pub(super) fn new(
        error: &'a LoggedError,
        reading: &'a Reading,
        explanation: &Explanation,
        is_judged: bool,
    ) -> Self {
        let all: Vec<_> = models(reading).flat_map(Model::providers).collect();
        // The explanation shows a project's number that the inputs have only a stand-in for.
        let ids = |name: &ProviderName| (name.pool().id().to_owned(), name.id().to_owned());
        let named = error.provider().unwrap_or(&explanation.provider);
        let provider = match (ProviderName::parse(named), all.as_slice()) {
            (Some(name), _) => (all.iter().filter(|it| ids(it.compiled.name()) == ids(&name)))
                .max_by_key(|it| *it.compiled.name() == name),
            (None, [only]) if named.is_empty() => Some(only),
            (None, _) => None,
        };
        let account = error.account().or(explanation.service_account.as_deref());
        Self {
            error,
            reading,
            provider: provider.copied(),
            account: account.and_then(AccountEmail::parse).map(|email| email.to_string()),
            is_direct: explanation.steps.len() > 1 && account.is_none(),
            is_pod: explanation.provider.ends_with(".id.goog"),
            is_judged,
            redactor: models(reading)
                .map(Model::setup)
                .fold(Redactor::default(), Redactor::naming_numbers),
        }
    }

    pub(super) fn allow(&self, when: When) -> bool {
        let rules = self.provider.and_then(|provider| provider.compiled.credential().ok());
        let has_uploaded_keys = match rules {
            Some(CredentialRules::Oidc(rules)) => Some(rules.uploaded_keys().is_some()),
            _ => None,
        };
        let is_from_github = self
            .provider
            .is_some_and(|it| it.compiled.is_shared() && it.compiled.issuer() == Some(&GITHUB));
        match when {
            When::Always => true,
            When::Unjudged if self.is_direct && self.allow(When::Vague) => false,
            When::Unjudged => !self.is_judged,
            When::Vague => self.error.known.is_vague,
            When::TerraformImpersonates => models(self.reading)
                .any(|model| !model.setup().pipeline_settings.impersonations.is_empty()),
            When::FromFiles => self.reading.has_federation && !self.is_live(),
            When::FetchedKeys => has_uploaded_keys != Some(true) && !is_from_github,
            When::UploadedKeys => has_uploaded_keys != Some(false),
            When::FromGitHub => is_from_github && has_uploaded_keys == Some(false),
            When::FromAws => matches!(rules, Some(CredentialRules::Aws(_))),
            When::FromGke => self.is_pod,
            When::UnboundAccount => self.account.as_ref().is_some_and(|email| {
                models(self.reading).all(|model| model.account(email).is_none())
                    && self.bound_accounts().is_some()
            }),
            When::UnsureAccount => {
                (self.error.account().is_none() || !self.reading.has_federation)
                    && !self.allow(When::UnboundAccount)
                    && !self.is_direct
            }
            When::WithAccount => !self.is_direct,
            When::WithoutAccount => self.account.is_none(),
        }
    }

    pub(super) fn is_live(&self) -> bool {
        self.reading.roots.iter().any(|root| root.starts_with("gcp://"))
    }

    /// `text` with each name in its place or, where that is not known, a word in capitals.
    pub(super) fn fill(&self, text: &str) -> String {
        let logged = |name| self.error.name(name).map(str::to_owned);
        let compiled = self.provider.map(|provider| provider.compiled);
        let audience = compiled.and_then(|provider| match provider.credential().ok()? {
            CredentialRules::Oidc(rules) => Some(rules.usual_audience(provider.name())),
            _ => None,
        });
        let names = [
            ("{accounts}", self.bound_accounts(), "the account that has the binding"),
            ("{account}", self.account.clone(), "ACCOUNT"),
            ("{api}", logged("api"), "API"),
            ("{attribute}", logged("attribute"), "google.subject"),
            (
                "{audience}",
                audience,
                &format!("https://iam.googleapis.com/{ANY_POOL}/providers/ID"),
            ),
            ("{call}", logged("call"), "getAccessToken"),
            ("{issuer}", self.provider.and_then(|it| it.issuer_uri()).map(str::to_owned), "ISSUER"),
            ("{permission}", logged("permission"), "PERMISSION"),
            ("{pool}", compiled.map(|provider| provider.pool().to_string()), ANY_POOL),
            ("{project}", self.project(), "PROJECT"),
            ("{providers}", self.providers(), &format!("`{ANY_POOL}/providers/ID`")),
        ];
        let mut text = text.to_owned();
        for (name, value, otherwise) in names {
            let value = value.map(|value| self.redactor.prose(&value));
            text = text.replace(name, value.as_deref().unwrap_or(otherwise));
        }
        text
    }

    /// The one that the error names, or else the pool's, or else the account's.
    fn project(&self) -> Option<String> {
        let of_log = self.error.provider().and_then(ProviderName::parse).map(|name| name.pool());
        let pool = self.provider.map(|provider| provider.compiled.pool().clone()).or(of_log);
        let name = (self.error.name("project").map(str::to_owned))
            .or(pool.map(|pool| pool.project().to_owned()))
            .or_else(|| AccountEmail::parse(self.account.as_ref()?)?.project())?;
        let mut ids = models(self.reading).map(|model| model.project(&name).name().to_owned());
        let id = ids.find(|id| *id != name).unwrap_or(name);
        let mut assumptions = models(self.reading).flat_map(|model| &model.setup().assumptions);
        let is_made_up = assumptions.any(|assumption| {
            matches!(&assumption.value, Assumption::ProjectId { id: it, basis: Basis::StandIn, .. } if *it == id)
        });
        (!is_made_up).then_some(id)
    }

    fn providers(&self) -> Option<String> {
        let all = models(self.reading).flat_map(Model::providers);
        let meant = self.provider.map_or_else(|| all.collect(), |provider| vec![provider]);
        let declared = meant.iter().filter(|provider| provider.declared.is_some());
        one_of(declared.map(|provider| provider.compiled.name().to_string()).collect())
    }

    /// The accounts on which a member of the provider's pool has a role that creates tokens.
    fn bound_accounts(&self) -> Option<String> {
        let pool = self.provider.map(|provider| provider.compiled.pool());
        let grants = models(self.reading).flat_map(Model::grants).filter(|grant| {
            let is_for_it = match grant.federated() {
                Some(member) => !self.is_pod && pool.is_none_or(|pool| member.pool == *pool),
                None => pool.is_none() && grant.gke().is_some(),
            };
            is_for_it && grant.target.is_account() && grant.creates_tokens()
        });
        let mut accounts: BTreeSet<_> = grants.map(|it| it.target.name().to_owned()).collect();
        if let Some(judged) = self.account.as_ref().filter(|it| accounts.contains(*it))
            && self.is_judged
        {
            accounts = BTreeSet::from([judged.clone()]);
        }
        one_of(accounts)
    }
}

fn models(reading: &Reading) -> impl Iterator<Item = &Model> {
    reading.environments.iter().map(|environment| &environment.model)
}

fn one_of(names: BTreeSet<String>) -> Option<String> {
    match names.len() {
        0 => None,
        1 => Some(some_of(names)),
        _ => Some(format!("one of {}", some_of(names))),
    }
}
