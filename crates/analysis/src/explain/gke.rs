//! A pod on GKE. Its pool has no provider to write: Google maps each Kubernetes account itself.

use std::collections::BTreeSet;

use federant_core::issuers::KUBERNETES;
use federant_core::model::Pod;
use federant_core::{Model, Stage};
use serde_json::Value;

use super::answer::{Diagnosis, Step};
use super::query::Query;

const POOL_SUFFIX: &str = ".id.goog";
const CLUSTERS: &str = "https://container.googleapis.com/v1/";

/// The pool in `PROJECT.svc.id.goog`, or in a longer name that holds it.
pub(super) fn pool_in(name: &str) -> Option<&str> {
    name.split(['/', ':']).find(|segment| segment.ends_with(POOL_SUFFIX))
}

/// The pools of the declared clusters or, if there is none, those that members name. With the
/// issuer of a declared cluster, only its pool.
pub(super) fn pools(model: &Model, issuer: Option<&str>) -> BTreeSet<String> {
    let name = issuer.and_then(|issuer| issuer.strip_prefix(CLUSTERS));
    let mut clusters: Vec<_> = model.setup().clusters.iter().collect();
    if let Some(name) = name {
        clusters.retain(|cluster| cluster.name.known().is_some_and(|it| it == name));
        if let (None, ["projects", project, ..]) =
            (clusters.first(), &name.split('/').collect::<Vec<_>>()[..])
        {
            return [format!("{project}.svc{POOL_SUFFIX}")].into();
        }
    }
    if !clusters.is_empty() {
        return clusters.iter().filter_map(|it| it.workload_pool.known().cloned()).collect();
    }
    model.bound_gke_pools().map(|member| member.pool.clone()).collect()
}

/// Whether the set-up declares a cluster that uses the pool, or binds some of its pods.
pub(super) fn is_own(model: &Model, pool: &str) -> bool {
    pools(model, None).contains(pool) || model.bound_gke_pools().any(|member| member.pool == pool)
}

/// The pod that the claims describe. A made-up one has no UID, and runs in the pool's only cluster.
pub(super) fn pod(query: &Query<'_>, pool: &str) -> Option<Pod> {
    let claims = query.claims;
    let (namespace, service_account) = (
        KUBERNETES.name_in(KUBERNETES.owner, claims)?,
        KUBERNETES.name_in(KUBERNETES.workload, claims)?,
    );
    let uid =
        claims.get("kubernetes.io").and_then(|it| it.pointer("/serviceaccount/uid")?.as_str());
    let uid = uid.filter(|uid| query.made_up.iter().all(|(_, value)| value != uid));
    let clusters = query.model.setup().clusters.iter();
    let mut clusters = clusters.filter(|it| it.workload_pool.known().is_some_and(|it| it == pool));
    let only = clusters.next().filter(|_| clusters.next().is_none());
    let cluster = match claims.get("iss").and_then(Value::as_str) {
        Some(issuer) if issuer.starts_with(CLUSTERS) => Some(issuer.to_owned()),
        _ => only.and_then(|only| Some(format!("{CLUSTERS}{}", only.name.known()?))),
    };
    Some(Pod {
        pool: pool.to_owned(),
        namespace,
        service_account,
        uid: uid.map(str::to_owned),
        cluster,
    })
}

/// The stages between the provider and the binding, which GKE runs with no settings.
pub(super) fn steps(query: &Query<'_>, pod: &Pod) -> [Step; 3] {
    let mut without_pool = query.model.setup().nodes_without_pool.iter();
    let unknown = (without_pool.find(|(id, _)| pod.pool == format!("{id}.svc{POOL_SUFFIX}")))
        .map(|(_, why)| Diagnosis::unknown("whether the pod gets a token of this pool", why));
    let values = [("namespace", &pod.namespace), ("service account", &pod.service_account)];
    let values = values.into_iter().chain(pod.cluster.iter().map(|cluster| ("cluster", cluster)));
    let passed = "taken to come from a cluster that uses this pool";
    [
        Step::new(Stage::Credential, passed, Vec::from_iter(unknown)),
        Step::passed(Stage::Mapping, "the pod is known by")
            .showing(values.map(|(name, value)| (name.to_owned(), value.clone()))),
        Step::passed(Stage::Condition, "there is none"),
    ]
}
