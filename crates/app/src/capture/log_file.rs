//! The log as it is written. Every line goes to the file at once, so it outlives Hound however that ends.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use hound_util::atomic::Draft;

use super::shorten::{Cap, OMISSION, shorten};

/// Shortening takes a scan, so a log may grow to this many times its cap while the command runs.
const SLACK: u64 = 16;
/// What is kept in memory once the disk takes no more.
const UNWRITTEN_BYTES: usize = 4 << 20;

pub struct LogFile {
    path: PathBuf,
    cap: Cap,
    /// None if it could not be created.
    file: Option<File>,
    length: u64,
    /// Once there is one, the file is left alone and the output goes to `unwritten`.
    error: Option<io::Error>,
    unwritten: VecDeque<u8>,
    lost_unwritten: bool,
    pub received: u64,
    pub is_shortened: bool,
    /// Bytes that were dropped without a search for causes.
    pub unsearched: u64,
}

impl LogFile {
    /// `prepared` is how making its folder went.
    pub fn create(path: &Path, prepared: io::Result<()>, cap: Cap) -> Self {
        let (file, error) = match prepared.and_then(|()| open(path)) {
            Ok(file) => (Some(file), None),
            Err(error) => (None, Some(error)),
        };
        // Shortening replaces the file, and must not replace a link to it.
        let path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let unwritten = VecDeque::new();
        Self {
            path,
            cap,
            file,
            length: 0,
            error,
            unwritten,
            lost_unwritten: false,
            received: 0,
            is_shortened: false,
            unsearched: 0,
        }
    }

    pub fn is_sound(&self) -> bool {
        self.error.is_none()
    }

    /// Brings the log within its cap. If the command has removed it, as `git clean` would, it is put back.
    pub fn finish(&mut self, passed: bool, prepare: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
        self.error.take().map_or(Ok(()), Err)?;
        if !self.path.exists() {
            prepare()?;
            self.replace(|mut old, mut new| {
                old.rewind().and_then(|()| io::copy(&mut old, &mut new).map(drop))
            })?;
        }
        if self.length > self.cap.bytes { self.shorten(passed) } else { Ok(()) }
    }

    /// Moves all that there is of the log to another place, after [`Self::finish`], even if that has failed.
    pub fn move_to(&mut self, path: &Path) -> io::Result<()> {
        let mut new = open(path)?;
        if let Some(mut old) = self.file.as_ref() {
            old.rewind()?;
            io::copy(&mut io::Read::take(old, self.length), &mut new)?;
        }
        if self.lost_unwritten {
            self.is_shortened = true;
            let first_line = self.unwritten.iter().position(|&byte| byte == b'\n');
            self.unwritten.drain(..first_line.map_or(0, |end| end + 1));
            new.write_all(&[if self.length > 0 { &b"\n"[..] } else { b"" }, OMISSION].concat())?;
        }
        io::copy(&mut self.unwritten, &mut new)?;
        (self.path, self.length, self.file) = (path.to_owned(), new.stream_position()?, Some(new));
        self.finish(false, || Ok(()))
    }

    fn shorten(&mut self, passed: bool) -> io::Result<()> {
        let (cap, mut unsearched) = (self.cap.clone(), 0);
        self.replace(|old, new| shorten(old, new, &cap, passed).map(|bytes| unsearched = bytes))?;
        self.unsearched += unsearched;
        self.is_shortened = true;
        Ok(())
    }

    fn replace(&mut self, fill: impl FnOnce(&File, &File) -> io::Result<()>) -> io::Result<()> {
        let Some(old) = &self.file else { return Ok(()) };
        let draft = Draft::of(&self.path)?;
        draft.file().set_permissions(old.metadata()?.permissions())?;
        fill(old, draft.file())?;
        let mut new = draft.commit()?;
        (self.length, self.file) = (new.seek(SeekFrom::End(0))?, Some(new));
        Ok(())
    }

    fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        if self.length > self.cap.bytes.saturating_mul(SLACK) {
            self.shorten(false)?;
        }
        self.file.as_mut().map_or(Ok(()), |file| file.write_all(bytes))?;
        self.length += bytes.len() as u64;
        Ok(())
    }

    fn keep_in_memory(&mut self, bytes: &[u8]) {
        self.unwritten.extend(bytes);
        let excess = self.unwritten.len().saturating_sub(UNWRITTEN_BYTES);
        self.unwritten.drain(..excess);
        self.lost_unwritten |= excess > 0;
    }
}

