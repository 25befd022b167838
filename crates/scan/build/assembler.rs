//! Writes patterns as [`bytecode`](crate::bytecode).

use std::collections::HashMap;

use regex_syntax::ParserBuilder;
use regex_syntax::hir::{Class, Hir, HirKind, Look, Repetition};

use crate::bytecode::*;

const LONGEST: usize = u8::MAX as usize;

#[derive(Default)]
pub struct Assembler {
    pub table: Vec<u8>,
    offsets: HashMap<Vec<u8>, u32>,
}

impl Assembler {
    /// The offset of the pattern's root. None if it needs something that bytecode lacks.
    pub fn add(&mut self, pattern: &str) -> Option<u32> {
        let mut parser = ParserBuilder::new().unicode(false).utf8(false).build();
        self.tree(&parser.parse(&crate::place::expand(pattern)).ok()?)
    }

    fn tree(&mut self, hir: &Hir) -> Option<u32> {
        match hir.kind() {
            HirKind::Empty => self.node(LITERAL, &[]),
            HirKind::Literal(literal) => self.node(LITERAL, &literal.0),
            HirKind::Look(Look::Start) => self.node(START, &[]),
            HirKind::Look(Look::End) => self.node(END, &[]),
            HirKind::Look(Look::WordAscii) => self.node(WORD_BOUNDARY, &[]),
            HirKind::Look(_) => None,
            HirKind::Capture(capture) => self.tree(&capture.sub),
            HirKind::Class(class) => match ranges(hir) {
                Some(ranges) => self.node(CLASS, &ranges),
                None => self.characters(class),
            },
            HirKind::Repetition(repetition) => self.repetition(repetition),
            HirKind::Concat(parts) | HirKind::Alternation(parts) => {
                let parts: Option<Vec<_>> = parts.iter().map(|part| self.tree(part)).collect();
                self.list(if matches!(hir.kind(), HirKind::Concat(_)) { SEQUENCE } else { CHOICE }, &parts?)
            }
        }
    }

    /// The parser makes a class of `✓|✔`.
    fn characters(&mut self, class: &Class) -> Option<u32> {
        let Class::Unicode(class) = class else { return None };
        let chars: Vec<char> = class.iter().flat_map(|range| range.start()..=range.end()).take(64).collect();
        let each: Option<Vec<_>> =
            chars.iter().map(|char| self.node(LITERAL, char.to_string().as_bytes())).collect();
        self.list(CHOICE, &each?).filter(|_| chars.len() < 64)
    }

    fn repetition(&mut self, repetition: &Repetition) -> Option<u32> {
        let times = |count: u32| u8::try_from(count).ok().filter(|&count| count < u8::MAX);
        let (sub, least) = (self.tree(&repetition.sub)?, times(repetition.min)?);
        let Some(ranges) = ranges(&repetition.sub).filter(|_| repetition.max.is_none()) else {
            let most = repetition.max.map_or(Some(u8::MAX), times)?;
            return self.node(REPEAT, &[&[least, most], &sub.to_le_bytes()[..LINK]].concat());
        };
        let mut parts = vec![sub; least.into()];
        parts.push(self.node(RUN, &ranges)?);
        self.list(SEQUENCE, &parts)
    }

    fn list(&mut self, kind: u8, parts: &[u32]) -> Option<u32> {
        match parts {
            [only] => Some(*only),
            _ if parts.len() * LINK > LONGEST => {
                let (first, second) = parts.split_at(parts.len() / 2);
                let halves = [self.list(kind, first)?, self.list(kind, second)?];
                self.list(kind, &halves)
            }
            _ => {
                let links = parts.iter().flat_map(|part| part.to_le_bytes().into_iter().take(LINK));
                self.node(kind, &links.collect::<Vec<_>>())
            }
        }
    }

    fn node(&mut self, kind: u8, rest: &[u8]) -> Option<u32> {
        let node = [&[kind, rest.len().try_into().ok()?], rest].concat();
        let offset = self.offsets.entry(node).or_insert_with_key(|node| {
            self.table.extend(node);
            (self.table.len() - node.len()) as u32
        });
        Some(*offset).filter(|offset| offset >> (8 * LINK) == 0)
    }
}

/// Of a class of single bytes.
fn ranges(hir: &Hir) -> Option<Vec<u8>> {
    let class = match hir.kind() {
        HirKind::Class(Class::Bytes(class)) => class.clone(),
        HirKind::Class(Class::Unicode(class)) => class.to_byte_class()?,
        _ => return None,
    };
    Some(class.iter().flat_map(|range| [range.start(), range.end()]).collect())
}
