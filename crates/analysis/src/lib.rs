//! What a set-up means: the diagnosis of one request, and proofs about all of them.

pub mod explain;
