//! A command's words, for showing and storing.

use std::ffi::OsStr;
use std::fmt;
use std::path::Path;

use hound_redact::Redactor;
use serde::Serialize;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
#[serde(transparent)]
pub struct CommandLine(pub Vec<String>);

impl CommandLine {
    /// The words are redacted as one line, since `--password` gives away the word after it.
    pub fn redacted(words: &[impl AsRef<OsStr>], redactor: &mut Redactor) -> Self {
        let words: Vec<_> =
            words.iter().map(|word| redactor.scrub(&word.as_ref().to_string_lossy())).collect();
        let line = redactor.scrub(&words.join(" "));
        let mut pieces = line.split(' ');
        let lengths = words.iter().map(|word| word.split(' ').count());
        if !words.is_empty() && lengths.clone().sum::<usize>() != pieces.clone().count() {
            return Self(pieces.map(str::to_owned).collect());
        }
        Self(lengths.map(|length| pieces.by_ref().take(length).collect::<Vec<_>>().join(" ")).collect())
    }

    /// The program without its folder.
    pub fn program(&self) -> Option<&str> {
        Path::new(self.0.first()?).file_name()?.to_str()
    }
}

/// As it would be typed into a shell.
impl fmt::Display for CommandLine {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_plain = |char: char| char.is_alphanumeric() || "_-./:@+,=%".contains(char);
        let quote = |word: &String| match !word.is_empty() && word.chars().all(is_plain) {
            true => word.clone(),
            false => format!("'{}'", word.replace('\'', r"'\''")),
        };
        formatter.write_str(&self.0.iter().map(quote).collect::<Vec<_>>().join(" "))
    }
}

#[cfg(test)]
mod tests {
    use hound_redact::Policy;

    use super::*;

    #[test]
    fn a_flag_gives_away_the_next_word_and_the_rest_keep_their_bounds() {
        let secret = ["hunter2", "Xq81zLm0"].concat();
        let words = ["/usr/bin/deploy", "--password", &secret, "it's here", ""];
        let line = CommandLine::redacted(&words, &mut Redactor::new(&Policy::standard()));
        assert!(line.0[2].starts_with("[REDACTED:"), "{line}");
        assert_eq!(line.0[3..], ["it's here", ""]);
        assert!(line.to_string().ends_with(r"]' 'it'\''s here' ''"), "{line}");
        assert_eq!(line.program(), Some("deploy"));
    }
}
