//! Secrets in arguments that only the command gives a meaning: `-p` is a password to `mysql`, not to `mkdir`.
//!
//! The command may be a shell's line or a printed list, such as `['mysql', '-psecret']`.

use std::ops::Range;

use hound_util::text::holds;

use super::extent::{Syntax, Value};
use super::names::{self, Meaning};
use super::quotes::Quote;
use super::shape::{
    byte_at, byte_before, contains, is_name_byte, is_one_of, is_space, line_after, line_before, run_end,
    run_start, words,
};
use super::values::{self, Bond};
use super::{Span, kind};

/// What may stand before a flag.
pub const OPENERS: &[u8] = b" '\"";
/// How far from a flag its command may stand.
const REACH: usize = 400;

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    /// `-p secret` or `-psecret`
    Any,
    /// `-psecret` only: the next word is something else.
    Attached,
    /// After this byte, as in `-u user:secret` and `-b name=secret`.
    After(u8),
}

/// A flag, the commands to which it gives a secret, and how. A flag whose name says so needs no entry.
pub const FLAGS: &[(&str, &str, Form)] = &[
    (
        "-p",
        "mysql mysqldump mysqladmin mysqlimport mysqlsh mysqlcheck mysqlpump mysqlbinlog mysql_upgrade mariadb \
        mariadb-dump mariadb-admin 7z 7za 7zz rar unrar",
        Form::Attached,
    ),
    (
        "-p",
        "login sshpass mongo mongosh mongodump mongorestore mongoimport mongoexport twine security altool iTMSTransporter \
        cqlsh cypher-shell beeline rabbitmqadmin certutil pkcs11-tool publish-package create-for-rbac wsk",
        Form::Any,
    ),
    (
        "-P",
        "sqlcmd osql isql tsql bcp zip unzip security mosquitto_pub mosquitto_sub ipmitool ssh-keygen",
        Form::Any,
    ),
    ("-N", "ssh-keygen", Form::Any),
    ("/p", "signtool", Form::Any),
    ("-p", "signtool", Form::Any),
    ("-kvs", "azuresigntool", Form::Any),
    ("-new", "keytool", Form::Any),
    ("-a", "redis-cli valkey-cli redis-benchmark keydb-cli", Form::Any),
    ("-k", "nuget choco openssl set-key-partition-list", Form::Any),
    ("-K", "openssl pk12util", Form::Any),
    ("-W", "pk12util", Form::Any),
    (
        "-w",
        "ldapsearch ldapadd ldapmodify ldapdelete ldapwhoami ldappasswd add-generic-password add-internet-password",
        Form::Any,
    ),
    ("-t", "codecov codecovcli doctl vercel influx flyctl", Form::Any),
    ("-b", "secret", Form::Any),
    ("--body", "secret", Form::Any),
    ("--value", "secret put-parameter", Form::Any),
    ("--pin", "pkcs11-tool yubico-piv-tool ykman", Form::Any),
    ("--from-literal", "secret", Form::After(b'=')),
    ("-b", "curl", Form::After(b'=')),
    ("-u", "curl", Form::After(b':')),
    ("-su", "curl", Form::After(b':')),
    ("-U", "curl", Form::After(b':')),
    ("--user", "curl etcdctl", Form::After(b':')),
    ("--proxy-user", "curl", Form::After(b':')),
    ("--creds", "skopeo podman buildah", Form::After(b':')),
    ("--src-creds", "skopeo", Form::After(b':')),
    ("--dest-creds", "skopeo", Form::After(b':')),
    ("-a", "http https", Form::After(b':')),
    ("--auth", "http https", Form::After(b':')),
    ("-u", "lftp", Form::After(b',')),
    ("-U", "smbclient rpcclient", Form::After(b'%')),
];

