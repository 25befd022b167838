use super::super::{Format, sniff_file};
use super::*;

#[test]
fn logs_stay_logs() {
    let event = r#"{"Action":"run","Package":"shop","Test":"TestA"}"#;
    for log in [
        "[INFO] Scanning for projects...\n",
        "[1/4] Resolving packages\n",
        "{ echo a; } failed\n",
        "<stdin>:1:1: error: no\n",
        "<3>kernel: oops\n",
        "{\"level\":\"error\",\"msg\":\"no\"}\n",
        "{\"a\":1}\n{\"a\":2}\n",
        "{\"name\": \"shop\"}\nnpm ERR! failed\n",
        "{\"Action\":\"run\",\"User\":\"a\"}\n{\"Action\":\"stop\"}\n",
        "> shop test\n\nTAP version 13\nok 1\n1..1\n",
        "TAP version 13\nok 1\n1..1\nmake: *** [lint] Error 1\n",
        "ok  \tshop/cart\t0.1s\nFAIL\n",
        "# shop\n./a.go:1:1: no\n",
        "mode: release\n",
        &format!("##[group]Run go test -json\n{event}\n{event}\n{event}\n"),
    ] {
        assert_eq!(sniff(log.as_bytes()), None, "{log}");
    }
}

#[test]
fn other_documents_are_no_reports() {
    for document in [
        "<phpunit><testsuites><testsuite name='unit'/></testsuites></phpunit>",
        "<assembly><id>dist</id></assembly>",
        "<report><title>Sales</title></report>",
        "{\n  \"name\": \"shop\", \"version\": \"2.1.0\", \"config\": {\"port\": 1}\n}\n",
        "{\"count\": 1, \"runs\": [{\"run_id\": \"a\"}]}",
        "[{\"filePath\": \"a.js\"}]",
    ] {
        assert_eq!(sniff(document.as_bytes()), Some(Sniffed::NotAReport), "{document}");
    }
}

#[test]
fn a_json_file_may_start_with_what_npm_printed() {
    let redirected =
        [b"\n> shop@1.0.0 test\n> mocha --reporter json\n\n", &fixture("mocha.json")[..]].concat();
    assert_eq!(sniff_file("ci.log", &redirected), None);
    assert_eq!(sniff_file("mocha.JSON", &redirected), Some(Sniffed::Report(Format::Mocha)));
    let tests = read(Format::Mocha, &mut &redirected[..], &mut |_| {}).tests.unwrap();
    assert!(counts(&tests) == [3, 1, 1] && tests.stray_output.starts_with("> shop@1.0.0 test"));
}
