//! What Google's resources mean. Source, plans, states and gcloud's exports all come through here,
//! in the shape that Terraform's provider gives them.

mod api;
mod claim_forms;
mod computed;
mod datasets;
mod declared;
mod draft;
mod fitting;
mod full_names;
mod grants;
mod guards;
mod hierarchy;
mod inference;
mod names;
mod overwrites;
mod pipelines;
mod resources;
mod sensitive;
mod stand_ins;
mod symbols;
mod workspaces;

pub use api::read_provider;
pub(crate) use api::snake_case;
pub(crate) use computed::{completed, has_computed, project_attribute};
pub(crate) use declared::{Declared, Extent, Resource, Sort};
pub(crate) use draft::Draft;
pub use guards::CONSTRAINTS;
pub(crate) use inference::Evidence;
pub(crate) use names::Names;
pub use names::stand_in_numbers;
