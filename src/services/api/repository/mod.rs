//! What git asks: clones, pushes and hooks.

mod admit_push;
mod deploy_push;
mod install_hooks;
mod serve_git;

pub use self::admit_push::*;
pub use self::deploy_push::*;
pub use self::install_hooks::*;
pub use self::serve_git::*;
