//! Credentials: tokens and sessions.

mod create;
mod list;
mod revoke;
mod sessions;

pub use self::create::*;
pub use self::list::*;
pub use self::revoke::*;
pub use self::sessions::*;
