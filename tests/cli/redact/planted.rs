//! Plants secrets of any printable characters in each syntax, and looks for seven characters of one.

use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD};
use fastrand::Rng;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::json;

use super::{random, redacted, utf16};
use crate::support::{Ran, Sandbox};

const ROUNDS: usize = 40;
const RUN: usize = 7;

type Writer = fn(&str) -> String;

fn secret(rng: &mut Rng) -> String {
    let printable: String = (' '..='~').collect();
    let length = rng.usize(16..40);
    random(rng, &printable, length).trim().to_owned()
}

/// As `set -x` writes a word.
fn bash(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

fn shlex(text: &str) -> String {
    format!("'{}'", text.replace('\'', r#"'"'"'"#))
}

fn backslashed(text: &str, special: &str) -> String {
    text.chars().flat_map(|char| special.contains(char).then_some('\\').into_iter().chain([char])).collect()
}

fn python(text: &str) -> String {
    let quote = if text.contains('\'') && !text.contains('"') { '"' } else { '\'' };
    format!("{quote}{}{quote}", backslashed(text, &format!("\\{quote}")))
}

fn string(text: &str) -> String {
    json!(text).to_string()
}

fn doubled(text: &str, quote: &str) -> String {
    format!("{quote}{}{quote}", text.replace(quote, &quote.repeat(2)))
}

fn xml(text: &str) -> String {
    let entities = [("&", "&amp;"), ("<", "&lt;"), (">", "&gt;"), ("\"", "&quot;"), ("'", "&#x27;")];
    entities.iter().fold(text.to_owned(), |text, (char, entity)| text.replace(char, entity))
}

fn url(text: &str) -> String {
    utf8_percent_encode(text, NON_ALPHANUMERIC).to_string()
}

/// For syntaxes in which a space ends a value, and a quote at its start encloses it.
fn word(text: &str) -> String {
    format!("k{}", text.replace(' ', ""))
}

fn wrapped(text: &str, width: usize) -> String {
    let encoded = BASE64_STANDARD.encode(text);
    encoded.as_bytes().chunks(width).map(|line| str::from_utf8(line).unwrap()).collect::<Vec<_>>().join("\n")
}

/// Each gives its secret away by what surrounds it.
const SYNTAXES: &[Writer] = &[
    |secret| format!("+ DB_PASSWORD={}", bash(secret)),
    |secret| format!("+ export {}", bash(&format!("DB_PASSWORD={secret}"))),
    |secret| format!("+ deploy {} --wait", bash(&format!("--api-token={secret}"))),
    |secret| format!("+ keytool -storepass {} -list", bash(secret)),
    |secret| format!("+ mysql {} shop", bash(&format!("-p{secret}"))),
    |secret| format!("+ openssl rsa -passin {}", bash(&format!("pass:{secret}"))),
    |secret| format!("running sshpass -p {} ssh", shlex(secret)),
    |secret| format!("declare -x DB_PW=\"{}\"", backslashed(secret, "\\\"$`")),
    |secret| format!("SMTPPASS=k{secret}"),
    |secret| format!("  password: k{secret}"),
    |secret| format!("retrying with DB_PASSWORD={} now", word(secret)),
    |secret| format!("  password: {}", doubled(secret, "'")),
    |secret| format!("db:\n  password: |\n    {secret}\n  user: app"),
    |secret| format!("- name: API_TOKEN\n  value: {}", string(secret)),
    |secret| format!("Server=db;Password={};Encrypt=true", doubled(secret, "\"")),
    |secret| format!("Server=db;Password=k{};Encrypt=true", secret.replace(';', "")),
    |secret| format!("DSN=db;PWD={{{}}};Encrypt=yes", secret.replace('}', "}}")),
    |secret| format!("postgres://app:{}@db:5432/shop", url(secret)),
    |secret| format!("postgres://app:{}@db:5432/shop", word(secret)),
    |secret| json!({"password": secret, "user": "ci"}).to_string(),
    |secret| string(&json!({"client_secret": secret}).to_string()),
    |secret| string(&string(&json!({"api_key": secret}).to_string())),
    |secret| json!({"Env": [format!("DB_PASSWORD={secret}"), "TZ=UTC"]}).to_string(),
    |secret| json!(["docker", "login", "-p", secret]).to_string(),
    |secret| format!("Command '['deploy', '--password', {}]' failed", python(secret)),
    |secret| format!("{{'password': {}}}", python(secret)),
    |secret| format!("<password>{}</password>", xml(secret)),
    |secret| format!("<add key=\"Password\" value=\"{}\" />", xml(secret)),
    |secret| format!("::add-mask::{}\nusing {secret} now", secret.replace('%', "%25")),
];

/// Each is a form in which a known secret is printed, with nothing around it to give it away.
const ESCAPINGS: &[Writer] = &[
    str::to_owned,
    bash,
    shlex,
    python,
    string,
    xml,
    url,
    |secret| doubled(secret, "'"),
    |secret| backslashed(secret, " !\"#$&'()*,;<>?[\\]^`{|}"),
    |secret| string(&string(secret)),
    |secret| string(&bash(secret)),
    |secret| string(secret).replace('<', r"\u003c").replace('&', r"\u0026").replace('/', r"\/"),
    |secret| python(&python(secret)),
    |secret| url(&url(secret)),
    |secret| url(&string(secret)).replace("%20", "+"),
    |secret| xml(&string(secret)),
    |secret| xml(&xml(secret)),
    |secret| python(&format!("{}...{}", &secret[..8], &secret[secret.len() - 8..])),
];

/// Escapes put other characters between those of a secret, so only its letters and digits are compared too.
fn leak(secret: &str, output: &str) -> Option<String> {
    let letters = |text: &str| text.chars().filter(char::is_ascii_alphanumeric).collect::<String>();
    [(secret.to_owned(), output.to_owned()), (letters(secret), letters(output))].into_iter().find_map(
        |(secret, output)| {
            let mut runs = secret.as_bytes().windows(RUN).map(|run| str::from_utf8(run).unwrap());
            runs.find(|run| output.contains(run)).map(str::to_owned)
        },
    )
}

/// Each secret, with the lines that hold it.
fn planted(seed: u64) -> Vec<(String, String)> {
    let mut rng = Rng::with_seed(seed);
    let writers = SYNTAXES.iter().cycle().take(SYNTAXES.len() * ROUNDS);
    writers
        .map(|write| (secret(&mut rng), write))
        .map(|(secret, write)| (secret.clone(), write(&secret)))
        .collect()
}

fn log_of(planted: &[(String, String)]) -> String {
    planted.iter().flat_map(|(_, lines)| [lines, "\n"]).collect()
}

#[track_caller]
fn assert_no_leak(planted: &[(String, String)], output: &str) {
    assert_eq!(output.lines().count(), log_of(planted).lines().count());
    let mut shown = output.lines();
    let leaks: Vec<_> = planted
        .iter()
        .filter_map(|(secret, lines)| {
            let own = shown.by_ref().take(lines.lines().count()).collect::<Vec<_>>().join("\n");
            leak(secret, &own).map(|_| (lines, own))
        })
        .collect();
    assert!(leaks.is_empty(), "{leaks:#?}");
}

#[test]
fn in_any_syntax() {
    let planted = planted(1);
    assert_no_leak(&planted, &redacted(&log_of(&planted), &[]));
}

#[test]
fn in_utf16_amid_utf8() {
    let planted = &planted(2)[..SYNTAXES.len() * 4];
    for order in [u16::to_le_bytes, u16::to_be_bytes] {
        let input = [b"plain\n", &utf16(&log_of(planted), order)[..]].concat();
        let output = Sandbox::new().write("job.log", input).command(&["redact", "job.log"]).output().unwrap();
        let wide = output.stdout.strip_prefix(b"plain\n").unwrap();
        let narrow = String::from_utf8_lossy(wide).replace('\0', "");
        assert_eq!(wide, utf16(&narrow, order), "it is still UTF-16");
        assert_no_leak(planted, &narrow);
    }
}

#[test]
fn in_what_an_analysis_prints_and_stores() {
    let (sandbox, planted) = (Sandbox::new(), planted(3));
    let planted = &planted[..SYNTAXES.len()];
    for (index, (_, lines)) in planted.iter().enumerate() {
        let log = format!("Traceback (most recent call last):\nRuntimeError: refused {index}\n{lines}\n");
        sandbox.write(&format!("logs/{index}.log"), log);
    }
    let ran = sandbox.run(&["analyze", "--offline", "--format", "json", "logs"]);
    assert_eq!(ran.json()["count"], planted.len());
    let stored = sandbox.files().into_iter().filter(|file| !file.to_string_lossy().ends_with(".log"));
    let stored =
        stored.map(|file| String::from_utf8_lossy(&std::fs::read(sandbox.path(file)).unwrap()).into_owned());
    let everything: String = stored.chain([ran.stdout, ran.stderr]).collect();
    for (secret, lines) in planted {
        let mut runs = secret.as_bytes().windows(RUN).map(|run| str::from_utf8(run).unwrap());
        assert!(!runs.any(|run| everything.contains(run)), "{lines}");
    }
}

#[test]
fn known_and_under_any_escaping() {
    let mut rng = Rng::with_seed(4);
    let secrets: Vec<_> = (0..ROUNDS).map(|_| secret(&mut rng)).collect();
    let names: Vec<_> = (0..ROUNDS).map(|index| format!("SHOP{index}_PASSWORD")).collect();
    let variables: Vec<_> = names.iter().zip(&secrets).map(|(name, secret)| (&**name, &**secret)).collect();
    let forms = secrets.iter().flat_map(|secret| ESCAPINGS.iter().map(move |write| (secret, write(secret))));
    let planted: Vec<_> = forms.map(|(secret, form)| (secret.clone(), format!("got {form} back"))).collect();
    assert_no_leak(&planted, &redacted(&log_of(&planted), &variables));

    for engine in [BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD] {
        let data =
            secrets.iter().flat_map(|secret| ["", "\u{1}", "\u{1}\u{2}"].map(|lead| [lead, secret].concat()));
        let log: String = data.map(|data| format!("got {} back\n", engine.encode(data))).collect();
        assert_eq!(redacted(&log, &variables), "got [REDACTED] back\n".repeat(3 * ROUNDS));
    }
}

#[test]
fn inside_base64_however_it_is_wrapped() {
    let mut rng = Rng::with_seed(5);
    let mut planted = Vec::new();
    for (round, width) in [usize::MAX, 64, 76].into_iter().cycle().take(3 * ROUNDS).enumerate() {
        let secret = secret(&mut rng);
        let file =
            format!("# {}\nuser: ci\npassword: {}\nregion: north\n", "-".repeat(round), string(&secret));
        planted.push((secret, wrapped(&file, width)));
    }
    let log: String = planted.iter().map(|(_, lines)| format!("{lines}\nthat was it.\n")).collect();
    let output = Ran::of(Sandbox::new().command(&["redact"]), log.as_bytes()).stdout;
    for ((secret, _), shown) in planted.iter().zip(output.split("that was it.\n")) {
        let left =
            shown.lines().filter_map(|line| BASE64_STANDARD.decode(line).ok()).collect::<Vec<_>>().concat();
        assert_eq!(leak(secret, &String::from_utf8_lossy(&left)), None, "{shown}");
    }
    assert_eq!(output.lines().count(), log.lines().count());
}
