//! The picture in Graphviz's DOT. Nodes are numbered, so that workflow text appears only inside quotes.

use std::fmt::{self, Formatter};

use super::Picture;
use super::layout::Ranking;
use super::parts::{Delta, Likelihood, Node, PATH_COLOUR};
use super::shape::Shape;

pub fn write(f: &mut Formatter<'_>, picture: &Picture) -> fmt::Result {
    writeln!(f, "digraph workflow {{")?;
    writeln!(f, r#"  graph [fontname="Helvetica", labelloc=t, label="{}"]"#, escaped(&picture.title))?;
    writeln!(f, r#"  node [fontname="Helvetica", fontsize=11]"#)?;
    writeln!(f, r#"  edge [fontname="Helvetica", fontsize=10]"#)?;
    for (group, members) in picture.by_group() {
        if let Some(group) = group {
            writeln!(f, "  subgraph cluster_{group} {{")?;
            writeln!(f, r#"    graph [style=rounded, label="{}"]"#, escaped(&picture.groups[group].label))?;
        }
        let indent = if group.is_some() { "    " } else { "  " };
        for index in members {
            writeln!(f, "{indent}n{index} [{}]", attributes(&picture.nodes[index]))?;
        }
        if group.is_some() {
            writeln!(f, "  }}")?;
        }
    }

    let ranking = Ranking::of(picture);
    for (edge, on_spine) in picture.edges.iter().zip(&ranking.spine) {
        // Graphviz would choose for itself where to break a loop, so an edge that leads back is given reversed.
        let back = ranking.leads_back(edge);
        let (tail, head) = if back { (edge.to, edge.from) } else { (edge.from, edge.to) };
        let unmarked = if back || edge.likelihood == Likelihood::Idle { "dashed" } else { "solid" };
        let label = escaped(&edge.label);
        let style = edge.delta.map_or(unmarked, line_style);
        let direction = if back { ", dir=back" } else { "" };
        let weight = if *on_spine { ", weight=10" } else { "" };
        let pen = pen(edge.delta, edge.taken);
        writeln!(f, r#"  n{tail} -> n{head} [label="{label}", style={style}{direction}{weight}{pen}]"#)?;
    }
    writeln!(f, "}}")
}

fn attributes(node: &Node) -> String {
    let shape = match node.shape {
        Shape::Start | Shape::End => "oval",
        Shape::Directive | Shape::Expression | Shape::Broken => "box",
        Shape::Teleport => "invhouse",
        Shape::Condition => "hexagon",
        Shape::Subgraph => "box3d",
        Shape::Lock => "octagon",
        Shape::Check => "component",
        Shape::Data => "note",
        Shape::Notification => "parallelogram",
    };
    let lines: Vec<String> = node.lines().iter().map(|line| escaped(line)).collect();
    let corners = if node.shape == Shape::Directive { "rounded," } else { "" };
    let style = node.delta.map_or("solid", line_style);
    let pen = pen(node.delta, node.visits > 0);
    format!(r#"label="{}", shape={shape}, style="{corners}{style}"{pen}"#, lines.join("\\n"))
}

fn line_style(delta: Delta) -> &'static str {
    match delta {
        Delta::Removed => "dotted",
        Delta::Changed | Delta::Renamed => "dashed",
        Delta::Added => "bold",
    }
}

fn pen(delta: Option<Delta>, on_path: bool) -> String {
    let colour = delta.map(Delta::colour).or(on_path.then_some(PATH_COLOUR));
    colour.map(|colour| format!(r#", color="{colour}", penwidth=2.5"#)).unwrap_or_default()
}

/// Graphviz expands backslash sequences and HTML entities inside quotes.
fn escaped(text: &str) -> String {
    text.replace('\\', r"\\").replace('"', r#"\""#).replace('&', "&amp;")
}
