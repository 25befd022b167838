//! What is known about a run beyond its log.

pub mod base_branch;
pub mod checkout;
pub mod ci;
pub mod deployment;
pub mod drift;
pub mod git;
pub mod head;
mod leg;
pub mod sidecar;
