//! Finds the paths that a crate's sources name outside their tests, and makes them absolute.

use std::collections::{BTreeMap, HashMap};

use syn::buffer::{Cursor, TokenBuffer};
use syn::punctuated::Punctuated;
use syn::visit::{self, Visit};
use syn::{Attribute, Item, Meta, Token, UseTree};

/// The text of each file, by its path below `src/`.
pub type Sources = BTreeMap<String, String>;

/// A path's segments. One inside the crate starts with `crate`, and a macro's name ends in `!`.
pub type Segments = Vec<String>;

pub struct Mention {
    pub file: String,
    /// The module that the mention stands in.
    pub module: Segments,
    pub path: Segments,
    /// The name that a `use` gives it there.
    imported_as: Option<String>,
}

/// Follows the `mod` declarations from the crate's roots, so a file of tests is never read.
pub fn mentions(sources: &Sources) -> Vec<Mention> {
    let mut found = Vec::new();
    for root in ["lib.rs", "main.rs"].into_iter().filter(|root| sources.contains_key(*root)) {
        read_file(sources, root, &["crate".to_owned()], &mut found);
    }
    follow_imports_of_layers(&mut found);
    found
}

/// What a layer's `mod.rs` imports, its children can name as `super::Name`. That must not hide whose it is.
fn follow_imports_of_layers(mentions: &mut [Mention]) {
    let origins: HashMap<Segments, Segments> = mentions
        .iter()
        .filter(|mention| mention.module.len() == 2)
        .filter_map(|mention| {
            let name = mention.imported_as.clone()?;
            Some(([&mention.module[..], &[name]].concat(), mention.path.clone()))
        })
        .collect();
    for mention in mentions {
        if let Some(origin) = mention.path.get(..3).and_then(|head| origins.get(head)) {
            mention.path = [origin, &mention.path[3..]].concat();
        }
    }
}

fn read_file(sources: &Sources, file: &str, module: &[String], found: &mut Vec<Mention>) {
    let syntax = syn::parse_file(&sources[file]).unwrap_or_else(|error| panic!("src/{file}: {error}"));
    if !is_only_for_tests(&syntax.attrs) {
        read_module(sources, file, module, &syntax.items, found);
    }
}

fn read_module(sources: &Sources, file: &str, module: &[String], items: &[Item], found: &mut Vec<Mention>) {
    let mut contents = Contents::default();
    items.iter().for_each(|item| contents.visit_item(item));
    for (written, imported_as) in &contents.paths {
        found.push(Mention {
            file: file.to_owned(),
            module: module.to_vec(),
            path: contents.resolve(module, written),
            imported_as: imported_as.clone(),
        });
    }
    for child in &contents.modules {
        let child_module = [module, &[child.ident.to_string()]].concat();
        match &child.content {
            Some((_, items)) => read_module(sources, file, &child_module, items, found),
            None => read_file(sources, &file_of(sources, &child_module), &child_module, found),
        }
    }
}

fn file_of(sources: &Sources, module: &[String]) -> String {
    let stem = module[1..].join("/");
    let file = [format!("{stem}.rs"), format!("{stem}/mod.rs")].into_iter().find(|file| sources.contains_key(file));
    file.unwrap_or_else(|| panic!("no file holds `{}`", module.join("::")))
}

fn is_only_for_tests(attributes: &[Attribute]) -> bool {
    let mut conditions = attributes.iter().filter(|attribute| attribute.path().is_ident("cfg"));
    conditions.any(|attribute| attribute.parse_args().is_ok_and(|condition| needs_test(&condition)))
}

/// `test` and `all(test, …)` do. `any(test, …)` and `not(test)` don't.
fn needs_test(condition: &Meta) -> bool {
    match condition {
        Meta::Path(path) => path.is_ident("test"),
        Meta::List(list) if list.path.is_ident("all") => list
            .parse_args_with(Punctuated::<Meta, Token![,]>::parse_terminated)
            .is_ok_and(|parts| parts.iter().any(needs_test)),
        _ => false,
    }
}

/// What one module says, as it is written.
#[derive(Default)]
struct Contents<'ast> {
    /// Each with the name that it is imported as, if it is in a `use`.
    paths: Vec<(Segments, Option<String>)>,
    /// The path behind each name that a `use` brings in.
    imports: HashMap<String, Segments>,
    modules: Vec<&'ast syn::ItemMod>,
}

