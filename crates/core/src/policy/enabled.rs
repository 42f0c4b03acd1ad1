//! Pools, providers and accounts that are switched off.

use crate::refusal::{Defect, Refusal, Stage};
use crate::setup::UnknownValue;

/// Whether something is switched off.
pub(super) type Disabled = Result<bool, UnknownValue>;

pub(super) fn check_enabled(
    disabled: &Disabled,
    stage: Stage,
    refusal: impl FnOnce() -> Refusal,
) -> Result<(), Refusal> {
    match disabled {
        Ok(false) => Ok(()),
        Ok(true) => Err(refusal()),
        Err(unknown) => Err(Defect::from(unknown.clone()).at(stage)),
    }
}