/// Never fails: the error waits for [`LogFile::finish`].
impl Write for LogFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.received += bytes.len() as u64;
        if self.is_sound() {
            self.error = self.append(bytes).err();
        }
        if !self.is_sound() {
            self.keep_in_memory(bytes);
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn open(path: &Path) -> io::Result<File> {
    if path.metadata().is_ok_and(|existing| !existing.is_file()) {
        return Err(io::Error::other("it is not a regular file"));
    }
    File::options().read(true).write(true).create(true).truncate(true).open(path)
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::time::Duration;

    use super::*;

    const CAP: u64 = 64 * 1024;
    const CAUSE: &str = "src/cart.c:41:12: error: 'discount' undeclared (first use in this function)\n";

    fn cap(search_time: Duration) -> Cap {
        Cap { bytes: CAP, search_time, ..Cap::of_mib(1, Vec::new()) }
    }

    fn stored(pieces: &[String], passed: bool) -> String {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("build.log");
        let mut log = LogFile::create(&path, Ok(()), cap(Duration::MAX));
        for chunk in pieces.concat().as_bytes().chunks(4096) {
            log.write_all(chunk).unwrap();
            assert!(path.metadata().unwrap().len() <= CAP * (SLACK + 1));
        }
        log.finish(passed, || Ok(())).unwrap();
        let text = fs::read_to_string(&path).unwrap();
        assert!(text.len() as u64 <= CAP && log.is_shortened, "{} bytes", text.len());
        text
    }

    fn noise(lines: usize) -> String {
        (0..lines).map(|number| format!("copying asset number {number}\n")).collect()
    }

    #[test]
    fn the_cause_outlasts_every_shortening() {
        let text =
            stored(&["first\n".into(), noise(5000), CAUSE.into(), noise(90_000), "last".into()], false);
        assert!(text.starts_with("first\n") && text.ends_with("number 89999\nlast"));
        assert!(text.contains(&format!("number 4999\n{CAUSE}copying asset number 0\n")));
        let is_whole = |line: &str| line.starts_with("copying asset number ") || line.starts_with("[hound: ");
        assert_eq!(text.lines().filter(|line| !is_whole(line)).count(), 3);
    }

    #[test]
    fn errors_are_kept_wherever_they_stand_among_the_steps_of_the_search() {
        for gap in (2000..3400).step_by(199) {
            let error = |line: usize| CAUSE.replace("41", &line.to_string());
            let text = stored(&(1..=4).flat_map(|line| [noise(gap), error(line)]).collect::<Vec<_>>(), false);
            let follows_its_line = |line| text.contains(&format!("number {}\n{}", gap - 1, error(line)));
            assert!((1..=4).all(follows_its_line), "{gap}");
        }
    }

    #[test]
    fn a_flood_of_lesser_errors_leaves_room_for_the_cause() {
        let flood = (0..900).map(|it| format!("warning: could not cache item {it}: error 7\n{}", noise(15)));
        assert!(stored(&[flood.collect(), CAUSE.into(), noise(5000)], false).contains(CAUSE));
    }

    #[test]
    fn a_search_that_runs_out_of_time_keeps_what_it_found_and_counts_the_rest() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("build.log");
        let mut log = LogFile::create(&path, Ok(()), cap(Duration::ZERO));
        log.write_all([noise(2000), CAUSE.into(), noise(30_000), "last".into()].concat().as_bytes()).unwrap();
        log.finish(false, || Ok(())).unwrap();
        let text = fs::read_to_string(&path).unwrap();
        assert!(text.contains(CAUSE) && text.ends_with("last") && text.len() as u64 <= CAP);
        assert!((log.received - 4 * CAP..log.received - 2 * CAP).contains(&log.unsearched));
    }

    #[test]
    fn one_endless_line_keeps_its_ends() {
        for passed in [true, false] {
            let text = stored(&["start ".into(), "x ".repeat(200_000), "end".into()], passed);
            assert!(
                text.starts_with("start ")
                    && text.ends_with(" end")
                    && text.contains("\n[hound: output omitted")
            );
        }
    }
}
