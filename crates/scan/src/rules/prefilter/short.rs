//! Finds literals of up to four bytes.
//!
//! Some of them, such as `:0` and `...`, are in most lines and often many times, so the search has no branch. Each has a
//! bit, which a table sets for the bytes that fit its first, second, third and fourth place.

use hound_util::simd::Bytes;

pub const LONGEST: usize = 4;
const BITS: usize = 128;

pub struct Short {
    fits: Box<[[Bytes; LONGEST]; 256]>,
    literals: Vec<Vec<u8>>,
    /// By bit. Where there are more literals than bits, some share one, and a rule may be tried in vain.
    triggers: [Vec<usize>; BITS],
}

impl Default for Short {
    fn default() -> Self {
        Self {
            fits: Box::new([[Bytes::ZERO; _]; _]),
            literals: Vec::new(),
            triggers: [const { Vec::new() }; _],
        }
    }
}

impl Short {
    /// `literal` is folded.
    pub fn add(&mut self, literal: &[u8], trigger: usize) {
        if let Some(known) = self.literals.iter().position(|known| known == literal) {
            return self.triggers[known % BITS].push(trigger);
        }
        let bit = self.literals.len() % BITS;
        self.literals.push(literal.to_owned());
        self.triggers[bit].push(trigger);
        let mask = Bytes::from_array((1_u128 << bit).to_le_bytes());
        for (place, wanted) in (0..LONGEST).map(|place| (place, literal.get(place))) {
            let mut fit = |byte: u8| self.fits[usize::from(byte)][place] |= mask;
            match wanted {
                None => (0..=u8::MAX).for_each(fit),
                Some(b'0') => (b'0'..=b'9').for_each(fit),
                Some(&byte) => [byte, byte.to_ascii_uppercase()].into_iter().for_each(&mut fit),
            }
        }
    }

    /// Calls `found` with the trigger of each literal in `line`.
    pub fn search(&self, line: &[u8], mut found: impl FnMut(usize)) {
        // The literals whose first one, two and three bytes end here, and those that were complete anywhere.
        let step = |[one, two, three, whole]: [Bytes; 4], &byte: &u8| {
            let [first, second, third, fourth] = self.fits[usize::from(byte)];
            [first, one & second, two & third, whole | (three & fourth)]
        };
        let [.., whole] = b"\n\n".iter().fold(line.iter().fold([Bytes::ZERO; 4], step), step);
        let mut bits = u128::from_le_bytes(whole.to_array());
        while bits != 0 {
            self.triggers[bits.trailing_zeros() as usize].iter().copied().for_each(&mut found);
            bits &= bits - 1;
        }
    }
}
