//! What the client commands need of the machine.

/// Runs a few calls in a row, which need no threads.
pub(super) fn block_on<T>(calls: impl Future<Output = T>) -> std::io::Result<T> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let outcome = runtime.block_on(calls);
    // A name lookup that has timed out may still be running.
    runtime.shutdown_background();
    Ok(outcome)
}

/// Text that nobody can guess.
pub(super) fn random_hex<const BYTES: usize>() -> anyhow::Result<String> {
    let mut bytes = [0; BYTES];
    getrandom::fill(&mut bytes).map_err(|error| anyhow::anyhow!("no random numbers: {error}"))?;
    Ok(const_hex::encode(bytes))
}
