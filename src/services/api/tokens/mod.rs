//! Access tokens.

mod create;
mod list;
mod revoke;

pub use self::create::*;
pub use self::list::*;
pub use self::revoke::*;
