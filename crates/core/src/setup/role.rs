//! The roles that a set-up defines.

use super::unknown::Setting;
use crate::source::Located;

#[derive(Clone, Debug)]
pub struct CustomRole {
    /// `projects/ID/roles/ROLE` or `organizations/NUMBER/roles/ROLE`.
    pub name: Located<String>,
    pub permissions: Setting<Vec<String>>,
}
