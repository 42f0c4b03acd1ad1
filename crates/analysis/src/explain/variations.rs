//! The usual ways in which a real token differs from a typical one.

use federant_core::issuers::{Role, Shape};

use super::description::Description;

/// Each variation, with the options that would ask for it.
pub(super) fn of(shape: Shape, settings: &[(String, String)]) -> Vec<(String, Description)> {
    let model = shape.model();
    let shapes = Shape::all()
        .filter(|other| other.model() == model && other.to_string() != shape.to_string());
    let mut found: Vec<_> =
        shapes.map(|it| (format!("--as {it}"), Description::of(it, settings))).collect();

    // What a workload is called is no variation, but the form of its token and its branch are.
    let varied: Vec<_> = model.outline.kinds.iter().map(|(_, noun)| *noun).collect();
    let as_pairs = || settings.iter().map(|(name, value)| (name.as_str(), value.as_str()));
    for (part, own) in shape.unset(as_pairs()) {
        if part.role == Role::Switch && part.name != model.outline.switch
            || part.role == Role::Chosen && varied.contains(&part.noun)
        {
            for value in part.examples.iter().filter(|value| **value != own) {
                let more = (part.name.to_owned(), (*value).to_owned());
                let settings = [settings, &[more]].concat();
                found.push((
                    format!("--set {}={value}", part.name),
                    Description::of(shape, &settings),
                ));
            }
        }
    }
    let usual = Description::of(shape, settings).claims();
    let mut seen = vec![usual];
    found.retain(|(_, description)| {
        let claims = description.claims();
        let is_new = !seen.contains(&claims);
        seen.push(claims);
        is_new
    });
    found
}
