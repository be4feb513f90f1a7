//! `token`.

use std::time::Duration;

use super::prelude::*;
use crate::adapters::system;
use crate::doors::times::duration;
use crate::model::access::{Scope, Token};
use crate::model::roster::GROUP;
use crate::services::api::{CreateToken, ListTokens, RevokeToken};

#[derive(clap::Args)]
pub struct Tokens {
    #[command(subcommand)]
    command: TokenCommand,
    #[command(flatten)]
    output: Output,
}

#[derive(clap::Subcommand)]
enum TokenCommand {
    /// Print a new token, once
    Create {
        /// Runs and notes belong to this name
        name: String,
        /// What the token may do; repeatable
        #[arg(long, required = true, value_delimiter = ',', value_parser = one_of(Scope::ALL, Scope::name))]
        scope: Vec<Scope>,
        /// A group that it is in, for `approvers` and `senders`; repeatable
        #[arg(long, value_name = "NAME", value_delimiter = ',')]
        group: Vec<String>,
        /// How long it works, such as 90d [default: until it is revoked]
        #[arg(long, value_name = "TIME", value_parser = duration)]
        expires: Option<Duration>,
        /// What its starts without a pin get [default: the default of channels.toml]
        #[arg(long, value_name = "NAME")]
        channel: Option<String>,
    },
    /// List the tokens
    List,
    /// End a token at once
    Revoke {
        /// The token's name
        name: String,
    },
}

pub async fn command(place: &Place, Tokens { command, output: out }: Tokens) -> Answer {
    match command {
        TokenCommand::Create { name, scope, channel, group, expires } => {
            let groups = group.iter().map(|name| name.trim().trim_start_matches(GROUP).to_owned()).collect();
            let (scope, expires_in_seconds) = (scope.into_iter().collect(), expires.map(|time| time.as_secs()));
            out.print(&place.ask(CreateToken { name, scope, channel, groups, expires_in_seconds }).await?, |created| {
                output::line(&created.token)
            });
        }
        TokenCommand::Revoke { name } => {
            out.print(&place.ask(RevokeToken { name }).await?, |it| output::line(format!("Revoked {}", it.revoked)));
        }
        TokenCommand::List => {
            out.print(&place.ask(ListTokens {}).await?, |list| output::table(list.tokens.iter().map(row)));
        }
    }
    Ok(true)
}

fn row(token: &Token) -> [String; 6] {
    let Token { name, scopes, created_at, channel, groups, expires_at, last_used_at, .. } = token;
    let standing = match expires_at {
        _ if token.revoked => "revoked".to_owned(),
        Some(end) => {
            format!("{} {}", if token.is_valid(system::now()) { "expires" } else { "expired" }, words::timestamp(*end))
        }
        None => String::new(),
    };
    let used = last_used_at.map(|at| format!("last used {}", words::timestamp(at))).unwrap_or_default();
    let ties = channel
        .iter()
        .map(|channel| format!("channel {channel}"))
        .chain(groups.iter().map(|group| format!("{GROUP}{group}")));
    [
        name.clone(),
        scopes.to_string(),
        words::timestamp(*created_at),
        standing,
        used,
        ties.collect::<Vec<_>>().join(" "),
    ]
}
