//! `explain` and `test`, through the binary.
#![cfg(test)]

mod bindings;
mod conditions;
mod exchange;
mod inputs;
mod library;
mod property;
mod scene;
mod sensitive;
mod suite;
mod terraform;
mod text;
