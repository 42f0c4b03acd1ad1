//! `explain` and `test`, through the binary.
#![cfg(test)]

mod advice;
mod bindings;
mod conditions;
mod exchange;
mod iam;
mod inputs;
mod library;
mod property;
mod scene;
mod sensitive;
mod suite;
mod terraform;
mod text;
