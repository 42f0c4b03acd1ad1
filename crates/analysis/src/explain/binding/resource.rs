//! Roles that a workload holds on a resource or a project itself.

use federant_core::Stage;
use federant_core::diagnostic::Code;
use federant_core::policy::{DirectGrant, direct_grants};
use federant_core::setup::{Binding, Project, Resource};
use federant_core::text::{closest, redacted};

use super::{Holder, Need};
use crate::explain::report::some_of;
use crate::explain::{Case, Catalog, Diagnosis, Kind, Step};

/// The resources that `name` stands for, in full or by its last part.
pub(super) fn find<'a>(
    catalog: &Catalog<'a>,
    name: &str,
    role: Option<&'a str>,
) -> Option<Holder<'a>> {
    let last_part = |name: &str| name.trim_end_matches('/').rsplit('/').next().map(str::to_owned);
    let named = |fits: &dyn Fn(&str) -> bool| -> Vec<&'a Resource> {
        let resources = catalog.setup.resources.iter();
        resources.filter(|it| it.name.known().is_some_and(|known| fits(known))).collect()
    };
    let holder =
        |name, span, own| Holder { name, span, own, inherited: &[], need: Need::Role(role) };

    let mut found = named(&|known| known == name);
    if found.is_empty()
        && let Some(project) = catalog.project(name.strip_prefix("projects/").unwrap_or(name))
    {
        return Some(holder(
            &project.id.value,
            &project.id.span,
            project.bindings.iter().collect(),
        ));
    }
    if found.is_empty() {
        let is_short =
            |name: &str| !name.trim_start_matches("gs://").trim_end_matches('/').contains('/');
        found = named(&|known| {
            (is_short(known) || is_short(name)) && last_part(known) == last_part(name)
        });
    }
    let first = found.first()?;
    let is_one =
        found.iter().all(|it| it.kind == first.kind && it.name.known() == first.name.known());
    let own = found.iter().flat_map(|resource| &resource.bindings).collect();
    is_one.then_some(holder(first.name.known()?, &first.name.span, own))
}

pub(super) fn step(case: &Case<'_>, name: &str, role: Option<&str>) -> (Step, Option<String>) {
    let held = |binding: &Binding| -> Vec<DirectGrant> {
        let mut grants =
            direct_grants(std::slice::from_ref(binding), case.identity(), case.request.now);
        grants.retain(|grant| role.is_none_or(|role| role == grant.role));
        grants
    };
    let holder = find(case.catalog, name, role);
    if let Some(holder) = &holder
        && let Some(grant) = holder.own.iter().flat_map(|binding| held(binding)).next()
    {
        return holder.admits(case, &grant.member, &grant.role);
    }

    // The inputs do not say which project a resource is in.
    let is_project = case.catalog.project(name.strip_prefix("projects/").unwrap_or(name)).is_some();
    let mut projects = case.catalog.setup.projects.iter().filter(|_| !is_project);
    let through_project = projects.find_map(|project| {
        let mut grants = project.bindings.iter().flat_map(held);
        Some(project_grant(project, &grants.find(|it| !it.role.starts_with("roles/iam."))?.role))
    });
    let unnamed = case.catalog.setup.resources.iter().find_map(|resource| {
        let unknown = resource.name.get().err().filter(|unknown| unknown.value.could_be(name))?;
        resource.bindings.iter().flat_map(held).next()?;
        Some(Diagnosis::unknown("the name of a resource that admits the caller", &unknown))
    });
    let step = match (through_project.or(unnamed), holder) {
        (Some(unknown), _) => Step::stopped(Stage::Binding, vec![unknown]),
        (None, Some(holder)) => holder.refuses(case),
        (None, None) => Step::stopped(Stage::Binding, vec![undeclared(case.catalog, name)]),
    };
    (step.told_as(&"403 PERMISSION_DENIED, in the words of the resource's own API"), None)
}

fn undeclared(catalog: &Catalog<'_>, name: &str) -> Diagnosis {
    let names = || catalog.setup.resources.iter().filter_map(|it| Some(it.name.known()?.as_str()));
    let hint = match closest(name, names()) {
        Some(similar) => Some(format!("The set-up has `{similar}`.")),
        None => names().next().map(|_| format!("Those with grants are {}.", some_of(names()))),
    };
    let headline = format!(
        "`{}` is not the name of exactly one resource with federated members",
        redacted(name)
    );
    Diagnosis::new(Kind::Unknown, Code::UndeclaredResource, headline).details(hint).fix(
        "Give its name as the set-up does, or add the input that holds its bindings as \
             another SETUP.",
    )
}

fn project_grant(Project { id, .. }: &Project, role: &str) -> Diagnosis {
    let headline = format!("the caller holds `{role}` on the project `{}`", id.value);
    Diagnosis::new(Kind::Unknown, Code::ProjectGrant, headline)
        .detail("No binding on the resource admits it, but one in that project inherits the role.")
        .fix(format!("To see that grant, pass `--resource projects/{}`.", id.value))
        .at(&id.span)
}
