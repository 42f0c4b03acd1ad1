//! What is read of one project, and what would help where that is refused.

use std::cell::RefCell;

use federant_core::model::Target;
use federant_core::names::{PoolName, is_number};
use federant_core::setup::Listing;
use federant_setup::{CONSTRAINTS, Lack, LiveProject, Unread};
use futures_util::future::{join, join_all, join4};
use serde_json::{Value, json};

use crate::api::{
    ASSETS, Call, Failure, Google, IAM, ORG_POLICIES, RESOURCES, SERVICES, with_conditions,
};
use crate::error::Error;

/// More accounts than this whose policies are refused are reported as one.
const MAX_NAMED_ACCOUNTS: usize = 5;

const PROVIDER_KINDS: [&str; 4] = ["oidc", "aws", "saml", "x509"];

const POOL_VIEWER: &str = "roles/iam.workloadIdentityPoolViewer";
const ACCOUNT_VIEWER: &str = "roles/iam.serviceAccountViewer";

struct Reader<'a> {
    google: &'a Google,
    id: String,
    /// `projects/ID`
    name: String,
    found: RefCell<LiveProject>,
}

/// `given` is the project's id or its number.
pub(crate) async fn read(google: &Google, given: &str) -> Result<LiveProject, Error> {
    let path = format!("v3/projects/{given}");
    let call = Call { api: RESOURCES, path, query: Vec::new(), body: None, project: given };
    let project = google.get(call).await;
    let stop = |cause| Err(Error(format!("cannot read gcp://{given}: {cause}")));
    let id = match &project {
        Ok(project) => text(project, "projectId").to_owned(),
        Err(Failure::Unauthenticated) => {
            return stop(format!("Google does not accept {}; log in again", google.login.origin));
        }
        Err(failure @ Failure::Unreachable { .. }) => return stop(failure.to_string()),
        Err(failure) if is_number(given) => {
            return stop(format!("{failure}; give the project's id in place of its number"));
        }
        Err(_) => given.to_owned(),
    };
    if id.is_empty() {
        return stop("the reply is not a project".to_owned());
    }
    let found = RefCell::new(LiveProject { id: id.clone(), ..LiveProject::default() });
    let reader = Reader { google, name: format!("projects/{id}"), id, found };
    let essentials = join(reader.pools(), reader.accounts());
    let others = join(reader.services(), reader.org_policies());
    join4(essentials, reader.hierarchy(project), reader.grants_on_resources(), others).await;

    // Replies come in any order.
    let mut found = reader.found.into_inner();
    found.unread.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(found)
}

