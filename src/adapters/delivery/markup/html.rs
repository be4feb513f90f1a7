//! Reads the HTML that Telegram takes. A `<` or an `&` that starts nothing known is text.

use std::ops::Range;
use std::sync::LazyLock;

use pulldown_cmark::{Event, Parser};
use regex::Regex;

use super::source::{Source, shifted};
use super::{Style, Token, escape, links, pattern};

/// Telegram's tags, apart from `a`.
const STYLES: &str = "b strong i em u ins s strike del span tg-spoiler tg-emoji tg-time code pre blockquote";
/// Neither channel has these, but the line breaks that they stand for matter.
const BLOCKS: &str = "p div ul ol li h1 h2 h3 h4 h5 h6 hr";

static TAG: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r#"^<(/?)([A-Za-z][A-Za-z0-9-]*)((?:\s+[A-Za-z-]+(?:\s*=\s*(?:"[^"]*"|'[^']*'|[^\s"'<>]*))?)*)\s*/?>"#)
});
static ATTRIBUTE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"([A-Za-z-]+)(?:\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s"'<>]*)))?"#));
static ENTITY: LazyLock<Regex> = LazyLock::new(|| pattern("^&#?[A-Za-z0-9]{1,32};"));

struct Tag {
    name: String,
    closes: bool,
    attributes: Vec<(String, Option<Vec<Token>>)>,
    length: usize,
}

enum Element {
    Style(Style),
    Link { label_from: usize, url: Vec<Token> },
}

#[derive(Default)]
struct Reader {
    tokens: Vec<Token>,
    /// By name, the innermost last.
    open: Vec<(String, Element)>,
}

pub fn read(source: &Source) -> Vec<Token> {
    let (mut reader, mut at) = (Reader::default(), 0);
    let lowercase = source.mask.to_ascii_lowercase();
    while at < source.text.len() {
        if let Some(tag) = tag(source, at).filter(|tag| tag.is_markup(&lowercase[at..])) {
            at += tag.length;
            reader.take(tag);
        } else {
            at += text_at(source, at, &mut reader.tokens);
        }
    }
    reader.close_from(0);
    reader.tokens
}

fn is_among(names: &str, name: &str) -> bool {
    names.split(' ').any(|known| known == name)
}

impl Tag {
    /// `Vec<String>` is text, and so is `a <b and c> d`, which nothing closes.
    fn is_markup(&self, rest: &str) -> bool {
        if self.name == "a" || is_among(STYLES, &self.name) {
            self.closes || rest.contains(&format!("</{}", self.name))
        } else {
            self.name == "br" || is_among(BLOCKS, &self.name)
        }
    }

    /// Each attribute is quoted afresh, so that a value in one can't end it.
    fn style(&self) -> Style {
        let attributes = self.attributes.iter().map(|(name, value)| match value {
            Some(value) => format!(" {name}=\"{}\"", escape(&super::plain(value)).replace('"', "&quot;")),
            None => format!(" {name}"),
        });
        Style {
            start: format!("<{}{}>", self.name, attributes.collect::<String>()),
            end: format!("</{}>", self.name),
            is_code: self.name == "code" || self.name == "pre",
        }
    }
}

impl Reader {
    fn take(&mut self, tag: Tag) {
        let same_name = self.open.iter().rposition(|(name, _)| *name == tag.name);
        if tag.name == "br" {
            self.tokens.push(Token::Authored('\n'));
        } else if is_among(BLOCKS, &tag.name) {
            self.end_line();
        } else if tag.closes {
            self.close_from(same_name.unwrap_or(self.open.len()));
        } else if tag.name == "a" {
            // As in a browser, a link ends the link around it.
            self.close_from(same_name.unwrap_or(self.open.len()));
            let url = tag.attributes.into_iter().find(|(name, _)| name == "href").and_then(|(_, url)| url);
            self.open.push((tag.name, Element::Link { label_from: self.tokens.len(), url: url.unwrap_or_default() }));
        } else {
            let style = tag.style();
            self.tokens.push(Token::Open(style.clone()));
            self.open.push((tag.name, Element::Style(style)));
        }
    }

    fn end_line(&mut self) {
        if self.tokens.last().is_some_and(|last| last.character() != Some('\n')) {
            self.tokens.push(Token::Authored('\n'));
        }
    }

    /// Closes an element, and first whatever is still open inside it.
    fn close_from(&mut self, depth: usize) {
        for (_, element) in self.open.drain(depth..).rev() {
            match element {
                Element::Style(style) => self.tokens.push(Token::Close(style)),
                Element::Link { label_from, url } => {
                    let label = self.tokens.split_off(label_from);
                    self.tokens.extend(links::link(label, &url));
                }
            }
        }
    }
}

fn tag(source: &Source, at: usize) -> Option<Tag> {
    let found = TAG.captures(&source.mask[at..])?;
    let list = found.get(3)?;
    let attributes = ATTRIBUTE.captures_iter(list.as_str()).map(|attribute| {
        let value = (2..=4).find_map(|group| attribute.get(group));
        (attribute[1].to_ascii_lowercase(), value.map(|value| text(source, shifted(value.range(), at + list.start()))))
    });
    Some(Tag {
        name: found[2].to_ascii_lowercase(),
        closes: !found[1].is_empty(),
        attributes: attributes.collect(),
        length: found[0].len(),
    })
}

fn text(source: &Source, mut range: Range<usize>) -> Vec<Token> {
    let mut tokens = Vec::new();
    while !range.is_empty() {
        range.start += text_at(source, range.start, &mut tokens);
    }
    tokens
}

/// Adds the entity or the character at a position, and gives its length in bytes.
fn text_at(source: &Source, at: usize, tokens: &mut Vec<Token>) -> usize {
    if let Some(entity) = ENTITY.find(&source.mask[at..]) {
        // CommonMark has HTML's entities, so its parser knows all their names.
        for event in Parser::new(entity.as_str()) {
            if let Event::Text(decoded) = event {
                tokens.extend(decoded.chars().map(Token::Authored));
            }
        }
        return entity.len();
    }
    let Some((character, length)) = source.character(at) else { return 1 };
    tokens.push(character);
    length
}
