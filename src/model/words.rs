//! Small helpers for the wording of messages.

/// `1 node`, `2 nodes`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The first `most` characters, with an ellipsis where something was cut.
pub fn clip(text: &str, most: usize) -> String {
    match text.char_indices().nth(most) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// The text on one line, for places where a line break or a control character would change the meaning.
pub fn one_line(text: &str) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join(" ")
}

/// `` `a`, `b` and 3 more ``.
pub fn listed<S: AsRef<str>>(names: impl IntoIterator<Item = S>, most: usize) -> String {
    let mut names = names.into_iter();
    let shown: Vec<String> = names.by_ref().take(most).map(|name| format!("`{}`", name.as_ref())).collect();
    match names.count() {
        0 => shown.join(", "),
        rest => format!("{} and {rest} more", shown.join(", ")),
    }
}

/// Of pairs of characters, for one suggestion.
const MOST_COMPARED: usize = 1_000_000;

/// The candidate that `name` is most likely a slip for.
pub fn nearest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    if name.len() > 200 {
        return None;
    }
    let name = name.to_lowercase();
    let length = name.chars().count();
    let allowed = (length / 3).clamp(usize::from(length > 1), 4);
    candidates
        .into_iter()
        .filter(|candidate| candidate.len() <= 800 && candidate.chars().count().abs_diff(length) <= allowed)
        .take(MOST_COMPARED / (1 + length * length))
        .map(|candidate| (strsim::osa_distance(&name, &candidate.to_lowercase()), candidate))
        .filter(|(distance, _)| *distance <= allowed)
        .min()
        .map(|(_, candidate)| candidate)
}

/// ``did you mean `x`?`` where a candidate is near, else the fallback.
pub fn suggest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>, fallback: &str) -> String {
    nearest(name, candidates).map_or_else(|| fallback.to_owned(), |near| format!("did you mean `{near}`?"))
}

/// [`suggest`], with some of the candidates as the fallback.
pub fn suggest_or_list<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    let candidates: Vec<&str> = candidates.into_iter().collect();
    let all = if candidates.is_empty() {
        "there are none".to_owned()
    } else {
        format!("there are {}", listed(&candidates, 12))
    };
    suggest(name, candidates, &all)
}

/// The form of a commit hash that messages show.
pub fn short(commit: &str) -> &str {
    commit.get(..12).unwrap_or(commit)
}

/// An error with all of its causes, each said once.
pub fn causes(error: &dyn std::error::Error) -> String {
    std::iter::successors(error.source(), |cause| cause.source()).fold(error.to_string(), |text, cause| {
        let cause = cause.to_string();
        if text.contains(&cause) { text } else { format!("{text}: {cause}") }
    })
}

/// A time in milliseconds since 1970, as RFC 3339 to the second.
pub fn timestamp(milliseconds: i64) -> String {
    jiff::Timestamp::from_second(milliseconds / 1000).map(|time| time.to_string()).unwrap_or_default()
}

/// A length of time, rounded to a unit that suits it.
pub fn seconds(seconds: f64) -> String {
    match seconds {
        ..1.0 => format!("{:.0} ms", seconds * 1_000.0),
        ..120.0 => format!("{seconds:.0} s"),
        ..7_200.0 => format!("{:.0} min", seconds / 60.0),
        ..172_800.0 => format!("{:.0} h", seconds / 3_600.0),
        _ => format!("{:.0} d", seconds / 86_400.0),
    }
}
