//! A rule's literals as one string of bytes. Shared with the build script.
//!
//! A string for each would need a pointer, which the loader sets at every start. Each literal follows its length and
//! the place of its stretch: the rarest part, by which the prefilter finds it.

/// The lengths that a stretch can have. A literal's is the first that fits.
pub const STRETCHES: [usize; 2] = [9, 5];

#[derive(Clone, Copy)]
pub struct Literal<'a> {
    pub bytes: &'a [u8],
    pub stretch: u8,
}

pub fn pack(literals: &[Vec<u8>]) -> Vec<u8> {
    let mut packed = Vec::new();
    for literal in literals {
        let literal = &literal[..literal.len().min(u8::MAX.into())];
        let stretch = STRETCHES.into_iter().find(|&length| length <= literal.len());
        packed.extend([literal.len() as u8, stretch.map_or(0, |length| rarest(literal, length) as u8)]);
        packed.extend(literal);
    }
    packed
}

pub fn unpack(mut packed: &[u8]) -> impl Iterator<Item = Literal<'_>> {
    std::iter::from_fn(move || {
        let (&[length, stretch], rest) = packed.split_first_chunk()?;
        let bytes;
        (bytes, packed) = rest.split_at(length.into());
        Some(Literal { bytes, stretch })
    })
}

/// Where the stretch of `length` bytes starts that logs are least likely to hold.
fn rarest(literal: &[u8], length: usize) -> usize {
    let mut sum: u32 = literal[..length].iter().map(|&byte| commonness(byte)).sum();
    let mut best = (sum, 0);
    for (start, (&leaves, &enters)) in literal.iter().zip(&literal[length..]).enumerate() {
        sum = sum + commonness(enters) - commonness(leaves);
        best = best.min((sum, start + 1));
    }
    best.1
}

fn commonness(byte: u8) -> u32 {
    match byte {
        b'0' => 9,
        b'e' | b't' | b's' | b'/' | b'.' | b'-' | b':' => 7,
        b'a' | b'i' | b'n' | b'o' | b'r' | b'c' | b'l' => 6,
        b' ' | b'd' | b'p' | b'm' | b'u' | b'g' | b'_' => 5,
        b'b' | b'f' | b'h' | b'k' | b'v' | b'w' | b'y' => 3,
        _ => 2,
    }
}
