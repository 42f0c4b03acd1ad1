//! Which of the set-up's providers and accounts a login means.

use federant_core::jobs::{ClaimTest, Job, Login, Tool};
use federant_core::model::{Grant, Target};
use federant_core::names::{PoolName, ProviderName, is_number};
use federant_core::roles::Permission;
use federant_core::setup::{Assumption, Basis, Setting};

use super::judge::Jobs;
use super::tokens::Tokens;
use crate::solver::{Set, Solved};

/// A provider and an account, as the set-up names them.
#[derive(Clone)]
pub(super) struct Names {
    pub(super) provider: String,
    pub(super) account: Option<String>,
    pub(super) basis: Match,
}

/// How the names were found, from the surest way to the least sure.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Match {
    Written,
    /// They are as written, but for a project that the set-up does not name in full.
    InProject,
    /// The job does not give them, and the set-up admits its repository by them.
    Fitting,
    /// The job does not give them, and the set-up has no others.
    Only,
}

impl Jobs<'_> {
    /// All that the login may mean. A name that the job gives is kept even if nothing has it.
    pub(super) fn candidates(&self, job: &Job, login: &Login) -> Solved<Vec<Names>> {
        let provider = login.provider.known().or(self.given.provider.as_ref());
        let provider = provider.map(|name| self.declared_provider(name, login));
        let wanted = super::faults::account_of(login);
        let account = match wanted {
            None => Some((None, Match::Written)),
            Some(account) => (account.known().or(self.given.service_account.as_ref()))
                .map(|email| self.declared_account(email))
                .map(|(email, basis)| (Some(email), basis)),
        };
        if let (Some((provider, first)), Some((account, second))) =
            (provider.clone(), account.clone())
        {
            return Ok(vec![Names { provider, account, basis: first.max(second) }]);
        }

        let (mut fitting, mut others) = (Vec::new(), Vec::new());
        for tokens in self.providers_for(job) {
            let name = tokens.provider.compiled.name().to_string();
            let could_be_it = match &provider {
                Some((written, _)) => *written == name,
                None => could_be(&login.provider, &name) && takes_audience(tokens, login)?,
            };
            if !could_be_it {
                continue;
            }
            let admitted =
                tokens.solver.and(tokens.symbolic.admitted, tokens.of_repository(job)?)?;
            let mut accounts = match &account {
                Some((account, _)) => vec![account.clone()],
                None => (self.accounts_of(tokens).into_iter())
                    .filter(|email| wanted.is_some_and(|wanted| could_be(wanted, email)))
                    .map(Some)
                    .collect(),
            };
            accounts.extend((accounts.is_empty() && login.tool == Tool::Script).then_some(None));
            for account in accounts {
                let granted = match &account {
                    Some(email) => tokens
                        .selected_by_any(&tokens.grants_for(email, Permission::GetOpenIdToken))?,
                    None => Set::ALL,
                };
                let provider = name.clone();
                match tokens.solver.and(admitted, granted)?.is_empty() {
                    true => others.push(Names { provider, account, basis: Match::Only }),
                    false => fitting.push(Names { provider, account, basis: Match::Fitting }),
                }
            }
        }
        // Whatever the account is, a provider that is not there decides the answer.
        if let Some((provider, basis)) = provider
            && ProviderName::parse(&provider).is_none_or(|it| self.model.provider(&it).is_none())
        {
            return Ok(vec![Names { provider, account: None, basis }]);
        }
        Ok(if fitting.is_empty() && others.len() == 1 { others } else { fitting })
    }

    /// The accounts that some member of the provider's pool may act as.
    fn accounts_of(&self, tokens: Tokens<'_>) -> Vec<String> {
        let mut emails = Vec::new();
        for grant in
            tokens.grants().filter(|grant| grant.creates_tokens() || grant.target.is_account())
        {
            let under = self.model.setup().service_accounts.iter().map(|it| &it.email.value);
            let is_under = |email: &&String| {
                let account = Target::account(email);
                matches!(self.model.contains(&grant.target, &account), Ok(true))
            };
            match grant.target.is_account() {
                true => emails.push(grant.target.name().to_owned()),
                false => emails.extend(under.filter(is_under).cloned()),
            }
        }
        // With an account whose name is unknown, no other is the only one.
        if tokens.grants().any(|it| it.target.is_account() && it.target.unknown().is_some()) {
            emails.clear();
        }
        emails.sort();
        emails.dedup();
        emails
    }

    /// Terraform's source seldom gives a project's number, which a job always does.
    pub(super) fn declared_provider(&self, written: &str, login: &Login) -> (String, Match) {
        let as_written = (written.to_owned(), Match::Written);
        let Some(name) = ProviderName::parse(written) else { return as_written };
        if self.model.provider(&name).is_some() {
            return as_written;
        }
        let pool = name.pool();
        let [own] = self.pools_like(&pool, login)[..] else { return as_written };
        let symbols = &self.model.setup().symbols;
        let ids = self.model.providers_of(own).map(|provider| provider.compiled.name().id());
        let id =
            ids.filter(|id| symbols.could_equal(id, name.id())).max_by_key(|id| *id == name.id());
        let meant = own.provider(id.unwrap_or(name.id()));
        let is_spelled_out = own.id() == pool.id() && meant.id() == name.id();
        (meant.to_string(), if is_spelled_out { Match::InProject } else { Match::Only })
    }

    /// The made-up number of the pool's project and the real one, if the login gives that.
    pub(super) fn number_of(&self, login: &Login, names: &Names) -> Option<(String, String)> {
        let project = |name: &str| Some(ProviderName::parse(name)?.pool().project().to_owned());
        let (made_up, real) = (project(&names.provider)?, project(login.provider.known()?)?);
        let is_given = names.basis == Match::InProject && made_up != real;
        (is_given && self.model.setup().stand_in(&made_up).is_some()).then_some((made_up, real))
    }

    /// The declared pools that a login may mean by `written`. Projects for development and for
    /// production often have pools of one id, which only the login's account tells apart.
    pub(super) fn pools_like(&self, written: &PoolName, login: &Login) -> Vec<&PoolName> {
        let setup = self.model.setup();
        let could_equal = |own: &str, written: &str| setup.symbols.could_equal(own, written);
        let is_like = |own: &&PoolName| {
            let is_open = is_number(written.project()) && setup.stand_in(own.project()).is_some();
            (is_open || could_equal(own.project(), written.project()))
                && could_equal(own.id(), written.id())
        };
        let mut pools: Vec<_> = self.model.pools().iter().filter(is_like).collect();
        let email = super::faults::account_of(login).and_then(Setting::known);
        if let Some(email) = email.filter(|_| pools.len() > 1) {
            let account = Target::account(&self.declared_account(email).0);
            let is_bound = |pool: &&PoolName| {
                let mut members = self.model.own_grants(&account).filter_map(Grant::federated);
                members.any(|member| member.pool == **pool)
            };
            if pools.iter().any(is_bound) {
                pools.retain(is_bound);
            }
        }
        pools
    }

    pub(super) fn declared_account(&self, written: &str) -> (String, Match) {
        match self.accounts_like(written)[..] {
            [own] if own.split('@').next() == written.split('@').next() => {
                (own.clone(), Match::InProject)
            }
            [own] => (own.clone(), Match::Only),
            _ => (written.to_owned(), Match::Written),
        }
    }

    /// The declared accounts that `written` may mean, if none has just that address.
    pub(super) fn accounts_like(&self, written: &str) -> Vec<&String> {
        let setup = self.model.setup();
        if self.model.account(written).is_some() {
            return Vec::new();
        }
        let unnamed_projects = setup.assumptions.iter().filter_map(|it| match &it.value {
            Assumption::ProjectId { id, basis: Basis::StandIn, .. } => Some(id),
            _ => None,
        });
        let id = written.split('@').next().unwrap_or_default();
        let moved: Vec<_> = unnamed_projects
            .map(|project| format!("{id}@{project}.iam.gserviceaccount.com"))
            .collect();
        let emails = setup.service_accounts.iter().map(|account| &account.email.value);
        emails
            .filter(|own| moved.contains(own) || setup.symbols.could_equal(own, written))
            .collect()
    }
}

pub(super) fn could_be(setting: &Setting<String>, name: &str) -> bool {
    setting.value.as_ref().map_or_else(|unknown| unknown.could_be(name), |known| known == name)
}

/// A script's token may be for another service, which only its audience shows.
fn takes_audience(tokens: Tokens<'_>, login: &Login) -> Solved<bool> {
    let audience = login.audience.as_ref().and_then(Setting::known);
    let Some(audience) = audience.filter(|_| login.tool == Tool::Script) else { return Ok(true) };
    let sent = tokens.passing(&ClaimTest::is("aud", audience))?;
    Ok(!tokens.solver.and(sent, tokens.symbolic.audience(tokens.solver)?)?.is_empty())
}
