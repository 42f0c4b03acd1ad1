//! What functions keep between calls.

use std::collections::HashMap;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use federant_core::source::Source;
use regex::Regex;
use regex_automata::hybrid::dfa::DFA;

use crate::terraform::syntax::Expr;

/// What is worth keeping between calls.
#[derive(Default)]
pub(in crate::terraform) struct Caches {
    pub(super) patterns: HashMap<String, Option<Rc<Pattern>>>,
    pub(super) files: HashMap<PathBuf, (Rc<str>, Arc<Source>)>,
    /// By the address of the text that `files` keeps alive.
    pub(in crate::terraform) sources: HashMap<usize, Arc<Source>>,
    pub(super) templates: HashMap<PathBuf, Rc<Expr>>,
}

pub(super) struct Pattern {
    pub(super) regex: Regex,
    /// The same pattern in an engine that says how many bytes it has read.
    pub(super) meter: DFA,
}
