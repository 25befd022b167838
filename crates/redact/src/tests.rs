use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde::{Deserialize, Serialize};

use super::*;

const KEY_LABEL: &str = "PRIVATE KEY";

/// Looks random, and is made here so that no token stands in the source.
fn random(length: usize) -> String {
    let alphabet: Vec<char> = ('a'..='z').chain('A'..='Z').chain('0'..='9').collect();
    (0..length).map(|index| alphabet[(index * 27 + length) % 62]).collect()
}

fn scrub(text: &str) -> String {
    without_placeholders(&Redactor::new(&Policy::standard()).scrub(text)).into_owned()
}

fn streamed<'a>(chunks: impl IntoIterator<Item = &'a [u8]>, is_live: bool) -> Vec<u8> {
    let mut stream = Stream::new(Redactor::new(&Policy::standard()), Vec::new());
    for chunk in chunks {
        stream.write(chunk).unwrap();
        if is_live {
            stream.flush_partial().unwrap();
        }
    }
    stream.finish().unwrap()
}

const CONTEXTS: &[&str] = &[
    "export STRIPE_KEY=§",
    "Proxy-Authorization: Bearer §",
    r#"{\"client_secret\":\"§\",\"a\":1}"#,
    r#"{"name": "DB_PASSWORD", "value": "§"}"#,
    "['upload', '--password', '§']",
    ":api_key => '§'",
    "amqp://guest:§@broker/vhost",
    "redis-cli -h cache -a § ping",
    "curl -u ci:§ $URL",
    "echo § | docker login --password-stdin",
    "::add-mask::§",
    "Incorrect API key: §.",
    "Set-Cookie: id=§; Path=/",
    "<password>§</password>",
    "GET /maps?key=§&zoom=3",
];

#[test]
fn surroundings_give_a_secret_away_and_stay() {
    for context in CONTEXTS {
        assert_eq!(scrub(&context.replace('§', &random(24))), context.replace('§', "[REDACTED]"));
    }
    assert_eq!(scrub("PGPASSWORD=hunter2 psql"), "PGPASSWORD=[REDACTED] psql");
    assert_eq!(scrub("jo@example.org at 203.0.113.7:22"), "[REDACTED] at [REDACTED]:22");
    assert_eq!(scrub("dial [2001:db8::7]:443"), "dial [[REDACTED]]:443");
}

#[test]
fn evidence_stays() {
    for line in [
        "--- PASS: TestLogin2FA (0.00s)",
        "assert user.password == expected",
        "connect(password=db_password, token=self.token)",
        "    password: string;",
        "PWD=/home/ci/app",
        "mkdir -p build2024 && docker run --name mysql -p3306:3306 db",
        "Using --password via the CLI is insecure",
        "rails (6.1.7.3) and Version=13.0.0.0 and lib-10.2.3.4.jar",
        "Face::Add and dead::beef and 127.0.0.1 and ::1",
        "react@18.2.0 icon@2x.png git@example.com:a/b.git",
        "Unexpected token: identifier",
        "Untagged: shop/test-auth:2.1.0-rc.20260101.9f3c1a7be204",
        "Installing fastmath2 (10.1.7.33), fastmath2==10.1.7.33 and fastmath2-10.1.7.33",
    ] {
        assert_eq!(scrub(line), line);
    }
}

#[test]
fn each_value_has_its_own_placeholder() {
    let mut redactor = Redactor::new(&Policy::standard());
    let text = redactor.text("[REDACTED:ip:4] 10.1.2.3 10.1.2.4 10.1.2.3");
    assert_eq!(*text, "[REDACTED:ip:4] [REDACTED:ip:5] [REDACTED:ip:6] [REDACTED:ip:5]");
    assert_eq!(Redactor::new(&Policy::pass_through()).scrub("10.1.2.3"), "10.1.2.3");
}

#[test]
fn colour_codes_hide_nothing_and_stay() {
    assert_eq!(scrub(&format!("\x1b[31mghp_\x1b[0m{} x", random(36))), "\x1b[31m[REDACTED]\x1b[0m x");
}

#[test]
fn a_key_block_ends_at_its_end_or_at_other_text() {
    let begin = format!("-----BEGIN RSA {KEY_LABEL}-----");
    let body = random(64);
    let log = format!("#5 {begin}\n#5 {body}\n#5 q8Z=\n#5 error: bad key\n#5 {body}");
    assert_eq!(
        scrub(&log),
        format!("#5 {begin}\n#5 [REDACTED]\n#5 [REDACTED]\n#5 error: bad key\n#5 {body}")
    );
    let mut tracker = SecretTracker::default();
    let hidden: Vec<_> = log.lines().map(|line| tracker.read(line.as_bytes()) != line.as_bytes()).collect();
    assert_eq!(hidden, [false, true, true, false, false]);
    assert_eq!(
        scrub(&format!(r"{begin}\n{body}\nq8Z=\n-----END")),
        format!(r"{begin}\n[REDACTED]\n-----END")
    );
}

