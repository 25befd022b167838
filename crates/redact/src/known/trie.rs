//! Finds whole values, however they are escaped.
//!
//! Escapes nest, so their combinations cannot be listed. Instead the text is read in every way that it can
//! be, for as long as some value fits: `%2526` is a `%`, or a `%` that is written `%25`, or a `&`.

use std::collections::HashSet;

use super::escapes::{is_quoting, unescape};

const ROOT: u32 = 0;
/// Characters in a row that quoting may have added.
const MOST_QUOTING: u8 = 32;
/// Escapes of one character, one inside the other.
const DEEPEST_ESCAPE: usize = 4;

#[derive(Clone, Default)]
struct Node {
    byte: u8,
    ends_value: bool,
    /// [`ROOT`] where there is none.
    first_child: u32,
    next_sibling: u32,
}

#[derive(Clone)]
pub struct Trie(Vec<Node>);

impl Default for Trie {
    fn default() -> Self {
        Self(vec![Node::default()])
    }
}

/// How far the text fits a value.
#[derive(Default)]
pub struct Fit {
    /// The end of the longest whole value.
    pub whole: Option<usize>,
    /// The most bytes of a value that were found, and where they end.
    pub longest: (usize, usize),
    /// The text ended while it still fitted.
    pub is_unfinished: bool,
}

/// One way to have read the text up to `at`.
#[derive(Clone, Copy)]
struct Reading {
    at: usize,
    node: u32,
    length: usize,
    quoting: u8,
}

impl Trie {
    /// False if it was there already.
    pub fn insert(&mut self, value: &[u8]) -> bool {
        let mut node = ROOT;
        for &byte in value {
            node = self.child(node, byte).unwrap_or_else(|| {
                let new = self.0.len() as u32;
                let next_sibling = std::mem::replace(&mut self.0[node as usize].first_child, new);
                self.0.push(Node { byte, next_sibling, ..Node::default() });
                new
            });
        }
        !std::mem::replace(&mut self.0[node as usize].ends_value, true)
    }

    fn child(&self, parent: u32, byte: u8) -> Option<u32> {
        let mut node = self.0[parent as usize].first_child;
        while node != ROOT && self.0[node as usize].byte != byte {
            node = self.0[node as usize].next_sibling;
        }
        (node != ROOT).then_some(node)
    }

    pub fn fit(&self, text: &[u8], start: usize) -> Fit {
        let mut fit = Fit::default();
        let (mut waiting, mut seen) = (Vec::new(), HashSet::new());
        let mut next = Some(Reading { at: start, node: ROOT, length: 0, quoting: 0 });
        while let Some(reading) = next.take().or_else(|| waiting.pop()) {
            if reading.quoting == 0 {
                fit.longest = fit.longest.max((reading.length, reading.at));
                if self.0[reading.node as usize].ends_value {
                    fit.whole = fit.whole.max(Some(reading.at));
                }
            }
            match text.get(reading.at) {
                None => fit.is_unfinished |= reading.length > 0,
                Some(b'\n' | b'\r') => {}
                Some(&byte) if byte.is_ascii_alphanumeric() => {
                    next = self.after(reading, &[byte], reading.at + 1);
                }
                Some(_) => self.read_symbol(text, reading, |other| {
                    if seen.insert((other.at, other.node)) {
                        waiting.push(other);
                    }
                }),
            }
        }
        fit
    }

    fn after(&self, reading: Reading, bytes: &[u8], at: usize) -> Option<Reading> {
        let node = bytes.iter().try_fold(reading.node, |node, &byte| self.child(node, byte))?;
        Some(Reading { at, node, length: reading.length + bytes.len(), quoting: 0 })
    }

    /// Gives `each` every reading of the symbol that comes next.
    fn read_symbol(&self, text: &[u8], reading: Reading, mut each: impl FnMut(Reading)) {
        let (mut code, mut end) = (u32::from(text[reading.at]), reading.at + 1);
        for _ in 0..=DEEPEST_ESCAPE {
            let mut read_as = |bytes: &[u8]| self.after(reading, bytes, end).map(&mut each);
            if let Ok(byte) = u8::try_from(code) {
                read_as(&[byte]);
            }
            if let Some(character) = char::from_u32(code).filter(|character| !character.is_ascii()) {
                read_as(character.encode_utf8(&mut [0; 4]).as_bytes());
            } else if code == u32::from(b'+') {
                read_as(b" ");
            }
            // Before a value, quoting belongs to it only if it is the backslash of its first character.
            let is_inside = reading.length > 0
                || code == u32::from(b'\\')
                    && text
                        .get(end)
                        .is_some_and(|next| !next.is_ascii_alphanumeric() || b"ux".contains(next));
            if is_quoting(code) && is_inside && reading.quoting < MOST_QUOTING {
                each(Reading { at: end, quoting: reading.quoting + 1, ..reading });
            }
            let Some((inner, length)) = unescape(code, &text[end..]) else { return };
            (code, end) = (inner, end + length);
        }
    }
}
