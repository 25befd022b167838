//! What the name of a variable, field, header or flag says about its value.

use super::shape::{contains, ends_with_ignoring_case, is_one_of, pieces};

/// Every name that [`meaning`] knows holds one of these. Its first letters are its anchor.
pub const STEMS: &[&str] = &[
    "pass", "pwd", "secr", "scrt", "tok", "tkn", "key", "auth", "cred", "cookie", "sig", "session", "sessid",
    "bearer", "mnemonic", "salt", "psk", "psw", "pssw", "pword", "jwt", "sonar", "pat=", "pat:", "_pat",
    "_pw", "_sk", "_sec", "_pin", "-pw", ".pw", "pw=", "pw:", "pw\"", "pw'", "pw ",
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Meaning {
    /// People choose these, so even a plain word may be one.
    Password,
    /// Machines make these.
    Token,
    /// A scheme and then a token.
    Authorization,
    Cookies,
    /// Often harmless: it takes a long random value that is no hash.
    Doubtful,
}

/// Last words that leave the meaning to the word before: `SECRET_KEY_BASE`, `TOKEN_PROD`.
const SUFFIXES: &str = "base base64 b value data string str hex raw plain plaintext text enc encoded json pem \
    prod production staging stage dev test qa live old new ro rw ci content contents confirmation header";
const PASSWORDS: &[&str] = &[
    "password",
    "passwd",
    "passwrd",
    "passphrase",
    "passcode",
    "pswd",
    "psswd",
    "pword",
    "pwd",
    "mnemonic",
    "secret",
    "secrt",
    "scrt",
    "passin",
    "passout",
];
/// Whose password or token it is, in names that run their words together: `dbpass`, `ROOTPW`, `ghpat`.
const OWNERS: &str = "db pg my sql mysql mssql redis mongo root admin user bind ldap smtp mail ftp sftp ssh key \
    store keystore truststore srcstore deststore srckey destkey cert pfx gpg sign proxy repo nexus docker \
    registry vault app api auth basic require master sudo new gh github gitlab git npm azure access";
/// Last words of a variable that says something about a secret: `TOKEN_URL`, `PASSWORD_MIN_LENGTH`.
const PROPERTIES: &str = "file path dir url uri endpoint host server name names id ids arn ref type kind length len \
    size ttl timeout expiry expires expiration at version region location project prefix user username issuer \
    audience scope algorithm alg hash sha digest fingerprint policy pattern regex format method mode env var \
    label provider store backend command cmd address addr port count limit enabled required lifetime date time \
    source namespace bucket table contract model encoding field image tag";
const SECRET_KEYS: &str = "api access secret private priv account master encryption encrypt signing sign license \
    licence deploy auth app application client subscription shared service admin session ssh hmac aes jwt \
    consumer integration routing write ingest functions unseal recovery storage crypt stream upload token";
const OPEN_KEYS: &str = "public pub publishable cache primary foreign sort partition idempotency dedup restore host \
    project object lookup row map gpg apt site fingerprint routing metadata hash";
const OPEN_TOKENS: &str =
    "page next continuation pagination cancellation idempotency sync unexpected public key";

pub fn meaning(name: &[u8]) -> Option<Meaning> {
    let is_word = |piece: &&[u8]| !piece[0].is_ascii_digit();
    let (mut before, mut last): (&[u8], &[u8]) = (b"", b"");
    for word in pieces(name).filter(is_word) {
        if last.is_empty() || !is_one_of(word, SUFFIXES) {
            (before, last) = (last, word);
        }
    }
    let ends_with = |end| ends_with_ignoring_case(last, end);
    // The word itself, or with its owner run into it.
    let is_owned = |ends: &[&str]| {
        let is_owner = |owner: &[u8]| owner.is_empty() || is_one_of(owner, OWNERS);
        ends.iter().any(|end| ends_with_ignoring_case(last, end) && is_owner(&last[..last.len() - end.len()]))
    };
    // A switch, such as `isSecret`.
    let is_switch = is_one_of(before, "is has");
    if is_switch || is_one_of(last, "oldpwd getpwd") || is_one_of(last, "pwd") && is_one_of(before, "old") {
        None
    } else if PASSWORDS.iter().copied().any(ends_with) {
        Some(Meaning::Password)
    } else if is_one_of(last, "pass") && before.is_empty() && name[0] != b'-' {
        Some(Meaning::Token)
    } else if is_owned(&["pass", "pw", "psw"])
        || is_variable(name) && ["PASS", "PW"].into_iter().any(ends_with)
    {
        let is_other =
            is_one_of(before, "old first second single multi by must should tests render compiler")
                || is_one_of(
                    last,
                    "bypass compass surpass multipass subpass lowpass highpass renderpass askpass",
                );
        (!is_other).then_some(Meaning::Password)
    } else if is_one_of(last, "pin")
        && is_one_of(before, "token card hsm key user so sim signing pkcs yubikey")
    {
        Some(Meaning::Password)
    } else if ends_with("token") || ends_with("tkn") || is_owned(&["tok"]) {
        (!is_one_of(before, OPEN_TOKENS)).then_some(Meaning::Token)
    } else if ends_with("key") {
        key_meaning(name, if last.len() > 3 { &last[..last.len() - 3] } else { before })
    } else if is_owned(&["authorization", "authentication", "auth"]) {
        Some(Meaning::Authorization)
    } else if is_one_of(last, "cookie cookies") {
        Some(Meaning::Cookies)
    } else if is_owned(&["credential", "credentials", "cred", "creds", "bearer", "pat", "psk", "jwt"])
        || is_one_of(last, "sig sessionid jsessionid phpsessid")
        || is_one_of(last, "sk sec") && !before.is_empty() && is_variable(name)
        || is_one_of(last, "id") && is_one_of(before, "secret")
        || is_one_of(last, "login") && is_one_of(before, "sonar dsonar")
        || is_one_of(last, "signature") && is_one_of(before, "amz goog oauth hub")
        || is_secret_of_something(name, last)
    {
        Some(Meaning::Token)
    } else {
        is_one_of(last, "signature session salt secrets tokens keys").then_some(Meaning::Doubtful)
    }
}

/// A variable that ends with what its secret is for: `PASSWORD_ADMIN`, `API_KEY_STRIPE`.
fn is_secret_of_something(name: &[u8], last: &[u8]) -> bool {
    is_variable(name)
        && ["PASSWORD_", "SECRET_", "TOKEN_", "API_KEY_", "APIKEY_"].iter().any(|word| contains(name, word))
        && !is_one_of(last, PROPERTIES)
}

fn key_meaning(name: &[u8], qualifier: &[u8]) -> Option<Meaning> {
    // The qualifier may have others run into it, as in `secretaccesskey`.
    let is_qualified =
        ["api", "access", "secret", "private"].iter().any(|end| ends_with_ignoring_case(qualifier, end));
    if is_qualified || is_one_of(qualifier, SECRET_KEYS) {
        Some(Meaning::Token)
    } else if is_one_of(qualifier, OPEN_KEYS) {
        None
    } else if is_variable(name) && name.contains(&b'_') {
        Some(Meaning::Token)
    } else {
        Some(Meaning::Doubtful)
    }
}

/// Whether a value after `name` may be masked for its name alone.
pub fn is_name_of_secret(name: &[u8]) -> bool {
    meaning(name).is_some()
}

/// Whether `name` is spelled as environment variables are.
pub fn is_variable(name: &[u8]) -> bool {
    !name.iter().any(u8::is_ascii_lowercase)
}

/// Whether `text` is a name that speaks of a secret, as `db_password` in `connect(password=db_password)`.
pub fn names_a_secret(text: &[u8]) -> bool {
    pieces(text)
        .any(|word| is_one_of(word, "password passwd pass pwd passphrase secret token key credentials"))
}
