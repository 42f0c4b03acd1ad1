//! What lies in what: projects in folders, buckets in projects, accounts in groups, pods in pools.

use federant_core::setup::{Cluster, GroupMembership, Placement, Service, Setting, UnknownValue};

use super::Draft;
use super::declared::Resource;
use super::full_names::is_full_name;
use super::resources::{block, entries_of, setting};
use crate::value::{Entry, Unknown, Value};

impl Draft {
    pub(super) fn project_placement(&mut self, resource: &Resource) {
        if let (Some(parent), Some(project)) = (parent_of(resource), resource.get("project_id")) {
            let child = self.project_name(project);
            self.place(&child, &parent);
        }
    }

    pub(super) fn folder(&mut self, resource: &Resource) {
        if let (Some(name), Some(parent)) = (resource.get("name"), resource.get("parent")) {
            self.place(name, parent);
        }
    }

    pub(super) fn bucket(&mut self, resource: &Resource) {
        if let (Some(name), Some(project)) = (resource.get("name"), resource.project()) {
            let parent = self.project_name(project);
            self.place(&within("projects/_/buckets", name), &parent);
        }
    }

    fn project_name(&mut self, project: &Value) -> Value {
        Value::text(format!("projects/{}", self.names.id_of(project)), &project.span)
    }

    fn place(&mut self, child: &Value, parent: &Value) {
        let (child, parent) = (self.full_name(child), self.full_name(parent));
        self.setup.placements.push(Placement { child, parent });
    }

    /// A state names a group by a number, which only the group's own resource turns into its email.
    pub(super) fn group(&mut self, resource: &Resource) {
        let Some(key) = key_of(resource, "group_key") else { return };
        let email = setting(&self.names.name(&key));
        if let Some(name) = resource.get("name").and_then(Value::as_str) {
            self.group_emails.insert(name.to_owned(), email);
        }
    }

    pub(super) fn membership(&mut self, resource: &Resource) {
        let member =
            key_of(resource, "preferred_member_key").or_else(|| key_of(resource, "member_key"));
        if let (Some(group), Some(member)) = (resource.get("group"), member) {
            let maybe_absent = resource.why_maybe_absent().or_else(|| expiry(resource));
            self.join_group(&group.after("groups/"), &member, maybe_absent);
        }
    }

    /// A `googleworkspace_group_member`, or a `googleworkspace_group_members` with a block for each.
    pub(super) fn workspace_members(&mut self, resource: &Resource) {
        let Some(group) = resource.get("group_id") else { return };
        if let Some(email) = resource.get("email") {
            self.join_group(group, email, resource.why_maybe_absent());
        }
        for entry in resource.get("members").map(entries_of).unwrap_or_default() {
            let Entry { value, maybe_absent, .. } = entry.within(resource.maybe_absent.as_ref());
            let maybe_absent = maybe_absent.map(|it| value.span.holding(it.to_model()));
            self.join_group(group, value.field("email").unwrap_or(&value), maybe_absent);
        }
    }

    fn join_group(&mut self, group: &Value, member: &Value, maybe_absent: Option<UnknownValue>) {
        let member = match self.names.account(member) {
            account if account.as_str().is_some() => account,
            _ => self.names.name(member),
        };
        let (group, member) = (setting(&self.names.name(group)), setting(&member));
        self.setup.group_memberships.push(GroupMembership { group, member, maybe_absent });
    }

    /// Gives each membership its group's email, once all groups have been seen.
    pub(super) fn name_groups(&mut self) {
        for GroupMembership { group, .. } in &mut self.setup.group_memberships {
            let Some(id) = group.known().filter(|id| !id.contains('@')) else { continue };
            let value = match self.group_emails.get(&format!("groups/{id}")) {
                Some(email) => email.value.clone(),
                None => {
                    let cause = format!("no input gives the email of the group `{id}`");
                    Err(Unknown::new(cause, "add the input that declares the group").to_model())
                }
            };
            *group = Setting { value, span: group.span.clone() };
        }
    }

