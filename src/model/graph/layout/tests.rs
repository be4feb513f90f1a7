use fastrand::Rng;
use serde_json::{Map, Value, json};

use super::grid::{Direction, Grid};
use super::*;
use crate::model::graph::tests::{review, start, step, workflow};

/// Any mix of types, loops, parallel edges, missing targets and groups, with or without a start.
fn random_nodes(rng: &mut Rng) -> Vec<Value> {
    let types = ["agent-directive", "condition", "expression", "teleport", "end", "lock", "read-note", "other"];
    let count = rng.usize(0..24);
    let grouped = rng.bool();
    let id = |index: usize| format!("{index}{}", "-long".repeat(index % 9));
    let node = |index: usize| {
        let mut connections = Map::new();
        for key in ["success", "default", "true", "false", "error", "a connection with a long name"] {
            if rng.u8(..3) == 0 {
                connections.insert(key.to_owned(), json!(id(if rng.bool() { index + 1 } else { rng.usize(..=count) })));
            }
        }
        let kind = if index == 0 && !count.is_multiple_of(7) { "start" } else { types[rng.usize(..types.len())] };
        let group = grouped.then(|| rng.u8(..5).to_string());
        json!({"id": id(index), "type": kind, "connections": connections, "progressNodeId": group})
    };
    (0..count).map(node).collect()
}

fn blocks() -> Vec<Value> {
    (0..3).map(|id| json!({"id": id.to_string(), "label": "A block"})).collect()
}

fn overlap(a: Rect, b: Rect) -> bool {
    a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom
}

fn holds(outer: Rect, inner: Rect) -> bool {
    outer.left <= inner.left && inner.right <= outer.right && outer.top <= inner.top && inner.bottom <= outer.bottom
}

fn between(a: Point, b: Point) -> Rect {
    Rect { left: a.x.min(b.x), top: a.y.min(b.y), right: a.x.max(b.x), bottom: a.y.max(b.y) }
}

fn assert_sound(picture: &Picture, case: u64) {
    let layout = Layout::of(picture);
    let view = Rect { left: 0, top: 0, right: layout.size.width, bottom: layout.size.height };
    let labels = layout.edges.iter().filter_map(|route| route.label);
    let mut boxes: Vec<Rect> = layout.nodes.iter().copied().chain(labels).collect();
    boxes.sort_by_key(|rect| rect.top);
    for (index, rect) in boxes.iter().enumerate() {
        assert!(holds(view, *rect), "case {case}: {rect:?} is out of view");
        let mut level = boxes[index + 1..].iter().take_while(|other| other.top < rect.bottom);
        assert!(!level.any(|other| overlap(*rect, *other)), "case {case}: {rect:?} is overlapped");
    }

    // Against every box, a sample of the edges is enough where there are thousands.
    let sample = layout.edges.len() / 200 + 1;
    for (index, (edge, route)) in picture.edges.iter().zip(&layout.edges).enumerate() {
        for (node, end) in [(edge.from, route.points[0]), (edge.to, route.points[route.points.len() - 1])] {
            let rect = layout.nodes[node];
            let on_side = [rect.left, rect.right].contains(&end.x) || [rect.top, rect.bottom].contains(&end.y);
            assert!(on_side, "case {case}: {edge:?} misses its node");
            assert!(holds(rect, between(end, end)), "case {case}: {edge:?} misses its node");
        }
        let lines: Vec<Rect> = route.points.windows(2).map(|pair| between(pair[0], pair[1])).collect();
        for line in &lines {
            assert!(holds(view, *line), "case {case}: {edge:?} is out of view");
            assert!((line.left == line.right) != (line.top == line.bottom), "case {case}: {edge:?} is not square");
            let mut others = boxes.iter().filter(|rect| Some(**rect) != route.label);
            assert!(
                index % sample != 0 || !others.any(|rect| overlap(*rect, *line)),
                "case {case}: {edge:?} hits a box"
            );
        }
        assert_eq!(route.label.is_none(), edge.label.is_empty());
        let on_line = |label: Rect| lines.iter().any(|line| overlap(label, *line));
        assert!(route.label.is_none_or(on_line), "case {case}: {edge:?} misses its label");
    }

    assert!(layout.frames.windows(2).all(|pair| pair[0].1.bottom < pair[1].1.top), "case {case}: frames overlap");
    for (node, rect) in picture.nodes.iter().zip(&layout.nodes).filter(|(node, _)| node.group.is_some()) {
        let framed =
            |(group, frame): &(usize, Rect)| node.group == Some(*group) && holds(*frame, *rect) && holds(view, *frame);
        assert!(layout.frames.iter().any(framed), "case {case}: {} is outside its group", node.id);
    }
}

#[test]
fn any_workflow_and_any_comparison_is_laid_out_soundly() {
    for seed in 0..150 {
        let mut rng = Rng::with_seed(seed);
        let [before, after] = [(); 2].map(|()| workflow(&random_nodes(&mut rng), &blocks()));
        assert_sound(&Picture::of(&after), seed);
        assert_sound(&Picture::comparing(&before, &after), seed);
    }
}

#[test]
fn the_order_of_nodes_in_the_file_has_no_effect() {
    for seed in 0..30 {
        let mut rng = Rng::with_seed(seed);
        let mut nodes = random_nodes(&mut rng);
        let svg = Picture::of(&workflow(&nodes, &blocks())).svg();
        rng.shuffle(&mut nodes);
        assert_eq!(Picture::of(&workflow(&nodes, &blocks())).svg(), svg, "seed {seed}");
    }
}

#[test]
fn the_longest_edges_of_a_huge_workflow_go_round_the_outside() {
    let mut rng = Rng::with_seed(1);
    let count = crate::model::limits::NODES - 1;
    let node = |index: usize| {
        step(&index.to_string(), json!({"success": (index + 1).to_string(), "error": rng.usize(..count).to_string()}))
    };
    let nodes: Vec<Value> = (0..count).map(node).chain([start("0")]).collect();
    let picture = Picture::of(&workflow(&nodes, &[]));
    let grid = Grid::of(&picture, &Ranking::of(&picture));
    assert!(grid.slots.len() < 100_000, "{} slots", grid.slots.len());
    assert!(grid.courses.iter().any(|course| matches!(course.way, Direction::Outside { .. })));
    assert_sound(&picture, 1);
}

#[test]
fn the_main_path_is_straight_and_the_rest_is_beside_it() {
    let mut nodes = review();
    nodes.push(json!({"id": "jump", "type": "teleport", "connections": {"success": "check"}}));
    let picture = Picture::of(&workflow(&nodes, &[]));
    let layout = Layout::of(&picture);
    let centre = |id: &str| layout.nodes[picture.position(id).expect("a node")].centre();
    assert!(["work", "check", "end"].iter().all(|id| centre(id).x == centre("start").x));
    assert_ne!(centre("fix").x, centre("start").x);
    assert_eq!(centre("jump").y, centre("work").y, "a teleport is just above its target");
    let back = picture.edges.iter().zip(&layout.edges).filter(|(_, route)| route.back);
    assert_eq!(back.map(|(edge, _)| picture.nodes[edge.from].id.as_str()).collect::<Vec<_>>(), ["fix"]);
}
