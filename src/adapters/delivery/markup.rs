//! A message for each channel, in which the author's markup works and substituted values are text.

use serde_json::{Value, json};

use crate::model::engine::Notification;
use crate::model::words;
use crate::model::workflow::model::Markup;
use crate::model::workflow::template::Piece;

/// Slack cuts a message at 40,000 characters.
const SLACK_CHARS: usize = 39_000;

fn html(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

pub fn telegram(pieces: &[Piece], markup: Markup) -> String {
    let (mut out, mut open) = (String::new(), None);
    for Piece { text, authored } in pieces {
        match (markup, authored) {
            (Markup::Markdown, true) => {
                open = entity_after(text, open);
                out.push_str(text);
            }
            (Markup::Markdown, false) => out.push_str(&markdown(text, open)),
            (Markup::Html, false) => out.push_str(&html(text).replace('"', "&quot;")),
            (Markup::Plain, _) | (Markup::Html, true) => out.push_str(text),
        }
    }
    out
}

/// The mark that closes the entity that is open after the text. Entities of Telegram's `Markdown` don't nest.
fn entity_after(mut text: &str, mut open: Option<&'static str>) -> Option<&'static str> {
    const MARKS: [(&str, &str); 5] = [("```", "```"), ("`", "`"), ("*", "*"), ("_", "_"), ("[", "]")];
    while let Some(first) = text.chars().next() {
        let mut length = first.len_utf8();
        match open {
            Some("]") if text.starts_with("](") => (open, length) = (Some(")"), 2),
            Some(close) if text.starts_with(close) => (open, length) = (None, close.len()),
            Some(_) => {}
            None if first == '\\' && text[1..].starts_with(['_', '*', '`', '[']) => length = 2,
            None => {
                if let Some((mark, close)) = MARKS.into_iter().find(|(mark, _)| text.starts_with(mark)) {
                    (open, length) = (Some(close), mark.len());
                }
            }
        }
        text = &text[length..];
    }
    open
}

/// A backslash escapes only outside an entity, so inside one the entity is closed around the character.
fn markdown(text: &str, open: Option<&str>) -> String {
    let mut escaped = match open {
        None => text.replace('_', "\\_").replace('*', "\\*").replace('`', "\\`").replace('[', "\\["),
        Some("]") => text.replace(']', "］"),
        Some(")") => text.replace(')', "%29"),
        Some("```") => text.replace('`', "`\u{200b}"),
        Some(mark) => text.replace(mark, &format!("{mark}\\{mark}{mark}")),
    };
    // A final backslash would escape the author's next mark.
    if open.is_none() && escaped.ends_with('\\') {
        escaped.push('\u{200b}');
    }
    escaped
}

/// Slack reads `<…>` as links and mentions, so nobody's angle brackets get through.
pub fn slack(notification: &Notification) -> Value {
    let mut in_tag = false;
    let text = notification.pieces.iter().map(|Piece { text, authored }| match (notification.markup, authored) {
        (Markup::Html, true) => {
            let outside_tags = text.chars().filter(|c| {
                let was_in_tag = in_tag;
                in_tag = (in_tag || *c == '<') && *c != '>';
                !was_in_tag && !in_tag
            });
            outside_tags.collect::<String>().replace('>', "&gt;")
        }
        // Slack has no escape for its marks, but ignores one that touches an invisible character.
        (Markup::Markdown, false) => ['*', '_', '~', '`']
            .iter()
            .fold(html(text), |text, mark| text.replace(*mark, &format!("\u{ad}{mark}\u{ad}"))),
        _ => html(text),
    });
    json!({"text": words::clip(&text.collect::<String>(), SLACK_CHARS), "mrkdwn": notification.markup == Markup::Markdown})
}

/// Cuts a message into at most `most` parts of at most `units` UTF-16 units, at line ends where it can.
pub fn split(pieces: &[Piece], units: usize, most: usize) -> Vec<Vec<Piece>> {
    let all = pieces.iter().flat_map(|piece| piece.text.chars().map(|c| (c, piece.authored)));
    let characters: Vec<(char, bool)> = all.take(units * most + 1).collect();
    let (mut parts, mut rest) = (Vec::new(), characters.as_slice());
    while !rest.is_empty() && parts.len() < most {
        let mut used = 0;
        let fitting = rest.iter().take_while(|(c, _)| {
            used += c.len_utf16();
            used <= units
        });
        let mut end = fitting.count();
        if end < rest.len() {
            end = rest[..end].iter().rposition(|(c, _)| *c == '\n').filter(|at| *at > end / 2).map_or(end, |at| at + 1);
        }
        let mut part = rest[..end].to_vec();
        rest = &rest[end..];
        if let Some(last) = part.last_mut().filter(|_| parts.len() + 1 == most && !rest.is_empty()) {
            *last = ('…', false);
        }
        let piece = |run: &[(char, bool)]| Piece { text: run.iter().map(|(c, _)| c).collect(), authored: run[0].1 };
        parts.push(part.chunk_by(|a, b| a.1 == b.1).map(piece).collect());
    }
    parts
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Every second text is a substituted value.
    fn pieces(texts: &[&str]) -> Vec<Piece> {
        texts
            .iter()
            .enumerate()
            .map(|(index, text)| Piece { text: text.to_string(), authored: index % 2 == 0 })
            .collect()
    }

    #[test]
    fn markdown_values_are_escaped_for_the_entity_around_them() {
        for (texts, expected) in [
            (&["*Done* ", "a_b [c] *d*"][..], r"*Done* a\_b \[c] \*d\*"),
            (&["_", "snake_case *x*", "_"], r"_snake_\__case *x*_"),
            (&["*", "2*2=4", "* \\* ", "_"], r"*2*\**2=4* \* \_"),
            (&["[", "a]b", "](http://x/", "y)", ")"], "[a］b](http://x/y%29)"),
        ] {
            assert_eq!(telegram(&pieces(texts), Markup::Markdown), expected);
        }
    }

    #[test]
    fn html_values_are_escaped() {
        assert_eq!(telegram(&pieces(&["<b>", "<i>&\"", "</b>"]), Markup::Html), "<b>&lt;i&gt;&amp;&quot;</b>");
    }

    #[test]
    fn slack_gets_no_mentions_and_no_html() {
        let message = Notification {
            pieces: pieces(&["<b>", "<!channel>", "</b>!"]),
            markup: Markup::Html,
            ..Notification::plain(String::new())
        };
        assert_eq!(slack(&message), json!({"text": "&lt;!channel&gt;!", "mrkdwn": false}));
    }

    #[test]
    fn long_messages_split_at_lines_and_count_utf16() {
        let texts = |text, most| {
            split(&pieces(&[text]), 8, most).iter().map(|it| telegram(it, Markup::Plain)).collect::<Vec<_>>()
        };
        assert_eq!(texts("abcdef\nghi", 5), ["abcdef\n", "ghi"]);
        assert_eq!(texts("😀😀😀😀😀", 5), ["😀😀😀😀", "😀"]);
        assert_eq!(texts("abcdefghijklmnopq", 2), ["abcdefgh", "ijklmno…"]);
    }
}
