//! `login`, `logout`, and the helper by which git gets the same sign-in.

use std::time::Duration;

use serde_json::Value;

use super::credentials::Account;
use super::place::DEFAULT_SERVER;
use super::prelude::*;
use crate::adapters::git::Git;
use crate::model::access::oauth::{COMMAND_LINE, DEVICE_GRANT, DeviceCodes, Refusal, TokenRequest};
use crate::model::access::{Scope, Scopes, TOKEN_VARIABLE};

const HELPER_COMMAND: &str = "git-credential";

#[derive(clap::Args)]
pub struct Options {
    /// Also take this scope, if you have it; repeatable. Any program that runs as you gets it too [default: only `run` and `author`]
    #[arg(long, value_delimiter = ',', value_parser = one_of(Scope::ALL, Scope::name))]
    scope: Vec<Scope>,
}

fn account(place: &Place) -> Result<Account> {
    Account::at(place.server.as_deref().unwrap_or(DEFAULT_SERVER))
}

pub async fn login(place: &Place, Options { scope }: Options) -> Answer {
    sign_in(&account(place)?, scope).await.map(|()| true)
}

pub async fn sign_in(account: &Account, further_scopes: Vec<Scope>) -> Result<()> {
    let scope = further_scopes.into_iter().chain([Scope::Author]).collect::<Scopes>().to_string();
    let machine = sysinfo::System::host_name().unwrap_or_default();
    let form = [("client_id", COMMAND_LINE), ("scope", &scope), ("machine", &machine)];
    let codes: DeviceCodes =
        account.post("device", &form).await?.map_err(|it| Error::unavailable(it.error_description))?;
    output::aside(format!(
        "In a browser on any machine, open {}\nand enter the code {}",
        codes.verification_uri, codes.user_code
    ));

    let tokens = loop {
        tokio::time::sleep(Duration::from_secs(codes.interval)).await;
        let request = TokenRequest {
            grant_type: DEVICE_GRANT.to_owned(),
            device_code: codes.device_code.clone(),
            ..<_>::default()
        };
        match account.ask_for_tokens(request).await? {
            Ok(tokens) => break tokens,
            Err(refusal) if refusal.error == Refusal::PENDING => {}
            Err(refusal) => return Err(Error::refused(refusal.error_description).hint("run `flowpin login` again")),
        }
    };
    let (granted, earlier) = (tokens.scope.clone(), account.file.read());
    account.file.lock().and_then(|_lock| account.keep(tokens))?;
    if let Some(earlier) = earlier {
        revoke(account, &earlier.refresh_token).await?;
    }
    output::line(format!("Signed in to {}, with `{granted}`.", account.server));
    if let Err(error) = set_helper(account) {
        output::aside(format!("note: git is not signed in: {}", error.message));
    }
    if variable(TOKEN_VARIABLE).is_some() {
        output::aside(format!("note: while {TOKEN_VARIABLE} is set, commands send that instead"));
    }
    Ok(())
}

async fn revoke(account: &Account, token: &str) -> Result<()> {
    let revoked = account.post::<Value>("revoke", &[("token", token)]).await?;
    revoked.map(drop).map_err(|refusal| Error::unavailable(refusal.error_description))
}

fn users_config(account: &Account, action: &str, value: &str) -> Git {
    let key = format!("credential.{}.helper", account.server);
    Git::inside("/".as_ref()).args(["config", "--global", action, &key, value])
}

/// The empty helper comes first, so that no other one stores a token that soon expires.
fn set_helper(account: &Account) -> Result<()> {
    // Git replaces the file that it writes, also where that is a device which stands for no settings.
    if variable("GIT_CONFIG_GLOBAL").is_some_and(|path| std::fs::metadata(path).is_ok_and(|it| !it.is_file())) {
        return Err(Error::invalid("GIT_CONFIG_GLOBAL names no ordinary file"));
    }
    let program = program()?.display().to_string();
    let line = shlex::try_join([&program, HELPER_COMMAND, "--server", &account.server])
        .map_err(Error::bug_in("quote a word"))?;
    remove_helper(account)?;
    users_config(account, "--add", "").text()?;
    users_config(account, "--add", &format!("!{line}")).text()?;
    Ok(())
}

/// The user's own helpers for this address stay.
fn remove_helper(account: &Account) -> Result<()> {
    let ours = format!(" {HELPER_COMMAND} --server ");
    if users_config(account, "--get-all", &ours).text().is_ok() {
        users_config(account, "--unset-all", &format!("^$|{ours}")).text()?;
    }
    Ok(())
}

pub async fn logout(place: &Place) -> Answer {
    let account = account(place)?;
    remove_helper(&account)?;
    let Some(login) = account.file.read() else {
        output::line(format!("Not signed in to {}.", account.server));
        return Ok(true);
    };
    account.file.lock().and_then(|_lock| account.file.remove())?;
    let left = "this machine has forgotten the sign-in; also revoke it in the console, under Access";
    revoke(&account, &login.refresh_token).await.map_err(|error| error.hint(left))?;
    output::line(format!("Signed out of {}.", account.server));
    Ok(true)
}

pub async fn git_credential(place: &Place, action: &str) -> Answer {
    if action == "get" {
        let account = account(place)?;
        match account.access_token().await? {
            Some(token) => output::raw(&format!("username=flowpin\npassword={token}\n")),
            None => output::aside(format!(
                "flowpin: the sign-in has ended; run `flowpin login --server {}`",
                account.server
            )),
        }
    }
    Ok(true)
}
