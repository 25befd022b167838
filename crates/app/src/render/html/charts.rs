//! Small charts as inline SVG. Height or a label says what colour says.

use hound_history::insights::Point;
use hound_history::store::Week;
use hound_model::TestStatus;
use maud::{Markup, html};

use crate::render::count;

/// `share` is from 0 to 1.
pub fn bar(share: f64, class: &str) -> Markup {
    html! { svg.bar viewBox="0 0 100 10" preserveAspectRatio="none" aria-hidden="true" {
        rect class=(class) width=(format!("{:.1}", (100.0 * share).max(0.5))) height="10" {}
    } }
}

pub fn results(points: &[Point]) -> Markup {
    let label = points.iter().map(|point| point.status.as_str()).collect::<Vec<_>>().join(", ");
    html! { svg.strip viewBox="0 0 200 20" preserveAspectRatio="none" role="img" aria-label=(label) {
        @for (at, point) in points.iter().enumerate() {
            @let (class, height) = match point.status {
                TestStatus::Failed => ("bad", 20),
                TestStatus::Retried => ("warn", 13),
                TestStatus::Passed => ("pass", 6),
                TestStatus::Skipped => ("pass", 1),
            };
            rect class=(class) x=(at * 10) y=(20 - height) width="8" height=(height) {}
        }
    } }
}

pub fn weeks(weeks: &[Week]) -> Markup {
    let most = weeks.iter().map(|week| week.incidents).max().unwrap_or(0).max(1);
    html! { ol.weeks tabindex="0" { @for week in weeks {
        @let height = 100 * week.incidents / most;
        li title={ (count(week.incidents, "incident")) " in " (week.failed_runs) " of " (count(week.runs, "run")) } {
            b { (week.incidents) }
            svg viewBox="0 0 10 100" preserveAspectRatio="none" aria-hidden="true" { rect.bad y=(100 - height) width="10" height=(height) {} }
            time.dim datetime=(week.start) { (week.start.get(5..).unwrap_or_default()) }
        }
    } } }
}
