//! Keeping text from being anything but text, in a terminal and in Markdown.

use std::sync::LazyLock;

use regex::{Captures, Regex};

/// GitHub looks for mentions after it has decoded escapes, so only a character in between stops one.
const BREAK: &str = "&#8203;";

/// The text with whatever a terminal would obey, or a reviewer would not see, spelt out.
pub fn visible(text: &str) -> String {
    static HIDDEN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"[\p{Default_Ignorable_Code_Point}\p{Cc}\u{2028}\u{2029}--\t]+").expect("a valid pattern")
    });
    /// What emoji and some scripts need after a character. More in a row could carry a message.
    const SHAPING: [&str; 5] = ["\u{200c}", "\u{200d}", "\u{fe0e}", "\u{fe0f}", "\u{fe0f}\u{200d}"];
    let shown = |found: &Captures<'_>| {
        let run = found.get_match();
        let shapes = SHAPING.contains(&run.as_str()) && text[..run.start()].ends_with(|c: char| !c.is_ascii());
        if shapes { run.as_str().to_owned() } else { run.as_str().escape_default().to_string() }
    };
    HIDDEN.replace_all(text, shown).into_owned()
}

/// For the inside of `<pre>`, where Markdown is not read.
pub fn html(text: &str) -> String {
    visible(text).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('@', &format!("@{BREAK}"))
}

/// For a line of Markdown or a table cell. Names in backticks are still shown as code.
pub fn inline(text: &str) -> String {
    let text = visible(text);
    let mut out = String::new();
    let mut rest = text.trim();
    while let Some((before, (name, after))) = rest.split_once('`').and_then(|(a, b)| Some((a, b.split_once('`')?))) {
        out.push_str(&literal(before));
        // Two code spans that touch would read as one with backticks in it.
        out.push_str(if out.ends_with('`') { " " } else { "" });
        out.push_str(&code(name));
        rest = after;
    }
    out + &literal(rest)
}

pub fn code(name: &str) -> String {
    if !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "-_./[]*$".contains(c)) {
        format!("`{name}`")
    } else {
        format!("<code>{}</code>", literal(&visible(name)))
    }
}

fn literal(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    for (at, c) in text.char_indices() {
        let before = &text[..at];
        let joined = text[at + c.len_utf8()..].starts_with(|next: char| next != ' ');
        // At the start of a list item, these would open another list.
        let opens_list = matches!(c, '-' | '+' | '.' | ')') && before.bytes().all(|byte| byte.is_ascii_digit());
        match c {
            '<' => out.push_str("&lt;"),
            '>' => out.push_str("&gt;"),
            '&' => out.push_str("&amp;"),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '#' | '$' | '!' => out.extend(['\\', c]),
            _ if opens_list => out.extend(['\\', c]),
            _ => out.push(c),
        }
        // Mentions, references to issues, emoji and bare links.
        let follows =
            |word: &str| before.get(at.saturating_sub(word.len())..).is_some_and(|it| it.eq_ignore_ascii_case(word));
        if joined && (matches!(c, '@' | '#' | ':') || c == '.' && follows("www") || c == '-' && follows("gh")) {
            out.push_str(BREAK);
        }
    }
    out
}
