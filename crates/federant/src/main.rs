//! The command line: arguments, printing, and the wiring between the crates.

mod child;
mod commands;
mod inputs;
mod print;
mod progress;
mod signals;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

#[cfg(feature = "emulator")]
use commands::emulator;
use commands::{Outcome, client, diagnose, export, init, manual, prove, serve};

// The analyser spends two fifths of its time in glibc's allocator, and static builds would get musl's.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Keyless access to Google Cloud: a broker, an analyser, a client and an emulator for Workload
/// Identity Federation.
#[derive(Parser)]
#[command(
    version,
    after_help = "Exit codes: 0 allowed or clean, 1 refused, wider or in error, \
                  2 bad usage or unreadable input, 3 unknown."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

// With `defer`, only the command that runs has its arguments built.
#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// Write a set-up that needs no key, with its pipeline and its tests
    Init(Box<init::Init>),
    /// Say whether a request is allowed, why, and what the narrowest fix is
    Explain(Box<diagnose::Explain>),
    /// Check that a list of requests is allowed or refused as it should be
    Test(Box<diagnose::Test>),
    /// Find what lets strangers in, and what cannot work
    Check(Box<prove::Check>),
    /// Say who can reach each service account and resource
    Who(Box<prove::Who>),
    /// Prove a change to be the same, narrower or wider
    Diff(Box<prove::Diff>),
    /// Write who can get in, and the findings, as one HTML page
    Report(Box<prove::Report>),
    /// Write a set-up as a federant.yaml for `serve`
    ///
    /// It refuses, with exit code 3, if access would rest on an assumption, an unknown value or a
    /// module that is not on disk.
    Export(Box<export::Export>),
    /// Run the broker: exchange workloads' credentials for Google's tokens
    Serve(Box<serve::Serve>),
    /// Print a new key for FEDERANT_TOKEN_KEYS
    Keygen,
    /// Print a Google access token or ID token for this workload
    Token(Box<client::Token>),
    /// Run a command with Google credentials that keep refreshing
    Exec(Box<client::Exec>),
    /// Supply this workload's own token to Google's libraries, as their executable source
    SubjectToken(Box<client::SubjectToken>),
    /// Write a credential file, as gcloud's create-cred-config does
    CredentialConfig(Box<client::CredentialConfig>),
    /// Authenticate the later steps of a GitHub Actions job
    GithubLogin(Box<client::Login>),
    /// Stand in for Google's token and admin APIs on this machine, with no cloud account
    #[cfg(feature = "emulator")]
    Emulate(Box<emulator::Emulate>),
    /// Print a made-up credential that the emulator accepts
    #[cfg(feature = "emulator")]
    Mint(Box<emulator::Mint>),
    #[command(hide = true)]
    #[cfg(feature = "emulator")]
    EmulateTerraform(emulator::Terraform),
    #[command(flatten)]
    Manual(manual::Command),
}

fn main() -> ExitCode {
    let outcome = match Cli::parse().command {
        Command::Init(command) => command.run(),
        Command::Explain(command) => command.run(),
        Command::Test(command) => command.run(),
        Command::Check(command) => command.run(),
        Command::Who(command) => command.run(),
        Command::Diff(command) => command.run(),
        Command::Report(command) => command.run(),
        Command::Export(command) => command.run(),
        Command::Serve(command) => command.run(),
        Command::Keygen => serve::keygen(),
        Command::Token(command) => command.run(),
        Command::Exec(command) => command.run(),
        Command::SubjectToken(command) => command.run(),
        Command::CredentialConfig(command) => command.run(),
        Command::GithubLogin(command) => command.run(),
        #[cfg(feature = "emulator")]
        Command::Emulate(command) => command.run().map_err(emulator::with_lines),
        #[cfg(feature = "emulator")]
        Command::Mint(command) => command.run().map_err(emulator::with_lines),
        #[cfg(feature = "emulator")]
        Command::EmulateTerraform(command) => command.run().map_err(emulator::with_lines),
        Command::Manual(command) => command.run(Cli::command()),
    };
    progress::end();
    outcome
        .unwrap_or_else(|error| {
            print::error(&error);
            Outcome::BadInput
        })
        .into()
}
