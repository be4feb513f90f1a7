use super::prelude::*;

pub static RULE: Rule = Rule {
    id: "misnamed-file",
    level: Level::Error,
    summary: "A file is meant for flowpin, and its name or its folder is slightly off.",
    why: "It would have no effect: with `channels.TOML`, production would get the untried version. This covers capitals in a fixed name, \
          a slip of the pen, an added `.txt`, a related extension such as `.jsonc`, and folders such as `workflow/` or \
          `test/`. A file whose content is another tool's is left alone.",
    bad: &[Other("Flowpin.toml", r#"breaking = "declare""#)],
    good: Rewrite(&[Other("flowpin.toml", r#"breaking = "declare""#)]),
    finders: &[Finder::Flaw(Flaw::Misnamed)],
};

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::workflow::file::Role;

    const WORKFLOW: &str = r#"{"metadata": {}, "nodes": [{"id": "start", "type": "start", "connections": {}}]}"#;
    const CHANNELS: &str = "[channels.live]";

    #[test]
    fn a_near_miss_is_told_its_name() {
        for (path, text, meant) in [
            ("channels.TOML", CHANNELS, "channels.toml"),
            ("channel.toml", CHANNELS, "channels.toml"),
            ("channels.toml.txt", CHANNELS, "channels.toml"),
            ("workflows/channels.toml", CHANNELS, "channels.toml"),
            (".flowpin.toml", "[rules]", "flowpin.toml"),
            ("flowpin.yaml", "systemReminder: Be honest", "flowpin.toml"),
            ("playbooks/p.MD", "Text", "playbooks/p.md"),
            ("playbooks/acme/p.markdown", "Text", "playbooks/acme/p.md"),
            ("Playbooks/p.md", "Text", "playbooks/p.md"),
            ("workflow/w.json", WORKFLOW, "workflows/w.json"),
            ("workflows/w.jsonc", WORKFLOW, "workflows/w.json"),
            ("workflows/w.json ", WORKFLOW, "workflows/w.json"),
            ("workflows/w", WORKFLOW, "workflows/w.yaml"),
            ("channels.yaml", "channels:\n  live: {w: 1.0.0}", "channels.toml"),
            ("test/t.yml", "workflow: example\nsteps: []", "tests/t.yaml"),
        ] {
            says(RULE.on(&[Other(path, text)]), &format!("rename it to `{meant}`"));
        }
    }

    #[test]
    fn files_of_other_tools_and_excluded_ones_are_left_alone() {
        for (path, text) in [
            ("flowpin.yaml", "rules: []"),
            ("test/a.json", r#"{"a": 1}"#),
            ("Channels.toml", "a = 1"),
            ("channels.yaml", "channels:\n  - conda-forge"),
            ("test/gh.json", r#"{"workflow": "ci.yml"}"#),
        ] {
            silent(RULE.on(&[Other(path, text)]));
        }
        for path in ["flowpin.toml.bak", "test/deep/t.yaml", "docs/flowpin.toml", "playbooks/site.yml"] {
            assert_eq!(Role::of(path), None, "{path}");
        }
        silent(RULE.on_bad_with(Other("flowpin.toml", "exclude = ['Flowpin.toml']"), &[]));
    }
}
