//! Notices when a trial opens a changed source file in the user's checkout, whatever led it there.
//!
//! Such a trial may have run the change's code on the base, which would look like a base that is broken.

#[cfg(target_os = "linux")]
pub use linux::Watch;

#[cfg(target_os = "linux")]
mod linux {
    use std::collections::HashMap;
    use std::path::Path;

    use nix::sys::inotify::{AddWatchFlags, InitFlags, Inotify, WatchDescriptor};

    /// A user has only some thousand watches.
    const MAX_FILES: usize = 500;

    pub struct Watch(Option<(Inotify, HashMap<WatchDescriptor, String>)>);

    impl Watch {
        pub fn start(origin: &Path, files: &[String]) -> Self {
            Self(Inotify::init(InitFlags::IN_NONBLOCK | InitFlags::IN_CLOEXEC).ok().map(|events| {
                let watch = |file: &String| {
                    Some((events.add_watch(&origin.join(file), AddWatchFlags::IN_OPEN).ok()?, file.clone()))
                };
                let files = files.iter().take(MAX_FILES).filter_map(watch).collect();
                (events, files)
            }))
        }

        /// One of the files that were opened since the start.
        pub fn opened(self) -> Option<String> {
            let (events, mut files) = self.0?;
            events.read_events().ok()?.iter().find_map(|event| files.remove(&event.wd))
        }
    }
}

/// Other systems do not tell, so there only a stack that leads into the checkout gives it away.
#[cfg(not(target_os = "linux"))]
pub struct Watch;

#[cfg(not(target_os = "linux"))]
impl Watch {
    pub fn start(_: &std::path::Path, _: &[String]) -> Self {
        Self
    }

    pub fn opened(self) -> Option<String> {
        None
    }
}
