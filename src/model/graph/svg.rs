//! The picture as SVG. Looks are left to classes, and nothing has an id, so a page can hold several pictures.

use std::cmp::Reverse;
use std::fmt::{self, Display, Formatter, Write};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::face::{self, Face};
use super::geometry::{Point, Px, Rect, Size};
use super::layout::{FRAME_PADDING, Layout, Route};
use super::parts::{Delta, Edge, Group, Likelihood, Node};
use super::{Picture, shape};
use crate::model::workflow::config::Level;

const FRAGMENT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
const CORNER_RADIUS: Px = 9;
const ARROW_LENGTH: Px = 8;

pub fn write(f: &mut Formatter<'_>, picture: &Picture, styles: Option<&str>) -> fmt::Result {
    let layout = Layout::of(picture);
    let Size { width, height } = layout.size;
    let compared =
        picture.nodes.iter().any(|node| node.delta.is_some()) || picture.edges.iter().any(|edge| edge.delta.is_some());
    let run = picture.nodes.iter().any(|node| node.visits > 0);
    let class = classes([Some("flowpin-graph"), compared.then_some("has-changes"), run.then_some("has-path")]);
    let title = escaped(&picture.title);
    write!(f, r#"<svg xmlns="http://www.w3.org/2000/svg" class="{class}" viewBox="0 0 {width} {height}" "#)?;
    writeln!(f, r#"width="{width}" height="{height}" role="group" aria-label="{title}">"#)?;
    if let Some(styles) = styles {
        writeln!(f, "<title>{title}</title>\n<style>\n{styles}</style>")?;
        writeln!(f, r#"<rect class="canvas" width="{width}" height="{height}"/>"#)?;
    }
    for (index, frame) in &layout.frames {
        group(f, &picture.groups[*index], *frame)?;
    }

    // Where edges share a line, the one that matters most is drawn last. Labels cover every line.
    let mut edges: Vec<(&Edge, &Route)> = picture.edges.iter().zip(&layout.edges).collect();
    edges.sort_by_key(|(edge, _)| {
        (edge.taken, edge.delta != Some(Delta::Removed), edge.delta, Reverse(edge.likelihood))
    });
    edges.iter().try_for_each(|(it, route)| edge(f, picture, it, route))?;
    edges.iter().try_for_each(|(edge, route)| label(f, picture, edge, route))?;

    // In reading order, which is also the order of the Tab key.
    let mut nodes: Vec<(&Node, &Rect)> = picture.nodes.iter().zip(&layout.nodes).collect();
    nodes.sort_by_key(|(_, rect)| (rect.centre().y, rect.left));
    nodes.into_iter().try_for_each(|(it, rect)| node(f, it, *rect))?;
    writeln!(f, "</svg>")
}

fn edge(f: &mut Formatter<'_>, picture: &Picture, edge: &Edge, route: &Route) -> fmt::Result {
    let [.., before, tip] = route.points[..] else { return Ok(()) };
    // Ids are clipped, because each is repeated for every edge of its node.
    let [from, to] = [edge.from, edge.to].map(|end| escaped(prefix(&picture.nodes[end].id, 200)));
    let class = edge_classes("edge", edge, route);
    let key = escaped(&edge.key);
    write!(f, r#"<g class="{class}" data-from="{from}" data-to="{to}" data-key="{key}">"#)?;

    // Drawn from the target, so that the dashes of edges that share a trunk coincide.
    let base = tip.towards(before, ARROW_LENGTH);
    let points: Vec<Point> = [base].into_iter().chain(route.points.iter().rev().skip(1).copied()).collect();
    write!(f, r#"<path class="line" d="M{base}"#)?;
    for &[previous, corner, next] in points.array_windows() {
        let radius = CORNER_RADIUS.min(corner.distance(previous) / 2).min(corner.distance(next) / 2);
        write!(f, "L{}Q{corner} {}", corner.towards(previous, radius), corner.towards(next, radius))?;
    }
    let across = (tip.y - base.y) / 2;
    let down = (tip.x - base.x) / 2;
    let [left, right] = [1, -1].map(|side| Point { x: base.x + side * across, y: base.y + side * down });
    writeln!(f, r#"L{}"/><path class="arrow" d="M{tip}L{left}L{right}Z"/></g>"#, route.points[0])
}

fn edge_classes(base: &str, edge: &Edge, route: &Route) -> String {
    classes([
        Some(base),
        route.back.then_some("loop"),
        (edge.likelihood == Likelihood::Failure).then_some("failure"),
        (edge.likelihood == Likelihood::Idle).then_some("idle"),
        edge.delta.map(Delta::name),
        edge.taken.then_some("taken"),
        usize::from(edge.weight).checked_sub(1).and_then(|at| ["trickle", "light", "busy", "heavy"].get(at).copied()),
    ])
}

fn label(f: &mut Formatter<'_>, picture: &Picture, edge: &Edge, route: &Route) -> fmt::Result {
    let Some(rect) = route.label else { return Ok(()) };
    let from = escaped(prefix(&picture.nodes[edge.from].id, 200));
    write!(f, r#"<g class="{}" data-from="{from}">"#, edge_classes("label", edge, route))?;
    pill(f, rect, &edge.label)?;
    writeln!(f, "</g>")
}

fn group(f: &mut Formatter<'_>, group: &Group, frame: Rect) -> fmt::Result {
    let outline = shape::rounded(frame, 12);
    write!(f, r#"<g class="group" data-group="{}"><path class="frame" d="{outline}"/>"#, escaped(&group.id))?;
    for (line, index) in face::heading(group).iter().zip(0..) {
        let at = Point { x: frame.left + FRAME_PADDING, y: frame.top + 26 + index * face::NAME_HEIGHT };
        text(f, "heading", at, line)?;
    }
    writeln!(f, "</g>")
}

fn node(f: &mut Formatter<'_>, node: &Node, rect: Rect) -> fmt::Result {
    let class = classes([
        Some("node"),
        Some(node.shape.class()),
        (!node.reachable).then_some("unreachable"),
        node.delta.map(Delta::name),
        node.flag.map(Level::name),
        (node.visits > 0).then_some("visited"),
        node.is_troubled().then_some("troubled"),
        node.current.then_some("current"),
    ]);
    let fragment = utf8_percent_encode(&node.id, FRAGMENT);
    let id = escaped(&node.id);
    let state = if node.current { r#" aria-current="step""# } else { "" };
    write!(f, r##"<a href="#node-{fragment}" class="{class}" data-node="{id}"{state}>"##)?;

    let face = Face::of(node);
    let notes = [face.caption.clone(), node.detail.clone(), node.marks().join(", ")];
    write!(f, "<title>{}", escaped(&face::clip(&node.id, 200)))?;
    notes.iter().filter(|note| !note.is_empty()).try_for_each(|note| write!(f, "\n{}", escaped(note)))?;
    write!(f, r#"</title><path class="halo" d="{0}"/><path class="shape" d="{0}"/>"#, node.shape.outline(rect))?;

    let caption = Some(&face.caption).filter(|caption| !caption.is_empty());
    let lines = (caption.into_iter().map(|line| ("caption", face::CAPTION_HEIGHT, line)))
        .chain(face.name.iter().map(|line| ("name", face::NAME_HEIGHT, line)))
        .chain(face.detail.iter().map(|line| ("detail", face::DETAIL_HEIGHT, line)));
    let mut y = rect.top + face::PADDING;
    for (class, height, line) in lines {
        y += height;
        text(f, class, Point { x: rect.centre().x, y: y - height / 4 }, line)?;
    }

    if let Some(delta) = node.delta {
        badge(f, "change", Point { x: rect.left + 4, y: rect.top }, delta.sign())?;
    }
    if let Some(flag) = node.flag {
        badge(f, "flag", Point { x: rect.right - 4, y: rect.top }, if flag == Level::Error { "×" } else { "!" })?;
    }
    let short = |count: i64| if count > 999 { format!("{}k", count / 1_000) } else { count.to_string() };
    if !node.troubles.is_empty() {
        let count = short(node.troubles.iter().map(|(count, _)| count).sum());
        badge(f, "trouble", Point { x: rect.right - 8, y: rect.top }, &format!("! {count}"))?;
    }
    if node.visits > 0 {
        let count = short(node.visits.try_into().unwrap_or(i64::MAX));
        badge(f, "visits", Point { x: rect.right - 8, y: rect.bottom }, &count)?;
    }
    writeln!(f, "</a>")
}

fn badge(f: &mut Formatter<'_>, class: &str, centre: Point, content: &str) -> fmt::Result {
    write!(f, r#"<g class="badge {class}">"#)?;
    pill(f, Rect::around(centre, Size { width: 12 + 6 * content.chars().count() as Px, height: 18 }), content)?;
    write!(f, "</g>")
}

fn pill(f: &mut Formatter<'_>, rect: Rect, content: &str) -> fmt::Result {
    let Rect { left, top, .. } = rect;
    let Size { width, height } = rect.size();
    let centre = rect.centre();
    write!(f, r#"<rect x="{left}" y="{top}" width="{width}" height="{height}" rx="{}"/>"#, height / 2)?;
    write!(f, r#"<text x="{}" y="{}">{}</text>"#, centre.x, centre.y + 4, escaped(content))
}

fn text(f: &mut Formatter<'_>, class: &str, Point { x, y }: Point, content: &str) -> fmt::Result {
    write!(f, r#"<text class="{class}" x="{x}" y="{y}">{}</text>"#, escaped(content))
}

fn classes<const N: usize>(names: [Option<&str>; N]) -> String {
    names.into_iter().flatten().collect::<Vec<_>>().join(" ")
}

fn prefix(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

/// Text for an element or an attribute, in XML and in HTML.
fn escaped(text: &str) -> impl Display {
    fmt::from_fn(move |f| {
        text.chars().try_for_each(|c| match c {
            '&' => f.write_str("&amp;"),
            '<' => f.write_str("&lt;"),
            '>' => f.write_str("&gt;"),
            '"' => f.write_str("&quot;"),
            '\'' | '\t' | '\n' | '\r' => write!(f, "&#{};", u32::from(c)),
            // XML has no way to write these.
            '\0'..='\x1f' | '\u{fffe}' | '\u{ffff}' => f.write_char(char::REPLACEMENT_CHARACTER),
            _ => f.write_char(c),
        })
    })
}
