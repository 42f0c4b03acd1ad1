//! `federant token`.

use std::collections::BTreeMap;
use std::env;
use std::io::{self, IsTerminal};
use std::path::Path;

use anyhow::{Context, anyhow, bail};
use chrono::SecondsFormat;
use clap::{CommandFactory, Parser};
use federant_client::Wanted;
use federant_core::text::did_you_mean;
use federant_setup::text::read_file_or_stdin;
use secrecy::ExposeSecret;
use serde_json::json;

use super::identity::Identity;
use super::runtime::block_on;
use super::values;
use crate::commands::Outcome;
use crate::print;

const HEADING: &str = "The token";

#[derive(Parser)]
#[command(
    args_override_self = true,
    after_help = "\
Examples:
  federant token --provider projects/123/locations/global/workloadIdentityPools/ci/providers/github \\
      --service-account deployer@acme.iam.gserviceaccount.com
  federant token --credentials credentials.json --audience https://app-abc123.a.run.app

Exit codes: 0 printed, 1 refused, 2 bad usage or no identity, 3 a service is unavailable."
)]
pub(crate) struct Token {
    #[command(flatten)]
    identity: Identity,
    #[command(flatten)]
    request: Request,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    /// The bare token
    #[default]
    Text,
    /// The token and its expiry
    Json,
    /// For Terraform's `external` data source, whose `query` may give any option
    Terraform,
}

#[derive(clap::Args)]
struct Request {
    #[command(flatten)]
    access: Access,
    /// Get an ID token for this audience, such as a Cloud Run URL or an IAP client id
    #[arg(long, value_name = "AUD", conflicts_with_all = ["scope", "lifetime"], help_heading = HEADING)]
    audience: Option<String>,
}

#[derive(clap::Args)]
pub(super) struct Access {
    /// OAuth scopes, with commas between [default: cloud-platform]
    #[arg(long, alias = "scopes", value_name = "SCOPES", help_heading = HEADING)]
    scope: Vec<String>,
    /// How long an access token lasts, in seconds or like 30m [default: 1h]
    #[arg(long, value_name = "TIME", value_parser = values::lifetime, help_heading = HEADING)]
    pub(super) lifetime: Option<u32>,
}

impl Access {
    pub(super) fn scopes(&self) -> Vec<String> {
        values::scopes(&self.scope)
    }

    pub(super) fn wanted(&self) -> Wanted {
        Wanted::AccessToken { scopes: self.scopes(), lifetime: self.lifetime }
    }
}

impl Request {
    fn wanted(&self) -> Wanted {
        match self.audience.clone() {
            Some(audience) => Wanted::IdToken { audience },
            None => self.access.wanted(),
        }
    }
}

impl Token {
    pub(crate) fn run(self) -> anyhow::Result<Outcome> {
        let Self { identity, request, format } =
            if self.format == Format::Terraform { self.with_query()? } else { self };
        let token = match block_on(async { identity.open().await?.token(&request.wanted()).await })?
        {
            Ok(token) => token,
            Err(failure) => return Ok(failure.print()),
        };
        let (secret, expires_at) = (token.secret.expose_secret(), expiry(&token));
        match format {
            Format::Text => print::data_verbatim(secret)?,
            Format::Json => {
                let expires_in = token.seconds_left();
                print::json(
                    &json!({"token": secret, "expires_at": expires_at, "expires_in": expires_in}),
                )?;
            }
            // Terraform takes nothing but strings.
            Format::Terraform => print::json(
                &json!({"status": "success", "token": secret, "expires_at": expires_at}),
            )?,
        }
        Ok(Outcome::Success)
    }

    /// Reads the data source's `query`, and parses it as further options.
    fn with_query(self) -> anyhow::Result<Self> {
        let text = match io::stdin().is_terminal() {
            true => String::new(),
            false => read_file_or_stdin(Path::new("-"))?,
        };
        if text.trim().is_empty() {
            return Ok(self);
        }
        let query: BTreeMap<String, Option<String>> = serde_json::from_str(&text)
            .ok()
            .context("the query on standard input must be a JSON object of strings")?;
        let command = Self::command();
        let options = command.get_arguments().filter_map(clap::Arg::get_long);
        let mut keys: Vec<String> = options.map(|option| option.replace('-', "_")).collect();
        keys.retain(|key| key != "format");
        keys.push("scopes".to_owned());

        let mut arguments: Vec<_> = env::args_os().skip_while(|word| word != "token").collect();
        for (key, value) in query {
            if !keys.contains(&key) {
                let hint = did_you_mean(&key, keys.iter().map(String::as_str));
                let hint = hint.as_deref().unwrap_or("its keys are the options, with `_` for `-`");
                bail!("the query has the unknown key `{key}`; {hint}");
            }
            if let Some(value) = value.filter(|value| !value.is_empty()) {
                arguments.push(format!("--{}={value}", key.replace('_', "-")).into());
            }
        }
        Self::try_parse_from(arguments).map_err(|error| {
            let message = error.to_string();
            let message = message.split("\n\n").next().unwrap_or_default();
            let words: Vec<&str> =
                message.trim_start_matches("error:").split_whitespace().collect();
            anyhow!("in the query: {}", words.join(" "))
        })
    }
}

pub(super) fn expiry(token: &federant_client::Token) -> String {
    token.expires.to_rfc3339_opts(SecondsFormat::Secs, true)
}
