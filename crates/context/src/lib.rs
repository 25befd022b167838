//! What is known about a run beyond its log: the configuration, the CI job, the checkout, the forge and the
//! cluster.
//!
//! Each part adds to a diagnosis, and none is needed for one. So a missing repository or a shallow clone gives a
//! note in the report, and no error. For a test that fails at `tests/test_cart.py:18`, [`checkout`] finds that file
//! in Git, follows its calls to `src/cart.py:41`, and names the commit that changed that line and the team that owns it.

pub mod base_branch;
pub mod checkout;
pub mod ci;
pub mod config;
pub mod deployment;
pub mod drift;
pub mod forge;
pub mod git;
pub mod head;
pub mod http;
mod leg;
pub mod sidecar;
