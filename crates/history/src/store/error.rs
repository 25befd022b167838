//! What can go wrong with a store.

pub(super) type Result<T, E = StoreError> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
#[error("the store {store} {fault}")]
pub struct StoreError {
    /// Without its password.
    pub store: String,
    pub fault: Fault,
}

#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error("is locked by another process")]
    Locked,
    #[error("is corrupt: {0}")]
    Corrupt(String),
    #[error("is unreachable: {0}")]
    Unreachable(String),
    #[error("has schema version {found}, newer than the {known} that this Hound knows; upgrade Hound")]
    Newer { found: i64, known: i64 },
    #[error("is another program's database, perhaps Hound Tracer's; name a new file")]
    Foreign,
    #[error("cannot be used: {0}")]
    Unusable(String),
}
