//! What pytest writes in a simulated job. `failures` has each test's message, as XML, unless the test passed.

use fastrand::Rng;

pub fn name(test: usize) -> String {
    format!("test_{test}")
}

/// `leg` only sets the duration, so that no two legs write the same bytes.
pub fn report(failures: &[Option<String>], stops_early: bool, leg: usize) -> String {
    let first_failure = failures.iter().position(Option::is_some).filter(|_| stops_early);
    let case = |(test, failure): (usize, &Option<String>)| {
        let place = format!("tests/test_shop.py:{}: AssertionError", 10 * test + 3);
        let failure = failure
            .as_ref()
            .map(|text| format!("<failure message=\"{text}\">E   {text}\n\n{place}</failure>"));
        let (name, failure) = (name(test), failure.unwrap_or_default());
        format!(
            "<testcase classname=\"tests.test_shop\" name=\"{name}\" time=\"0.{leg}\">{failure}</testcase>"
        )
    };
    let cases =
        failures[..first_failure.map_or(failures.len(), |last| last + 1)].iter().enumerate().map(case);
    format!("<testsuite name=\"pytest\">{}</testsuite>", cases.collect::<String>())
}

/// The log of a job that died before pytest's closing line, and so left no report.
pub fn cut_log(failures: &[Option<String>], random: &mut Rng) -> String {
    let opening = format!("======= test session starts =======\ncollected {} items\n\n", failures.len());
    let marks: String = failures.iter().map(|failure| if failure.is_some() { 'F' } else { '.' }).collect();
    let mut lines = vec![format!("tests/test_shop.py {marks} [100%]\n")];
    for (test, text) in
        failures.iter().enumerate().filter_map(|(test, failure)| Some((test, failure.as_ref()?)))
    {
        if lines.len() == 1 {
            lines.push("======= FAILURES =======\n".to_owned());
        }
        lines.push(format!("_______ {} _______\n", name(test)));
        lines.push(format!("E   {}\n\n", text.replace("&lt;", "<")));
        lines.push(format!("tests/test_shop.py:{}: AssertionError\n", 10 * test + 3));
    }
    opening + &lines[..random.usize(..=lines.len())].concat()
}
