//! The merge driver never drops a change of either side that git would keep, whether or not that change has a meaning.

use fastrand::Rng;

use crate::support::*;

const NODES: usize = 5;

/// How one node is written. Each field is a way to change it.
#[derive(Clone, Copy, Default)]
struct Written {
    reworded: bool,
    quoted: bool,
    commented: bool,
    indented: bool,
    keys_swapped: bool,
    with_null: bool,
    with_alias: bool,
    written_out: bool,
    as_tree: bool,
}

#[derive(Clone)]
struct Side {
    nodes: Vec<(usize, Written)>,
    maximum: &'static str,
    /// The id of a node at the end. Two of those conflict by line, and not by node.
    appended: Option<&'static str>,
}

impl Side {
    fn changed(&self, rng: &mut Rng) -> Self {
        let mut side = self.clone();
        for _ in 0..rng.u8(1..4) {
            let at = rng.usize(..NODES);
            let node = &mut side.nodes[at].1;
            match rng.u8(..13) {
                0 => node.reworded = true,
                1 => node.quoted = true,
                2 => node.commented = true,
                3 => node.indented = true,
                4 => node.keys_swapped = true,
                5 => node.with_null = true,
                6 | 7 => node.with_alias = true,
                8 => node.written_out = true,
                9 => node.as_tree = true,
                10 if at > 0 => side.nodes.swap(at - 1, at),
                _ => side.maximum = ["99", "10.0"][rng.usize(..2)],
            }
        }
        side
    }

    fn text(&self, is_yaml: bool) -> String {
        let field =
            |key: &str, value: &str| if is_yaml { format!("{key}: {value}") } else { format!("\"{key}\": {value},") };
        let count = |maximum| format!(r#"{{"maximum": {maximum}}}"#);
        let alias = if is_yaml { "*count".to_owned() } else { count("10") };
        let node = |(number, it): &(usize, Written)| {
            let words = format!("Step {number}{}", if it.reworded { ", well" } else { "" });
            let quoted = match (is_yaml, it.quoted) {
                (true, false) => words,
                (false, true) => format!("\"{}\"", words.replace('S', r"\u0053")),
                _ => format!("\"{words}\""),
            };
            let tree = format!(r#"{{"operator": "eq", "left": {{"contextPath": "a"}}, "right": {number}}}"#);
            let mut lines = vec![
                field("directive", &quoted),
                field("hint", &format!("\"Hint {number}\"")),
                field("label", &format!("\"Label {number}\"")),
                field("condition", &if it.as_tree { tree } else { format!("\"a == {number}\"") }),
                field("before", &number.to_string()),
                field("shared", &if it.written_out { count("10") } else { alias.clone() }),
                field("after", &format!("{}{number}", if it.indented { "  " } else { "" })),
            ];
            if it.keys_swapped {
                lines.swap(1, 2);
            }
            lines.extend(it.with_alias.then(|| field(&format!("again{number}"), &alias)));
            lines.extend(it.with_null.then(|| field("nothing", "null")));
            lines.extend((it.commented && is_yaml).then(|| format!("# About {number}")));
            let lines: String = lines.iter().map(|line| format!("    {line}\n")).collect();
            match is_yaml {
                true => format!("  - id: n{number}\n{lines}    last: {number}\n"),
                false => format!("  {{\"id\": \"n{number}\",\n{lines}    \"last\": {number}}},\n"),
            }
        };
        let nodes: String = self.nodes.iter().map(node).collect();
        let (maximum, new) = (count(self.maximum), self.appended);
        match is_yaml {
            true => format!(
                "count: &count {maximum}\nowner: x\nnodes:\n{nodes}  - id: pad\n{}  - id: end\n",
                new.map_or(String::new(), |id| format!("  - id: {id}\n"))
            ),
            false => format!(
                "{{\"count\": {maximum},\n\"owner\": \"x\",\n\"nodes\": [\n{nodes}  {{\"id\": \"pad\"}},\n{}  {{\"id\": \"end\"}}\n]}}\n",
                new.map_or(String::new(), |id| format!("  {{\"id\": \"{id}\"}},\n"))
            ),
        }
    }
}

/// The driver's result and git's, each where it is clean.
fn merged(folder: &Repo, sides: [&Side; 3], is_yaml: bool) -> [Option<String>; 2] {
    for (name, side) in ["base", "ours", "theirs"].into_iter().zip(sides) {
        folder.write(name, side.text(is_yaml));
    }
    let by_git = folder.git("merge-file -p ours base theirs");
    let by_node = folder.flowpin("merge-driver base ours theirs");
    [(by_node.code == 0).then(|| folder.read("ours")), (by_git.code == 0).then_some(by_git.stdout)]
}

#[test]
fn whatever_git_keeps_is_kept() {
    let (folder, mut rng, mut compared) = (Repo::empty(), Rng::with_seed(1), 0);
    let base =
        Side { nodes: (0..NODES).map(|number| (number, Written::default())).collect(), maximum: "10", appended: None };
    for case in 0..160 {
        let (ours, theirs, is_yaml) = (base.changed(&mut rng), base.changed(&mut rng), case % 3 > 0);
        let [by_node, Some(by_git)] = merged(&folder, [&base, &ours, &theirs], is_yaml) else { continue };
        assert_eq!(by_node.as_ref(), Some(&by_git), "case {case}");

        // Nor does a conflict of lines elsewhere, which only the driver can settle, cost any of it.
        let [ours, theirs] = [(ours, "left"), (theirs, "right")].map(|(side, id)| Side { appended: Some(id), ..side });
        let [by_node, None] = merged(&folder, [&base, &ours, &theirs], is_yaml) else { panic!("case {case}") };
        let by_node = by_node.unwrap_or_else(|| panic!("case {case}: {}", folder.read("ours")));
        let (kept, added) = by_node.split_once("pad").unwrap();
        assert_eq!(kept, by_git.split_once("pad").unwrap().0, "case {case}");
        assert!(added.contains("left") && added.contains("right"), "case {case}: {added}");
        compared += 1;
    }
    assert!(compared > 80, "{compared}");
}