#[test]
fn known_values_are_masked_in_every_encoding() {
    let environment = [("DB_PASSWORD", "open sesame/42"), ("PWD", "/srv/shop"), ("USER", "builder")];
    assert_eq!(secret_values(environment), ["open sesame/42"]);
    let mut redactor = Redactor::new(&Policy::standard().with_values(secret_values(environment)));
    let base64 = ["b3BlbiBzZXNhbWUvNDI=", "eG9wZW4gc2VzYW1lLzQy", "eHlvcGVuIHNlc2FtZS80Mg=="];
    for form in ["open sesame/42", "open%20sesame%2F42", "open+sesame%2f42"].iter().chain(&base64) {
        assert_eq!(without_placeholders(&redactor.scrub(&format!("got {form}!"))), "got [REDACTED]!");
    }
}

#[test]
fn a_variables_value_may_have_spaces() {
    for name in ["API_TOKEN", "SIGNING_KEY", "DB_PASSWORD"] {
        assert_eq!(secret_values([(name, "the plum is ripe")]), ["the plum is ripe"]);
        assert!(secret_values([(name, "not set"), (name, "${{ secrets.X }}")]).is_empty());
    }
    assert!(secret_values([("SORT_KEY", "name asc"), ("SSH_KEY", "/home/a b/id")]).is_empty());
    assert!(secret_values([("API_AUTH", format!("Bearer {}", random(24)))]).contains(&random(24)));
}

#[test]
fn a_token_that_happens_to_read_as_words_is_found() {
    for body in ["jofahdSULPWAKekSoxaeOevrVUMRTgHo", "0u5ugzAWEFabZiXegAbvocn26ouc8akh"] {
        assert!(find::shape::reads_as_words(body.as_bytes()));
        assert_eq!(scrub(&format!("using cio{body}")), "using [REDACTED]");
    }
    assert_eq!(scrub("cioEngineConfigurationBuilderFactory"), "cioEngineConfigurationBuilderFactory");
}

const PAIRS: &[&str] = &[
    "env:\n- name: DB_PASSWORD\n  value: §\n- name: DB_HOST\n  value: db-2024.internal\n",
    "12:00:01 +  - name: 'API_TOKEN'\r\n12:00:01 +    value: '§'\r\n",
    "{\n  \"Name\": \"SIGNING_KEY\",\n  \"Value\": \"§\"\n}",
    "  + name  = \"client_secret\"\n  + value = \"§\"",
];

#[test]
fn a_name_gives_away_the_value_on_the_next_line() {
    for (pair, secret) in PAIRS.iter().flat_map(|pair| [(pair, random(24)), (pair, "plum and quince".into())])
    {
        let (text, expected) = (pair.replace('§', &secret), pair.replace('§', "[REDACTED]"));
        let mut redactor = Redactor::new(&Policy::standard());
        let by_line: Vec<_> = text.split('\n').map(|line| redactor.scrub(line)).collect();
        let live = String::from_utf8(streamed(text.as_bytes().chunks(1), true)).unwrap();
        assert_eq!(scrub(&text), expected);
        assert_eq!(without_placeholders(&by_line.join("\n")), expected);
        assert!(!live.contains(&secret[5..]), "{live}");
    }
    for text in [
        "- name: DB_PASSWORD\n  valueFrom:\n    secretKeyRef: db-2024",
        "- name: DB_PASSWORD\n  value: $(FROM_VAULT)",
        "- name: DB_PASSWORD\n- name: REGION\n  value: eu-west-1",
    ] {
        assert_eq!(scrub(text), text);
    }
}

#[test]
fn sealing_spares_ids_paths_and_enums() {
    #[derive(Serialize, Deserialize)]
    enum State {
        Failed,
    }
    #[derive(Serialize, Deserialize)]
    struct Run {
        run_id: String,
        file: String,
        state: State,
        lines: Vec<String>,
    }
    let lines = vec!["Failed on 10.1.2.3".into()];
    let run = Run { run_id: "Failed-1".into(), file: "10.1.2.3/a.log".into(), state: State::Failed, lines };
    let sealed = Redactor::new(&Policy::standard().with_patterns(["Failed"]).unwrap()).seal(run);
    assert_eq!(
        without_placeholders(&serde_json::to_string(&sealed).unwrap()),
        r#"{"run_id":"Failed-1","file":"10.1.2.3/a.log","state":"Failed","lines":["[REDACTED] on [REDACTED]"]}"#
    );
}