/// Words after which a secret is the argument with this number, not counting flags.
pub const POSITIONS: &[(&str, usize, Form)] = &[
    ("IDENTIFIED BY ", 1, Form::Any),
    ("identified by ", 1, Form::Any),
    ("_password BY ", 1, Form::Any),
    ("-SecureString ", 1, Form::Any),
    ("vault login ", 1, Form::Any),
    ("operator unseal ", 1, Form::Any),
    ("cargo login ", 1, Form::Any),
    ("snyk auth ", 1, Form::Any),
    ("cf auth ", 2, Form::Any),
    ("ctl add_user ", 2, Form::Any),
    ("ctl change_password ", 2, Form::Any),
    ("config http-basic.", 3, Form::Any),
    ("htpasswd -b", 4, Form::Any),
    ("htpasswd -cb", 4, Form::Any),
    ("htpasswd -nb", 3, Form::Any),
    ("htpasswd -Bbn", 3, Form::Any),
    ("mc alias set ", 4, Form::Any),
    ("sqlplus ", 1, Form::After(b'/')),
    ("expdp ", 1, Form::After(b'/')),
    ("impdp ", 1, Form::After(b'/')),
];

/// The secret given by the flag after the space or quote at `at`.
pub fn after_flag(text: &[u8], at: usize) -> Option<Span> {
    let rest = &text[at + 1..];
    let mut flags = FLAGS.iter().filter(|(flag, ..)| {
        flag.as_bytes()[1] == byte_at(rest, 1)
            && rest.starts_with(flag.as_bytes())
            && (flag.len() == 2 || !is_name_byte(byte_at(rest, flag.len())))
    });
    let &(flag, _, form) =
        flags.find(|(_, commands, _)| OPENERS.contains(&text[at]) && follows_command(text, at, commands))?;
    let end = at + 1 + flag.len();
    let opening = Quote::before(text, at + 1).map(|(quote, _)| quote);
    let is_item = opening.is_none() && text[..at].ends_with(b",") && text[end..].starts_with(b", ");
    let closed = match Quote::at(text, end) {
        Some((quote, closed)) if Some(quote) == opening && b", ".contains(&byte_at(text, closed)) => closed,
        _ => end,
    };
    let comma = closed + usize::from(byte_at(text, closed) == b',' && (closed > end || is_item));
    let start = run_end(text, comma, 8, is_space);
    let is_attached = start == end;
    let start = start + usize::from(is_attached && byte_at(text, start) == b'=');
    let value = match opening {
        Some(quote) if is_attached => Value::bare(text, start, Syntax::Quoted(quote)),
        _ => Value::at(text, start, if is_item { Syntax::Item } else { Syntax::Word }),
    };
    let is_longer_flag =
        start == end && form == Form::Any && !values::is_secret(Meaning::Token, Bond::Firm, value.judged());
    if !is_attached && (form == Form::Attached || is_flag(value.judged())) || is_longer_flag {
        return None;
    }
    secret_in(text, value, form)
}

/// The secret that the words at `at` lead to.
pub fn after_words(text: &[u8], at: usize) -> Option<Span> {
    if text[at..].starts_with(b"cho ") || text[at..].starts_with(b"printf ") {
        return piped_to_login(text, at);
    }
    let &(lead, position, form) = POSITIONS.iter().find(|(lead, ..)| {
        lead.as_bytes()[5] == byte_at(text, at + 5) && text[at..].starts_with(lead.as_bytes())
    })?;
    // A lead that ends inside a word counts that word as the first.
    let (mut next, mut passed) = (at + lead.len(), usize::from(!lead.ends_with(' ')));
    next = run_end(text, next, 64 * passed, |byte| byte > b' ');
    for _ in 0..8 {
        let start = run_end(text, next, 8, is_space);
        let value = Value::at(text, start, Syntax::Word);
        let argument = value.judged();
        passed += usize::from(!is_flag(argument));
        if argument.is_empty() || matches!(argument, b"&&" | b"||" | b"|") {
            return None;
        } else if passed == position {
            // The same words stand in advice, such as "run vault login again".
            let is_given = value.is_delimited()
                || values::is_secret(Meaning::Password, Bond::Loose, argument)
                    && !argument.starts_with(b"username=")
                || position > 1
                || form != Form::Any;
            return secret_in(text, value, form).filter(|_| is_given);
        }
        next = run_end(text, value.start + argument.len(), 64, |byte| byte > b' ');
    }
    None
}

