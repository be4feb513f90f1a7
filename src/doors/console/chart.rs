//! The chart of a workflow's outcomes over time, as the shapes that its template draws.

use serde_json::{Value, json};

use crate::model::figures::{DAY_MILLIS, Period};
use crate::model::release::Action;
use crate::model::release::log::LoggedRelease;
use crate::model::words;
use crate::services::api::OutcomesOverTime;

/// Of the area that the bars stand in, in the units of the SVG.
const WIDTH: f64 = 320.0;
const HEIGHT: f64 = 100.0;
/// The labels of two releases that are closer than this would cover each other.
const LABEL_WIDTH: f64 = 56.0;

/// Nothing where there are no runs.
pub fn of(OutcomesOverTime { periods, releases }: &OutcomesOverTime) -> Option<Value> {
    let most = periods.iter().map(Period::runs).max()?;
    let step = WIDTH / periods.len() as f64;
    let mut last_label = f64::INFINITY;
    let mut bars = Vec::new();
    // From the newest, whose label matters most.
    for (index, period) in periods.iter().enumerate().rev() {
        let middle = step * (index as f64 + 0.5);
        let releases: Vec<String> = releases.iter().filter_map(|release| name_within(release, period)).collect();
        let label = releases.first().filter(|_| last_label - middle >= LABEL_WIDTH);
        if label.is_some() {
            last_label = middle;
        }
        bars.push(json!({
            "when": when(period), "counts": period, "runs": period.runs(), "middle": middle,
            "parts": parts(period, most), "label": label, "releases": releases,
        }));
    }
    let (first, last) = (date(periods.first()?.days.start), date(periods.last()?.days.end - 1));
    Some(
        json!({"bars": bars, "barWidth": step * 0.8, "width": WIDTH, "height": HEIGHT, "most": most, "first": first, "last": last}),
    )
}

/// From the bottom of the bar up.
fn parts(period: &Period, most: i64) -> Vec<Value> {
    let Period { succeeded, failed, given_up, open, .. } = *period;
    let counts = [("succeeded", succeeded), ("failed", failed), ("given-up", given_up), ("open", open)];
    let mut top = HEIGHT;
    let part = |(outcome, count): (&str, i64)| {
        let height = HEIGHT * count as f64 / most as f64;
        top -= height;
        json!({"outcome": outcome, "top": top, "height": height})
    };
    counts.into_iter().filter(|(_, count)| *count > 0).map(part).collect()
}

fn name_within(release: &LoggedRelease, period: &Period) -> Option<String> {
    let day = release.time.parse::<jiff::Timestamp>().ok()?.as_millisecond() / DAY_MILLIS;
    period.days.contains(&day).then(|| match release.action {
        Action::Released => release.version.to_string(),
        Action::Restored => format!("↩{}", release.version),
        Action::Deleted => "deleted".to_owned(),
    })
}

fn when(Period { days, .. }: &Period) -> String {
    let (first, last) = (date(days.start), date(days.end - 1));
    if first == last { first } else { format!("{first} to {last}") }
}

fn date(day: i64) -> String {
    words::timestamp(day * DAY_MILLIS).chars().take_while(|c| *c != 'T').collect()
}
