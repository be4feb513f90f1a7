//! An owner's notes, outside any run.

mod delete;
mod get;
mod history;
mod list;
mod save;

pub use self::delete::*;
pub use self::get::*;
pub use self::history::*;
pub use self::list::*;
pub use self::save::*;
