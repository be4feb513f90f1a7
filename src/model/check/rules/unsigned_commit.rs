use super::prelude::*;

pub static RULE: Rule = Rule {
    id: "unsigned-commit",
    level: Level::Error,
    summary: "No listed key signed the commit.",
    why: "A daemon that was started with `--allowed-signers FILE` deploys a commit only if an SSH key in that file \
          signed it. A signed commit vouches for those below it, so signing the tip is enough: `git commit --amend -S`. \
          The examples are the author's git configuration.",
    bad: &[Other(
        ".gitconfig",
        "
        [commit]
        gpgSign = false",
    )],
    good: Rewrite(&[Other(
        ".gitconfig",
        "
        [commit]
        gpgSign = true
        [gpg]
        format = ssh
        [user]
        signingKey = ~/.ssh/id_ed25519.pub",
    )]),
    finders: &[],
};
