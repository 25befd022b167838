//! Stable sorting that is compiled once.
//!
//! The standard library's is compiled anew for each closure, and Hound has a hundred: half a megabyte, and a
//! fiftieth of the time to install. This sorts the positions instead, behind `dyn`, and then moves the items. Keep
//! the library's for what runs on every line.
//!
//! ```
//! use hound_util::sort::Order;
//!
//! let mut words = ["three", "one", "two"];
//! words.order_by_key(|word| word.len());
//! assert_eq!(words, ["one", "two", "three"]);
//! ```

use std::cmp::Ordering;

pub trait Order<T> {
    fn order_by(&mut self, compare: impl FnMut(&T, &T) -> Ordering);

    fn order_by_key<K: Ord>(&mut self, mut key: impl FnMut(&T) -> K) {
        self.order_by(|a, b| key(a).cmp(&key(b)));
    }
}

impl<T> Order<T> for [T] {
    fn order_by(&mut self, mut compare: impl FnMut(&T, &T) -> Ordering) {
        let sources = sorted_positions(self.len(), &mut |a, b| compare(&self[a], &self[b]));
        rearrange(sources, &mut |a, b| self.swap(a, b));
    }
}

fn sorted_positions(length: usize, compare: &mut dyn FnMut(usize, usize) -> Ordering) -> Vec<usize> {
    let mut positions: Vec<_> = (0..length).collect();
    positions.sort_by(|&a, &b| compare(a, b));
    positions
}

/// Brings the item at `sources[n]` to `n`, one cycle at a time. A finished position is its own source.
fn rearrange(mut sources: Vec<usize>, swap: &mut dyn FnMut(usize, usize)) {
    for start in 0..sources.len() {
        let mut at = start;
        loop {
            let source = std::mem::replace(&mut sources[at], at);
            if source == start {
                break;
            }
            swap(at, source);
            at = source;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_short_list_comes_out_as_the_library_sorts_it() {
        for length in 0..=6 {
            for digits in 0..4_u32.pow(length) {
                let mut items: Vec<_> = (0..length).map(|at| (digits >> (2 * at) & 3, at)).collect();
                let mut expected = items.clone();
                expected.sort_by_key(|item| item.0);
                items.order_by_key(|item| item.0);
                assert_eq!(items, expected);
            }
        }
    }
}
