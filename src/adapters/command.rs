//! Runs a program with a time limit, passes its output on, and keeps a part of that.

use std::collections::VecDeque;
use std::ffi::OsString;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::pin::pin;
use std::process::Stdio;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};

use super::processes::{Group, Watchman};
use crate::model::limits;

/// A server that the program has left behind may hold its output open for ever.
const TIME_TO_DRAIN: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, PartialEq)]
pub enum Stream {
    Out,
    Error,
}

pub struct Ran {
    /// None where the time ran out. As in a shell, a death by a signal is 128 and its number.
    pub exit_code: Option<i32>,
    pub took: Duration,
    /// The end of both streams together.
    pub tail: Vec<u8>,
    /// Standard output, unless it passed the limit of an answer.
    pub out: Option<Vec<u8>>,
}

/// Where a program runs.
#[derive(Clone)]
pub struct Surroundings {
    pub folder: PathBuf,
    /// Each is set, or else taken out of what the program inherits.
    pub variables: Vec<(&'static str, Option<OsString>)>,
}

/// Dropping the future ends the program and its children.
pub async fn run(
    words: &[String],
    input: Option<&str>,
    Surroundings { folder, variables }: &Surroundings,
    limit: Duration,
    show: impl Fn(Stream, &[u8]),
) -> std::io::Result<Ran> {
    let (program, arguments) = words.split_first().ok_or(std::io::ErrorKind::NotFound)?;
    let mut command = tokio::process::Command::new(program);
    let stdin = if input.is_some() { Stdio::piped() } else { Stdio::null() };
    command.args(arguments).current_dir(folder).stdin(stdin).stdout(Stdio::piped()).stderr(Stdio::piped());
    for (name, value) in variables {
        match value {
            Some(value) => command.env(name, value),
            None => command.env_remove(name),
        };
    }
    let began = Instant::now();
    let mut child = command.process_group(0).spawn()?;
    let (group, streams) = (Group::led_by(&child), (child.stdout.take(), child.stderr.take()));
    let watchman = child.id().map(Watchman::over).transpose()?;
    let (tail, out) = (Mutex::new(VecDeque::new()), Mutex::new(Some(Vec::new())));
    let keep = |stream: Stream, bytes: &[u8]| {
        show(stream, bytes);
        let (mut tail, mut out) = (tail.lock(), out.lock());
        tail.extend(bytes);
        let surplus = tail.len().saturating_sub(limits::COMMAND_OUTPUT_BYTES);
        tail.drain(..surplus);
        out.iter_mut().filter(|_| stream == Stream::Out).for_each(|out| out.extend(bytes));
        out.take_if(|out| out.len() > limits::ANSWER_BYTES);
    };
    let feed = child.stdin.take().zip(input);
    let feeding = async {
        if let Some((mut stdin, input)) = feed {
            // A program need not read all of it.
            let _ = stdin.write_all(input.as_bytes()).await;
        }
    };
    let ending = async {
        let status = group.within(limit, child.wait()).await.transpose();
        status.map(|status| (status, began.elapsed()))
    };
    let reading =
        async { tokio::join!(feeding, read(streams.0, Stream::Out, &keep), read(streams.1, Stream::Error, &keep)) };
    let (status, took) = {
        let (mut ending, mut reading) = (pin!(ending), pin!(reading));
        tokio::select! {
            _ = &mut reading => ending.await?,
            ended = &mut ending => {
                let _ = tokio::time::timeout(TIME_TO_DRAIN, reading).await;
                ended?
            }
        }
    };
    watchman.into_iter().for_each(Watchman::dismiss);
    let exit_code = status.and_then(|status| status.code().or(status.signal().map(|signal| 128 + signal)));
    Ok(Ran { exit_code, took, tail: tail.into_inner().into(), out: out.into_inner() })
}

async fn read(pipe: Option<impl AsyncRead + Unpin>, stream: Stream, keep: &impl Fn(Stream, &[u8])) {
    let Some(mut pipe) = pipe else { return };
    let mut buffer = vec![0; 64 * 1024];
    while let Ok(count @ 1..) = pipe.read(&mut buffer).await {
        keep(stream, &buffer[..count]);
    }
}
