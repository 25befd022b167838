//! Arranges `--help`: the commands by purpose, and for each everyday one its examples and main flags first.

use std::fmt::Write;

use clap::{Arg, Command};

const GROUPS: [(&str, &str); 6] = [
    ("Everyday", "why log run analyze verify report quarantine"),
    ("In CI", "ci gate batch redact"),
    ("History", "insights runs incidents feedback delivery state clean"),
    ("Digging deeper", "investigate console cli"),
    ("Agents, models and the server", "mcp integrations providers models serve client"),
    ("Set-up", "init doctor config rules eval schema completions"),
];

/// A command, its main flags, and its examples.
const EVERYDAY: [(&str, &str, &[&str]); 9] = [
    (
        "why",
        "watch format output",
        &["hound why", "hound why 123 --watch", "hound why main --format html -o why.html"],
    ),
    (
        "log",
        "prove analyze prove-budget timeout output",
        &["hound log --prove -- pytest", "hound log --analyze -- make test"],
    ),
    ("run", "prove analyze prove-budget timeout", &["hound run --prove"]),
    (
        "analyze",
        "format output baseline-log explain",
        &["hound analyze ci.log junit.xml", "hound analyze ci-logs/ --format html -o report.html"],
    ),
    (
        "verify",
        "patch prove-budget install json",
        &["hound verify", "hound verify -- npm test", "hound verify --patch fix.diff"],
    ),
    ("report", "format output explain", &["hound report --format markdown"]),
    (
        "quarantine",
        "",
        &["hound quarantine suggest", "hound quarantine add test_checkout --owner @shop/billing"],
    ),
    (
        "ci",
        "comment fail policy prove",
        &["hound ci --comment", "hound ci test.log junit.xml --policy .hound/gate.yml"],
    ),
    ("gate", "baseline-ref policy coverage sarif", &["hound gate junit.xml --baseline-ref origin/main"]),
];

pub fn arranged(mut hound: Command) -> Command {
    let styles = hound.get_styles().clone();
    let (heading, literal) = (styles.get_header(), styles.get_literal());
    let mut list = String::new();
    for (purpose, names) in GROUPS {
        let _ = writeln!(list, "{heading}{purpose}:{heading:#}");
        for command in names.split(' ').filter_map(|name| hound.find_subcommand(name)) {
            let _ = writeln!(
                list,
                "  {literal}{:14}{literal:#}{}",
                command.get_name(),
                command.get_about().cloned().unwrap_or_default()
            );
        }
        list.push('\n');
    }
    for (name, main, examples) in EVERYDAY {
        let is_main =
            |flag: &Arg| flag.get_long().is_some_and(|long| main.split(' ').any(|name| name == long));
        let sorted = |flag: Arg| match flag.get_help_heading() {
            _ if flag.is_positional() || is_main(&flag) => flag,
            Some(_) => flag.hide_short_help(true),
            None => flag.hide_short_help(true).help_heading("More options"),
        };
        let examples: String = examples.iter().map(|example| format!("  {example}\n")).collect();
        let template = format!(
            "{{about}}\n\n{{usage-heading}} {{usage}}\n\n{heading}Examples:{heading:#}\n{examples}\n{{all-args}}{{after-help}}"
        );
        hound = hound.mut_subcommand(name, |command| command.mut_args(sorted).help_template(template));
    }
    hound.help_template(format!(
        "{{about}}\n\n{{usage-heading}} {{usage}}\n\n{list}{heading}Options:{heading:#}\n{{options}}\n\n\
         `hound COMMAND -h` shows a command's examples and main flags, and `--help` all of them.\n"
    ))
}

#[cfg(test)]
mod tests {
    use clap::{CommandFactory, Parser};

    use super::*;
    use crate::cli::Cli;

    #[test]
    fn every_command_is_listed_and_every_example_and_main_flag_exists() {
        let hound = Cli::command();
        for command in hound.get_subcommands() {
            assert!(
                GROUPS.iter().any(|(_, names)| names.split(' ').any(|name| name == command.get_name())),
                "{command}"
            );
        }
        for (name, main, examples) in EVERYDAY {
            let flags: Vec<_> =
                hound.find_subcommand(name).unwrap().get_arguments().filter_map(Arg::get_long).collect();
            assert!(main.split_whitespace().all(|flag| flags.contains(&flag)), "{name}");
            examples
                .iter()
                .for_each(|example| assert!(Cli::try_parse_from(example.split(' ')).is_ok(), "{example}"));
        }
    }
}
