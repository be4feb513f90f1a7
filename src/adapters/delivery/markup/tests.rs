use std::sync::LazyLock;

use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Value, json};

use super::*;
use crate::model::engine::Notification;

/// Every second text is a substituted value.
fn pieces(texts: &[impl ToString]) -> Vec<Piece> {
    texts.iter().enumerate().map(|(index, text)| Piece { text: text.to_string(), authored: index % 2 == 0 }).collect()
}

fn for_telegram(texts: &[&str], markup: Markup) -> String {
    in_parts(texts, markup, 4_096, 1).concat()
}

fn in_parts(texts: &[&str], markup: Markup, units: usize, most: usize) -> Vec<String> {
    telegram::parts(&pieces(texts), markup, units, most).into_iter().map(|part| part.marked).collect()
}

fn slack_body(texts: &[impl ToString], markup: Markup) -> Value {
    slack::body(&Notification { pieces: pieces(texts), markup, ..Notification::plain(String::new()) })
        .unwrap_or_default()
}

fn for_slack(texts: &[impl ToString], markup: Markup) -> String {
    slack_body(texts, markup)["text"].as_str().unwrap_or_default().to_owned()
}

#[test]
fn markdown_values_are_escaped_for_the_entity_around_them() {
    for (texts, expected) in [
        (&["*Done* ", "a_b [c] *d*"][..], r"*Done* a\_b \[c] \*d\*"),
        (&["_", "snake_case *x*", "_"], r"_snake_\__case *x*_"),
        (&["*", "2*2=4", "* \\* ", "_"], r"*2*\**2=4* \* \_"),
        (&["[", "a]b", "](http://x/", "y)", ")"], "[a］b](http://x/y%29)"),
        (&["[ok]", "(https://x)"], r"\[ok](https://x)"),
        (&["```", "first ```", "```"], "```\nfirst `\u{200b}`\u{200b}`\u{200b}```"),
        (&["", "a\\", "*b*"], "a\\\u{200b}*b*"),
    ] {
        assert_eq!(for_telegram(texts, Markup::Markdown), expected);
    }
}

#[test]
fn the_authors_markdown_is_made_fit_for_telegram() {
    for (text, expected) in [
        ("https://x/a_b_c and _d_", r"https://x/a\_b\_c and _d_"),
        (r"https://x/a\_b", r"https://x/a\_b"),
        ("_at https://x/a_", "_at https://x/a_"),
        ("*see [a](https://x) now*", "*see *[a](https://x)* now*"),
        ("snake_case [a_b](https://x)", r"snake\_case [a_b](https://x)"),
        ("[a](https://x/A_(b) \"title\")", "[a](https://x/A_(b%29)"),
        ("```sh\nls *\n```", "```sh\nls *\n```"),
        ("[Ann](tg://user?id=1)", "[Ann](tg://user?id=1)"),
    ] {
        assert_eq!(for_telegram(&[text], Markup::Markdown), expected);
    }
}

#[test]
fn html_values_are_escaped() {
    assert_eq!(for_telegram(&["<b>", "<i>&\"", "</b>"], Markup::Html), "<b>&lt;i&gt;&amp;&quot;</b>");
    assert_eq!(
        for_telegram(&["<a href='https://x/", "' y='", "'>a</a>"], Markup::Html),
        "<a href=\"https://x/'%20y='\">a</a>"
    );
    assert_eq!(for_telegram(&["<code class=", "a b", ">c</code>"], Markup::Html), "<code class=\"a b\">c</code>");
}

#[test]
fn the_authors_html_is_made_fit_for_telegram() {
    for (text, expected) in [
        ("1 < 2 & <b>3</b> > 2", "1 &lt; 2 &amp; <b>3</b> &gt; 2"),
        ("Vec<String>, a <b and c> d", "Vec&lt;String&gt;, a &lt;b and c&gt; d"),
        ("&lt;&mdash;&#65;&nope;", "&lt;—A&amp;nope;"),
        ("<p>a<br/>b</p><p>c</p>", "a\nb\nc\n"),
        ("<B><i>a</b>b</i>", "<b><i>a</i></b>b"),
        ("<blockquote expandable>a</blockquote>", "<blockquote expandable>a</blockquote>"),
        ("<a href=\"https://x?a&amp;b\"><b>c</b></a>", "<a href=\"https://x?a&amp;b\"><b>c</b></a>"),
    ] {
        assert_eq!(for_telegram(&[text], Markup::Html), expected);
    }
}

