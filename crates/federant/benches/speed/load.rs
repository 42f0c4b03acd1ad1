//! Drives a server over kept-alive connections, and reads what that cost it from `/proc`.

use std::sync::{Arc, Mutex};

use federant_testkit::pki;
use reqwest::{Certificate, Client, ClientBuilder, Request};

const CONNECTIONS: usize = 16;

pub(crate) fn client() -> Client {
    client_builder().build().unwrap()
}

pub(crate) fn client_builder() -> ClientBuilder {
    let authority = Certificate::from_pem(pki::authority_pem().as_bytes()).unwrap();
    Client::builder().no_proxy().tls_certs_only([authority])
}

/// The same requests to one process, round after round.
pub(crate) struct Load {
    pub(crate) process: u32,
    pub(crate) requests: Vec<Request>,
    pub(crate) status: u16,
}

impl Load {
    /// Sends every request once, and returns the server's CPU time for each, in microseconds.
    pub(crate) fn round(&self) -> f64 {
        self.round_with(client())
    }

    pub(crate) fn round_with(&self, client: Client) -> f64 {
        let requests = self.requests.iter().map(|request| request.try_clone().unwrap());
        let queue = Arc::new(Mutex::new(requests.collect::<Vec<_>>()));
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let (status, before) = (self.status, cpu_microseconds(self.process));
        runtime.block_on(async {
            let connection = |_| {
                let (client, queue) = (client.clone(), Arc::clone(&queue));
                async move {
                    while let Some(request) = { queue.lock().unwrap().pop() } {
                        let response = client.execute(request).await.unwrap();
                        let (actual, body) = (response.status(), response.text().await.unwrap());
                        assert_eq!(actual, status, "{body}");
                    }
                }
            };
            (0..CONNECTIONS).map(connection).collect::<tokio::task::JoinSet<_>>().join_all().await;
        });
        (cpu_microseconds(self.process) - before) / self.requests.len() as f64
    }
}

/// The median cost of each load. The rounds take turns, so that noise falls on all alike.
pub(crate) fn costs(loads: &[&Load]) -> Vec<f64> {
    costs_by(loads, |load| load.round())
}

pub(crate) fn costs_by<T>(loads: &[T], cost: impl Fn(&T) -> f64) -> Vec<f64> {
    const ROUNDS: usize = 9;
    let round = || loads.iter().map(&cost).collect::<Vec<_>>();
    let _warm_up = round();
    let rounds: Vec<Vec<f64>> = (0..ROUNDS).map(|_| round()).collect();
    (0..loads.len())
        .map(|load| crate::median(rounds.iter().map(|round| round[load]).collect()))
        .collect()
}

/// User and system time, of all threads.
fn cpu_microseconds(process: u32) -> f64 {
    let threads = std::fs::read_dir(format!("/proc/{process}/task")).unwrap();
    let lines = threads.filter_map(|thread| {
        std::fs::read_to_string(thread.unwrap().path().join("schedstat")).ok()
    });
    lines.map(|line| line.split(' ').next().unwrap().parse::<f64>().unwrap() / 1e3).sum()
}

pub(crate) fn peak_mebibytes(process: u32) -> f64 {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).unwrap();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    peak.trim().trim_end_matches(" kB").parse::<f64>().unwrap() / 1024.0
}
