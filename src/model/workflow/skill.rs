//! Skills: folders in the Agent Skills layout, which are handed out as they are.

use std::ops::Range;

use percent_encoding::percent_decode_str;
use pulldown_cmark::{Event, Parser, Tag};
use semver::Version;
use sha2::{Digest, Sha256};

use super::bundle::Bundle;
use super::file::{Kind, decode, is_lfs_pointer};
use super::model::unsafe_path;
use super::playbook::front_matter;
use super::{parse, yaml};
use crate::model::output_file::OutputFile;

pub const INSTRUCTIONS: &str = "SKILL.md";
/// How many links in a row are followed.
const MOST_HOPS: usize = 8;
/// Files with any other extension count as code.
const NO_CODE: [&str; 30] = [
    "md",
    "mdx",
    "markdown",
    "txt",
    "rst",
    "csv",
    "tsv",
    "json",
    "yaml",
    "yml",
    "xml",
    "xsd",
    "svg",
    "png",
    "jpg",
    "jpeg",
    "gif",
    "webp",
    "ico",
    "pdf",
    "ttf",
    "otf",
    "woff",
    "woff2",
    "docx",
    "xlsx",
    "pptx",
    "mp3",
    "mp4",
    "gitignore",
];
/// What clients replace with the skill's folder.
const OWN_FOLDER: [&str; 2] = ["{baseDir}/", "${CLAUDE_SKILL_DIR}/"];

#[derive(Debug)]
pub struct Skill {
    /// `name`, or `import/name`.
    pub name: String,
    pub declared: Version,
    pub description: String,
    /// All of `SKILL.md`, with `\n` for line ends.
    pub instructions: String,
    /// In the order of their paths. A link is a copy of the file that it leads to.
    pub files: Vec<OutputFile>,
    pub digest: String,
}

/// Why a folder can't be a skill, and what to do.
pub type Unfit = (String, &'static str);

impl Skill {
    pub fn read(name: String, bundle: &Bundle) -> Result<Self, Unfit> {
        let files = bundle.0.iter().map(|member| plain_file(member, bundle)).collect::<Result<Vec<_>, _>>()?;
        let missing = || {
            (
                format!("the folder has no `{INSTRUCTIONS}`"),
                "add one, with just these capitals, that git doesn't ignore",
            )
        };
        let (text, is_malformed) =
            decode(&files.iter().find(|file| file.path == INSTRUCTIONS).ok_or_else(missing)?.content);
        if is_malformed || text.contains('\0') {
            return Err((format!("`{INSTRUCTIONS}` is not UTF-8"), "save it as UTF-8"));
        }
        let instructions = text.replace("\r\n", "\n");
        let front = front_matter::split(&instructions).front;
        let in_metadata = || Some(yaml::parse(front, &mut Vec::new())?["metadata"]["version"].as_str()?.to_owned());
        let version = front_matter::field(front, "version").map(|field| field.text).or_else(in_metadata);
        Ok(Self {
            name,
            declared: version
                .and_then(|text| parse::version(&text).or_else(|| parse::version(&format!("{text}.0"))))
                .unwrap_or(Version::new(1, 0, 0)),
            description: front_matter::field(front, "description").map(|field| field.text).unwrap_or_default(),
            digest: digest(&files),
            instructions,
            files,
        })
    }

    /// `SKILL.md` without its front matter.
    pub fn body(&self) -> &str {
        front_matter::split(&self.instructions).rest.trim_matches('\n')
    }

    pub fn file(&self, path: &str) -> Option<&OutputFile> {
        self.files.binary_search_by(|file| file.path.as_str().cmp(path)).ok().map(|position| &self.files[position])
    }

    /// Whether the path is a file or a folder of it. An empty one is the skill's own folder.
    pub fn has(&self, path: &str) -> bool {
        self.files.iter().any(|file| std::path::Path::new(&file.path).starts_with(path))
    }

    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.files.iter().map(|file| file.path.as_str())
    }

    /// The relative links of `SKILL.md`, each as it is written and as a path in the folder, unless it leaves that.
    pub fn links(&self) -> impl Iterator<Item = (Range<usize>, String, Option<String>)> {
        Parser::new(&self.instructions).into_offset_iter().filter_map(|(event, span)| {
            let Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) = event else { return None };
            let target = OWN_FOLDER.iter().find_map(|prefix| dest_url.strip_prefix(prefix)).unwrap_or(&dest_url);
            let path = percent_decode_str(target.split(['#', '?']).next()?).decode_utf8_lossy();
            let is_relative = !path.is_empty() && !path.starts_with('/') && !path.contains([':', '@']);
            is_relative.then(|| (span, dest_url.to_string(), follow(INSTRUCTIONS, &path)))
        })
    }
}

/// Of the paths, the run bits and the bytes. This is a stored format.
pub fn digest(files: &[OutputFile]) -> String {
    let line = |file: &OutputFile| {
        format!("{}\0{}\0{}\n", file.path, file.is_executable, hex::encode(Sha256::digest(&file.content)))
    };
    hex::encode(Sha256::digest(files.iter().map(line).collect::<String>()))
}

/// Whether people's machines may run it. In doubt, they do.
pub fn is_code(file: &OutputFile) -> bool {
    let name = file.path.rsplit('/').next().unwrap_or_default().to_lowercase();
    let is_passive = match name.rsplit_once('.') {
        Some((_, extension)) => NO_CODE.contains(&extension),
        None => ["license", "notice", "readme", "copying"].contains(&name.as_str()),
    };
    !is_passive || file.is_executable || file.content.starts_with(b"#!") || file.path.starts_with("scripts/")
}

/// Where a relative path leads from a file. Nothing where it leaves the folder.
pub fn follow(from: &str, target: &str) -> Option<String> {
    let mut names: Vec<&str> = from.split('/').collect();
    names.pop();
    for name in Some(target).filter(|target| !target.starts_with('/'))?.split('/') {
        match name {
            "" | "." => {}
            ".." => drop(names.pop()?),
            _ => names.push(name),
        }
    }
    Some(names.join("/"))
}

fn plain_file(member: &(Kind, OutputFile), bundle: &Bundle) -> Result<OutputFile, Unfit> {
    let path = &member.1.path;
    if let Some(why) = unsafe_path(path) {
        return Err((format!("the path `{path}` {why}"), "rename the file"));
    }
    let next = |(kind, link): &&(Kind, OutputFile)| {
        let target = follow(&link.path, link.text().filter(|_| *kind == Kind::Link)?)?;
        bundle.0.iter().find(|(_, file)| file.path == target)
    };
    match std::iter::successors(Some(member), next).take(MOST_HOPS).last().unwrap_or(member) {
        (Kind::File, file) if is_lfs_pointer(&file.content) => {
            Err((format!("`{path}` is in Git LFS, so a commit holds only a pointer to it"), "take it out of LFS"))
        }
        (Kind::File, file) => Ok(OutputFile { path: path.clone(), ..file.clone() }),
        (Kind::Link, _) => {
            Err((format!("`{path}` is a link that leads to no file of this skill"), "commit a copy in its place"))
        }
        _ => Err((format!("`{path}` is a repository of its own"), "commit its files themselves")),
    }
}
