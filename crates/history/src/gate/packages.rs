//! The package that a JVM source file declares.

const EXTENSIONS: [&str; 4] = ["kt", "java", "scala", "groovy"];

pub fn is_jvm_source(path: &str) -> bool {
    path.rsplit_once('.').is_some_and(|(_, extension)| EXTENSIONS.contains(&extension))
}

/// As `com/shop/cart`; empty for the default package. Scala may declare it in several clauses.
pub fn declared_in(source: &str) -> String {
    let code = without_comments(source.trim_start_matches('\u{feff}'));
    let lines = code.split(['\n', '\r', ';']).map(str::trim).filter(|line| !line.is_empty());
    let clauses = lines.skip_while(|line| package_in(line).is_none()).map_while(package_in);
    clauses.collect::<Vec<_>>().join("/").replace('.', "/").replace('`', "")
}

fn package_in(line: &str) -> Option<&str> {
    let mut words = line.split_whitespace();
    let name = words.next().filter(|word| *word == "package").and(words.next())?;
    (name != "object").then(|| name.trim_end_matches([':', '{']))
}

fn without_comments(mut source: &str) -> String {
    let mut code = String::new();
    while let Some((before, after)) = source.split_once('/') {
        code += before;
        source = match after.as_bytes().first() {
            Some(b'*') => after[1..].split_once("*/").map_or("", |(_, rest)| rest),
            Some(b'/') => after.find(['\n', '\r']).map_or("", |end| &after[end..]),
            _ => after,
        };
    }
    code + source
}
