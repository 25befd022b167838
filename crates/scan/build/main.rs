//! Turns `rules/*.toml` into the index that the binary embeds.
//!
//! Parsing a thousand rules and their patterns would cost far more than analysing a typical log,
//! so it happens here. At run time a rule is read only once a line holds one of its literals.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::error::Error;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs};

use serde::Deserialize;
use serde_json::json;
use toml::{Spanned, Table};

use assembler::Assembler;

mod assembler;
#[path = "../src/rules/bytecode.rs"]
mod bytecode;
#[path = "../src/rules/packed.rs"]
#[expect(dead_code, reason = "only the library unpacks")]
mod packed;
#[path = "../src/rules/place.rs"]
#[expect(dead_code, reason = "the index captures no paths")]
mod place;
#[path = "../src/rules/spec.rs"]
#[expect(dead_code, reason = "only the library asks a rule for most of its fields")]
mod spec;
#[path = "../src/rules/trigger.rs"]
mod trigger;

/// The index has no use for kinds, and the real type would have to be compiled a second time. The tests check
/// that each kind exists.
type Kind = String;

const RULES: &str = "../../rules";

#[derive(Deserialize)]
struct RuleFile {
    rule: Vec<Spanned<Table>>,
}

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed={RULES}");
    let mut paths: Vec<PathBuf> = fs::read_dir(RULES)?.flatten().map(|entry| entry.path()).collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "toml"));
    paths.sort();

    let tested = fs::read_to_string(Path::new(RULES).join("tested.txt"))?;
    let tested: HashSet<&str> = tested.lines().collect();
    let (mut rules, mut assembler) = (Vec::new(), Assembler::default());
    for path in &paths {
        rules.extend(
            read(path, &tested, &mut assembler).map_err(|error| format!("{}: {error}", path.display()))?,
        );
    }
    rules.sort_by_key(|(spec, _)| Reverse(spec.precedence()));
    let mut index = String::from("&[\n");
    for (spec, json) in &rules {
        let triggers = trigger::of(&spec.pattern).map_err(|error| format!("rule {}: {error}", spec.id))?;
        let (id, landmark) = (&spec.id, spec.is_landmark());
        let triggers = triggers.iter().map(source_of).collect::<Vec<_>>().join(", ");
        writeln!(
            index,
            "BuiltIn {{ id: {id:?}, json: {json:?}, triggers: &[{triggers}], landmark: {landmark} }},"
        )?;
    }
    let out = PathBuf::from(env::var("OUT_DIR")?);
    fs::write(out.join("rules.rs"), index + "]")?;
    fs::write(out.join("patterns.bin"), assembler.table)?;
    Ok(())
}

fn source_of(trigger::Trigger { literals, second_literals, leads }: &trigger::Trigger) -> String {
    let [first, second] = [literals, second_literals].map(|it| packed::pack(it).escape_ascii().to_string());
    format!(r#"PackedTrigger {{ literals: b"{first}", second_literals: b"{second}", leads: {leads:?} }}"#)
}

/// Each rule of the file, parsed and as the JSON of a `Rule`: its fields in order.
fn read(
    path: &Path,
    tested: &HashSet<&str>,
    assembler: &mut Assembler,
) -> Result<Vec<(spec::RuleSpec, String)>, Box<dyn Error>> {
    let text = fs::read_to_string(path)?;
    let file = format!("rules/{}", path.file_name().unwrap_or_default().display());
    let mut rules = Vec::new();
    for rule in toml::from_str::<RuleFile>(&text)?.rule {
        let line = text[..rule.span().start].matches('\n').count() + 1;
        let spec: spec::RuleSpec =
            rule.get_ref().clone().try_into().map_err(|error| format!("line {line}: {error}"))?;
        let (is_tested, bytecode) =
            (tested.contains(&*spec.id), spec.patterns().map(|it| assembler.add(it?)));
        let json = json!([rule.get_ref(), file, line, is_tested, bytecode]).to_string();
        rules.push((spec, json));
    }
    Ok(rules)
}
