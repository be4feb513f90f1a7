//! `status`.

use crate::model::evidence::command::shell_line;
use std::time::{Duration, Instant};

use super::prelude::*;
use crate::doors::times::duration;
use crate::model::error::ErrorKind;
use crate::services::api::{
    CanaryStatus, ChannelStatus, EntryStatus, Following, GetStatus, GetVerdict, Remedy, RolloutScore, Status,
};

const WAIT_POLL: Duration = Duration::from_millis(200);

#[derive(clap::Args)]
pub struct Options {
    /// Block until this commit is live (exit 0) or refused (exit 1)
    #[arg(long, value_name = "REV")]
    wait: Option<String>,
    /// Give up waiting after this long (exit 2), such as 90 or 5m
    #[arg(long, value_name = "TIME", default_value = "10m", value_parser = duration, requires = "wait")]
    timeout: Duration,
    #[command(flatten)]
    output: Output,
}

pub async fn command(place: &Place, Options { wait: revision, timeout, output: out }: Options) -> Answer {
    if let Some(revision) = revision {
        return wait(place, &revision, timeout, out).await;
    }
    if place.server().is_none() && place.unserved_clone().is_some() {
        output::aside(
            "note: no daemon has served this clone, so this is what one would serve; `--server URL` asks one",
        );
    }
    out.print(&place.ask(GetStatus {}).await?, |status| print_status(status, place.server()));
    Ok(true)
}

fn print_status(status: &Status, server: Option<&str>) {
    let subject = status.subject.as_deref().unwrap_or_default();
    let forced = if status.force_pushed { " (after a force-push)" } else { "" };
    match status.deployed {
        Some(commit) => output::line(format!("Deployed: {} {subject}{forced}", commit.short())),
        None => output::line("Deployed: nothing"),
    }
    if let Some(path) = &status.path {
        output::line(format!("Folder:   {path}"));
    }
    if let Some(following) = &status.follow {
        print_following(following);
    }
    if let Some(reason) = &status.reason {
        output::line(format!("Not live: {reason}"));
    }
    if let Some(warning) = &status.warning {
        output::line(format!("Warning:  {warning}"));
    }
    output::line("");
    output::diagnostics(&status.diagnostics, None);
    let workflows = status.workflows.iter().map(|it| (it.id.clone(), &it.version, &it.name));
    let playbooks = status.playbooks.iter().map(|it| (format!("playbook {}", it.id), &it.version, &it.description));
    let skills = status.skills.iter().map(|it| (format!("skill {}", it.id), &it.version, &it.description));
    let row = |(id, version, about): (_, &semver::Version, &String)| [id, version.to_string(), words::clip(about, 60)];
    output::table(workflows.chain(playbooks).chain(skills).map(row));
    status.channels.iter().for_each(|channel| print_channel(channel, server));
}

fn print_following(Following { url, stale_seconds, error, forge_error, tags_error, .. }: &Following) {
    match stale_seconds.map(|seconds| humantime::format_duration(Duration::from_secs(seconds.unsigned_abs()))) {
        Some(age) => output::line(format!("Follows:  {url}, last fetched {age} ago")),
        None => output::line(format!("Follows:  {url}, never fetched")),
    }
    if let Some(error) = error {
        output::line(format!("Stale:    {error}"));
    }
    if let Some(error) = forge_error {
        output::line(format!("Forge:    {error}"));
    }
    if let Some(error) = tags_error {
        output::line(format!("Tags:     {error}"));
    }
}

async fn wait(place: &Place, revision: &str, timeout: Duration, out: Output) -> Answer {
    let revision = place.local_commit(revision);
    let shown = words::short(&revision);
    let began = Instant::now();
    let deploy = loop {
        let obstacle = match place.ask(GetVerdict { revision: revision.clone() }).await {
            Ok(Some(deploy)) => break deploy,
            Ok(None) => "the daemon has not seen it".to_owned(),
            // The daemon may be restarting.
            Err(error) if error.kind == ErrorKind::Unavailable => error.message,
            Err(error) => return Err(error),
        };
        if began.elapsed() >= timeout {
            let error = Error::unavailable(format!("gave up waiting for {shown}: {obstacle}"));
            return Err(error.hint("was it pushed to the deploy branch?"));
        }
        tokio::time::sleep(WAIT_POLL).await;
    };
    out.print(&deploy, |deploy| {
        output::line(format!("{shown} {}", if deploy.accepted { "is live" } else { "was refused" }));
        deploy.releases.iter().for_each(output::line);
        output::diagnostics(&deploy.diagnostics, None);
    });
    Ok(deploy.accepted)
}

fn print_channel(channel @ ChannelStatus { name, default, workflows }: &ChannelStatus, server: Option<&str>) {
    output::line(format!("\nChannel {name}{}", if *default { " (default)" } else { "" }));
    if workflows.is_empty() {
        output::line("  every workflow as deployed");
    }
    for entry in workflows {
        output::line(format!("  {} {}: {}", entry.id, entry.version, lag(entry)));
        entry.canary.iter().for_each(|canary| output::line(format!("    {}", trial(canary))));
        for Remedy { verb, target, percent } in channel.halt_of(entry).into_iter().flat_map(|halt| halt.remedies) {
            let percent = percent.map(|percent| percent.to_string());
            let flags = [("--to", Some(name.as_str())), ("--percent", percent.as_deref()), ("--server", server)];
            let flags = flags.into_iter().filter_map(|(flag, value)| Some([flag, value?])).flatten();
            let command = shell_line(["flowpin", "promote", &target].into_iter().chain(flags));
            output::line(format!("      to {verb} it: {command}"));
        }
    }
}

fn lag(EntryStatus { deployed, behind, yanked, .. }: &EntryStatus) -> String {
    match deployed {
        None => "deleted from the deployed commit".to_owned(),
        Some(deployed) if *yanked => format!("yanked, and {deployed} is deployed"),
        Some(_) if *behind == 0 => "up to date".to_owned(),
        Some(deployed) => format!("{} behind {deployed}", words::count(*behind, "release")),
    }
}

fn trial(CanaryStatus { version, percent, standing }: &CanaryStatus) -> String {
    match standing {
        None => format!("canary {version} at {percent}%; the store doesn't say how it fares"),
        Some(RolloutScore { halted: Some(halt), .. }) => {
            format!("canary {version} halted at {}: {}", halt.at, halt.reason)
        }
        Some(RolloutScore { canary_runs: canary, other_runs: other, .. }) => format!(
            "canary {version} at {percent}%: {} of {} runs failed or were stopped, against {} of {}",
            canary.gone_wrong, canary.runs, other.gone_wrong, other.runs
        ),
    }
}
