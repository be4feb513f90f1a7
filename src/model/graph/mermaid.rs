//! What a picture's nodes and edges become in a [`Flowchart`].

use super::Picture;
use super::flowchart::{Arrow, Flowchart};
use super::layout::Ranking;
use super::parts::{Delta, Likelihood, PATH_COLOUR};

pub fn of(picture: &Picture) -> String {
    let mut chart = Flowchart::top_down();
    for (group, members) in picture.by_group() {
        let add_members = |chart: &mut Flowchart| {
            for index in members {
                let node = &picture.nodes[index];
                chart.node(index, node.shape, &node.lines(), None);
            }
        };
        match group {
            Some(group) => chart.group(group, &picture.groups[group].label, add_members),
            None => add_members(&mut chart),
        }
    }

    let ranking = Ranking::of(picture);
    for edge in &picture.edges {
        let arrow =
            if ranking.leads_back(edge) || edge.likelihood == Likelihood::Idle { Arrow::Dotted } else { Arrow::Plain };
        chart.edge(edge.from, arrow, &edge.label, edge.to);
    }

    for (index, node) in picture.nodes.iter().enumerate() {
        if let Some(style) = style(node.delta, node.visits > 0) {
            chart.style_node(index, &style);
        }
    }
    for (index, edge) in picture.edges.iter().enumerate() {
        if let Some(style) = style(edge.delta, edge.taken) {
            chart.style_edge(index, &style);
        }
    }
    chart.finish()
}

fn style(delta: Option<Delta>, on_path: bool) -> Option<String> {
    let colour = delta.map(Delta::colour).or(on_path.then_some(PATH_COLOUR))?;
    let dashes = match delta {
        Some(Delta::Removed) => ",stroke-dasharray:2 4",
        Some(Delta::Changed | Delta::Renamed) => ",stroke-dasharray:10 4",
        Some(Delta::Added) | None => "",
    };
    Some(format!("stroke:{colour},stroke-width:3px{dashes}"))
}
