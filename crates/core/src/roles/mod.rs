//! Which roles let a member act as a service account.

mod predefined;

use std::collections::HashMap;
use std::fmt;

use serde::Serialize;

use crate::setup::CustomRole;
pub(crate) use predefined::Predefined;

pub const WORKLOAD_IDENTITY_USER: &str = "roles/iam.workloadIdentityUser";
pub const OPEN_ID_TOKEN_CREATOR: &str = "roles/iam.serviceAccountOpenIdTokenCreator";
pub const TOKEN_CREATOR: &str = "roles/iam.serviceAccountTokenCreator";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Permission {
    #[default]
    GetAccessToken,
    GetOpenIdToken,
    SignJwt,
    SignBlob,
    ImplicitDelegation,
}

impl Permission {
    pub const ALL: [Self; 5] = [
        Self::GetAccessToken,
        Self::GetOpenIdToken,
        Self::SignJwt,
        Self::SignBlob,
        Self::ImplicitDelegation,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::GetAccessToken => "iam.serviceAccounts.getAccessToken",
            Self::GetOpenIdToken => "iam.serviceAccounts.getOpenIdToken",
            Self::SignJwt => "iam.serviceAccounts.signJwt",
            Self::SignBlob => "iam.serviceAccounts.signBlob",
            Self::ImplicitDelegation => "iam.serviceAccounts.implicitDelegation",
        }
    }

    /// The predefined role that holds this permission and the fewest others.
    pub fn narrowest_role(self) -> &'static str {
        match self {
            Self::GetAccessToken => WORKLOAD_IDENTITY_USER,
            Self::GetOpenIdToken => OPEN_ID_TOKEN_CREATOR,
            Self::SignJwt | Self::SignBlob | Self::ImplicitDelegation => TOKEN_CREATOR,
        }
    }
}

impl fmt::Display for Permission {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl Serialize for Permission {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

/// A set of [`Permission`]s.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Permissions(u8);

impl Permissions {
    pub fn contains(self, permission: Permission) -> bool {
        self.0 & (1 << permission as u8) != 0
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }
}

impl FromIterator<Permission> for Permissions {
    fn from_iter<I: IntoIterator<Item = Permission>>(permissions: I) -> Self {
        Self(permissions.into_iter().fold(0, |set, permission| set | 1 << permission as u8))
    }
}

/// The roles that grant anything at a broker: the three for tokens, and a set-up's custom roles.
#[derive(Debug)]
pub struct Roles(HashMap<String, Permissions>);

impl Roles {
    pub(crate) fn new(custom: &[CustomRole]) -> Self {
        use Permission::{GetAccessToken, GetOpenIdToken};
        let predefined = [
            (WORKLOAD_IDENTITY_USER, [GetAccessToken, GetOpenIdToken].as_slice()),
            (OPEN_ID_TOKEN_CREATOR, &[GetOpenIdToken]),
            (TOKEN_CREATOR, &Permission::ALL),
        ]
        .map(|(role, permissions)| (role.to_owned(), permissions.iter().copied().collect()));
        let custom = custom.iter().filter_map(|role| {
            let listed = role.permissions.known()?;
            let held = Permission::ALL
                .into_iter()
                .filter(|held| listed.iter().any(|name| name == held.name()));
            Some((role.name.value.clone(), held.collect()))
        });
        // Predefined roles come last, so that nothing can redefine one.
        Self(custom.chain(predefined).collect())
    }

    /// What `role` holds; `None` for a custom role that the set-up does not define.
    pub fn permissions(&self, role: &str) -> Option<Permissions> {
        self.0.get(role).copied().or_else(|| (!is_custom(role)).then(Permissions::default))
    }
}

/// Whether `role` has the form of a project's or an organization's own role.
pub fn is_custom(role: &str) -> bool {
    matches!(role.split('/').collect::<Vec<_>>()[..], ["projects" | "organizations", _, "roles", _])
}
