//! Markdown that anyone may have written, as HTML that can run nothing and load nothing.

use pulldown_cmark::{Alignment, CodeBlockKind, Event, HeadingLevel, LinkType, Options, Parser, Tag, TagEnd};

pub fn html(markdown: &str) -> String {
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    // For each link or image that is open, whether it became a link. Links can't nest, and images can.
    let mut linked = Vec::new();
    let events = Parser::new_ext(markdown, options).filter_map(|event| {
        Some(match event {
            Event::Html(text) | Event::InlineHtml(text) => Event::Text(text),
            Event::Start(Tag::HtmlBlock) => Event::Start(Tag::CodeBlock(CodeBlockKind::Indented)),
            Event::End(TagEnd::HtmlBlock) => Event::End(TagEnd::CodeBlock),
            Event::Start(
                Tag::Link { link_type, dest_url, title, id } | Tag::Image { link_type, dest_url, title, id },
            ) => {
                let keep = (link_type == LinkType::Email || is_allowed(&dest_url)) && !linked.contains(&true);
                linked.push(keep);
                keep.then_some(Event::Start(Tag::Link { link_type, dest_url, title, id }))?
            }
            Event::End(TagEnd::Link | TagEnd::Image) => linked.pop()?.then_some(Event::End(TagEnd::Link))?,
            // An alignment would be an inline style, which the content security policy forbids.
            Event::Start(Tag::Table(columns)) => Event::Start(Tag::Table(vec![Alignment::None; columns.len()])),
            Event::Start(Tag::Heading { level, id, classes, attrs }) => {
                Event::Start(Tag::Heading { level: below(level), id, classes, attrs })
            }
            Event::End(TagEnd::Heading(level)) => Event::End(TagEnd::Heading(below(level))),
            other => other,
        })
    });
    let mut html = String::new();
    pulldown_cmark::html::push_html(&mut html, events);
    html
}

fn is_allowed(url: &str) -> bool {
    let starts_with = |prefix: &str| url.get(..prefix.len()).is_some_and(|it| it.eq_ignore_ascii_case(prefix));
    ["http://", "https://", "mailto:"].into_iter().any(starts_with)
}

/// The page has the first level for its own title.
fn below(level: HeadingLevel) -> HeadingLevel {
    HeadingLevel::try_from(level as usize + 1).unwrap_or(HeadingLevel::H6)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn html_is_shown_as_text() {
        assert_eq!(html("a <b onclick=x>"), "<p>a &lt;b onclick=x&gt;</p>\n");
        assert_eq!(html("<script>x</script>"), "<pre><code>&lt;script&gt;x&lt;/script&gt;</code></pre>\n");
    }

    #[test]
    fn only_web_and_mail_addresses_are_links() {
        assert_eq!(html("[a](HTTPS://a.example)"), "<p><a href=\"HTTPS://a.example\">a</a></p>\n");
        assert_eq!(html("<a@a.example>"), "<p><a href=\"mailto:a@a.example\">a@a.example</a></p>\n");
        for url in ["javascript:x", "java&#9;script:x", "data:text/html,x", "/logout", "//a.example", "http:/logout"] {
            assert_eq!(html(&format!("[a]({url})")), "<p>a</p>\n", "{url}");
        }
    }

    #[test]
    fn an_image_is_a_link_at_most() {
        assert_eq!(html("![a](https://a.example)"), "<p><a href=\"https://a.example\">a</a></p>\n");
        assert_eq!(
            html("[![a](https://a.example)](https://b.example)"),
            "<p><a href=\"https://b.example\">a</a></p>\n"
        );
    }

    #[test]
    fn a_table_has_no_inline_style() {
        assert!(html("| a |\n| -: |\n| b |").contains("<td>b</td>"));
    }
}
