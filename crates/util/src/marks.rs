//! Tells which lines of a text hold something. One search of the whole text is several times as fast as one for each line.

/// `find` gives the offset of the next mark in a text.
pub struct Marks<'a, F> {
    text: &'a [u8],
    find: F,
    /// Where the lines start that have not been asked about, and their first mark if it has been looked for.
    start: usize,
    next: Option<usize>,
}

impl<'a, F: Fn(&[u8]) -> Option<usize>> Marks<'a, F> {
    pub fn new(text: &'a [u8], find: F) -> Self {
        Self { text, find, start: 0, next: None }
    }

    /// Whether the line that ends at `end` has a mark. It must be asked about every line, in order.
    #[inline]
    pub fn are_before(&mut self, end: usize) -> bool {
        let search = || (self.find)(&self.text[self.start..]).map_or(usize::MAX, |at| self.start + at);
        let is_marked = *self.next.get_or_insert_with(search) < end;
        if is_marked {
            (self.start, self.next) = (end, None);
        }
        is_marked
    }
}
