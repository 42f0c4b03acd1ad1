//! Choices that are the same for the same seed.

use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

pub(super) struct Dice(TestRng);

impl Dice {
    pub(super) fn new(seed: u64, purpose: &str) -> Self {
        let bytes = seed.to_le_bytes().into_iter().chain(purpose.bytes().cycle());
        Self(TestRng::from_seed(RngAlgorithm::ChaCha, &Vec::from_iter(bytes.take(32))))
    }

    pub(super) fn below(&mut self, limit: usize) -> usize {
        usize::try_from(self.0.next_u32()).unwrap() % limit
    }

    pub(super) fn pick<T: Clone>(&mut self, options: &[T]) -> T {
        options[self.below(options.len())].clone()
    }
}