    pub(super) fn cluster(&mut self, resource: &Resource) {
        let span = &resource.header;
        let (Some(project), Some(name)) = (resource.project(), resource.get("name")) else {
            return;
        };
        let project = Value::text(self.names.id_of(project), span);
        let configured = resource.get("workload_identity_config").and_then(block);
        let pool = match &configured {
            Some(unknown) if unknown.as_unknown().is_some() => unknown.clone(),
            Some(config) if let Some(pool) = config.field("workload_pool") => pool.clone(),
            Some(_) => return,
            None if resource
                .get("enable_autopilot")
                .is_none_or(|it| it.to_bool() == Some(false)) =>
            {
                let remedy = "if the pod runs there, add that block with `workload_pool`";
                return self.without_pool(resource, "has no `workload_identity_config`", remedy);
            }
            None => Value::formatted("{}.svc.id.goog", &[&project], span),
        };
        let anywhere = Value::text("-", span);
        let parts = [&project, resource.get("location").unwrap_or(&anywhere), name];
        let name = Value::formatted("projects/{}/locations/{}/clusters/{}", &parts, span);
        let [name, workload_pool] = [name, pool].map(|value| setting(&self.names.name(&value)));
        self.setup.clusters.push(Cluster { name, workload_pool });
    }

    pub(super) fn node_pool(&mut self, resource: &Resource) {
        let nodes = resource.get("node_config").and_then(block);
        let metadata = nodes.and_then(|nodes| block(nodes.field("workload_metadata_config")?));
        if metadata.as_ref().and_then(|it| it.field("mode")?.as_str()) == Some("GCE_METADATA") {
            let remedy = "if the pod runs there, set the mode to `GKE_METADATA`";
            self.without_pool(resource, "has the mode `GCE_METADATA`", remedy);
        }
    }

    fn without_pool(&mut self, resource: &Resource, fault: &str, remedy: &str) {
        let cause = format!("`{}` {fault}, so its pods act as their node", resource.address());
        let unknown = resource.header.holding(Unknown::new(cause, remedy).to_model());
        let project = resource.project().map(|project| self.names.id_of(project));
        self.setup.nodes_without_pool.extend(project.map(|project| (project, unknown)));
    }

    pub(super) fn service(&mut self, resource: &Resource) {
        if let (Some(project), Some(name)) = (resource.project(), resource.get("service")) {
            let (project, name) = (self.names.id_of(project), setting(name));
            self.setup.services.push(Service { project, name });
        }
    }
}

fn parent_of(project: &Resource) -> Option<Value> {
    match (project.get("folder_id"), project.get("org_id"), project.get("parent")) {
        (Some(folder), ..) => Some(within("folders", folder)),
        (_, Some(organization), _) => Some(within("organizations", organization)),
        // The older of gcloud's two forms is `{type: folder, id: N}`.
        (_, _, Some(parent)) if let Some(id) = parent.field("id") => {
            Some(within(&format!("{}s", parent.field("type")?.as_str()?), id))
        }
        (_, _, parent) => parent.cloned(),
    }
}

/// An id as a full name, unless it is one already.
pub(super) fn within(collection: &str, id: &Value) -> Value {
    if is_full_name(id) {
        id.clone()
    } else {
        Value::formatted(&format!("{collection}/{{}}"), &[id], &id.span)
    }
}

/// The `id` in a block such as `group_key`.
fn key_of(resource: &Resource, name: &str) -> Option<Value> {
    let key = entries_of(resource.get(name)?).into_iter().next()?.value;
    Some(key.field("id").cloned().unwrap_or(key))
}

/// Why a membership may have ended. A set-up is read without a clock.
fn expiry(membership: &Resource) -> Option<UnknownValue> {
    let roles = entries_of(membership.get("roles")?);
    let time = roles.iter().find_map(|role| {
        let detail = block(role.value.field("expiry_detail")?)?;
        detail.field("expire_time").filter(|time| !time.is_null()).cloned()
    })?;
    let unknown = Unknown::new("a group's membership has an expiry", "check whether it has passed");
    Some(time.span.holding(unknown.to_model()))
}
