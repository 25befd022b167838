//! A regular expression that costs nothing until it is used, and little until it is used often.
//!
//! Most patterns meet a handful of lines in a log, so compiling them is what takes the time.

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Mutex, OnceLock};

use hound_util::sync::lock;
use regex_automata::Input;
use regex_automata::meta::{BuildError, Cache, Regex};
use regex_automata::util::captures::Captures;
use regex_automata::util::syntax;
use regex_syntax::hir::{Hir, HirKind};

/// After this many bytes, the fast engines repay the time that they take to build.
const OFTEN: u32 = 2048;
/// The same for a pattern that can be interpreted.
const OFTEN_INTERPRETED: u32 = 32 * 1024;
const MAX_POSITIONS: u64 = 5000;

#[derive(Debug, Default)]
pub struct Lazy {
    plain: OnceLock<Option<Box<Compiled>>>,
    fast: OnceLock<Option<Box<Compiled>>>,
    searched: AtomicU32,
    interpreted: AtomicU32,
}

impl Lazy {
    pub const fn new() -> Self {
        Self {
            plain: OnceLock::new(),
            fast: OnceLock::new(),
            searched: AtomicU32::new(0),
            interpreted: AtomicU32::new(0),
        }
    }

    /// `pattern` is the same in every call. One that does not compile matches nothing; see [`compile`].
    pub fn regex(&self, pattern: &str, text: &[u8]) -> Option<&Regex> {
        self.compiled(pattern, text).map(|compiled| &compiled.regex)
    }

    fn compiled(&self, pattern: &str, text: &[u8]) -> Option<&Compiled> {
        let count = || self.searched.fetch_add(text.len() as u32, Ordering::Relaxed) + text.len() as u32;
        let is_fast = self.fast.get().is_some() || count() > OFTEN;
        let build =
            || Some(Box::new(Compiled { regex: build(pattern, is_fast).ok()?, caches: Mutex::default() }));
        (if is_fast { &self.fast } else { &self.plain }).get_or_init(build).as_deref()
    }

    /// Whether the pattern whose bytecode is at `root` matches. None where compiling it is the better way.
    pub(super) fn interpret(&self, root: u32, text: &[u8]) -> Option<bool> {
        if self.fast.get().is_some() {
            return None;
        }
        if self.interpreted.fetch_add(text.len() as u32, Ordering::Relaxed) > OFTEN_INTERPRETED {
            self.searched.store(OFTEN + 1, Ordering::Relaxed);
            return None;
        }
        super::interpreter::is_match(root, text)
    }

    pub fn is_match(&self, pattern: &str, text: &[u8]) -> bool {
        let input = Input::new(text).earliest(true);
        let Some(compiled) = self.compiled(pattern, text) else { return false };
        compiled.with_cache(|cache| compiled.regex.search_half_with(cache, &input).is_some())
    }

    pub fn captures(&self, pattern: &str, text: &[u8]) -> Option<Captures> {
        let compiled = self.compiled(pattern, text)?;
        let mut captures = compiled.regex.create_captures();
        compiled
            .with_cache(|cache| compiled.regex.search_captures_with(cache, &Input::new(text), &mut captures));
        captures.is_match().then_some(captures)
    }
}

/// The regex's own pool sorts its caches by thread, so short-lived threads would each build and keep a cold one.
#[derive(Debug)]
struct Compiled {
    regex: Regex,
    #[expect(clippy::vec_box, reason = "a cache is large, and moves at every search")]
    caches: Mutex<Vec<Box<Cache>>>,
}

impl Compiled {
    fn with_cache<T>(&self, search: impl FnOnce(&mut Cache) -> T) -> T {
        let spare = lock(&self.caches).pop();
        let mut cache = spare.unwrap_or_else(|| Box::new(self.regex.create_cache()));
        let found = search(&mut cache);
        lock(&self.caches).push(cache);
        found
    }
}

pub fn compile(pattern: &str) -> Result<Regex, Box<BuildError>> {
    build(pattern, false)
}

/// Whether counted repeats multiply, as in `(.{0,100}){0,100}`. The search then follows thousands of ways at each byte.
pub fn repeats_too_much(pattern: &str) -> bool {
    let syntax = syntax::Config::new().unicode(false).utf8(false);
    syntax::parse_with(pattern, &syntax).is_ok_and(|hir| positions(&hir) > MAX_POSITIONS)
}

/// How many bytes the pattern's counted repeats come to when they are written out.
fn positions(hir: &Hir) -> u64 {
    match hir.kind() {
        HirKind::Repetition(repeat) => {
            let (times, inner) = (u64::from(repeat.max.unwrap_or(repeat.min).max(1)), positions(&repeat.sub));
            // Without fixed text between them, the rounds can split a line in any way.
            let is_ambiguous = times > 1 && inner > 1 && repeat.sub.properties().minimum_len() <= Some(1);
            inner.max(1).saturating_mul(times).saturating_mul(if is_ambiguous { 20 } else { 1 })
        }
        kind => kind.subs().iter().map(positions).fold(0, u64::saturating_add),
    }
}

/// Unicode classes are off: they make a pattern many times slower to compile.
fn build(pattern: &str, fast: bool) -> Result<Regex, Box<BuildError>> {
    let engines = Regex::config().utf8_empty(false).onepass(false).hybrid(fast).auto_prefilter(fast);
    let syntax = syntax::Config::new().unicode(false).utf8(false);
    Ok(Regex::builder().configure(engines).syntax(syntax).build(&super::place::expand(pattern))?)
}
