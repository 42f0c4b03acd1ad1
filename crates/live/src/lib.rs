//! Reads a live project with the user's own credentials. No call changes anything.
//!
//! The replies go to [`federant_setup`] as they came, so they mean what gcloud's exports mean.

mod api;
mod error;
mod login;
mod project;

use federant_setup::LiveProject;
use futures_util::future::try_join_all;

use api::Google;
pub use error::Error;

/// The projects that an input such as `gcp://acme-prod,acme-ci` names. `None` for any other input.
pub fn projects_in(input: &str) -> Option<Result<Vec<&str>, Error>> {
    let names: Vec<_> = input.strip_prefix("gcp://")?.trim_end_matches('/').split(',').collect();
    // The ids of old projects start with a domain and a colon.
    let is_allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || "-.:".contains(c);
    let is_name = |name: &&str| {
        name.starts_with(|c: char| c.is_ascii_alphanumeric()) && name.chars().all(is_allowed)
    };
    let advice = "write a project's id or number after `gcp://`, as in `gcp://acme-prod`";
    Some(if names.iter().all(is_name) { Ok(names) } else { Err(Error(advice.to_owned())) })
}

/// Reads the projects side by side. `progress` gets the number of calls that have been answered.
pub fn fetch(projects: &[&str], progress: fn(usize)) -> Result<Vec<LiveProject>, Error> {
    let cannot_start = |error| Error(format!("cannot start a thread: {error}"));
    let work = || {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(cannot_start)?;
        let read = runtime.block_on(async {
            let google = Google::new(login::find().await?, progress)?;
            try_join_all(projects.iter().map(|name| project::read(&google, name))).await
        });
        // A name lookup that has timed out may still be running.
        runtime.shutdown_background();
        read
    };
    // The caller may be inside a runtime of its own, where no other can run.
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().spawn_scoped(scope, work).map_err(cannot_start)?;
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}
