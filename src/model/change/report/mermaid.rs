//! A picture of the changed nodes and their neighbours.

use indexmap::IndexSet;

use super::escape::label;
use crate::model::change::Status;
use crate::model::change::detail::{Detail, EdgeChange};
use crate::model::change::prose::Mark;
use crate::model::words;

/// Far below the 500 edges that Mermaid draws by default, and about the most that can be read in a comment.
const MOST_NODES: usize = 40;
const MOST_EDGES: usize = 80;
const LABEL_CHARS: usize = 60;
const CLASSES: &str = "  classDef added fill:#dafbe1,stroke:#1a7f37,color:#1f2328
  classDef removed fill:#ffebe9,stroke:#cf222e,color:#1f2328,stroke-dasharray:4
  classDef changed fill:#fff8c5,stroke:#9a6700,color:#1f2328
";

/// The fullest view that stays readable, with a caption. None where no node changed.
pub fn picture(detail: &Detail) -> Option<String> {
    if detail.nodes.is_empty() {
        return None;
    }
    let all: Vec<&EdgeChange> = detail.edges.iter().collect();
    let changed: Vec<&EdgeChange> = detail.edges.iter().filter(|edge| edge.mark != Mark::Same).collect();
    let reshaped = detail.nodes.iter().filter(|node| node.status != Status::Modified).map(|node| node.id.as_str());
    let views = [
        (ends(detail.nodes.iter().map(|node| node.id.as_str()), &all), all, "The changed nodes and their neighbours"),
        (ends(reshaped, &changed), changed, "Only the routes that changed, as the rest would not be legible"),
    ];
    let legible =
        views.iter().find(|(nodes, edges, _)| (1..=MOST_NODES).contains(&nodes.len()) && edges.len() <= MOST_EDGES);
    Some(match legible {
        Some((nodes, edges, caption)) => format!(
            "```mermaid\nflowchart TD\n{}{CLASSES}```\n\n\
             <sub>{caption}: + added, − removed, ~ changed. Thick edges are new, dotted ones are gone.</sub>\n\n",
            graph(detail, nodes, edges)
        ),
        None => "_Left out: the picture, which would be too large to read._\n\n".into(),
    })
}

fn ends<'a>(nodes: impl Iterator<Item = &'a str>, edges: &[&'a EdgeChange]) -> IndexSet<&'a str> {
    edges.iter().flat_map(|edge| [edge.from.as_str(), edge.to.as_str()]).chain(nodes).collect()
}

/// Nodes are numbered, because an id such as `end` means something to Mermaid.
fn graph(detail: &Detail, nodes: &IndexSet<&str>, edges: &[&EdgeChange]) -> String {
    let mut text = String::new();
    for (number, id) in nodes.iter().enumerate() {
        let (sign, class) = match detail.nodes.iter().find(|node| node.id == *id).map(|node| node.status) {
            Some(Status::Added) => ("+ ", ":::added"),
            Some(Status::Removed) => ("− ", ":::removed"),
            Some(Status::Modified | Status::Renamed) => ("~ ", ":::changed"),
            None => ("", ""),
        };
        let shown = label(&format!("{sign}{}", words::clip(id, LABEL_CHARS)));
        text.push_str(&format!("  n{number}[\"{shown}\"]{class}\n"));
    }
    for edge in edges {
        let arrow = match edge.mark {
            Mark::Same => "-->",
            Mark::Added => "==>",
            Mark::Removed => "-.->",
        };
        let [from, to] = [&edge.from, &edge.to].map(|id| nodes.get_index_of(id.as_str()).unwrap_or_default());
        text.push_str(&format!("  n{from} {arrow}|\"{}\"| n{to}\n", label(&words::clip(&edge.key, LABEL_CHARS))));
    }
    text
}
