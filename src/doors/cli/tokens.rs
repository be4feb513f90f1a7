//! `token`.

use super::prelude::*;
use crate::model::access::{Scope, Token};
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
        /// What the token may do
        #[arg(long, value_parser = one_of(Scope::ALL, Scope::name))]
        scope: Scope,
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
        TokenCommand::Create { name, scope, channel } => {
            out.print(&place.ask(CreateToken { name, scope, channel }).await?, |created| output::line(&created.token));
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

fn row(Token { name, scope, created_at, revoked, channel }: &Token) -> [String; 5] {
    let channel = channel.as_ref().map(|channel| format!("channel {channel}")).unwrap_or_default();
    [name.as_str(), scope.name(), &words::timestamp(*created_at), if *revoked { "revoked" } else { "" }, &channel]
        .map(str::to_owned)
}
