//! The page for `analyze`, `report` and `why`.

use hound_model::{Confidence, ExcerptLine, FailedTest, Failure, Report, Verification};
use maud::{Markup, html};

use super::{link, page, text};
use crate::logs::surroundings::Surroundings;
use crate::render::decision::{self, Action};
use crate::render::escape::clip;
use crate::render::incident::{self, RunGroup};
use crate::render::{Run, advice, change, count, excerpt, history, proof, why};
use crate::why::Overview;

/// More tests or jobs than this are folded.
const OPEN_ITEMS: usize = 12;
const MESSAGE_CHARS: usize = 300;

pub fn runs(runs: &[Run], surroundings: &Surroundings, overview: Option<&Overview>) -> String {
    let incidents = incident::incidents(runs);
    let plain: fn(&str) -> String = text;
    let remarks = [
        incident::undecided(runs, plain),
        incident::without_verdict(runs, plain),
        incident::flaky(runs, plain),
        incident::passed(runs, plain),
    ];
    let jobs = incidents.iter().map(|incident| incident.runs.len()).sum();
    let (title, subtitle) = match overview {
        Some(overview) => (why::headline(overview, runs), text(&why::subject(overview))),
        None if incidents.is_empty() => ("No failure found".to_owned(), count(runs.len(), "run")),
        None => (
            decision::of_incidents(&incidents, 0),
            format!("{} in {}", count(incidents.len(), "cause"), count(jobs, "job")),
        ),
    };
    let body = html! {
        @if incidents.len() > 1 {
            nav aria-label="Causes" { ol { @for (at, incident) in incidents.iter().enumerate() {
                li { (badge(incident.report())) " " a href={ "#cause-" (at + 1) } { (text(excerpt::statement(&incident.report().failure))) } }
            } } }
        }
        @for (at, incident) in incidents.iter().enumerate() { (cause(at + 1, incident, surroundings)) }
        ul.remarks {
            @for remark in remarks.iter().flatten() { li { (remark) } }
            @for (label, remark) in overview.map(why::loose_ends).unwrap_or_default() { li { b { (label) } " " (text(&remark)) } }
        }
    };
    page(&title, &subtitle, &body)
}

fn badge(report: &Report) -> Markup {
    let (class, label) = match Action::of(report) {
        Action::Fix | Action::Examine => ("bad", "fix"),
        Action::Settle | Action::Rerun => ("warn", "rerun"),
        Action::Leave => ("calm", "not yours"),
    };
    html! { span class={ "badge " (class) } { (label) } }
}

fn cause(number: usize, incident: &RunGroup, surroundings: &Surroundings) -> Markup {
    let (report, failure) = (incident.report(), &incident.report().failure);
    let around = surroundings.lines.get(&report.meta.log_file).map_or(&[][..], Vec::as_slice);
    let jobs = html! { ul.inline { @for (run, name) in incident.runs.iter().zip(incident.jobs()) { li { (link(name, &run.report.context.run.run_url)) } } } };
    let (id, triage) = (format!("cause-{number}"), &report.triage);
    let fact = |label: &str, value: Option<String>| html! { @if let Some(value) = value.filter(|value| !value.is_empty()) { dt { (label) } dd { (text(&value)) } } };
    html! {
        details.cause id=(id) open[!Action::of(report).is_excused() || number == 1] {
            summary {
                (badge(report)) " " span.dim { (failure.kind) " · " (count(incident.runs.len(), "job")) }
                h2 { (text(excerpt::statement(failure))) }
            }
            dl {
                (fact("Caution", (report.root_cause.confidence == Confidence::Low).then(|| "The evidence is thin, so this may not be the cause.".to_owned())))
                @if history::shows_verdict(report) {
                    dt { "Verdict" }
                    dd { b { (triage.verdict) } ": " (text(&triage.verdict_reason)) @for run in &triage.verdict_links { " " (link(&run.label, &run.url)) } }
                }
                (fact("Quarantine", history::quarantine(report)))
                (fact(change::title(report), change::first_suspect(report).filter(|_| !triage.verdict.excuses())))
                (fact("Since it was green", change::lead(report).map(str::to_owned)))
                (fact("Step", failure.step.clone()))
                (fact("Source", excerpt::place(failure)))
                (fact("Owners", Some(report.context.owners.join(", "))))
                (fact("Fix", Some(advice::fix(report).into_owned())))
                @if let Some(command) = &failure.rerun { dt { "Rerun" } dd { code { (text(command)) } } }
                dt { "Jobs" }
                dd { @if incident.runs.len() > OPEN_ITEMS { details { summary { (count(incident.runs.len(), "job")) } (jobs) } } @else { (jobs) } }
            }
            (log(&id, excerpt::origin(failure, &report.meta.log_file), failure, around))
            @if failure.chain.len() > 1 {
                h3 { "What it led to" }
                ol.chain { @for notice in &failure.chain { li { span.dim { "line " (notice.line) " " } code { (text(notice.text.trim())) } } } }
            }
            @if let Some(comparison) = &failure.comparison { h3 { "Difference" } (diff(&excerpt::diff(comparison))) }
            @if let Some(verification) = &report.verification { (proven(verification)) }
            (tests(surroundings.tests.get(&report.meta.log_file).unwrap_or(&failure.failed_tests), report))
            @for (at, (other, name)) in incident.others().into_iter().enumerate() {
                details.other {
                    summary { "Also: " (text(excerpt::statement(other))) }
                    (log(&format!("{id}-{}", at + 1), name, other, if name == report.meta.log_file { around } else { &[] }))
                }
            }
        }
    }
}

