//! `serve`: the broker, wired to its set-up, to Google and to the operator.

mod check;
mod load;
mod reload;

use std::env;
use std::io::{self, IsTerminal};
use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Context;
use federant_broker::audit::{AuditLog, Observer, Style};
use federant_broker::metrics::Metrics;
use federant_broker::mint::GoogleMinter;
use federant_broker::server::{Server, Tls};
use federant_broker::{Broker, Options, TokenKeys, Upstreams};
use federant_core::secure_url::SecureUrl;
use federant_core::wire::iam;
use secrecy::ExposeSecret;

use super::Outcome;
use crate::print::{self, Format};
use crate::signals;
use load::{SetupSource, TOKEN_KEYS, TlsFiles, variable};
use reload::Watched;

#[derive(clap::Args)]
#[command(after_help = "\
Also read from the environment:
  FEDERANT_TOKEN_KEYS  Keys from `federant keygen`, with commas between. The first seals tokens
  SA_MAPPING_CONFIG    A JSON object from Terraform workspaces to service accounts
  PORT                 Listen on 0.0.0.0:$PORT, as Cloud Run asks
  DEBUG                If `true`, audit records also hold the claims of genuine credentials")]
pub(crate) struct Serve {
    /// The set-up [default: federant.yaml, unless SA_MAPPING_CONFIG is set]
    #[arg(env = "FEDERANT_SETUP")]
    setup: Option<PathBuf>,

    /// Try each listed account at Google, say which roles the broker lacks, and exit
    #[arg(long)]
    check: bool,

    /// The address and port to listen on [default: 127.0.0.1:8080]
    #[arg(long, value_name = "ADDR", env = "FEDERANT_LISTEN")]
    listen: Option<SocketAddr>,

    /// Serve TLS with this PEM certificate chain
    #[arg(long, value_name = "FILE", env = "FEDERANT_TLS_CERT", requires = "tls_key")]
    tls_cert: Option<PathBuf>,

    /// The certificate's PEM private key
    #[arg(long, value_name = "FILE", env = "FEDERANT_TLS_KEY", requires = "tls_cert")]
    tls_key: Option<PathBuf>,

    /// Serve Prometheus metrics at http://ADDR/metrics
    #[arg(long, value_name = "ADDR", env = "FEDERANT_METRICS_LISTEN")]
    metrics_listen: Option<SocketAddr>,

    /// How many proxies in front add to X-Forwarded-For [default: 0, or 1 on Cloud Run]
    #[arg(long, value_name = "COUNT", env = "FEDERANT_TRUSTED_PROXIES")]
    trusted_proxies: Option<usize>,

    /// The form of the audit log on stdout [default: text on a terminal, otherwise json]
    #[arg(long, value_name = "FORMAT", env = "FEDERANT_LOG_FORMAT")]
    log_format: Option<Format>,

    /// Where Google's IAM Credentials API is
    #[arg(long, value_name = "URL", env = "FEDERANT_IAM_CREDENTIALS_URL")]
    #[arg(value_parser = SecureUrl::parse_base, default_value = iam::GOOGLE_URL)]
    iam_credentials_url: SecureUrl,

    /// Where Terraform run tokens are checked [default: https://app.terraform.io]
    #[arg(long, value_name = "URL", env = "FEDERANT_TERRAFORM_URL")]
    #[arg(value_parser = SecureUrl::parse_base)]
    terraform_url: Option<SecureUrl>,

    /// Send every check of an AWS identity here, not to the STS host that it names
    #[arg(long, value_name = "URL", env = "FEDERANT_AWS_STS_URL")]
    #[arg(value_parser = SecureUrl::parse_base)]
    aws_sts_url: Option<SecureUrl>,
}

