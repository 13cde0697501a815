//! The terminal while the pane has it: taking it, drawing rows, reading keys, giving it back.

use std::io::{self, BufWriter, Stdout};

use crossterm::event::{Event, KeyCode, KeyEventKind, KeyModifiers, MouseButton, MouseEventKind};
use crossterm::style::Print;
use crossterm::terminal::{self, EnterAlternateScreen, LeaveAlternateScreen};
use crossterm::{cursor, execute};
use ratatui::backend::CrosstermBackend;
use ratatui::style::{Color, Style};
use ratatui::text::{Line, Span};

use super::input::{Input, Key};
use crate::render::row::{Row, Tone};

/// Buttons and the wheel, in SGR form. crossterm's own capture also reports every movement of the
/// pointer, each of which would be a wake-up.
const MOUSE_ON: &str = "\x1b[?1000h\x1b[?1006h";
const MOUSE_OFF: &str = "\x1b[?1006l\x1b[?1000l";
const WHEEL_ROWS: isize = 3;

pub struct Terminal {
    screen: ratatui::Terminal<CrosstermBackend<BufWriter<Stdout>>>,
    colour: bool,
}

/// What a terminal event asks for.
pub enum Request {
    Input(Input),
    Quit,
    Suspend,
    Redraw,
    Resized,
}

impl Terminal {
    pub fn take(colour: bool) -> io::Result<Self> {
        let report = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            leave();
            report(panic);
        }));
        let screen = ratatui::Terminal::new(CrosstermBackend::new(BufWriter::new(io::stdout())))?;
        let terminal = Terminal { screen, colour };
        enter()?;
        Ok(terminal)
    }

    /// Gives the terminal back for as long as `work` takes.
    pub fn suspend_during<T>(&mut self, work: impl FnOnce() -> T) -> io::Result<T> {
        leave();
        let result = work();
        enter()?;
        self.invalidate()?;
        Ok(result)
    }

    /// Makes the next draw repaint every cell.
    pub fn invalidate(&mut self) -> io::Result<()> {
        let size = self.screen.size()?;
        self.screen.resize(size.into())
    }

    /// Draws the rows that `lay_out` gives for the terminal's width and height.
    pub fn draw(&mut self, lay_out: impl FnOnce(usize, usize) -> Vec<Row>) -> io::Result<()> {
        let colour = self.colour;
        let drawn = self.screen.draw(|frame| {
            let area = frame.area();
            for (row, place) in
                lay_out(area.width.into(), area.height.into()).iter().zip(area.rows())
            {
                // A selected row is in reverse video, where colours would show as coloured blocks.
                let styled = |tone| if row.selected { Style::new() } else { style(tone, colour) };
                let line: Line = row
                    .spans
                    .iter()
                    .map(|span| Span::styled(&span.text, styled(span.tone)))
                    .collect();
                frame.render_widget(
                    if row.selected { line.style(Style::new().reversed()) } else { line },
                    place,
                );
            }
        });
        drawn.map(drop)
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        leave();
    }
}

fn enter() -> io::Result<()> {
    terminal::enable_raw_mode()?;
    execute!(io::stdout(), EnterAlternateScreen, Print(MOUSE_ON), cursor::Hide)
}

fn leave() {
    // After a hang-up there is no terminal left to restore.
    if terminal::is_raw_mode_enabled().unwrap_or(false) {
        let _ = execute!(io::stdout(), Print(MOUSE_OFF), LeaveAlternateScreen, cursor::Show);
        let _ = terminal::disable_raw_mode();
    }
}

fn style(tone: Tone, colour: bool) -> Style {
    let (plain, hue) = match tone {
        Tone::Plain => (Style::new(), None),
        Tone::Dim => (Style::new().dim(), None),
        Tone::Title => (Style::new().bold(), None),
        Tone::Skill if !colour => (Style::new().bold(), None),
        Tone::Skill => (Style::new(), Some(Color::Cyan)),
        Tone::Warn => (Style::new().bold(), Some(Color::Yellow)),
        Tone::Error => (Style::new().bold(), Some(Color::Red)),
        Tone::Added => (Style::new(), Some(Color::Green)),
        Tone::Removed => (Style::new(), Some(Color::Red)),
    };
    hue.filter(|_| colour).map_or(plain, |hue| plain.fg(hue))
}

pub fn request(event: &Event) -> Option<Request> {
    let key = match event {
        Event::Resize(..) => return Some(Request::Resized),
        Event::Mouse(mouse) => {
            return Some(Request::Input(match mouse.kind {
                MouseEventKind::Down(MouseButton::Left) => Input::Click(mouse.row.into()),
                MouseEventKind::ScrollUp => Input::Wheel(-WHEEL_ROWS),
                MouseEventKind::ScrollDown => Input::Wheel(WHEEL_ROWS),
                _ => return None,
            }));
        }
        Event::Key(key) if key.kind != KeyEventKind::Release => key,
        _ => return None,
    };
    let key = match (key.code, key.modifiers.contains(KeyModifiers::CONTROL)) {
        (KeyCode::Char('c'), true) => return Some(Request::Quit),
        (KeyCode::Char('z'), true) => return Some(Request::Suspend),
        (KeyCode::Char('l'), true) => return Some(Request::Redraw),
        (KeyCode::Char('b' | 'u'), true) | (KeyCode::PageUp, _) => Key::PageUp,
        (KeyCode::Char('f' | 'd'), true) | (KeyCode::PageDown, _) => Key::PageDown,
        (KeyCode::Char('h'), true) | (KeyCode::Backspace, _) => Key::Backspace,
        (KeyCode::Char(c), false) => Key::Char(c),
        (KeyCode::Up, _) => Key::Up,
        (KeyCode::Down, _) => Key::Down,
        (KeyCode::Left, _) => Key::Left,
        (KeyCode::Right, _) => Key::Right,
        (KeyCode::Home, _) => Key::Home,
        (KeyCode::End, _) => Key::End,
        (KeyCode::Enter, _) => Key::Enter,
        (KeyCode::Esc, _) => Key::Esc,
        _ => return None,
    };
    Some(Request::Input(Input::Key(key)))
}
