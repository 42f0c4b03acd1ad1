//! The policies of the state, and what lies under what.

use federant_core::model::Target;
use federant_core::setup::{Binding, Placement, Resource, Setting};
use federant_core::source::Span;

use super::State;

const BUCKETS: &str = "projects/_/buckets/";

pub(crate) fn project_target(id: &str) -> Target {
    Target::named(&format!("projects/{id}"))
}

pub(crate) fn bucket_target(name: &str) -> Target {
    Target::named(&format!("{BUCKETS}{name}"))
}

impl State {
    /// The bindings that are written on `target` itself.
    pub(crate) fn bindings(&self, target: &Target) -> &[Binding] {
        let bindings = if target.is_account() {
            self.account(target.name()).map(|account| &account.bindings)
        } else if target.is_project() {
            self.project(target.name()).map(|project| &project.bindings)
        } else {
            self.resource(target).map(|resource| &resource.bindings)
        };
        bindings.map_or(&[], Vec::as_slice)
    }

    /// The owner takes the place `origin`, since the limit on a policy's size is reported there.
    pub(crate) fn set_bindings(&mut self, target: &Target, bindings: Vec<Binding>, origin: &Span) {
        if target.is_account() {
            if let Some(account) = self.account_mut(target.name()) {
                (account.bindings, account.email.span) = (bindings, origin.clone());
            }
        } else if target.is_project() {
            let project = self.project_mut(target.name(), origin);
            (project.bindings, project.id.span) = (bindings, origin.clone());
        } else if let Some(resource) =
            self.setup.resources.iter_mut().find(|it| names(&it.full_name, target))
        {
            resource.bindings = bindings;
        } else {
            self.setup.resources.push(Resource {
                kind: target.kind().to_owned(),
                name: origin.holding(target.name().to_owned()).into(),
                full_name: origin.holding(target.full_name().to_owned()).into(),
                bindings,
                maybe_absent: None,
            });
        }
    }

    pub(super) fn all_bindings(&self) -> impl Iterator<Item = &Binding> {
        let setup = &self.setup;
        (setup.projects.iter().flat_map(|project| &project.bindings))
            .chain(setup.service_accounts.iter().flat_map(|account| &account.bindings))
            .chain(setup.resources.iter().flat_map(|resource| &resource.bindings))
    }

    pub(super) fn policies_mut(&mut self) -> impl Iterator<Item = &mut Vec<Binding>> {
        let setup = &mut self.setup;
        (setup.projects.iter_mut().map(|project| &mut project.bindings))
            .chain(setup.service_accounts.iter_mut().map(|account| &mut account.bindings))
            .chain(setup.resources.iter_mut().map(|resource| &mut resource.bindings))
    }

    fn resource(&self, target: &Target) -> Option<&Resource> {
        self.setup.resources.iter().find(|resource| names(&resource.full_name, target))
    }

    /// The parent of a project, a folder or a bucket, if it has been given one.
    pub(crate) fn parent(&self, child: &Target) -> Option<Target> {
        let placement = self.setup.placements.iter().find(|it| names(&it.child, child))?;
        Some(Target::named(placement.parent.known()?))
    }

    pub(crate) fn children(&self, parent: &Target) -> impl Iterator<Item = Target> {
        let placed = self.setup.placements.iter().filter(|it| names(&it.parent, parent));
        placed.filter_map(|placement| Some(Target::named(placement.child.known()?)))
    }

    pub(crate) fn place(&mut self, child: &Target, parent: &Target, origin: &Span) {
        // Its number must lead to it in the model, as in the admin API.
        for project in [child, parent].into_iter().filter(|target| target.is_project()) {
            self.project_mut(project.name(), origin);
        }
        let [child_name, parent] =
            [child, parent].map(|target| origin.holding(target.full_name().to_owned()).into());
        self.setup.placements.retain(|placement| !names(&placement.child, child));
        self.setup.placements.push(Placement { child: child_name, parent });
    }

    /// Whether a bucket or a folder has a policy or a parent.
    pub(crate) fn has(&self, target: &Target) -> bool {
        self.resource(target).is_some() || self.parent(target).is_some()
    }

    pub(crate) fn remove(&mut self, target: &Target) {
        self.setup.resources.retain(|resource| !names(&resource.full_name, target));
        self.setup.placements.retain(|placement| !names(&placement.child, target));
    }
}

fn names(full_name: &Setting<String>, target: &Target) -> bool {
    full_name.known().is_some_and(|name| name == target.full_name())
}