impl Reader<'_> {
    async fn pools(&self) {
        let path = format!("v1/{}/locations/global/workloadIdentityPools", self.name);
        let pools = self.list_with_deleted(path, "workloadIdentityPools", 1000).await;
        let pools = match pools {
            Ok(pools) => pools,
            Err(failure) => {
                let name = format!("{}/pools", self.name);
                return self.lack(Lack::Providers, &name, "the pools", &failure, POOL_VIEWER);
            }
        };
        if join_all(pools.iter().map(|pool| self.pool(pool))).await.into_iter().all(|it| it) {
            self.found.borrow_mut().listings.push(Listing::Pools { project: self.id.clone() });
        }
    }

    /// Whether all its providers were read.
    async fn pool(&self, pool: &Value) -> bool {
        let Some((full_name, "")) = PoolName::split_from(text(pool, "name")) else { return true };
        // Whoever may not read the project still learns its number here.
        let project = json!({"projectId": self.id, "projectNumber": full_name.project()});
        let source = self.source(&self.name);
        self.found.borrow_mut().documents.entry(source).or_insert(format!("{project:#}"));
        // GKE's pool, and those of managed identities, have no providers.
        if full_name.id().ends_with(".id.goog") || text(pool, "mode").ends_with("TRUST_DOMAIN") {
            return true;
        }
        let name = format!("{}/pools/{}", self.name, full_name.id());
        if !self.add_unless_deleted(&name, pool) {
            return true;
        }
        let path = format!("v1/{full_name}/providers");
        let providers = self.list_with_deleted(path, "workloadIdentityPoolProviders", 100).await;
        let name = format!("{name}/providers");
        for provider in providers.iter().flatten() {
            let name = format!("{name}/{}", id_of(provider));
            if PROVIDER_KINDS.iter().any(|kind| provider.get(kind).is_some()) {
                self.add_unless_deleted(&name, provider);
            } else {
                self.found.borrow_mut().unread.push(Unread {
                    name: self.source(&name),
                    lack: Lack::Providers,
                    cause: format!("the provider `{}` is of an unknown kind", id_of(provider)),
                    remedy: "review it".to_owned(),
                });
            }
        }
        if let Err(failure) = &providers {
            let what = format!("the providers of the pool `{}`", full_name.id());
            self.lack(Lack::Providers, &name, &what, failure, POOL_VIEWER);
        }
        providers.is_ok()
    }

    fn add_unless_deleted(&self, name: &str, item: &Value) -> bool {
        let is_deleted = text(item, "state") == "DELETED";
        match is_deleted {
            false => self.add(name, item.clone()),
            true => self.found.borrow_mut().unread.push(Unread {
                name: self.source(name),
                lack: Lack::Other,
                cause: "it is deleted, and exchanges no tokens".to_owned(),
                remedy: "gcloud's `undelete` restores it within 30 days".to_owned(),
            }),
        }
        !is_deleted
    }

    async fn accounts(&self) {
        let name = format!("{}/serviceAccounts", self.name);
        let accounts = self.google.list(self.call(IAM, format!("v1/{name}")), "accounts", 100);
        let accounts = match accounts.await {
            Ok(accounts) => accounts,
            Err(failure) => {
                let (lack, what) = (Lack::AccountPolicy(None), "the service accounts");
                return self.lack(lack, &name, what, &failure, ACCOUNT_VIEWER);
            }
        };
        self.found.borrow_mut().listings.push(Listing::Accounts { project: self.id.clone() });
        let each = accounts.iter().map(|account| async {
            let email = text(account, "email");
            let name = format!("{name}/{email}");
            self.add(&name, account.clone());
            let (policy, keys) = join(self.account_policy(&name), self.keys(&name)).await;
            (policy.err().map(|failure| (email, failure)), keys.err())
        });
        let (policies, keys): (Vec<_>, Vec<_>) = join_all(each).await.into_iter().unzip();

        let refused: Vec<_> = policies.into_iter().flatten().collect();
        match refused.first() {
            Some((_, failure)) if refused.len() > MAX_NAMED_ACCOUNTS => {
                let what = format!("the policies of {} service accounts", refused.len());
                self.lack(Lack::AccountPolicy(None), &name, &what, failure, ACCOUNT_VIEWER);
            }
            _ => refused.iter().for_each(|(email, failure)| {
                let lack = Lack::AccountPolicy(Some((*email).to_owned()));
                let what = format!("the policy of `{email}`");
                self.lack(lack, &format!("{name}/{email}/policy"), &what, failure, ACCOUNT_VIEWER);
            }),
        }
        if let Some(failure) = keys.iter().flatten().next() {
            let (name, what) = (format!("{name}/keys"), "the keys of some service accounts");
            self.lack(Lack::Other, &name, what, failure, ACCOUNT_VIEWER);
        }
    }

    async fn account_policy(&self, account: &str) -> Result<(), Failure> {
        // This API alone takes the version in the query.
        let call = self.call(IAM, format!("v1/{account}:getIamPolicy")).posting(json!({}));
        let policy = self.google.get(call.with("options.requestedPolicyVersion", 3)).await?;
        self.add_policy(IAM, account, policy);
        Ok(())
    }

    async fn keys(&self, account: &str) -> Result<(), Failure> {
        let call = self.call(IAM, format!("v1/{account}/keys")).with("keyTypes", "USER_MANAGED");
        let reply = self.google.get(call).await?;
        for key in reply.get("keys").and_then(Value::as_array).into_iter().flatten() {
            self.add(&format!("{account}/keys/{}", id_of(key)), key.clone());
        }
        Ok(())
    }

    /// The project and all above it, each with its policies and its custom roles.
    async fn hierarchy(&self, project: Result<Value, Failure>) {
        let ancestors = match project {
            Ok(project) => {
                let parent = text(&project, "parent").to_owned();
                self.add(&self.name, project);
                self.ancestors(parent).await
            }
            Err(failure) => {
                let what = "the project, which may not exist, or what lies above it";
                self.lack(Lack::InheritedPolicy, &self.name, what, &failure, "roles/browser");
                Vec::new()
            }
        };
        for (folder, parent) in ancestors.iter().zip(ancestors.iter().skip(1)) {
            self.add(folder, json!({"name": folder, "parent": parent}));
        }
        let each = ancestors.iter().chain([&self.name]).map(|name| async move {
            join(self.policy(name), join(self.roles(name), self.deny_policies(name))).await;
        });
        join_all(each).await;
    }

    /// Nearest first. This one call needs no permission on the folders themselves.
    async fn ancestors(&self, parent: String) -> Vec<String> {
        if !Target::named(&parent).is_folder() {
            return Vec::from_iter(Some(parent).filter(|parent| !parent.is_empty()));
        }
        let call = self.call(RESOURCES, format!("v1/{}:getAncestry", self.name)).posting(json!({}));
        let reply = self.google.get(call).await.and_then(|reply| {
            let line = reply.get("ancestor").and_then(Value::as_array).into_iter().flatten();
            let ids = line.skip(1).filter_map(|ancestor| ancestor.get("resourceId"));
            let names: Vec<_> =
                ids.map(|it| format!("{}s/{}", text(it, "type"), text(it, "id"))).collect();
            match names.first() == Some(&parent) {
                true => Ok(names),
                false => Err(Failure::Other("the reply is not its ancestry".to_owned())),
            }
        });
        reply.unwrap_or_else(|failure| {
            let what = format!("what lies above `{parent}`");
            let name = format!("{}/ancestry", self.name);
            self.lack(Lack::InheritedPolicy, &name, &what, &failure, "roles/browser");
            vec![parent]
        })
    }

    async fn policy(&self, owner: &str) {
        let call = self.call(RESOURCES, format!("v3/{owner}:getIamPolicy"));
        match self.google.get(call.posting(with_conditions())).await {
            Ok(policy) => self.add_policy(RESOURCES, owner, policy),
            Err(failure) => {
                let (name, what) = (format!("{owner}/policy"), format!("the policy of `{owner}`"));
                let role = "roles/iam.securityReviewer";
                self.lack(Lack::InheritedPolicy, &name, &what, &failure, role);
            }
        }
    }

    /// A role that is not read is unknown wherever a binding names it.
    async fn roles(&self, owner: &str) {
        if Target::named(owner).is_folder() {
            return;
        }
        let name = format!("{owner}/roles");
        let call = self.call(IAM, format!("v1/{name}")).with("view", "FULL");
        let roles = self.google.list(call.with("showDeleted", true), "roles", 1000).await;
        for mut role in roles.iter().flatten().cloned() {
            let grants_nothing =
                role.get("deleted") == Some(&json!(true)) || text(&role, "stage") == "DISABLED";
            if let Some(fields) = role.as_object_mut()
                && (grants_nothing || !fields.contains_key("includedPermissions"))
            {
                fields.insert("includedPermissions".to_owned(), json!([]));
            }
            self.add(&format!("{name}/{}", id_of(&role)), role);
        }
        if let Err(failure) = roles {
            let what = format!("the custom roles of `{owner}`");
            self.lack(Lack::Other, &name, &what, &failure, "roles/iam.roleViewer");
        }
    }

    async fn deny_policies(&self, owner: &str) {
        let name = format!("{owner}/denypolicies");
        let point = format!("cloudresourcemanager.googleapis.com/{owner}").replace('/', "%2F");
        let path = format!("v2/policies/{point}/denypolicies");
        let read = async {
            // The list leaves out the rules.
            for listed in self.google.list(self.call(IAM, path.clone()), "policies", 1000).await? {
                let id = id_of(&listed);
                let policy = self.google.get(self.call(IAM, format!("{path}/{id}"))).await?;
                self.add(&format!("{name}/{id}"), policy);
            }
            Ok(())
        };
        if let Err(failure) = read.await {
            let what = format!("the deny policies of `{owner}`, which may refuse what is allowed");
            self.lack(Lack::Other, &name, &what, &failure, "roles/iam.denyReviewer");
        }
    }

    /// The policies of buckets, secrets and the like, which no other call lists.
    async fn grants_on_resources(&self) {
        let call = self.call(ASSETS, format!("v1/{}:searchAllIamPolicies", self.name));
        let results = self.google.list(call, "results", 500).await;
        for result in results.iter().flatten() {
            let name = text(result, "resource").trim_start_matches('/');
            // The search may be hours behind the calls that have read these.
            let is_read = name.starts_with("cloudresourcemanager.googleapis.com/")
                || (name.starts_with("iam.googleapis.com/") && name.contains("/serviceAccounts/"));
            if !is_read {
                self.add(&format!("{}/{name}/policy", self.name), result.clone());
            }
        }
        if let Err(failure) = results {
            let name = format!("{}/assets", self.name);
            let what = "the policies of buckets, secrets and other resources";
            self.lack(Lack::ResourcePolicies, &name, what, &failure, "roles/cloudasset.viewer");
        }
    }

    async fn services(&self) {
        let name = format!("{}/services", self.name);
        let call = self.call(SERVICES, format!("v1/{name}")).with("filter", "state:ENABLED");
        // Each service would come with its whole configuration.
        let call = call.with("fields", "services(name,state),nextPageToken");
        match self.google.list(call, "services", 200).await {
            Ok(services) => {
                self.add(&name, services.into());
                let listing = Listing::Services { project: self.id.clone() };
                self.found.borrow_mut().listings.push(listing);
            }
            Err(failure) => {
                let role = "roles/serviceusage.serviceUsageViewer";
                self.lack(Lack::Other, &name, "the enabled APIs", &failure, role);
            }
        }
    }

    async fn org_policies(&self) {
        let name = format!("{}/policies", self.name);
        let each = CONSTRAINTS.map(|constraint| {
            let name = format!("{name}/{constraint}");
            async move {
                let call = self.call(ORG_POLICIES, format!("v2/{name}:getEffectivePolicy"));
                let policy = self.google.get(call).await?;
                if restricts(&policy) {
                    self.add(&name, policy);
                }
                Ok(())
            }
        });
        if let Some(failure) = join_all(each).await.into_iter().find_map(Result::<_, Failure>::err)
        {
            let (what, role) = ("the organization policies", "roles/orgpolicy.policyViewer");
            self.lack(Lack::Other, &name, what, &failure, role);
        }
    }

    async fn list_with_deleted(
        &self,
        path: String,
        key: &str,
        page_size: usize,
    ) -> Result<Vec<Value>, Failure> {
        self.google.list(self.call(IAM, path).with("showDeleted", true), key, page_size).await
    }

    fn call(&self, api: &'static str, path: String) -> Call<'_> {
        Call { api, path, query: Vec::new(), body: None, project: &self.id }
    }

    /// A policy does not say whose it is, so it takes the form that Cloud Asset gives it.
    fn add_policy(&self, api: &str, owner: &str, policy: Value) {
        let resource = format!("//{api}.googleapis.com/{owner}");
        self.add(&format!("{owner}/policy"), json!({"resource": resource, "policy": policy}));
    }

    fn add(&self, name: &str, document: Value) {
        self.found.borrow_mut().documents.insert(self.source(name), format!("{document:#}"));
    }

    /// `role` is the narrowest that may read `what`.
    fn lack(&self, lack: Lack, name: &str, what: &str, failure: &Failure, role: &str) {
        let owner = name.split('/').take(2).collect::<Vec<_>>().join("/");
        let remedy = match failure {
            Failure::Denied => format!("ask for `{role}` on `{owner}`"),
            Failure::Disabled { api, project } => format!(
                "run `gcloud services enable {api}.googleapis.com --project {project}`; reading \
                 also takes `{role}`"
            ),
            Failure::Unauthenticated => "log in again".to_owned(),
            Failure::Throttled => "run again in a minute".to_owned(),
            _ => format!("run again, with `{role}` on `{owner}`"),
        };
        let cause = format!("cannot read {what}: {failure}");
        let unread = Unread { name: self.source(name), lack, cause, remedy };
        self.found.borrow_mut().unread.push(unread);
    }

    /// What messages call it in place of a file, such as `gcp://acme/pools/ci` or `gcp://folders/12`.
    fn source(&self, name: &str) -> String {
        format!("gcp://{}", name.strip_prefix("projects/").unwrap_or(name))
    }
}

/// Google gives an effective policy even where nobody has set one.
fn restricts(policy: &Value) -> bool {
    let mut rules = policy.pointer("/spec/rules").and_then(Value::as_array).into_iter().flatten();
    let is_set = |rule: &Value, flag| rule.get(flag) == Some(&json!(true));
    rules.any(|rule| {
        is_set(rule, "enforce") || is_set(rule, "denyAll") || rule.get("values").is_some()
    })
}

fn text<'a>(item: &'a Value, field: &str) -> &'a str {
    item.get(field).and_then(Value::as_str).unwrap_or_default()
}

fn id_of(item: &Value) -> &str {
    text(item, "name").rsplit('/').next().unwrap_or_default()
}
