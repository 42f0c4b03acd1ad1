//! `emulate` and `mint`, through the real binary.

#![cfg(test)]

mod quickstart;
