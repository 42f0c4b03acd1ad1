//! What Google's predefined roles hold, as far as the shipped table tells.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

struct Table {
    /// The number of each tracked permission.
    permissions: FxHashMap<&'static str, u32>,
    /// Sorted by the role's name. They are parsed only when they are looked up.
    rows: Vec<&'static str>,
}

static TABLE: LazyLock<Table> = LazyLock::new(|| {
    let lines: Vec<_> = include_str!("predefined.txt").lines().collect();
    let mut parts = lines.split(|line| line.is_empty()).skip(1).map(<[_]>::to_vec);
    Table {
        permissions: parts.next().unwrap_or_default().into_iter().zip(0..).collect(),
        rows: parts.next().unwrap_or_default(),
    }
});

/// A role that the table vouches for.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Predefined {
    name: &'static str,
    /// One bit for each permission that the table tracks.
    held: u128,
    included_in: &'static str,
}

impl Predefined {
    pub(crate) fn find(role: &str) -> Option<Self> {
        let name = match role {
            // A dataset's `access` has older names for three of BigQuery's roles.
            "READER" => "bigquery.dataViewer",
            "WRITER" => "bigquery.dataEditor",
            "OWNER" => "bigquery.dataOwner",
            _ => role.strip_prefix("roles/")?,
        };
        let at = TABLE.rows.binary_search_by_key(&Some(name), |row| row.split('|').next()).ok()?;
        Self::parse(TABLE.rows.get(at)?)
    }

    fn parse(row: &'static str) -> Option<Self> {
        let mut columns = row.split('|');
        let name = columns.next()?;
        let mut held = 0;
        for number in columns.next().unwrap_or_default().split_whitespace() {
            held |= 1_u128.checked_shl(number.parse().ok()?)?;
        }
        Some(Self { name, held, included_in: columns.next().unwrap_or_default() })
    }

    /// `None` for a permission that the table does not track.
    pub(crate) fn holds(self, permission: &str) -> Option<bool> {
        let number = TABLE.permissions.get(permission)?;
        Some(self.held.checked_shr(*number)? & 1 == 1)
    }

    /// Those of its permissions that the table tracks.
    pub(crate) fn tracked_permissions(self) -> impl Iterator<Item = &'static str> {
        TABLE.permissions.keys().copied().filter(move |it| self.holds(it) == Some(true))
    }

    /// Whether it is known to hold every permission of `other`.
    pub(crate) fn includes(self, other: Self) -> bool {
        let mut seen = vec![other.name];
        let mut pending = vec![other];
        while let Some(role) = pending.pop() {
            if role.name == self.name {
                return true;
            }
            for wider in role.included_in.split_whitespace() {
                if !seen.contains(&wider) {
                    seen.push(wider);
                    let wider = Self::find(&format!("roles/{wider}"));
                    pending.extend(wider.filter(|wider| wider.held & !self.held == 0));
                }
            }
        }
        false
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn role(name: &str) -> Predefined {
        Predefined::find(name).unwrap()
    }

    #[test]
    fn every_row_can_be_found() {
        assert!(TABLE.rows.len() > 2000);
        for row in &TABLE.rows {
            let name = Predefined::parse(row).unwrap().name;
            assert_eq!(role(&format!("roles/{name}")).name, name);
        }
    }

    #[test]
    fn owners_create_keys_but_no_tokens() {
        let owner = role("roles/owner");
        assert_eq!(owner.holds("iam.serviceAccountKeys.create"), Some(true));
        assert_eq!(owner.holds("iam.serviceAccounts.getAccessToken"), Some(false));
        assert_eq!(owner.holds("dns.changes.create"), None);
    }

    #[test]
    fn roles_include_narrower_ones_only() {
        assert!(role("roles/owner").includes(role("roles/viewer")));
        assert!(role("roles/storage.admin").includes(role("roles/storage.objectViewer")));
        assert!(!role("roles/viewer").includes(role("roles/editor")));
        assert!(!role("roles/owner").includes(role("roles/iam.serviceAccountTokenCreator")));
    }
}