impl Serve {
    pub(crate) fn run(self) -> anyhow::Result<Outcome> {
        let address = self.address()?;
        let given_keys = variable(TOKEN_KEYS)?.map(|keys| TokenKeys::parse(&keys.into()));
        let given_keys = given_keys.transpose().context(TOKEN_KEYS)?;
        let setup = SetupSource::new(
            self.setup.clone(),
            self.terraform_url.clone(),
            given_keys.is_some() || address.ip().is_loopback(),
            self.tls_cert.is_some(),
        )?;
        let mut setup_files = setup.files();
        let (policy, warnings) = setup_files.load(|| setup.load())??;
        print::problems(&warnings);
        let mut watched = Vec::new();
        let tls = match self.tls_cert.clone().zip(self.tls_key.clone()) {
            Some((chain, key)) => Some(watch_tls(TlsFiles::new(chain, key), &mut watched)?),
            None => None,
        };

        let minter = GoogleMinter::new(self.iam_credentials_url.clone());
        if self.check {
            return check::run(&minter, &policy);
        }

        let audit = AuditLog::stdout(self.log_style()?)?;
        let metrics = self.metrics_listen.map(|_| Arc::new(Metrics::default()));
        let on_cloud_run = env::var_os("K_SERVICE").is_some();
        let options = Options {
            token_keys: given_keys.map_or_else(TokenKeys::ephemeral, Ok)?,
            minter: Box::new(minter),
            audit: audit.clone(),
            observer: metrics.clone().map(|metrics| metrics as Arc<dyn Observer>),
            upstreams: Upstreams { terraform: self.terraform_url, aws_sts: self.aws_sts_url },
            trusted_proxies: self.trusted_proxies.unwrap_or(on_cloud_run.into()),
        };
        let broker = Arc::new(Broker::new(policy, options));

        let reloaded = Arc::clone(&broker);
        let apply = move |(policy, warnings)| {
            reloaded.set_policy(policy);
            warnings
        };
        watched.push(Watched::new("set-up", setup_files, move || setup.load(), apply));
        reload::start(watched, audit.clone(), metrics.clone())?;

        // Many systems start a process with room for only 1024 connections.
        let _ = rlimit::increase_nofile_limit(8192);
        tokio::runtime::Runtime::new()?.block_on(async {
            let stop = signals::stop_requested()?;
            if let Some((address, metrics)) = self.metrics_listen.zip(metrics) {
                let server = bind(address, None).await?;
                print::status(format_args!("metrics at {}/metrics", server.url()?));
                tokio::spawn(server.run(metrics, std::future::pending()));
            }
            if tls.is_none() && !address.ip().is_loopback() && !on_cloud_run {
                print::status("warning: tokens must not cross a network in plain HTTP; end TLS in front of this port");
            }
            let server = bind(address, tls).await?;
            print::status(format_args!("listening on {}", server.url()?));
            server.run(broker, stop).await;
            audit.flush().await.context("some audit records were not written")?;
            Ok(Outcome::Success)
        })
    }

    fn address(&self) -> anyhow::Result<SocketAddr> {
        Ok(match (self.listen, variable("PORT")?) {
            (Some(address), _) => address,
            (None, Some(port)) => {
                (Ipv4Addr::UNSPECIFIED, port.trim().parse().context("PORT is not a port number")?)
                    .into()
            }
            (None, None) => (Ipv4Addr::LOCALHOST, 8080).into(),
        })
    }

    fn log_style(&self) -> anyhow::Result<Style> {
        let usual = if io::stdout().is_terminal() { Format::Text } else { Format::Json };
        let claims = variable("DEBUG")?.is_some_and(|value| value.eq_ignore_ascii_case("true"));
        Ok(match self.log_format.unwrap_or(usual) {
            Format::Text => Style::Text,
            Format::Json => Style::Json { claims },
        })
    }
}

pub(crate) fn keygen() -> anyhow::Result<Outcome> {
    print::data(TokenKeys::generate()?.expose_secret())?;
    Ok(Outcome::Success)
}

/// Loads the certificate, and adds to `watched` what keeps it current.
fn watch_tls(source: TlsFiles, watched: &mut Vec<Watched>) -> anyhow::Result<Tls> {
    let mut files = source.files();
    let tls = files.load(|| source.load())??;
    let served = tls.clone();
    let apply = move |renewed| {
        served.replace(&renewed);
        Vec::new()
    };
    watched.push(Watched::new("TLS certificate", files, move || source.load(), apply));
    Ok(tls)
}

async fn bind(address: SocketAddr, tls: Option<Tls>) -> anyhow::Result<Server> {
    Server::bind(address, tls).await.with_context(|| format!("cannot listen on {address}"))
}