#[test]
fn slack_gets_no_mentions_and_no_html() {
    let body = slack_body(&["<b>", "<!channel>", "</b>!"], Markup::Html);
    assert_eq!(body, json!({"text": "&lt;!channel&gt;!", "mrkdwn": false}));
}

#[test]
fn slack_gets_links_in_its_own_form() {
    for (texts, expected) in [
        (&["*See [a](https://x?b&c)*"][..], "*See <https://x?b&amp;c|a>*"),
        (&["`[a](b)`"], "`[a](b)`"),
        (&["_", "https://x/~a/_b_", "_."], "_<https://x/~a/_b_>_."),
        (&["(https://x/", "_a", ")"], "(<https://x/_a>)"),
        (&["", "See https://x/A_(b), *c*"], "See <https://x/A_(b)>, \u{ad}*\u{ad}c\u{ad}*\u{ad}"),
        (&["[a](", " https://x/b c|d> ", ")"], "<https://x/b%20c%7Cd%3E|a>"),
        (&["[", "a>\nb", "](https://x/", "1", ")"], "<https://x/1|a&gt; b>"),
        (&["[", "https://x", "](", "https://x", ")"], "<https://x>"),
        (&["[](https://x) [a]()"], "<https://x> a"),
        (&["", "a_b@example.com\n> c"], "a_b@example.com\n\u{ad}&gt;\u{ad} c"),
    ] {
        assert_eq!(for_slack(texts, Markup::Markdown), expected);
    }
}

#[test]
fn a_link_that_a_value_could_disguise_shows_its_url() {
    for (texts, expected) in [
        (&["[", "Bank", "](", "https://evil", ")"][..], "Bank (<https://evil>)"),
        (&["[", "Bank", "](https://x", ".evil/", ")"], "Bank (<https://x.evil/>)"),
        (&["[", "https://bank", "](https://x/)"], "<https://bank> (<https://x/>)"),
        (&["[a](", "!channel", ")"], "a (!channel)"),
        (&["[a](", "tg://user?id=1", ")"], "a (tg://user?id=1)"),
    ] {
        assert_eq!(for_slack(texts, Markup::Markdown), expected);
    }
}

#[test]
fn only_the_author_mentions_anyone() {
    for (texts, expected) in [
        (&["@ann @", "bob", " ", "@eve"][..], "@ann @bob @\u{2060}eve"),
        (&["`", "@types/node", "` ", "a@x.com https://x.com/@a"], "`@types/node` a@x.com https://x.com/@a"),
        (&["", "https://@eve"], "https://@\u{2060}eve"),
    ] {
        assert_eq!(for_telegram(texts, Markup::Markdown), expected);
    }
}

#[test]
fn neither_a_cut_nor_plain_text_makes_a_mention() {
    assert_eq!(in_parts(&["", "abcdefgh@eve"], Markup::Plain, 8, 5), ["abcdefgh", "@\u{2060}eve"]);
    assert_eq!(telegram::parts(&pieces(&["`", "@eve", "`"]), Markup::Markdown, 99, 1)[0].plain, "@\u{2060}eve");
}

#[test]
fn a_url_too_long_for_one_part_is_cut_like_text() {
    let parts = in_parts(&["", &"http://".repeat(1_000)], Markup::Plain, 4_096, 5);
    assert_eq!(parts.iter().map(String::len).collect::<Vec<_>>(), [4_096, 2_904]);
}

#[test]
fn long_messages_split_at_lines_and_count_utf16() {
    let texts = |text, most| in_parts(&[text], Markup::Plain, 8, most);
    assert_eq!(texts("abcdef\nghi", 5), ["abcdef\n", "ghi"]);
    assert_eq!(texts("😀😀😀😀😀", 5), ["😀😀😀😀", "😀"]);
    assert_eq!(texts("abcdefghijklmnopq", 2), ["abcdefgh", "ijklmno…"]);
}

#[test]
fn a_cut_spares_styles_and_links() {
    assert_eq!(in_parts(&["<b>", "abcdefghij", "</b>"], Markup::Html, 8, 5), ["<b>abcdefg</b>", "<b>hij</b>"]);
    assert_eq!(in_parts(&["abcdef https://x/y"], Markup::Plain, 12, 5), ["abcdef ", "https://x/y"]);
    let text = for_slack(&["", &"a".repeat(38_995), " [b](https://x)"], Markup::Markdown);
    assert_eq!(text.trim_start_matches('a'), " …");
}

