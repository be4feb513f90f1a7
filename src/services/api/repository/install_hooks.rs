//! Installs git's hooks and drivers, and gives a line on each.

use std::path::PathBuf;

use crate::adapters::hooks;
use crate::services::api::prelude::*;

pub struct InstallHooks {
    /// This binary, for the hooks to call.
    pub program: PathBuf,
    /// Whether a deploy branch was named, which the hooks then have to find in the settings.
    pub names_branch: bool,
}

impl Operation for InstallHooks {
    type Output = Vec<String>;
    const ACTION: &'static str = "installing hooks";
    const SCOPE: Scope = Scope::Admin;
    const WORK: Work = Work::HeavyWrite;
    const NEEDS: Needs = Needs::History;

    async fn perform(self, app: &App, _: &Caller) -> Result<Vec<String>> {
        let report = hooks::install(&app.repo, &self.program)?;
        if self.names_branch {
            app.settings.save(&app.repo)?;
        }
        Ok(report)
    }
}
