//! The command line: arguments, printing, and the wiring between the crates.

mod child;
mod commands;
mod inputs;
mod print;
mod progress;
mod signals;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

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
    #[command(flatten)]
    Diagnose(diagnose::Command),
    #[command(flatten)]
    Prove(prove::Command),
    #[command(flatten)]
    Export(export::Command),
    /// Run the broker: exchange workloads' credentials for Google's tokens
    Serve(Box<serve::Serve>),
    /// Print a new key for FEDERANT_TOKEN_KEYS
    Keygen,
    #[command(flatten)]
    Client(client::Command),
    #[cfg(feature = "emulator")]
    #[command(flatten)]
    Emulator(commands::emulator::Command),
    #[command(flatten)]
    Manual(manual::Command),
}

fn main() -> ExitCode {
    let outcome = match Cli::parse().command {
        Command::Init(command) => command.run(),
        Command::Diagnose(command) => command.run(),
        Command::Prove(command) => command.run(),
        Command::Export(command) => command.run(),
        Command::Serve(command) => command.run(),
        Command::Keygen => serve::keygen(),
        Command::Client(command) => command.run(),
        #[cfg(feature = "emulator")]
        Command::Emulator(command) => command.run(),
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
