//! Reads what `serve` needs from disk, at the start and at each reload alike.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, bail, ensure};
use federant_broker::server::Tls;
use federant_core::secure_url::SecureUrl;
use federant_core::setup::ProviderKind;
use federant_core::source::Source;
use federant_core::{Diagnostic, Policy, Setup};
use federant_setup::{config, text};
use secrecy::SecretString;

use super::reload::Files;
use super::{TOKEN_KEYS, variable};
use crate::print::Mistakes;

const MAPPING: &str = "SA_MAPPING_CONFIG";
const USUAL_FILE: &str = "federant.yaml";

pub(super) struct SetupSource {
    file: Option<PathBuf>,
    pub(super) files: Files,
    mapping: Option<Arc<Source>>,
    terraform_url: Option<SecureUrl>,
    /// Replicas with keys of their own making would refuse each other's tokens.
    may_have_pools: bool,
    serves_tls: bool,
}

impl SetupSource {
    pub(super) fn new(
        file: Option<PathBuf>,
        terraform_url: Option<SecureUrl>,
        may_have_pools: bool,
        serves_tls: bool,
    ) -> anyhow::Result<Self> {
        let mapping = variable(MAPPING)?.map(|json| Source::new(MAPPING, json));
        let file = match (file, &mapping) {
            (None, None) if Path::new(USUAL_FILE).exists() => Some(USUAL_FILE.into()),
            (None, None) => bail!("there is no set-up: name a {USUAL_FILE}, or set {MAPPING}"),
            (file, _) => file,
        };
        if let Some(path) = &file {
            ensure!(
                !path.is_dir() && path.extension().is_none_or(|extension| extension != "tf"),
                "`serve` reads only a {USUAL_FILE}, so that no token rests on a guess; `federant export {}` writes one",
                path.display(),
            );
        }
        Ok(Self {
            files: Files::new(file.iter().cloned().collect()),
            file,
            mapping,
            terraform_url,
            may_have_pools,
            serves_tls,
        })
    }

    /// The policy and the warnings about it. Any error refuses the whole.
    pub(super) fn load(&self) -> anyhow::Result<(Arc<Policy>, Vec<Diagnostic>)> {
        let (mut setup, mut problems) = match &self.file {
            Some(path) => {
                config::read(&Source::new(path.display().to_string(), text::read_file(path)?))
            }
            None => (Setup::default(), Vec::new()),
        };
        if let Some(mapping) = &self.mapping {
            let (workspaces, mistakes) = config::read_workspaces(mapping);
            setup.terraform_workspaces.extend(workspaces);
            problems.extend(mistakes);
        }
        setup.terraform_url.clone_from(&self.terraform_url);

        let (policy, judged) = Policy::compile(&setup);
        problems.extend(judged);
        problems.extend(policy.date_problems(chrono::Utc::now()));
        if !self.serves_tls {
            problems.extend(needs_tls(&setup));
        }
        if !problems.iter().any(Diagnostic::is_error) {
            problems.extend(federant_analysis::unpinned_providers(&setup, &policy));
        }
        if problems.iter().any(Diagnostic::is_error) {
            return Err(Mistakes(problems).into());
        }
        ensure!(
            self.may_have_pools || setup.projects.iter().all(|project| project.pools.is_empty()),
            "a broker with pools that listens beyond loopback needs {TOKEN_KEYS}; `federant keygen` makes a key",
        );
        Ok((Arc::new(policy), problems))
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

pub(super) struct TlsFiles {
    chain: PathBuf,
    key: PathBuf,
    pub(super) files: Files,
}

impl TlsFiles {
    pub(super) fn new(chain: PathBuf, key: PathBuf) -> Self {
        Self { files: Files::new(vec![chain.clone(), key.clone()]), chain, key }
    }

    pub(super) fn load(&self) -> anyhow::Result<Tls> {
        let key = SecretString::from(text::read_file(&self.key)?);
        Tls::new(&text::read_file(&self.chain)?, &key).with_context(|| {
            format!("cannot serve TLS with {} and {}", self.chain.display(), self.key.display())
        })
    }
}
