//! Each script runs twice, with `$W` as nothing and as `hound log --`, and must give the same bytes, the same
//! exit code and the same files.

use std::collections::BTreeMap;
use std::io::Write;

use super::running::{duplicate, in_time};
use super::*;

/// The name of a case, and its script.
const IN_PIPES: &[(&str, &str)] = &[
    ("tar", "$W tar cf - -C ../data . | cat"),
    ("tar with its errors", "$W tar cf - -C ../data . 2>&1 | cat >both.tar"),
    ("tar from standard input", "tar cf - -C ../data . | ${W:-cat}"),
    ("gzip", "$W gzip -n -1 <../data/settings.toml | gzip -d"),
    ("text and then binary", "$W cat ../data/settings.toml ../data/noise"),
    ("noise in a log of both", "$W cat ../data/noise 2>&1"),
    ("names between NULs", r"$W printf '%s\0' password=Zq7vK2mXp9Lw b | xargs -0 -n 1 echo"),
    ("JSON", "$W cat ../data/users.json | tee users.json"),
    ("a file of its own", "$W cat ../data/settings.toml >copy.toml; $W echo more >>copy.toml"),
    #[cfg(target_os = "linux")]
    ("a file that it seeks in", "$W sh -c 'echo unknown; test -f /dev/stdout && echo seekable' >file"),
    ("odd text", r"$W printf 'caf\351\r\n\033[1mbold\033[0m\ttab\nno break'"),
    ("UTF-16", r"$W printf '\377\376o\0k\0\n\0'"),
    ("one long line", "$W sh -c 'seq 400000 | tr -d \"\\n\"' | cksum"),
    ("a progress bar", r#"$W sh -c 'for n in 1 2 3; do printf "\r%s0%% 1.5MB/s" $n >&2; sleep 0.05; done'"#),
    (
        "a prompt",
        r#"printf 'Ada\nrest\n' | { $W sh -c 'printf "Name? "; read name; echo "hi $name"'; cat; }"#,
    ),
    (
        "a request that waits for its answer",
        r#"mkfifo back; $W sh -c 'printf "{\"id\":1,\"v\":\"2.0\"}"; read _ <back' | { head -c 18; echo >back; }"#,
    ),
    ("order", "$W sh -c 'for n in $(seq 100); do echo o$n; echo e$n >&2; done' 2>&1"),
    ("swapped outputs", "$W sh -c 'echo out; echo err >&2; echo three >&3' 3>three 2>&1 >/dev/null"),
    ("outputs by name", "$W sh -c 'echo out >/dev/stdout; echo err >/dev/stderr'"),
    ("a late child", "$W sh -c '(sleep 1.5; echo late; echo later >&2) & echo early' | cat"),
    ("a late child with a file", "$W sh -c '(sleep 0.5; echo late) & echo early' >file"),
    (
        "a server",
        "mkfifo stop; $W sh -c '(read _ <stop; echo stopped) & exit 4'; echo returned $?; echo >stop",
    ),
    ("a closed pipe", "{ $W yes; echo $? >code; } | head -n 1"),
    (
        "a pipe that closes during a pause",
        "{ $W sh -c 'echo a; until [ -e gone ]; do sleep 0.1; done; sleep 1; echo b; : >went-on'; echo $? >code; } \
         | { head -n 1; exec <&-; : >gone; }",
    ),
    ("closed outputs", "$W sh -c 'exec >&- 2>&-; sleep 0.1; exit 6'"),
    ("death by a signal", "{ $W sh -c 'printf partial; kill -TERM $$'; } 2>/dev/null"),
    (
        "a signal that is handled",
        "$W sh -c 'trap \"echo cleaned; exit 0\" TERM; : >ready; while :; do sleep 0.1; done' 2>/dev/null & \
         until [ -e ready ]; do sleep 0.05; done; kill -TERM $!; wait $!",
    ),
    #[cfg(target_os = "linux")]
    ("a signal that is ignored", "trap '' INT; $W sh -c 'kill -INT $$; echo alive'"),
    ("the environment", "$W env | grep -v '^W=\\|^_=\\|^PWD=' | sort; $W sh -c 'umask; ulimit -n'"),
    (
        "an empty directory",
        "$W true; $W ls -A; $W git clone -q ../data/origin . && $W git status -s; rm -rf .git",
    ),
];

/// The name of a case, its script, and what is typed after each text has appeared.
#[cfg(target_os = "linux")]
type Dialogue = (&'static str, &'static str, &'static [(&'static str, &'static str)]);

#[cfg(target_os = "linux")]
const AT_A_TERMINAL: &[Dialogue] = &[
    ("colours and width", "stty cols 97 rows 31; $W sh -c 'ls --color=auto -d ../data; stty size <&1'", &[]),
    ("a file beside the terminal", "$W sh -c 'test -t 1; echo $?; test -t 2; echo $? >&2' >file", &[]),
    ("a pipe beside the terminal", "$W sh -c 'test -t 2 && ! test -t 1 && echo so' | cat", &[]),
    ("a prompt", r#"$W sh -c 'printf "db.example.com:5432?"; read a; echo "got $a"'"#, &[("5432?", "yes\n")]),
    (
        "a password",
        r#"echo | $W sh -c 'exec </dev/tty; stty -echo; printf PIN: >/dev/tty; read a; stty echo; echo ${#a}'"#,
        &[("PIN:", "1234\n")],
    ),
    ("keys typed ahead", "printf '> '; read a; $W sleep 0.5; read b; echo $a $b", &[("> ", "one\ntwo\n")]),
    (
        "modes that are set on the output, as curses does",
        "$W sh -c 'stty -icanon -echo <&1; echo key?; head -c 1; stty icanon echo <&1'; stty -g",
        &[("key?\r\n", "k")],
    ),
    (
        "keys that are read from standard error, as less does",
        "$W sh -c 'exec <&2; stty -icanon -echo; echo key?; head -c 1; head -c 1; stty icanon echo'; stty -g",
        &[("key?\r\n", "j"), ("j", "q")],
    ),
    (
        "Ctrl-C, which must come once",
        r#"$W sh -c 'trap "echo caught" INT; echo go; sleep 2; sleep 1; exit 5'"#,
        &[("go\r\n", "\x03")],
    ),
    (
        "Ctrl-Z",
        r#"$W sh -c 'echo go; read a; echo "got $a"'; echo "stopped $?"; fg >/dev/null"#,
        &[("go\r\n", "\x1a"), ("stopped 148\r\n", "on\n")],
    ),
];

#[derive(Debug, PartialEq)]
struct Observed {
    code: Option<i32>,
    stdout: String,
    stderr: String,
    files: BTreeMap<PathBuf, String>,
}

/// Holds secrets and addresses wherever they must survive.
fn data() -> Sandbox {
    let (sandbox, mut random) = (Sandbox::new(), fastrand::Rng::with_seed(16));
    let settings = format!("password = \"Zq7vK2mXp9Lw\"\ntoken = \"{}\"\n", token());
    let mut noise = || std::iter::repeat_with(|| random.u8(..)).take(3000).collect::<Vec<_>>();
    let noise = [noise(), format!("\0\u{1} {} ", token()).into_bytes(), vec![0xff], noise()].concat();
    sandbox.write("data/settings.toml", &settings).write("data/noise", noise);
    sandbox.write("data/long.txt", "only text\n".repeat(30_000) + &settings);
    sandbox.write("data/users.json", r#"[{"email":"ada@shop.example.org","host":"10.1.2.3"}]"#);
    let commit = "git -c user.name=a -c user.email=a@example.com commit -qm first";
    let script = format!("git init -q data/origin && cd data/origin && echo a >a && git add a && {commit}");
    assert_eq!(shell(&sandbox, &script).code, 0);
    sandbox
}

fn compare(name: &str, run: impl Fn(&Sandbox, &dyn Fn(&mut Command)) -> (Option<i32>, Vec<u8>, Vec<u8>)) {
    let sandbox = data();
    let work = sandbox.path("work");
    let observe = |prefix: &str| {
        fs::create_dir(&work).unwrap();
        let (code, stdout, stderr) =
            run(&sandbox, &|command| _ = command.current_dir(&work).env("W", prefix));
        let text = |bytes: Vec<u8>| bytes.escape_ascii().to_string();
        let files = sandbox.files().into_iter().filter(|path| path.starts_with(&work));
        let files = files.map(|path| (path.clone(), text(fs::read(path).unwrap()))).collect();
        fs::remove_dir_all(&work).unwrap();
        Observed { code, stdout: text(stdout), stderr: text(stderr), files }
    };
    let (plain, wrapped) = (observe(""), observe(concat!(env!("CARGO_BIN_EXE_hound"), " log --")));
    let said = format!("{}{}", plain.stdout, plain.stderr);
    assert!(!said.contains("not found") && !said.contains("yntax error"), "{name}: {said}");
    assert!(plain == wrapped, "{name}:\n{:.2000}\n{:.2000}", format!("{plain:?}"), format!("{wrapped:?}"));
    assert!(!captures(&sandbox).is_empty(), "{name} was not wrapped");
}

#[test]
fn in_pipes_and_files() {
    for &(name, script) in IN_PIPES {
        compare(name, |sandbox, set_up| {
            let mut command = script_command(sandbox, script);
            set_up(&mut command);
            let output = Running::start(command).finish();
            (output.status.code(), output.stdout, output.stderr)
        });
    }
}

#[cfg(target_os = "linux")]
#[test]
fn at_a_terminal() {
    for &(name, script, dialogue) in AT_A_TERMINAL {
        compare(name, |sandbox, set_up| {
            let (mut shell, mut terminal) = terminal::start(sandbox, script, set_up);
            let mut screen = Vec::new();
            for (shown, typed) in dialogue {
                screen.extend(read_until(&terminal, shown).into_bytes());
                terminal.write_all(typed.as_bytes()).unwrap();
            }
            let mut terminal = duplicate(&terminal);
            // The end of a terminal is an error.
            let screen = in_time(name, move || (std::io::copy(&mut terminal, &mut screen).ok(), screen).1);
            (shell.wait().code(), screen, Vec::new())
        });
    }
}
