//! Takes the terminal over, and gives it back however the console ends.

use std::io::{self, Write};
use std::mem::ManuallyDrop;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{OnceLock, mpsc};
use std::{panic, thread};

use hound_app::render::escape;
use hound_redact::Redactor;
use ratatui::backend::CrosstermBackend;
use ratatui::crossterm::event::{self, DisableBracketedPaste, EnableBracketedPaste, Event};
use ratatui::crossterm::terminal::{self, EnterAlternateScreen, LeaveAlternateScreen};
use ratatui::crossterm::{cursor, execute};
use ratatui::{DefaultTerminal, Frame, Terminal};

static IS_TAKEN: AtomicBool = AtomicBool::new(false);
/// The first panic of background work. It is printed once it can be read.
static HELD_PANIC: OnceLock<String> = OnceLock::new();

/// The terminal's own `drop` would panic after a hangup.
pub struct Screen(ManuallyDrop<DefaultTerminal>);

impl Screen {
    pub fn enter() -> io::Result<Self> {
        let (usual, drawer) = (panic::take_hook(), thread::current().id());
        panic::set_hook(Box::new(move |panic| {
            if thread::current().id() != drawer && IS_TAKEN.load(Ordering::SeqCst) {
                HELD_PANIC.get_or_init(|| Redactor::complaint(&panic.to_string()));
            } else {
                give_back();
                usual(panic);
            }
        }));
        let screen = Self(ManuallyDrop::new(Terminal::new(CrosstermBackend::new(io::stdout()))?));
        terminal::enable_raw_mode()?;
        IS_TAKEN.store(true, Ordering::SeqCst);
        execute!(io::stdout(), EnterAlternateScreen)?;
        // So that pasted text is not taken for keys. An old Windows console cannot do it.
        let _ = execute!(io::stdout(), EnableBracketedPaste);
        Ok(screen)
    }

    /// `afresh` also repaints what is thought to be there already.
    pub fn draw(&mut self, afresh: bool, draw: impl FnOnce(&mut Frame)) -> io::Result<()> {
        if afresh {
            // `clear` would wait for an answer from the terminal, which the thread of `events` takes.
            let size = self.0.size()?;
            self.0.resize(size.into())?;
        }
        self.0.draw(draw).map(drop)
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        give_back();
        HELD_PANIC.get().inspect(|panic| _ = writeln!(io::stderr(), "{}", escape::lines(panic)));
    }
}

fn give_back() {
    if IS_TAKEN.swap(false, Ordering::SeqCst) {
        let _ = terminal::disable_raw_mode();
        let _ = execute!(io::stdout(), LeaveAlternateScreen, cursor::Show, DisableBracketedPaste);
    }
}

/// Read on a thread of their own, since the reader never returns from a terminal that has hung up.
pub fn events() -> io::Result<mpsc::Receiver<Event>> {
    let (sender, receiver) = mpsc::channel();
    thread::Builder::new().spawn(move || while event::read().is_ok_and(|it| sender.send(it).is_ok()) {})?;
    Ok(receiver)
}

#[cfg(all(test, unix))]
mod tests {
    use std::fs::File;
    use std::io::Read;
    use std::process::Command;

    use nix::pty::{Winsize, openpty};
    use nix::sys::termios::tcgetattr;

    use super::*;

    const IS_CHILD: &str = "HOUND_TEST_ON_TERMINAL";

    /// Runs itself again, on a terminal, and panics there.
    #[test]
    fn a_panic_is_printed_on_a_restored_terminal() {
        if std::env::var_os(IS_CHILD).is_some() {
            let _screen = Screen::enter().unwrap();
            thread::spawn(|| panic!("in the background")).join().unwrap_err();
            assert!(terminal::is_raw_mode_enabled().unwrap());
            panic!("while drawing");
        }
        let pty = openpty(&Winsize { ws_row: 24, ws_col: 80, ws_xpixel: 0, ws_ypixel: 0 }, None).unwrap();
        let (modes, end) = (tcgetattr(&pty.slave).unwrap().local_flags, || pty.slave.try_clone().unwrap());
        let status = Command::new(std::env::current_exe().unwrap())
            .args(["a_panic_is_printed_on_a_restored_terminal", "--nocapture"])
            .envs([(IS_CHILD, "1"), ("RUST_BACKTRACE", "0")])
            .stdin(end())
            .stdout(end())
            .stderr(end())
            .status();
        assert!(!status.unwrap().success());
        assert_eq!(tcgetattr(&pty.slave).unwrap().local_flags, modes);

        let (mut master, mut output) = (File::from(pty.master), String::new());
        while !output.contains("test result") {
            let mut chunk = [0; 1024];
            let read = master.read(&mut chunk).unwrap();
            output += &String::from_utf8_lossy(&chunk[..read]);
        }
        let (_, restored) = output.split_once("\x1b[?1049l\x1b[?25h").expect(&output);
        assert!(restored.contains("while drawing") && restored.contains("in the background"), "{output}");
    }
}
