//! How real runs fare.

mod over_time;
mod stats;
mod traffic;

pub use self::over_time::*;
pub use self::stats::*;
pub use self::traffic::*;
