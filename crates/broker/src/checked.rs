//! The checks that a set-up must pass before a broker decides by it.

use std::sync::Arc;

use federant_core::setup::ProviderKind;
use federant_core::{Diagnostic, Model, Policy, Setup, Time};

/// A policy that is safe to serve. A [`Broker`](crate::Broker) takes nothing else.
#[derive(Clone)]
pub struct CheckedPolicy(Arc<Policy>);

/// How the broker that is to serve a set-up runs.
#[derive(Clone, Copy, Debug)]
pub struct Deployment {
    pub serves_tls: bool,
}

impl CheckedPolicy {
    /// Checks Google's create-time rules, and that each shared issuer is proved to keep strangers
    /// out. `problems` are those that the set-up's reader found; any error among them refuses too.
    ///
    /// It gives the policy with its warnings, or else all that is wrong.
    pub fn check(
        model: &Model,
        mut problems: Vec<Diagnostic>,
        deployment: Deployment,
        now: Time,
    ) -> Result<(Self, Vec<Diagnostic>), Vec<Diagnostic>> {
        let (setup, policy) = (model.setup(), model.policy());
        problems.extend_from_slice(model.problems());
        problems.extend(setup.deny_rules_on_tokens());
        problems.extend(policy.date_problems(now));
        if !deployment.serves_tls {
            problems.extend(needs_tls(setup));
        }
        if !problems.iter().any(Diagnostic::is_error) {
            problems.extend(federant_analysis::unpinned_providers(model));
        }
        if problems.iter().any(Diagnostic::is_error) {
            return Err(problems);
        }
        Ok((Self(Arc::clone(policy)), problems))
    }

    /// Takes a policy that may let strangers in, as Google would. This is for the emulator alone.
    pub fn danger_unchecked(policy: Arc<Policy>) -> Self {
        Self(policy)
    }

    pub(crate) fn policy(&self) -> &Policy {
        &self.0
    }
}

fn needs_tls(setup: &Setup) -> impl Iterator<Item = Diagnostic> {
    let pools = setup.projects.iter().flat_map(|project| &project.pools);
    let kinds = pools.flat_map(|pool| &pool.providers).map(|provider| &provider.kind);
    kinds.filter(|kind| matches!(kind.known(), Some(ProviderKind::X509(_)))).map(|kind| {
        let message = "this provider refuses everyone: it needs `--tls-cert` and `--tls-key`";
        let help = "only the broker's own TLS handshake proves who holds a certificate";
        Diagnostic::warning(&kind.span.position(), message).help(help.to_owned())
    })
}
