//! What a rule does while its value is unknown.

use crate::refusal::{Defect, Refusal, Stage};
use crate::setup::UnknownValue;

pub(super) fn known<T>(rule: &Result<T, UnknownValue>) -> Result<&T, Refusal> {
    rule.as_ref().map_err(|unknown| Defect::from(unknown.clone()).at(Stage::Credential))
}
