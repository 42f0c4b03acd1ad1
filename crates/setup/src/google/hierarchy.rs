//! What lies in what: projects in folders, buckets in projects, accounts in groups, pods in pools.

use federant_core::setup::{Cluster, GroupMembership, Placement, Service, Setting, UnknownValue};

use super::Draft;
use super::declared::Resource;
use super::full_names::is_full_name;
use super::resources::{block, entries_of, setting};
use crate::value::{Entry, Unknown, Value};

impl Draft {
    pub(super) fn project_placement(&mut self, resource: &Resource) -> Option<()> {
        let parent =
            match (resource.get("folder_id"), resource.get("org_id"), resource.get("parent")) {
                (Some(folder), ..) => within("folders", folder),
                (_, Some(organization), _) => within("organizations", organization),
                // The older of gcloud's two forms is `{type: folder, id: N}`.
                (_, _, Some(parent)) if let Some(id) = parent.field("id") => {
                    within(&format!("{}s", parent.field("type")?.as_str()?), id)
                }
                (_, _, parent) => parent?.clone(),
            };
        let project = resource.get("project_id")?;
        let child = Value::text(format!("projects/{}", self.names.id_of(project)), &project.span);
        self.place(&child, &parent)
    }

    pub(super) fn folder(&mut self, resource: &Resource) -> Option<()> {
        self.place(resource.get("name")?, resource.get("parent")?)
    }

    pub(super) fn bucket(&mut self, resource: &Resource) -> Option<()> {
        let project = resource.project()?;
        let parent = Value::text(format!("projects/{}", self.names.id_of(project)), &project.span);
        self.place(&within("projects/_/buckets", resource.get("name")?), &parent)
    }

    fn place(&mut self, child: &Value, parent: &Value) -> Option<()> {
        let (child, parent) = (self.full_name(child), self.full_name(parent));
        self.setup.placements.push(Placement { child, parent });
        Some(())
    }

    /// A state names a group by a number, which only the group's own resource turns into its email.
    pub(super) fn group(&mut self, resource: &Resource) -> Option<()> {
        let email = setting(&self.names.name(&key_of(resource, "group_key")?));
        self.group_emails.insert(resource.get("name")?.as_str()?.to_owned(), email);
        Some(())
    }

    pub(super) fn membership(&mut self, resource: &Resource) -> Option<()> {
        let member =
            key_of(resource, "preferred_member_key").or_else(|| key_of(resource, "member_key"))?;
        let group = resource.get("group")?.after("groups/");
        self.join_group(&group, &member, resource.why_maybe_absent().or_else(|| expiry(resource)));
        Some(())
    }

    /// A `googleworkspace_group_member`, or a `googleworkspace_group_members` with a block for each.
    pub(super) fn workspace_members(&mut self, resource: &Resource) -> Option<()> {
        let group = resource.get("group_id")?;
        if let Some(email) = resource.get("email") {
            self.join_group(group, email, resource.why_maybe_absent());
        }
        for entry in entries_of(resource.get("members")?) {
            let Entry { value, maybe_absent, .. } = entry.within(resource.maybe_absent.as_ref());
            let maybe_absent = maybe_absent.map(|it| value.span.holding(it.to_model()));
            self.join_group(group, value.field("email").unwrap_or(&value), maybe_absent);
        }
        Some(())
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

    pub(super) fn cluster(&mut self, resource: &Resource) -> Option<()> {
        let span = &resource.header;
        let project = Value::text(self.names.id_of(resource.project()?), span);
        let configured = resource.get("workload_identity_config").and_then(block);
        let pool = match &configured {
            Some(unknown) if unknown.as_unknown().is_some() => unknown.clone(),
            Some(config) => config.field("workload_pool")?.clone(),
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
        let parts =
            [&project, resource.get("location").unwrap_or(&anywhere), resource.get("name")?];
        let name = Value::formatted("projects/{}/locations/{}/clusters/{}", &parts, span);
        let [name, workload_pool] = [name, pool].map(|value| setting(&self.names.name(&value)));
        self.setup.clusters.push(Cluster { name, workload_pool });
        Some(())
    }

    pub(super) fn node_pool(&mut self, resource: &Resource) -> Option<()> {
        let nodes = block(resource.get("node_config")?)?;
        let metadata = block(nodes.field("workload_metadata_config")?)?;
        if metadata.field("mode")?.as_str()? != "GCE_METADATA" {
            return None;
        }
        let remedy = "if the pod runs there, set the mode to `GKE_METADATA`";
        self.without_pool(resource, "has the mode `GCE_METADATA`", remedy)
    }

    fn without_pool(&mut self, resource: &Resource, fault: &str, remedy: &str) -> Option<()> {
        let cause = format!("`{}` {fault}, so its pods act as their node", resource.address());
        let unknown = resource.header.holding(Unknown::new(cause, remedy).to_model());
        self.setup.nodes_without_pool.push((self.names.id_of(resource.project()?), unknown));
        Some(())
    }

    pub(super) fn service(&mut self, resource: &Resource) -> Option<()> {
        let (project, name) =
            (self.names.id_of(resource.project()?), setting(resource.get("service")?));
        self.setup.services.push(Service { project, name });
        Some(())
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
