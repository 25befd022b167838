//! Tells letters and digits that were drawn at random from a name that somebody chose.
//!
//! A name is cheap to spell for a reader who knows which character tends to follow which, and a random string is not.
//! [`surplus_bits`] compares that cost with the cost of drawing each character blindly. `Settings` saves 19 bits, and
//! `Bk3xQ9zT` costs 35 more.

/// Bits for a letter, `a` to `z`, after each letter and, last, at the start of a word. The costs here and below
/// were counted over 13,000 identifiers from Python, JavaScript and PHP libraries.
const LETTER_BITS: [&[u8; 26]; 27] = [
    b"95459759597344959332677869",
    b"38683989449279479448399958",
    b"39693993594389299583599989",
    b"47851899399597499648489969",
    b"58447679899553856234977479",
    b"39884489299498389465499969",
    b"59891865499564689447489999",
    b"29992999399768259565699989",
    b"56455559999452369533959796",
    b"49891999897999479729499989",
    b"49871969399595889836596959",
    b"38752899399399379854579949",
    b"35982999499657339967599999",
    b"49444539497785489833569979",
    b"66548679796542649254455799",
    b"39872996599499349253599979",
    b"99969999999799999699099999",
    b"39662769397755389544589959",
    b"59582795397777559932498759",
    b"39672894299789479445699949",
    b"55564669499343849343999999",
    b"29991899399979499999999999",
    b"28963894299594399349998799",
    b"69363998499759629872999769",
    b"76695889499643619644994978",
    b"39991999399757579999999969",
    b"45344455477545548444666899",
];

/// Bits for a small letter, a capital and a digit.
const AFTER_SMALL: [f32; 3] = [0.1, 3.6, 9.6];
const AFTER_CAPITAL: [f32; 3] = [0.2, 3.2, 10.3];
const AFTER_CAPITALS: [f32; 3] = [4.8, 0.1, 7.0];
const AFTER_DIGIT: [f32; 3] = [2.1, 2.1, 0.9];
const AT_START: [f32; 3] = [0.5, 1.8, 9.3];

/// Above 0, chance explains `text` better than a name does. Characters other than ASCII letters and digits only part words.
pub fn surplus_bits(text: &str) -> f32 {
    let has = |class: fn(&u8) -> bool| text.as_bytes().iter().any(class);
    let blind = match (has(u8::is_ascii_lowercase), has(u8::is_ascii_uppercase)) {
        (true, true) => 62_f32.log2(),
        _ if text.bytes().all(|byte| byte.is_ascii_hexdigit()) => 4.0,
        _ => 36_f32.log2(),
    };
    let pieces = text.as_bytes().split(|byte| !byte.is_ascii_alphanumeric());
    pieces.flat_map(|piece| (1..=piece.len()).map(|end| bits_of_last(&piece[..end]) - blind)).sum()
}

fn bits_of_last(text: &[u8]) -> f32 {
    let (&last, before) = text.split_last().expect("the text is not empty");
    let [small, capital, digit] = match before {
        [] => AT_START,
        [.., b'0'..=b'9'] => AFTER_DIGIT,
        [.., b'A'..=b'Z', b'A'..=b'Z'] => AFTER_CAPITALS,
        [.., b'A'..=b'Z'] => AFTER_CAPITAL,
        _ => AFTER_SMALL,
    };
    if last.is_ascii_digit() {
        return digit + 10_f32.log2();
    }
    let index = |letter: u8| usize::from(letter.to_ascii_lowercase() - b'a');
    let row = before
        .last()
        .filter(|&&previous| !is_boundary(previous, last))
        .map_or(26, |&previous| index(previous));
    f32::from(LETTER_BITS[row][index(last)] - b'0') + if last.is_ascii_lowercase() { small } else { capital }
}

fn is_boundary(previous: u8, next: u8) -> bool {
    previous.is_ascii_digit() != next.is_ascii_digit()
        || (previous.is_ascii_lowercase() && next.is_ascii_uppercase())
}

/// `parse`, `Utf` and `8` of `parseUtf8`. `text` is ASCII.
pub fn parts(text: &str) -> impl Iterator<Item = &str> {
    let pieces = text.as_bytes().split(|byte| !byte.is_ascii_alphanumeric());
    pieces.flat_map(|piece| piece.chunk_by(|&one, &next| !is_boundary(one, next))).flat_map(str::from_utf8)
}

/// Letters that could be a word, and are few enough bits that chance seldom gives them.
pub fn is_word(text: &str) -> bool {
    let is_plain = text.bytes().all(|byte| byte.is_ascii_alphabetic()) && parts(text).count() == 1;
    let as_text = text.to_ascii_lowercase();
    let bits: f32 =
        (1..=text.len()).filter(|_| is_plain).map(|end| bits_of_last(&as_text.as_bytes()[..end])).sum();
    is_plain && text.len() >= 3 && bits <= 4.2 * text.len() as f32
}
