//! Lines as tools print them, with the exact output that they must give.

use super::{ALPHANUMERIC, random, redacted};

/// After the paragraph that explains the signs.
fn examples() -> &'static str {
    include_str!("masked.txt").split_once("\n\n").unwrap().1
}

#[test]
fn a_secret_is_replaced_whole_and_the_rest_of_its_line_stays() {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut part = || format!("{}7Q", random(&mut rng, ALPHANUMERIC, 6));
    let (mut log, mut expected) = (String::new(), String::new());
    for joints in
        [["", "", ""], ["[", "]", ""], [";", "&", "@"], ["(", ")", "#"], [" ", " ", ""], ["@", " ", ";"]]
    {
        // A value of its own for each paragraph, since `::add-mask::` would give one away to the rest.
        for paragraph in examples().split("\n\n") {
            let value = |joints: &[&str], parts: &[String]| {
                parts.iter().zip(joints).flat_map(|(part, joint)| [part, *joint]).collect::<String>() + "k2Zw"
            };
            let parts = [part(), part(), part()];
            let no_spaces = joints.map(|joint| joint.trim());
            log += &paragraph
                .replace('§', &value(&[""; 3], &parts))
                .replace('¶', &value(&no_spaces, &parts))
                .replace('¤', &value(&joints, &parts));
            expected += &paragraph.replace(['§', '¶', '¤'], "[REDACTED]");
            log.push('\n');
            expected.push('\n');
        }
    }
    assert_same_lines(&redacted(&log, &[]), &expected);
}

#[test]
fn a_passphrase_of_plain_words_is_replaced_whole() {
    let examples: Vec<_> = examples().split("\n\n").collect();
    for example in examples.into_iter().filter(|example| example.contains('¤')) {
        let lines = example.lines().filter(|line| !line.contains(['§', '¶'])).collect::<Vec<_>>().join("\n");
        let output = redacted(&lines.replace('¤', "plum quince over medlar"), &[]);
        assert_same_lines(&output, &lines.replace('¤', "[REDACTED]"));
    }
}

#[test]
fn code_messages_and_references_stay() {
    let kept = include_str!("kept.txt");
    assert_same_lines(&redacted(kept, &[]), kept);
}

#[track_caller]
fn assert_same_lines(output: &str, expected: &str) {
    let wrong: Vec<_> =
        output.lines().zip(expected.lines()).filter(|(line, wanted)| line != wanted).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
    assert_eq!(output.lines().count(), expected.lines().count());
}
