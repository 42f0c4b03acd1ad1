//! Prometheus metrics. Every label's values come from the code or from the set-up, never a caller.

use http::header::{CONTENT_TYPE, HeaderValue};
use prometheus_client::encoding::text::encode;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

use federant_core::wire::iam::ApiError;

use crate::audit::{Observer, Outcome, Record};
use crate::server::{self, Handler, Peer, Request, Response};

#[derive(Clone, Debug, Hash, PartialEq, Eq, prometheus_client::encoding::EncodeLabelSet)]
struct RequestLabels {
    call: &'static str,
    outcome: &'static str,
    stage: &'static str,
    provider: String,
}

type Durations = Family<[(&'static str, &'static str); 1], Histogram, fn() -> Histogram>;

pub struct Metrics {
    registry: Registry,
    requests: Family<RequestLabels, Counter>,
    durations: Durations,
    reload_failing: Gauge,
}

impl Default for Metrics {
    fn default() -> Self {
        let requests = Family::default();
        // From 100 microseconds, a local exchange, to 26 seconds, past every time limit.
        let durations =
            Durations::new_with_constructor(|| Histogram::new(exponential_buckets(1e-4, 4.0, 10)));
        let reload_failing = Gauge::default();
        let mut registry = Registry::with_prefix("federant");
        registry.register("requests", "Requests for a token", requests.clone());
        registry.register(
            "request_duration_seconds",
            "Time to decide a request",
            durations.clone(),
        );
        registry.register(
            "reload_failing",
            "Watched inputs whose last edit was not taken",
            reload_failing.clone(),
        );
        Self { registry, requests, durations, reload_failing }
    }
}

impl Metrics {
    pub fn set_reload_failing(&self, inputs: usize) {
        self.reload_failing.set(inputs.try_into().unwrap_or(i64::MAX));
    }
}

impl Observer for Metrics {
    fn observe(&self, record: &Record) {
        let labels = RequestLabels {
            call: record.call,
            outcome: record.outcome.name(),
            stage: match record.outcome {
                Outcome::Refused { stage, .. } => stage.name(),
                _ => "",
            },
            provider: record.provider.as_ref().map(ToString::to_string).unwrap_or_default(),
        };
        self.requests.get_or_create(&labels).inc();
        self.durations
            .get_or_create(&[("call", record.call)])
            .observe(record.started.elapsed().as_secs_f64());
    }
}

impl Handler for Metrics {
    async fn respond(&self, request: Request, _: &Peer) -> Response {
        let mut text = String::new();
        if request.uri().path() != "/metrics" || encode(&mut text, &self.registry).is_err() {
            return server::api_error(&ApiError::not_found("Metrics are at /metrics."));
        }
        let mut response = Response::new(text.into());
        let format =
            HeaderValue::from_static("application/openmetrics-text; version=1.0.0; charset=utf-8");
        response.headers_mut().insert(CONTENT_TYPE, format);
        response
    }
}
