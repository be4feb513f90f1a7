//! Every size limit in one place. Past a limit comes a refusal that names it.

const MIB: usize = 1024 * 1024;

pub const FILE_BYTES: usize = 4 * MIB;
pub const NODES: usize = 5_000;
/// The connections of one node, and its cases.
pub const BRANCHES: usize = 500;
/// See [`weight`](super::workflow::weight). A real workflow of 4 MiB would weigh half of this.
pub const FILE_WEIGHT: usize = 500_000;

/// Of all the files of one skill.
pub const SKILL_BYTES: usize = 16 * MIB;
pub const SKILL_FILES: usize = 2_000;
pub const TREE_ENTRIES: usize = 200_000;
/// A commit, a tree or a tag.
pub const GIT_OBJECT_BYTES: usize = 128 * MIB;
pub const COMMIT_FILES: usize = 50_000;
/// This and the next two are about four times what 1,000 real workflows need.
pub const COMMIT_BYTES: usize = 160 * MIB;
pub const COMMIT_NODES: usize = 150_000;
pub const COMMIT_WEIGHT: usize = 8_000_000;
/// With each subgraph and playbook counted once for every file that reaches it.
pub const COMMIT_REACH: usize = 40_000_000;

/// In the units of a [`Meter`](super::workflow::work::Meter). A usual step takes about 1,500.
pub const STEP_WORK: usize = 20_000_000;
pub const SCENARIO_WORK: usize = 30_000_000;
/// Of all scenarios together.
pub const COMMIT_WORK: usize = 400_000_000;
/// The parts of a schema that apply to one value, with its `$ref`s written out.
pub const SCHEMA_WIDTH: usize = 10_000;
/// The different `$ref`s of one schema.
pub const SCHEMA_REFERENCES: usize = 500;

/// Of JSON values, template blocks, parentheses, and authored texts that include each other.
pub const NESTING: usize = 64;
pub const ANSWER_BYTES: usize = MIB;
pub const VARIABLES_BYTES: usize = 16 * MIB;
pub const RENDERED_BYTES: usize = 4 * MIB;
/// Tags and loop items in one step, which bounds a template that multiplies without printing.
pub const RENDER_OPERATIONS: usize = 250_000;
pub const NODES_PER_STEP: usize = 10_000;
/// A loop without a pause must not flood a person before it reaches [`NODES_PER_STEP`].
pub const NOTIFICATIONS_PER_STEP: usize = 100;
pub const NOTES_PER_STEP: usize = 1_000;
pub const SUBGRAPH_DEPTH: usize = 32;
/// Of one arrival at a delegate node. Their ids number them in three hex digits.
pub const CHILDREN: usize = 1_000;
/// Children, their children, and so on.
pub const DELEGATION_DEPTH: usize = 5;
/// The outputs of those children together. Each has an equal share.
pub const RESULTS_BYTES: usize = 8 * MIB;
pub const PATTERN_BACKTRACKS: usize = 100_000;
pub const NOTE_KEY_CHARS: usize = 100;
pub const NOTE_BYTES: usize = 100 * 1024;
/// All versions of all the notes of one name.
pub const NOTES_BYTES: usize = 32 * MIB;
/// Of one name.
pub const OPEN_RUNS: usize = 50_000;
pub const NOTE_TAGS: usize = 10;
pub const NOTE_TAG_CHARS: usize = 50;
pub const RUN_NOTE_CHARS: usize = 500;
/// Of what a person says with a decision, a stop or a rewind.
pub const REMARK_CHARS: usize = 10_000;
/// How much of a lock's reason goes into messages and lists. Whoever decides is shown all of it.
pub const LOCK_EXCERPT_CHARS: usize = 2_000;
/// All the words of a command. The agent has to pass them through its shell.
pub const COMMAND_BYTES: usize = 32 * 1024;
/// How much of the end of a command's output a run keeps.
pub const COMMAND_OUTPUT_BYTES: usize = 8 * 1024;
pub const SIGNAL_BYTES: usize = 16 * 1024;
pub const PIN_TRIES: u8 = 5;
/// Room for a whole workflow file sent as JSON text, in which every quote is escaped once more.
pub const REQUEST_BYTES: usize = 2 * FILE_BYTES;
/// GitHub and GitLab send no larger event.
pub const WEBHOOK_BYTES: usize = 25 * MIB;
pub const PUSH_BYTES: usize = 512 * MIB;
/// Codex cuts the middle out of a reply at about 48,000 bytes, and counts the escapes of its JSON too.
pub const PAGE_BYTES: usize = 38_000;
/// A step can't be paged, and with more than this it risks that cut.
pub const SAFE_STEP_BYTES: usize = 45_000;
pub const BATCH_MESSAGES: usize = 100;
/// The reminders of one run, cancelled ones included.
pub const FOLLOW_UPS: usize = 50;
pub const FOLLOW_UP_CHARS: usize = 1_000;
pub const QUESTION_OPTIONS: usize = 4;

/// A limit in the unit that the manual uses for it.
pub fn bytes(limit: usize) -> String {
    if limit >= MIB { format!("{} MiB", limit / MIB) } else { format!("{} KiB", limit / 1024) }
}

/// A count as the manual writes it: `150,000`.
pub fn number(limit: usize) -> String {
    if limit < 1_000 { limit.to_string() } else { format!("{},{:03}", number(limit / 1_000), limit % 1_000) }
}

/// Of what a hook tells an agent. Claude Code cuts it at 10,000 characters, and Codex at about as many bytes.
pub const HOOK_TEXT_BYTES: usize = 9_000;
/// Hooks report on the runs that a conversation has worked on last.
pub const RUNS_OF_A_CONVERSATION: usize = 10;