/// The lines around the failure where they are at hand, and else its excerpt.
fn log(id: &str, name: &str, failure: &Failure, around: &[ExcerptLine]) -> Markup {
    let near: Vec<_> = around
        .iter()
        .filter(|line| failure.line.is_some_and(|own| own.abs_diff(line.line) <= 150))
        .cloned()
        .collect();
    let lines = if near.iter().any(|line| excerpt::is_cause(failure, line)) {
        near
    } else {
        excerpt::window(failure, usize::MAX).lines
    };
    html! {
        @if !lines.is_empty() {
            h3 { (text(name)) }
            div.log tabindex="0" role="region" aria-label={ "The log " (text(name)) } {
                @for line in &lines {
                    @let anchor = (line.line != ExcerptLine::UNNUMBERED).then(|| format!("{id}-L{}", line.line));
                    div.line.hit[excerpt::is_cause(failure, line)] id=[&anchor] {
                        a href=[anchor.as_ref().map(|anchor| format!("#{anchor}"))] tabindex=[(!excerpt::is_cause(failure, line)).then_some(-1)] { (excerpt::number(line)) }
                        span { (text(&line.text)) }
                    }
                }
            }
        }
    }
}

fn diff(lines: &[String]) -> Markup {
    html! { div.diff tabindex="0" { @for line in lines {
        div.added[line.starts_with('+')].removed[line.starts_with('-')].dim[line.starts_with('@')] { (text(line)) }
    } } }
}

fn proven(verification: &Verification) -> Markup {
    html! {
        h3 { "Proof" }
        p { b { (verification.outcome) } ": " (text(&verification.summary)) }
        ul { @for trial in &verification.trials {
            li { (text(&change::commit_name(&trial.commit, &trial.summary))) " " span.dim { (text(&proof::attempts(&trial.results, &trial.detail))) } }
        } }
        @if !verification.hunks.is_empty() {
            p { "With only these changes undone, it passes:" }
            (diff(&verification.diff))
        }
    }
}

fn tests(tests: &[FailedTest], report: &Report) -> Markup {
    let counted =
        report.sources.iter().filter_map(|source| source.tests).map(|tests| tests.failed).max().unwrap_or(0);
    html! {
        @if !tests.is_empty() {
            details.tests open[tests.len() <= OPEN_ITEMS] {
                summary { (count(tests.len(), "failed test")) @if counted > tests.len() as u64 { ", of " (counted) } }
                ul { @for test in tests {
                    li.item {
                        code { (text(&excerpt::test_name(test))) }
                        @if let Some(verdict) = test.verdict.filter(|verdict| verdict.excuses()) { " " span.badge.calm { (verdict) } }
                        @if test.quarantine.is_some() { " " span.badge.calm { "quarantined" } }
                        div.dim { (text(&clip(&test.assertion, MESSAGE_CHARS))) }
                    }
                } }
            }
        }
    }
}