impl Contents<'_> {
    fn resolve(&self, module: &[String], written: &[String]) -> Segments {
        let mut path = written.to_vec();
        // An import may start with another one. The bound ends a name that is imported through itself.
        for _ in 0..self.imports.len() {
            match self.imports.get(&path[0]) {
                Some(import) if import[0] != path[0] && path.len() > 1 => path = [import, &path[1..]].concat(),
                _ => break,
            }
        }
        let is_child = path.len() > 1 && self.modules.iter().any(|child| child.ident == path[0]);
        if !is_child && !matches!(path[0].as_str(), "self" | "super") {
            return path;
        }
        let mut absolute = module.to_vec();
        for segment in path {
            match segment.as_str() {
                "self" => {}
                "super" => absolute.truncate(absolute.len() - 1),
                _ => absolute.push(segment),
            }
        }
        absolute
    }

    fn add_use_tree(&mut self, prefix: &[String], tree: &UseTree) {
        let extended = |name: &syn::Ident| {
            if name == "self" && !prefix.is_empty() { prefix.to_vec() } else { [prefix, &[name.to_string()]].concat() }
        };
        match tree {
            UseTree::Path(path) => self.add_use_tree(&extended(&path.ident), &path.tree),
            UseTree::Group(group) => group.items.iter().for_each(|item| self.add_use_tree(prefix, item)),
            UseTree::Glob(_) => self.paths.push(([prefix, &["*".to_owned()]].concat(), None)),
            UseTree::Rename(rename) => self.add_import(rename.rename.to_string(), extended(&rename.ident)),
            UseTree::Name(name) => {
                let path = extended(&name.ident);
                self.add_import(path[path.len() - 1].clone(), path);
            }
        }
    }

    fn add_import(&mut self, name: String, path: Segments) {
        self.imports.insert(name.clone(), path.clone());
        self.paths.push((path, Some(name)));
    }

    /// A macro's arguments need not be Rust, so anything in them that looks like a path counts as one.
    fn add_tokens(&mut self, prefix: &[String], mut cursor: Cursor<'_>) {
        while let Some((_, after_token)) = cursor.token_tree() {
            if let Some((inside, ..)) = cursor.any_group() {
                self.add_tokens(&[], inside);
                cursor = after_token;
            } else if cursor.ident().is_some() {
                cursor = self.add_path_of_tokens(prefix.to_vec(), cursor);
            } else {
                cursor = after_token;
            }
        }
    }

    /// Reads `a::b`, `a::b!(…)` or `a::{b, c}`, and gives the place after it.
    fn add_path_of_tokens<'a>(&mut self, mut path: Segments, mut cursor: Cursor<'a>) -> Cursor<'a> {
        while let Some((name, after_name)) = cursor.ident() {
            path.push(name.to_string());
            cursor = after_name;
            let Some(after_colons) = skip(':', cursor).and_then(|rest| skip(':', rest)) else { break };
            if let Some((inside, _, _, after_group)) = after_colons.any_group() {
                self.add_tokens(&path, inside);
                return after_group;
            }
            cursor = after_colons;
        }
        let is_macro_call = skip('!', cursor).is_some_and(|rest| rest.any_group().is_some());
        self.add_path(path, is_macro_call);
        cursor
    }

    fn add_path(&mut self, mut path: Segments, is_macro_call: bool) {
        if is_macro_call {
            path.last_mut().expect("a path has a segment").push('!');
        }
        // A lone name is a local one, or was seen at its import.
        if is_macro_call || path.len() > 1 {
            self.paths.push((path, None));
        }
    }
}

fn skip(character: char, cursor: Cursor<'_>) -> Option<Cursor<'_>> {
    let (punctuation, rest) = cursor.punct()?;
    (punctuation.as_char() == character).then_some(rest)
}

fn segments(path: &syn::Path) -> Segments {
    path.segments.iter().map(|segment| segment.ident.to_string()).collect()
}

/// Overrides visitor methods so that they skip a node under `#[cfg(test)]`.
macro_rules! skip_test_code {
    ($($method:ident: $node:ident),* $(,)?) => {$(
        fn $method(&mut self, node: &'ast syn::$node) {
            if !is_only_for_tests(&node.attrs) {
                visit::$method(self, node);
            }
        }
    )*};
}

impl<'ast> Visit<'ast> for Contents<'ast> {
    skip_test_code! {
        visit_item_const: ItemConst,
        visit_item_enum: ItemEnum,
        visit_item_fn: ItemFn,
        visit_item_impl: ItemImpl,
        visit_item_macro: ItemMacro,
        visit_item_static: ItemStatic,
        visit_item_struct: ItemStruct,
        visit_item_trait: ItemTrait,
        visit_item_type: ItemType,
        visit_impl_item_const: ImplItemConst,
        visit_impl_item_fn: ImplItemFn,
        visit_trait_item_fn: TraitItemFn,
        visit_field: Field,
        visit_variant: Variant,
        visit_local: Local,
        visit_stmt_macro: StmtMacro,
    }

    fn visit_item_mod(&mut self, module: &'ast syn::ItemMod) {
        if !is_only_for_tests(&module.attrs) {
            self.modules.push(module);
        }
    }

    fn visit_item_use(&mut self, import: &'ast syn::ItemUse) {
        if !is_only_for_tests(&import.attrs) {
            self.add_use_tree(&[], &import.tree);
        }
    }

    /// `pub(in …)` says who may import, and imports nothing.
    fn visit_visibility(&mut self, _: &'ast syn::Visibility) {}

    fn visit_path(&mut self, path: &'ast syn::Path) {
        self.add_path(segments(path), false);
        visit::visit_path(self, path);
    }

    fn visit_macro(&mut self, call: &'ast syn::Macro) {
        self.add_path(segments(&call.path), true);
        self.add_tokens(&[], TokenBuffer::new2(call.tokens.clone()).begin());
    }

    /// For the arguments of an attribute, as in `#[derive(tracing::Value)]`.
    fn visit_meta_list(&mut self, list: &'ast syn::MetaList) {
        self.visit_path(&list.path);
        self.add_tokens(&[], TokenBuffer::new2(list.tokens.clone()).begin());
    }
}