#[test]
fn a_secret_is_caught_wherever_a_write_splits_it() {
    // Live, the letters of a public prefix go out like any other word.
    let token = format!("using ghp_{}", random(36));
    assert_eq!(streamed(token.as_bytes().chunks(1), true), b"using ghp[REDACTED:github_token:1]");
    assert_eq!(streamed(token.as_bytes().chunks(1), false), b"using [REDACTED:github_token:1]");
    for line in CONTEXTS.iter().map(|context| context.replace('§', &random(24))) {
        let whole = String::from_utf8(streamed([line.as_bytes()], false)).unwrap();
        // Live, the `echo` has gone out before its pipe shows what it is.
        for is_live in [false, !line.starts_with("echo")] {
            assert_eq!(String::from_utf8(streamed(line.as_bytes().chunks(1), is_live)).unwrap(), whole);
        }
    }
}

#[test]
fn prompts_and_progress_are_not_held_back() {
    for text in ["Password: ", "Continue? [y/N]", "tests/a.py ..F.", "Downloading...", "\r42%"] {
        let mut shown = Vec::new();
        let mut stream = Stream::new(Redactor::new(&Policy::standard()), &mut shown);
        stream.write(text.as_bytes()).unwrap();
        stream.flush_partial().unwrap();
        assert_eq!(shown, text.as_bytes());
    }
}

#[test]
fn lines_and_secrets_may_be_longer_than_the_window() {
    let filler = " ".repeat((1 << 20) - 20);
    let line = format!("{filler}ghp_{} password={} end", random(36), random(62).repeat(40_000));
    let output = String::from_utf8(streamed(line.as_bytes().chunks(1 << 16), false)).unwrap();
    assert_eq!(
        without_placeholders(output.strip_prefix(&filler).unwrap()),
        "[REDACTED] password=[REDACTED] end"
    );
}

fn fragments() -> impl Strategy<Value = String> {
    let words = "password token Cookie Authorization Bearer key curl mysql -u -p echo = : :// @ . / \\ \" ' < > ; & \
        \n \r \x1b \x1b[0m é a 10.1.2.3 2001:db8::1 example.com ghp_ eyJ -----BEGIN ----- [REDACTED:ip:1]";
    let mut words: Vec<String> = words.split(' ').map(Into::into).collect();
    words.extend(["name: DB_PASSWORD\n".into(), "value: ".into()]);
    words.extend(["password: |\n ", "data:\n ", "::add-mask::", "...", "\0", "{", "}", ","].map(Into::into));
    words.extend([" ".into(), " ".into(), " ".into(), format!(" {KEY_LABEL}"), random(40)]);
    prop::collection::vec(prop::sample::select(words), 0..24).prop_map(|words| words.concat())
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn lines_are_kept_and_chunks_do_not_matter(text in fragments(), size in 1_usize..40) {
        let redacted = Redactor::new(&Policy::standard()).scrub(&text);
        prop_assert_eq!(redacted.matches('\n').count(), text.matches('\n').count());
        prop_assert_eq!(String::from_utf8(streamed(text.as_bytes().chunks(size), false)).unwrap(), redacted);
        let live = streamed(text.as_bytes().chunks(size), true);
        prop_assert_eq!(memchr::memchr_iter(b'\n', &live).count(), text.matches('\n').count());
    }

    #[test]
    fn a_log_of_secrets_is_redacted_once_and_for_all_wherever_it_is_cut(
        lines in prop::collection::vec((prop::sample::select([CONTEXTS, PAIRS].concat()), 20_usize..60), 1..8),
        cuts in prop::collection::vec(any::<prop::sample::Index>(), 0..6),
    ) {
        let log: String = lines.iter().map(|(line, length)| line.replace('§', &random(*length)) + "\n").collect();
        let mut cuts: Vec<_> = cuts.iter().map(|cut| cut.index(log.len())).chain([0, log.len()]).collect();
        cuts.sort_unstable();
        let chunks = cuts.windows(2).map(|ends| &log.as_bytes()[ends[0]..ends[1]]);
        let once = String::from_utf8(streamed(chunks, false)).unwrap();
        prop_assert!(lines.iter().all(|(_, length)| !once.contains(&random(*length))), "{}", once);
        prop_assert_eq!(once.lines().count(), log.lines().count());
        prop_assert_eq!(&Redactor::new(&Policy::standard()).scrub(&log), &once);
        prop_assert_eq!(&Redactor::new(&Policy::standard()).scrub(&once), &once);
    }
}

#[test]
fn redacting_twice_changes_nothing() {
    let policy = Policy::standard().with_patterns([r"\d+"]).unwrap();
    for context in CONTEXTS {
        let once = Redactor::new(&policy).scrub(&context.replace('§', &random(24)));
        assert_eq!(Redactor::new(&policy).scrub(&once), once);
    }
}