#[test]
fn blank_stretches_use_up_no_parts() {
    assert_eq!(in_parts(&["a", &" ".repeat(31), "b", &"\n".repeat(30)], Markup::Plain, 8, 2).len(), 2);
    assert_eq!(for_telegram(&["<b>", " \u{200b}", "</b>"], Markup::Html), "");
}

/// Texts made of what means something to a channel.
fn tricky() -> impl Strategy<Value = String> {
    let fragments = "* _ ` ``` ~ \\ [ ] ( ) ]( < > | & ; &amp; \" ' = @ ! # a я 😀 \n \u{1a} \u{200b} https:// https://x/ \
                     tg://user?id=1 <!channel> <b> </b> <code> </code> </a> <br>";
    let fragments: Vec<_> = fragments.split(' ').chain([" ", "<a href=\"", "\">"]).collect();
    prop::collection::vec(select(fragments), 0..10).prop_map(|fragments| fragments.concat())
}

fn message() -> impl Strategy<Value = Vec<String>> {
    prop::collection::vec(tricky(), 1..6)
}

fn any_markup() -> impl Strategy<Value = Markup> {
    select(vec![Markup::Plain, Markup::Markdown, Markup::Html])
}

fn visible(text: &str) -> String {
    text.chars().filter(|c| !is_blank(*c)).collect()
}

/// What Telegram shows for its `Markdown`, and how many links that has. `None` if Telegram refuses it.
fn as_telegram_shows(mut rest: &str) -> Option<(String, usize)> {
    let (mut shown, mut links) = (String::new(), 0);
    static NEXT: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?s)^(?:\\([_*`\[])|```[^\s`]*\n?(.*?)```|`(.*?)`|\*(.*?)\*|_(.*?)_|\[(.*?)\](?:\(.*?\))?|([^_*`\[]))",
        )
    });
    while !rest.is_empty() {
        let found = NEXT.captures(rest)?;
        shown.push_str(found.iter().skip(1).flatten().next()?.as_str());
        links += usize::from(found.get(6).is_some());
        rest = &rest[found[0].len()..];
    }
    Some((shown, links))
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 500,
        rng_seed: proptest::test_runner::RngSeed::Fixed(7),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn slacks_only_angle_brackets_are_links_with_whole_urls(texts in message(), markup in any_markup()) {
        let text = for_slack(&texts, markup);
        let rest = pattern(r"<[a-z]+:[^<>|\s\u{ad}]*(\|[^<>\n]+)?>").replace_all(&text, "");
        prop_assert!(!rest.contains(['<', '>']), "{text:?}");
    }

    #[test]
    fn a_value_gives_slack_no_link_with_a_label(value in tricky(), markup in any_markup()) {
        let text = for_slack(&["[a]", &value, "<b>b</b>"], markup);
        prop_assert!(!pattern(r"<[^>]*\|").is_match(&text), "{text:?}");
    }

    #[test]
    fn telegram_shows_a_value_as_it_is(value in tricky(), mark in select(vec!["", "*", "_", "`", "```"])) {
        let text = for_telegram(&[&format!("[a]{mark}"), &value, &format!("{mark}*b*")], Markup::Markdown);
        let shown = as_telegram_shows(&text).map(|(shown, links)| (visible(&shown), links));
        prop_assert_eq!(shown, Some((visible(&format!("[a]{value}b")), 0)), "{:?}", text);
    }

    #[test]
    fn telegram_can_parse_every_part_of_any_markdown(texts in message()) {
        for part in telegram::parts(&pieces(&texts), Markup::Markdown, 12, 100) {
            prop_assert!(as_telegram_shows(&part.marked).is_some(), "{:?}", part.marked);
        }
    }

    #[test]
    fn parts_lose_nothing_visible(texts in message(), markup in any_markup()) {
        let parts = telegram::parts(&pieces(&texts), markup, 12, 1_000);
        let joined: String = parts.into_iter().map(|part| part.plain).collect();
        prop_assert_eq!(visible(&joined), visible(&plain(&read(&pieces(&texts), markup))));
    }

    #[test]
    fn no_part_is_blank(texts in message(), markup in any_markup(), most in 1..5_usize) {
        for part in telegram::parts(&pieces(&texts), markup, 3, most) {
            prop_assert_ne!(visible(&part.plain), "");
        }
    }
}
