//! Where a store is.

use std::fmt;
use std::path::{Path, PathBuf};

/// Neither `Display` nor `Debug` shows a password.
#[derive(Clone, PartialEq, Eq)]
pub enum Location {
    File(PathBuf),
    Postgres(String),
}

impl Location {
    /// A path, or a `postgres://` URL. The error never quotes the text.
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        match text.split_once("://") {
            Some(("postgres" | "postgresql", _)) => Ok(Self::Postgres(text.to_owned())),
            None if !text.is_empty() && !text.contains("password=") && !text.starts_with("postgres:") => {
                Ok(Self::File(text.into()))
            }
            _ => Err("must be a file's path or a postgres:// URL"),
        }
    }

    /// The default store of an output directory.
    pub fn under(output_dir: &Path) -> Self {
        Self::File(output_dir.join(".hound").join("hound.sqlite3"))
    }
}

impl fmt::Display for Location {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path) => path.display().fmt(formatter),
            Self::Postgres(url) => {
                // People forget to escape a password, so any character may be part of one.
                let rest = url.split_once("://").map_or("", |(_, rest)| rest);
                let parameter = ["?password=", "&password="].iter().filter_map(|it| rest.find(it)).min();
                let server = rest[..parameter.unwrap_or(rest.len())].rsplit('@').next().unwrap_or_default();
                write!(formatter, "postgres://{}", server.split('?').next().unwrap_or_default())
            }
        }
    }
}

impl fmt::Debug for Location {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

#[cfg(test)]
mod tests {
    use super::Location;

    #[test]
    fn no_password_is_shown() {
        for password in ["plain", "a@b", "a/b", "a?b=c", "a#b", "a:b"] {
            for url in [
                format!("postgres://ci:{password}@db:5432/hound?sslmode=require"),
                format!("postgresql://db:5432/hound?user=ci&password={password}"),
            ] {
                assert_eq!(format!("{:?}", Location::parse(&url).unwrap()), "postgres://db:5432/hound");
            }
        }
        for other in ["mysql://db/hound", "host=db password=x", "postgres:/db/hound", ""] {
            assert!(Location::parse(other).is_err(), "{other}");
        }
    }
}
