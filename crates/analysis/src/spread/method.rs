//! The documented ways to become another account, or to grant oneself more.

/// In the order in which they are preferred for telling a route.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Method {
    CreateToken,
    Sign,
    CreateKey,
    SetAccountPolicy,
    RunCode,
    Delegate,
    SetPolicy,
    EditRole,
    EditPool,
    StartBuild,
    CreatePod,
}

pub(super) const ACT_AS: &str = "iam.serviceAccounts.actAs";
pub(super) const SET_ACCOUNT_POLICY: &str = "iam.serviceAccounts.setIamPolicy";
pub(super) const UPDATE_ROLE: &str = "iam.roles.update";
pub(super) const CREATE_POD: &str = "container.pods.create";

/// Permissions on an account that let their holder act as it.
pub(super) const ON_ACCOUNTS: [(&str, Method); 7] = [
    ("iam.serviceAccounts.getAccessToken", Method::CreateToken),
    ("iam.serviceAccounts.signJwt", Method::Sign),
    ("iam.serviceAccounts.signBlob", Method::Sign),
    ("iam.serviceAccountKeys.create", Method::CreateKey),
    (SET_ACCOUNT_POLICY, Method::SetAccountPolicy),
    (ACT_AS, Method::RunCode),
    ("iam.serviceAccounts.implicitDelegation", Method::Delegate),
];

/// For a project, a folder and an organization. Each also counts on those above.
pub(super) const SET_POLICY: [&str; 3] = [
    "resourcemanager.projects.setIamPolicy",
    "resourcemanager.folders.setIamPolicy",
    "resourcemanager.organizations.setIamPolicy",
];

/// Whoever adds or changes a provider can pass as any identity of its pool.
pub(super) const EDIT_POOL: [&str; 4] = [
    "iam.googleapis.com/workloadIdentityPoolProviders.update",
    "iam.googleapis.com/workloadIdentityPoolProviders.create",
    "iam.googleapis.com/workloadIdentityPoolProviders.undelete",
    "iam.googleapis.com/workloadIdentityPools.update",
];

/// With `actAs` on an account, each of these runs code or sends requests as it. Some also work when
/// they are held on one existing resource, whose Terraform type starts as shown.
pub(super) const RUN_CODE: [(&str, Option<&str>); 22] = [
    ("run.services.update", Some("google_cloud_run")),
    ("run.jobs.update", Some("google_cloud_run")),
    ("cloudfunctions.functions.update", Some("google_cloudfunctions")),
    ("compute.instances.setServiceAccount", Some("google_compute_instance")),
    ("compute.instances.setMetadata", Some("google_compute_instance")),
    ("aiplatform.customJobs.create", None),
    ("appengine.versions.create", None),
    ("batch.jobs.create", None),
    ("cloudbuild.builds.create", None),
    ("cloudfunctions.functions.create", None),
    ("cloudscheduler.jobs.create", None),
    ("cloudtasks.tasks.create", None),
    ("composer.environments.create", None),
    ("compute.instances.create", None),
    ("config.deployments.create", None),
    ("container.clusters.create", None),
    ("dataflow.jobs.create", None),
    ("dataproc.clusters.create", None),
    ("notebooks.instances.create", None),
    ("run.jobs.create", None),
    ("run.services.create", None),
    ("workflows.workflows.create", None),
];

/// These need no `actAs`: they run as the account `NUMBER@DOMAIN` of their project.
pub(super) const START_BUILD: [(&str, &str); 2] = [
    ("cloudbuild.builds.create", "cloudbuild.gserviceaccount.com"),
    ("deploymentmanager.deployments.create", "cloudservices.gserviceaccount.com"),
];

impl Method {
    /// What its user does, up to the name of whatever it leads to.
    pub(super) fn verb(self) -> &'static str {
        match self {
            Self::CreateToken => "create tokens for",
            Self::Sign => "sign as",
            Self::CreateKey => "create a key for",
            Self::SetAccountPolicy => "grant itself the tokens of",
            Self::RunCode => "run code as",
            Self::Delegate => "delegate through",
            Self::SetPolicy => "grant itself any role on",
            Self::EditRole => "edit a custom role that it holds on",
            Self::EditPool => "edit the providers of",
            Self::StartBuild => "run builds or deployments as",
            Self::CreatePod => "start pods as",
        }
    }
}
