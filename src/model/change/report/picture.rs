//! A picture of the changed nodes and their neighbours.

use indexmap::IndexSet;

use super::escape::visible;
use crate::model::change::Status;
use crate::model::change::detail::{Detail, EdgeChange};
use crate::model::graph::flowchart::{Arrow, Flowchart, Shape};
use crate::model::words;
use crate::model::workflow::diff::Presence;

/// Far below the 500 edges that Mermaid draws by default, and about the most that can be read in a comment.
const MOST_NODES: usize = 40;
const MOST_EDGES: usize = 80;
const LABEL_CHARS: usize = 60;
const CLASSES: [(&str, &str); 3] = [
    ("added", "fill:#dafbe1,stroke:#1a7f37,color:#1f2328"),
    ("removed", "fill:#ffebe9,stroke:#cf222e,color:#1f2328,stroke-dasharray:4"),
    ("changed", "fill:#fff8c5,stroke:#9a6700,color:#1f2328"),
];

/// The fullest view that stays readable, with a caption. None where no node changed.
pub fn of(detail: &Detail) -> Option<String> {
    if detail.nodes.is_empty() {
        return None;
    }
    let all: Vec<&EdgeChange> = detail.edges.iter().collect();
    let changed: Vec<&EdgeChange> = detail.edges.iter().filter(|edge| edge.presence != Presence::Both).collect();
    let reshaped = detail.nodes.iter().filter(|node| node.status != Status::Modified).map(|node| node.id.as_str());
    let views = [
        (ends(detail.nodes.iter().map(|node| node.id.as_str()), &all), all, "The changed nodes and their neighbours"),
        (ends(reshaped, &changed), changed, "Only the routes that changed, as the rest would not be legible"),
    ];
    let legible =
        views.iter().find(|(nodes, edges, _)| (1..=MOST_NODES).contains(&nodes.len()) && edges.len() <= MOST_EDGES);
    Some(match legible {
        Some((nodes, edges, caption)) => format!(
            "```mermaid\n{}```\n\n\
             <sub>{caption}: + added, − removed, ~ changed. Thick edges are new, dotted ones are gone.</sub>\n\n",
            chart(detail, nodes, edges)
        ),
        None => "_Left out: the picture, which would be too large to read._\n\n".into(),
    })
}

fn ends<'a>(nodes: impl Iterator<Item = &'a str>, edges: &[&'a EdgeChange]) -> IndexSet<&'a str> {
    edges.iter().flat_map(|edge| [edge.from.as_str(), edge.to.as_str()]).chain(nodes).collect()
}

fn chart(detail: &Detail, nodes: &IndexSet<&str>, edges: &[&EdgeChange]) -> String {
    let mut chart = Flowchart::top_down();
    for (number, id) in nodes.iter().enumerate() {
        let (sign, class) = match detail.nodes.iter().find(|node| node.id == *id).map(|node| node.status) {
            Some(Status::Added) => ("+ ", Some("added")),
            Some(Status::Removed) => ("− ", Some("removed")),
            Some(Status::Modified | Status::Renamed) => ("~ ", Some("changed")),
            None => ("", None),
        };
        // This shape is a plain box. The report doesn't tell the types of nodes apart.
        chart.node(number, Shape::Expression, &[label(sign, id)], class);
    }
    for edge in edges {
        let arrow = match edge.presence {
            Presence::Both => Arrow::Plain,
            Presence::After => Arrow::Thick,
            Presence::Before => Arrow::Dotted,
        };
        let [from, to] = [&edge.from, &edge.to].map(|id| nodes.get_index_of(id.as_str()).unwrap_or_default());
        chart.edge(from, arrow, &label("", &edge.key), to);
    }
    for (class, style) in CLASSES {
        chart.style_class(class, style);
    }
    chart.finish()
}

/// Mermaid refuses a blank label, so one becomes a no-break space.
fn label(sign: &str, name: &str) -> String {
    let text = format!("{sign}{}", words::clip(name, LABEL_CHARS));
    if text.trim().is_empty() { "\u{a0}".to_owned() } else { visible(&text) }
}