fn is_flag(argument: &[u8]) -> bool {
    let name = &argument[..run_end(argument, 0, usize::MAX, |byte| byte != b'=')];
    name.starts_with(b"-") && name.iter().all(|&byte| byte.is_ascii_alphabetic() || byte == b'-')
}

fn secret_in<'a>(text: &'a [u8], mut value: Value<'a>, form: Form) -> Option<Span> {
    if let Form::After(sign) = form {
        let argument = value.judged();
        let user = memchr::memchr(sign, argument)?;
        // A token may stand in for the user, with no password.
        let is_token =
            user + 1 == argument.len() || values::is_secret(Meaning::Doubtful, Bond::Firm, &argument[..user]);
        if sign == b'=' || !is_token {
            let start = value.start + user + 1;
            value = if value.is_delimited() {
                Value::bare(text, start, value.syntax)
            } else {
                Value::at(text, start, value.syntax)
            };
        }
    }
    values::is_secret(Meaning::Password, Bond::Literal, value.judged())
        .then(|| Span::new(without_database(text, value.whole(), form), kind::PASSWORD))
}

/// Oracle's `user/secret@database`.
fn without_database(text: &[u8], range: Range<usize>, form: Form) -> Range<usize> {
    let at = memchr::memrchr(b'@', &text[range.clone()]).filter(|_| form == Form::After(b'/'));
    range.start..at.map_or(range.end, |at| range.start + at)
}

/// Whether one of `commands` is a word of the shell command that reaches `at`.
fn follows_command(text: &[u8], at: usize, commands: &str) -> bool {
    let line = line_before(text, at, REACH);
    // A compiler's line has dozens of flags, and cutting it into words for each would take most of the time.
    if !commands.as_bytes().split(|&byte| byte == b' ').any(|command| holds(line, command)) {
        return false;
    }
    let start = line.windows(3).rposition(|three| matches!(three, b"&& " | b" | " | [_, b';', b' ']));
    let command = &line[start.unwrap_or(0)..];

    let mut found = false;
    for word in command.split(|&byte| byte <= b' ' || byte == b',') {
        let end = run_start(word, word.len(), 16, |byte| b"\"'\\".contains(&byte));
        let program = &word[run_start(word, end, usize::MAX, is_name_byte)..end];
        // `docker run --name mysql -p3306:3306` and `cargo test login -p app` name no such command.
        if !found && matches!(program, b"cargo" | b"mkdir" | b"--name") && !word.contains(&b'/') {
            return false;
        }
        let may_be_program = program.len() >= 2 && program[0].is_ascii_alphanumeric();
        found |= may_be_program && is_one_of(program.strip_suffix(b".exe").unwrap_or(program), commands);
    }
    found
}

/// `echo secret | docker login --password-stdin`
fn piped_to_login(text: &[u8], at: usize) -> Option<Span> {
    const READERS: [&str; 7] =
        ["-stdin", "--with-token", "--passphrase-fd", "sudo -S", "chpasswd", "redactor add", "secret create"];
    let line = line_after(text, at, 4096);
    let consumer = &line[memchr::memchr(b'|', line)?..];
    let is_option = |word: &&[u8]| matches!(*word, b"-n" | b"%s" | b"'%s'" | b"\"%s\"" | b"'%s\\n'");
    let skipped: usize =
        words(line).take(1).chain(words(line).skip(1).take_while(is_option)).map(|word| word.len() + 1).sum();
    let value = Value::at(text, (at + skipped).min(at + line.len()), Syntax::Word);
    let is_secret = READERS.iter().any(|reader| contains(consumer, reader))
        && !names::is_variable(value.judged())
        && values::is_secret(Meaning::Password, Bond::Literal, value.judged());
    (is_secret && byte_before(text, value.start) != b'|').then(|| Span::new(value.whole(), kind::PASSWORD))
}
