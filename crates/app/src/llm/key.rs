//! API keys, and the system's keyring.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use hound_redact::SHORTEST_CREDENTIAL;

const READ_WAIT: Duration = Duration::from_secs(3);
/// Long enough to answer the dialog that unlocks a keyring.
const CHANGE_WAIT: Duration = Duration::from_secs(30);

#[derive(Debug, thiserror::Error)]
#[error("the system's keyring cannot be used: {0}")]
pub struct KeyringError(String);

/// Neither `Debug` nor `Display`. The keyring is asked only once a key is needed.
#[derive(Clone)]
pub struct Key {
    provider: String,
    /// The flag, setting or variable that gave it, and the key.
    given: Option<(String, String)>,
    stored: Arc<OnceLock<Option<String>>>,
}

impl Key {
    pub(super) fn new(provider: &str, given: Option<(String, String)>) -> Self {
        Self { provider: provider.to_owned(), given, stored: Arc::default() }
    }

    fn given(&self) -> Option<&str> {
        self.given.as_ref().map(|(_, key)| key.as_str())
    }

    /// The key as far as it is known, for redaction. It does not ask the keyring.
    pub fn to_mask(&self) -> Option<&str> {
        self.given().or_else(|| self.stored.get()?.as_deref()).filter(|key| key.len() >= SHORTEST_CREDENTIAL)
    }

    pub(super) fn secret(&self) -> Option<&str> {
        self.given().or_else(|| self.stored.get_or_init(|| stored(&self.provider).ok()?).as_deref())
    }

    /// Where the key comes from, if there is one.
    pub fn source(&self) -> Option<&str> {
        self.given.as_ref().map(|(source, _)| source.as_str()).or_else(|| self.secret().map(|_| "keyring"))
    }
}

/// Anything else is a slip of the clipboard, and cannot go into a header.
pub fn is_well_formed(key: &str) -> bool {
    !key.is_empty() && key.bytes().all(|byte| byte.is_ascii_graphic())
}

enum Action {
    Read,
    Store(String),
    Remove,
}

fn stored(provider: &str) -> Result<Option<String>, KeyringError> {
    within(READ_WAIT, provider, Action::Read)
}

pub fn store(provider: &str, key: &str) -> Result<(), KeyringError> {
    within(CHANGE_WAIT, provider, Action::Store(key.to_owned())).map(drop)
}

/// False if there was none.
pub fn remove(provider: &str) -> Result<bool, KeyringError> {
    within(CHANGE_WAIT, provider, Action::Remove).map(|found| found.is_some())
}

/// A keyring that never answers keeps only its own thread waiting, and is not asked again.
fn within(wait: Duration, provider: &str, action: Action) -> Result<Option<String>, KeyringError> {
    static SILENT: OnceLock<()> = OnceLock::new();
    let silent = || KeyringError(format!("it did not answer within {} s", wait.as_secs()));
    if SILENT.get().is_some() {
        return Err(silent());
    }
    let (provider, (sender, receiver)) = (provider.to_owned(), std::sync::mpsc::channel());
    let thread = std::thread::Builder::new().spawn(move || sender.send(perform(&provider, action)));
    thread.map_err(|error| KeyringError(error.to_string()))?;
    receiver.recv_timeout(wait).unwrap_or_else(|_| {
        SILENT.get_or_init(|| ());
        Err(silent())
    })
}

/// `None` if there is no such entry.
///
/// The `keyring` crate would bring a second async runtime for this. The attributes are the ones that it uses.
#[cfg(all(feature = "keyring", unix, not(target_os = "macos")))]
fn perform(provider: &str, action: Action) -> Result<Option<String>, KeyringError> {
    use secret_service::EncryptionType;
    use secret_service::blocking::SecretService;

    if ["DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR"]
        .into_iter()
        .find_map(hound_context::config::variable)
        .is_none()
    {
        return Err(KeyringError("there is no desktop session".to_owned()));
    }
    let attributes = std::collections::HashMap::from([("service", "hound"), ("username", provider)]);
    let ask = || -> Result<_, secret_service::Error> {
        let service = SecretService::connect(EncryptionType::Dh)?;
        let found = service.search_items(attributes.clone())?;
        let item = found.unlocked.into_iter().chain(found.locked).next();
        if let Some(item) = &item {
            item.unlock()?;
        }
        Ok(match (action, item) {
            (Action::Read | Action::Remove, None) => None,
            (Action::Read, Some(item)) => Some(String::from_utf8_lossy(&item.get_secret()?).into_owned()),
            (Action::Remove, Some(item)) => item.delete().map(|()| Some(String::new()))?,
            (Action::Store(key), Some(item)) => {
                item.set_secret(key.as_bytes(), "text/plain").map(|()| Some(key))?
            }
            (Action::Store(key), None) => {
                let collection = service.get_default_collection()?;
                collection.unlock()?;
                collection.create_item(
                    &format!("Hound's key for {provider}"),
                    attributes,
                    key.as_bytes(),
                    true,
                    "text/plain",
                )?;
                Some(key)
            }
        })
    };
    ask().map_err(|error| KeyringError(error.to_string()))
}

#[cfg(all(feature = "keyring", any(windows, target_os = "macos")))]
fn perform(provider: &str, action: Action) -> Result<Option<String>, KeyringError> {
    keyring::Entry::store_status().as_ref().map_err(|error| KeyringError(error.to_string()))?;
    let done = keyring::Entry::new("hound", provider).and_then(|entry| match action {
        Action::Read => entry.get_password(),
        Action::Store(key) => entry.set_password(&key).map(|()| key),
        Action::Remove => entry.delete_credential().map(|()| String::new()),
    });
    match done {
        Err(keyring::Error::NoEntry) => Ok(None),
        done => done.map(Some).map_err(|error| KeyringError(error.to_string())),
    }
}

#[cfg(not(feature = "keyring"))]
fn perform(_: &str, action: Action) -> Result<Option<String>, KeyringError> {
    if let Action::Store(key) = action {
        drop(key);
    }
    Err(KeyringError("this Hound was built without it".to_owned()))
}
