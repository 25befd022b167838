//! The full-screen console. See `docs/cli.md#the-console`.
//!
//! The thread that draws touches no file, store or network: all of that is a [`task::Task`].

mod app;
mod artifacts;
mod context;
mod detail;
mod failures;
mod gate;
mod input;
mod job;
mod log;
mod project;
mod quality;
mod screen;
mod session;
mod settings;
mod stored;
mod task;
#[cfg(test)]
mod tests;
mod text;
mod widgets;

use std::sync::mpsc::RecvTimeoutError;
use std::time::Duration;

use anyhow::bail;
use ratatui::Frame;
use ratatui::crossterm::event::KeyCode;
use ratatui::layout::Rect;

pub use session::{Session, Setup};

use app::App;
use screen::Screen;

const BUSY_FRAME: Duration = Duration::from_millis(30);
/// A signal is noticed within this time.
const IDLE_FRAME: Duration = Duration::from_millis(250);
/// Keys that wait are all handled before the next frame, up to this many.
const KEYS_PER_FRAME: usize = 64;

/// A key, and what it does.
type Hint = (&'static str, &'static str);

trait View {
    /// Takes the results of background work and starts more, whether the view is shown or not.
    fn tick(&mut self, session: &mut Session);

    fn draw(&mut self, frame: &mut Frame, area: Rect, session: &Session);

    /// False leaves the key to the console.
    fn key(&mut self, key: KeyCode, session: &mut Session) -> bool;

    /// What was typed for the view's [`Session::ask`].
    fn answer(&mut self, text: String, session: &mut Session);

    /// The most useful first.
    fn hints(&self) -> Vec<Hint>;
}

/// Runs until the user leaves. Gives the signal, if one ended it.
pub fn run(session: Session, colour: bool) -> anyhow::Result<Option<i32>> {
    // Declared first, so that the terminal is back before a command is waited for.
    let mut app = App::new(session, colour);
    let mut screen = Screen::enter()?;
    let events = screen::events()?;
    while !app.is_done && app.session.signal().is_none() {
        app.tick();
        screen.draw(std::mem::take(&mut app.session.is_smudged), |frame| app.draw(frame))?;
        let first = match events.recv_timeout(if app.session.is_busy() { BUSY_FRAME } else { IDLE_FRAME }) {
            Err(RecvTimeoutError::Disconnected) => bail!("the terminal gives no more input"),
            event => event.ok(),
        };
        for event in first.into_iter().chain(events.try_iter().take(KEYS_PER_FRAME)) {
            app.handle(event);
            app.tick();
        }
    }
    Ok(app.session.signal())
}
