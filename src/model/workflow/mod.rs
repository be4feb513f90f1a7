//! The workflow format: files in, typed values out. Pure: no I/O and no clock.

pub mod basis;
pub mod budget;
pub mod catalog;
pub mod channels;
pub mod checks;
pub mod condition;
pub mod config;
pub mod declaration;
pub mod diff;
pub mod expression;
pub mod fault;
pub mod file;
pub mod flow;
pub mod gates;
pub mod inventory;
pub mod item;
pub mod json;
pub mod model;
pub mod names;
pub mod outline;
pub mod parse;
pub mod path;
pub mod playbook;
pub mod scenario;
pub mod schema;
pub mod syntax;
pub mod template;
pub mod value;
pub mod weight;
pub mod work;
pub mod yaml;

pub use self::catalog::Catalog;
pub use self::file::File;
pub use self::inventory::Inventory;
pub use self::item::{Blobs, InMemory, Item, Unreadable};
pub use self::model::{Kind, Node, Workflow};
