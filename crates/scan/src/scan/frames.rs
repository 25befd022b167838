//! Stack frames, in the forms that runtimes print them.

use hound_model::Frame;

use super::row::Row;
use crate::rules::captured;
use crate::rules::pattern::Lazy;

/// One way of writing a frame. `hint` is text that it always holds, which saves compiling the rest.
struct Form {
    hint: &'static str,
    pattern: &'static str,
    /// The stack is printed with its innermost frame last.
    outermost_first: bool,
    /// The function's name stands on the line above.
    named_above: bool,
}

const fn form(hint: &'static str, pattern: &'static str) -> Form {
    Form { hint, pattern, outermost_first: false, named_above: false }
}

const FORMS: [Form; 18] = [
    // Python, then pytest's two styles.
    Form {
        outermost_first: true,
        ..form("File \"", r#"^File "(?<file>[^"]+)", line (?&line)(?:,? in (?<function>\S+))?"#)
    },
    Form {
        outermost_first: true,
        ..form(".py:", r"^(?<file>(?&path)\.py):(?&line):(?: in (?<function>\S+)| \w+)?$")
    },
    // Java, C#, V8, then Rust and GoogleTest.
    form("at ", r"^at (?:\S+/)?(?<function>[\w.$<> \x80-\xff-]+?) ?\((?<file>[^\s:()/\\]+\.\w+):(?&line)\)"),
    form(":line ", r"^at (?<function>.+?)\(.*?\) in (?<file>.+):line (?&line)"),
    Form {
        named_above: true,
        ..form(
            "at ",
            r"^at (?:async )?(?<file>(?:file:|[A-Za-z]:|\.{0,2})[/\\][^:]+?|\S+?|(?&path)):(?&line)(?::(?&column))?$",
        )
    },
    form(
        "at ",
        r"^at (?:async )?(?<function>.+?) \((?<file>(?&enclosed-path)|[^()]+?):(?&line):(?&column)\)",
    ),
    // V8's frames in TAP's YAML.
    form(
        ")",
        r"^(?:at: |async )?(?<function>[\w.$<>]+) \((?<file>(?&path)|[^()\s]+?):(?&line):(?&column)\)$",
    ),
    form("panicked at ", r"panicked at (?:'.*', )?(?<file>(?&enclosed-path)):(?&line):(?&column)"),
    // Vitest, Go, Ruby, sanitizers and gdb, PHP, Elixir.
    form("❯ ", r"^❯ (?:(?<function>[^\s/\\]+) )?(?<file>\S+?|(?&path)):(?&line):(?&column)"),
    Form {
        named_above: true,
        ..form(".go:", r"^(?:Error Trace:\s+)?(?<file>(?&path)\.go):(?&line)(?: \+0x\w+|$)")
    },
    form(":in ", r"^(?:from |# )?(?<file>\S+?|(?&path)):(?&line):in [`'](?<function>[^']+)'"),
    form(
        " in ",
        r"^#\d+ +0x\w+ in (?<function>.+?) (?:at )?(?<file>\S+?|(?:[A-Za-z]:|\.{0,2})[/\\][^:]+):(?&line)(?::(?&column))?$",
    ),
    form(".php(", r"^#\d+ (?<file>(?:\S+|(?&enclosed-path))\.php)\((?&line)\): (?<function>[^(]+)"),
    form(".ex", r"^(?:\([^)]+\) )?(?<file>(?&path)\.exs?):(?&line): (?<function>\S+)$"),
    // Terraform, YAML parsers, Helm and Go templates, and the arrow of rustc and others.
    form(
        " line ",
        r#"^(?:│ +)?(?:on (?<file>(?&enclosed-path)\.(?:tf|tofu|tfvars|hcl)) line (?&line)(?:, in (?<function>.+):)?|in "(?<file2>[^"]+)", line (?&line))"#,
    ),
    form(
        ".",
        r"(?:template: |error (?:on|at \() ?)(?<file>[\w./-]+\.(?:ya?ml|tpl|tmpl|html|j2))(?::|: .*line )(?&line)",
    ),
    form("--> ", r"^--> (?<file>(?&enclosed-path)):(?&line)"),
    form(":", r"^(?:# )?(?<file>(?&path)\.[A-Za-z]\w*):(?&line)(?::(?&column))?:?$"),
];

const LIBRARY_PATHS: [&str; 23] = [
    "site-packages/",
    "dist-packages/",
    "/lib/python",
    "<frozen ",
    "<string>",
    "_testmain.go",
    "node_modules/",
    "node:",
    "/rustc/",
    "/.cargo/",
    "/.rustup/",
    "/pkg/mod/",
    "/go/src/runtime/",
    "/go/src/testing/",
    "/hostedtoolcache/",
    "/gems/",
    "/lib/ruby/",
    "vendor/",
    "/usr/include/",
    "/usr/lib/",
    "/usr/share/",
    "/sysdeps/",
    "libsanitizer/",
];

const LIBRARY_PACKAGES: [&str; 29] = [
    "worker.org.gradle.",
    "java.",
    "javax.",
    "jdk.",
    "sun.",
    "com.sun.",
    "kotlin.",
    "scala.",
    "junit.",
    "org.junit.",
    "org.testng.",
    "org.gradle.",
    "org.apache.maven.",
    "org.opentest4j.",
    "org.assertj.",
    "org.hamcrest.",
    "org.mockito.",
    "org.springframework.",
    "org.scalatest.",
    "System.",
    "Microsoft.",
    "DBConnection.",
    "Ecto.",
    "Enum.",
    "ExUnit.",
    "GenServer.",
    "Mix.",
    "Phoenix.",
    "Plug.",
];

/// A quick look, enough to tell that a line belongs to a stack.
pub fn looks_like_frame(body: &[u8]) -> bool {
    let located = || body.iter().any(u8::is_ascii_digit) || body.ends_with(b")");
    match body {
        [b'a', b't', b' ', ..] | [b'f', b'r', b'o', b'm', b' ', ..] => located(),
        [b'#', b'0'..=b'9', ..] | [b'#', b' ', b'.' | b'/', ..] => true,
        [b'.', b'.', b'.', b' ', ..] => body.ends_with(b" more") || body.ends_with(b" omitted"),
        _ => {
            let go_call =
                body.ends_with(b")") && body.split(|&byte| byte == b'(').next().is_some_and(is_go_function);
            body.starts_with(b"File \"")
                || body.starts_with("❯ ".as_bytes())
                || body.starts_with(b"created by ")
                || go_call
        }
    }
}

fn is_go_function(name: &[u8]) -> bool {
    name.contains(&b'.') && !name.contains(&b' ') && !name.contains(&b':')
}

/// The frames in `lines`, innermost first.
pub fn parse(lines: &[&str]) -> Vec<Frame> {
    let mut frames = Vec::new();
    let mut outermost_first = false;
    for (index, line) in lines.iter().enumerate() {
        let row = Row::new(line.as_bytes());
        let Some((form, mut frame)) = read(&row) else { continue };
        if form.named_above && index > 0 {
            frame.function = function_above(lines[index - 1]);
        }
        let below = lines.get(index + 1).map(|below| Row::new(below.as_bytes()));
        if let Some(code) = below.filter(|below| form.outermost_first && below.indent > row.indent) {
            frame.code = String::from_utf8_lossy(code.body).into_owned();
        }
        // Python's crash handler is the one Python stack that is printed innermost first.
        outermost_first |=
            form.outermost_first && (!row.contains(" in ") || row.contains(", in ") || row.contains(": in "));
        frame.library = is_library(&frame);
        frames.push(frame);
    }
    if outermost_first {
        frames.reverse();
    }
    frames
}

pub fn is_library_path(path: &str) -> bool {
    let path = path.replace('\\', "/");
    LIBRARY_PATHS.iter().any(|part| path.contains(part))
        || (path.starts_with("internal/") && path.ends_with(".js"))
}

fn is_library(frame: &Frame) -> bool {
    let function = frame.function.as_deref().unwrap_or_default();
    is_library_path(&frame.file) || LIBRARY_PACKAGES.iter().any(|package| function.starts_with(package))
}

fn read(row: &Row) -> Option<(&'static Form, Frame)> {
    static COMPILED: [Lazy; FORMS.len()] = [const { Lazy::new() }; FORMS.len()];
    if !row.body.iter().any(u8::is_ascii_digit) {
        return None;
    }
    FORMS.iter().zip(&COMPILED).filter(|(form, _)| row.contains(form.hint)).find_map(|(form, regex)| {
        let mut values = captured(regex, form.pattern, row.body)?;
        let (file, line) = (values.remove("file")?, values.remove("line")?.parse().ok()?);
        Some((form, Frame { file, line, function: values.remove("function"), ..Frame::default() }))
    })
}

/// `  4: shop::total` in Rust, `shop.Total(0x1)` in Go.
fn function_above(line: &str) -> Option<String> {
    let line = line.trim();
    let rust =
        line.split_once(": ").filter(|(number, _)| number.parse::<u32>().is_ok()).map(|(_, name)| name);
    let go =
        line.rsplit_once('(').map(|(name, _)| name).filter(|name| line.ends_with(')') && !name.contains(' '));
    rust.or(go).map(str::to_owned)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn frames(text: &str) -> Vec<String> {
        let describe = |frame: Frame| {
            let library = if frame.library { " (library)" } else { "" };
            format!("{}:{} {}{library}", frame.file, frame.line, frame.function.unwrap_or_default())
        };
        parse(&text.lines().collect::<Vec<_>>()).into_iter().map(describe).collect()
    }

    #[test]
    fn reads_each_runtimes_frames() {
        for (text, expected) in [
            ("tests/test_cart.py:18: AssertionError", "tests/test_cart.py:18 "),
            ("\tat shop.Cart.total(Cart.java:41)", "Cart.java:41 shop.Cart.total"),
            ("\tat java.base/java.util.List.of(List.java:9)", "List.java:9 java.util.List.of (library)"),
            ("   at Shop.Cart.Total(Int32 n) in /src/Cart.cs:line 7", "/src/Cart.cs:7 Shop.Cart.Total"),
            ("    at Cart.total (src/cart.js:4:11)", "src/cart.js:4 Cart.total"),
            ("    at run (/app/node_modules/x/i.js:1:2)", "/app/node_modules/x/i.js:1 run (library)"),
            ("   4: shop::total\n     at ./src/lib.rs:9:5", "./src/lib.rs:9 shop::total"),
            ("thread 'main' panicked at src/main.rs:3:5:", "src/main.rs:3 "),
            (" ❯ total src/cart.ts:4:11", "src/cart.ts:4 total"),
            ("shop.(*Cart).Total(0x0)\n\t/src/cart.go:12 +0x1d", "/src/cart.go:12 shop.(*Cart).Total"),
            ("\tfrom lib/cart.rb:8:in `total'", "lib/cart.rb:8 total"),
            ("    #1 0x55d1 in total(int) src/cart.cc:9:3", "src/cart.cc:9 total(int)"),
            ("#0 /app/Cart.php(9): Cart->total()", "/app/Cart.php:9 Cart->total"),
            ("  (shop 0.1.0) lib/cart.ex:9: Cart.total/1", "lib/cart.ex:9 Cart.total/1"),
            (
                "  (ecto 3.1.0) lib/ecto/repo.ex:9: Ecto.Repo.all/1",
                "lib/ecto/repo.ex:9 Ecto.Repo.all/1 (library)",
            ),
            ("│   on main.tf line 12, in output \"url\":", "main.tf:12 output \"url\""),
            ("  in \"deploy.yml\", line 3, column 5", "deploy.yml:3 "),
            ("Error: template: shop/templates/app.yaml:14:20: executing", "shop/templates/app.yaml:14 "),
            ("  --> src/cart.rs:41:9", "src/cart.rs:41 "),
            ("/app/tests/CartTest.php:18", "/app/tests/CartTest.php:18 "),
        ] {
            assert_eq!(frames(text), [expected]);
        }
    }

    #[test]
    fn a_python_stack_is_turned_round() {
        let stack =
            ["  File \"run.py\", line 2, in main", "    total()", "  File \"cart.py\", line 9, in total"];
        let frames = parse(&stack);
        assert_eq!((frames[0].file.as_str(), frames[1].code.as_str()), ("cart.py", "total()"));
    }
}
