//! The tokens that one issuer can give.

use std::cell::RefCell;
use std::collections::BTreeSet;

use federant_core::issuers::IssuerModel;
use rustc_hash::FxHashMap;

use super::diagram::Set;
use super::meaning::Path;
use super::subjects::Keys;
use super::text::Comparisons;
use super::value::Outcomes;

pub(crate) struct Issuer {
    /// Without one, the issuer is taken to serve one customer and to give any claims at all.
    pub(crate) model: Option<&'static IssuerModel>,
    /// For an OIDC issuer whose URI is known.
    pub(crate) uri: Option<String>,
    /// The customers' own forms of `sub` that are reckoned with, by their keys.
    pub(super) subjects: Vec<Keys>,
    /// The tokens that exist at all.
    pub(crate) possible: Set,
    /// Those whose `sub` has a usual form, or one that the set-up expects.
    pub(crate) expected: Set,
    pub(super) claims: RefCell<FxHashMap<Path, Outcomes>>,
    /// The outcomes of mappings, with the tests that they make.
    pub(super) mappings: RefCell<FxHashMap<String, (Outcomes, Comparisons)>>,
}

/// What tells two issuers apart: the URI, the table, and the forms of `sub`.
pub(super) type IssuerKey = (Option<String>, Option<&'static IssuerModel>, BTreeSet<Keys>);
