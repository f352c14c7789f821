//! Which file of a crate uses which. A name counts for the file that defines it, however it is re-exported, and
//! generated code for the file that includes it.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use proc_macro2::{Spacing, TokenStream, TokenTree};
use quote::ToTokens;
use syn::{Item, UseTree, Visibility};

/// The names between the `::` of a path.
pub type Names = Vec<String>;

/// From a file to another, each as its module's path, with one of the names that it uses.
pub type Imports = BTreeMap<(Names, Names), String>;

#[derive(Default)]
struct Module {
    /// The module whose file holds this one.
    file: Names,
    defined: BTreeSet<String>,
    imported: Vec<(String, Names)>,
    globs: Vec<Names>,
    /// The paths in its code, and those that it imports for its own use.
    used: BTreeSet<Names>,
}

enum Target {
    Module(Names),
    /// Something that this module defines.
    ItemOf(Names),
}

#[derive(Default)]
struct Crate(BTreeMap<Names, Module>);

/// `root` is the crate's `lib.rs`.
pub fn of(root: &Path) -> Imports {
    let mut all = Crate::default();
    all.add(&[], &[], root.parent().unwrap(), items_in(root));
    let mut imports = Imports::new();
    for (at, module) in &all.0 {
        for path in &module.used {
            for target in all.resolve(at, path, &mut Vec::new()) {
                if let Target::ItemOf(owner) = target
                    && all.0[&owner].file != module.file
                {
                    imports.entry((module.file.clone(), all.0[&owner].file.clone())).or_insert(path.join("::"));
                }
            }
        }
    }
    imports
}

fn items_in(file: &Path) -> Vec<Item> {
    let text = fs::read_to_string(file).unwrap_or_else(|error| panic!("{}: {error}", file.display()));
    syn::parse_file(&text).unwrap_or_else(|error| panic!("{}: {error}", file.display())).items
}

fn joined(path: &[String], name: &str) -> Names {
    [path, &[name.to_owned()]].concat()
}

/// The text of the last string among the tokens.
fn last_string(tokens: impl ToTokens) -> String {
    tokens.to_token_stream().to_string().rsplit('"').nth(1).unwrap().to_owned()
}

fn defined_name(item: &Item) -> Option<&syn::Ident> {
    match item {
        Item::Const(it) => Some(&it.ident),
        Item::Enum(it) => Some(&it.ident),
        Item::Fn(it) => Some(&it.sig.ident),
        Item::Macro(it) => it.ident.as_ref(),
        Item::Static(it) => Some(&it.ident),
        Item::Struct(it) => Some(&it.ident),
        Item::Trait(it) => Some(&it.ident),
        Item::Type(it) => Some(&it.ident),
        _ => None,
    }
}

impl Crate {
    /// The files of the module's children are in `folder`.
    fn add(&mut self, at: &[String], file: &[String], folder: &Path, items: Vec<Item>) {
        self.0.entry(at.to_vec()).or_default().file = file.to_vec();
        for item in items {
            let module = self.0.get_mut(at).unwrap();
            match item {
                Item::Mod(child) => self.add_child(at, file, folder, child),
                Item::Use(it) => module.import(&it.tree, &[], matches!(it.vis, Visibility::Inherited)),
                Item::Macro(it) if it.mac.path.is_ident("include") => {
                    let generated = PathBuf::from(env!("OUT_DIR").to_owned() + &last_string(&it.mac.tokens));
                    self.add(at, file, folder, items_in(&generated));
                }
                _ => {
                    // A macro such as `id!(Value)` defines what it ends with.
                    if let Item::Macro(it) = &item
                        && let Some(TokenTree::Ident(name)) = it.mac.tokens.clone().into_iter().last()
                    {
                        module.defined.insert(name.to_string());
                    }
                    module.defined.extend(defined_name(&item).map(ToString::to_string));
                    module.scan(item.to_token_stream());
                }
            }
        }
    }

    fn add_child(&mut self, at: &[String], file: &[String], folder: &Path, child: syn::ItemMod) {
        let attribute = |name| child.attrs.iter().find(|attribute| attribute.path().is_ident(name));
        if attribute("cfg").is_some_and(|condition| condition.meta.to_token_stream().to_string() == "cfg (test)") {
            return;
        }
        let name = child.ident.to_string();
        let (path, own_folder) = (joined(at, &name), folder.join(&name));
        let usual = Some(own_folder.with_extension("rs")).filter(|it| it.exists()).unwrap_or(own_folder.join("mod.rs"));
        let source = attribute("path").map_or(usual, |stated| folder.join(last_string(stated)));
        match child.content {
            Some((_, items)) => self.add(&path, file, &own_folder, items),
            None => self.add(&path, &path, &own_folder, items_in(&source)),
        }
    }

    /// What a path means in a module. `asking` holds the look-ups under way, since globs can lead back to them.
    fn resolve(&self, at: &[String], path: &[String], asking: &mut Vec<(Names, String)>) -> Vec<Target> {
        let Some((name, rest)) = path.split_first() else { return vec![Target::Module(at.to_vec())] };
        let mut found = match name.as_str() {
            "crate" => vec![Target::Module(Vec::new())],
            "self" => vec![Target::Module(at.to_vec())],
            "super" => at.split_last().map(|(_, parent)| Target::Module(parent.to_vec())).into_iter().collect(),
            _ if !rest.is_empty() && self.0.contains_key(&joined(at, name)) => vec![Target::Module(joined(at, name))],
            _ => self.look_up(at, name, asking),
        };
        // A function may have a module's name.
        match found.iter().position(|target| matches!(target, Target::Module(_))).filter(|_| !rest.is_empty()) {
            Some(index) => match found.swap_remove(index) {
                Target::Module(module) | Target::ItemOf(module) => self.resolve(&module, rest, asking),
            },
            None => found,
        }
    }

    fn look_up(&self, at: &[String], name: &str, asking: &mut Vec<(Names, String)>) -> Vec<Target> {
        let (module, child, question) = (&self.0[at], joined(at, name), (at.to_vec(), name.to_owned()));
        let mut found = Vec::from_iter(self.0.contains_key(&child).then_some(Target::Module(child)));
        found.extend(module.defined.contains(name).then(|| Target::ItemOf(at.to_vec())));
        if asking.contains(&question) {
            return found;
        }
        asking.push(question);
        for (_, path) in module.imported.iter().filter(|(imported, _)| imported == name) {
            found.extend(self.resolve(at, path, asking));
        }
        let is_shadowed = module.defined.contains(name) || module.imported.iter().any(|(imported, _)| imported == name);
        for glob in module.globs.iter().filter(|_| !is_shadowed) {
            for target in self.resolve(at, glob, asking) {
                if let Target::Module(other) = target {
                    found.extend(self.look_up(&other, name, asking));
                }
            }
        }
        asking.pop();
        found
    }
}

impl Module {
    /// A re-export is no use by itself.
    fn import(&mut self, tree: &UseTree, prefix: &[String], is_use: bool) {
        let (name, alias) = match tree {
            UseTree::Path(it) => return self.import(&it.tree, &joined(prefix, &it.ident.to_string()), is_use),
            UseTree::Group(it) => return it.items.iter().for_each(|tree| self.import(tree, prefix, is_use)),
            UseTree::Glob(_) => return self.globs.push(joined(prefix, "self")),
            UseTree::Name(it) => (&it.ident, None),
            UseTree::Rename(it) => (&it.ident, Some(it.rename.to_string())),
        };
        let path = if name == "self" { prefix.to_vec() } else { joined(prefix, &name.to_string()) };
        self.used.extend(is_use.then(|| path.clone()));
        self.imported.push((alias.unwrap_or_else(|| path.last().unwrap().clone()), path));
    }

    /// Finds paths by their tokens, so that those inside macros count too.
    fn scan(&mut self, tokens: TokenStream) {
        let tokens: Vec<_> = tokens.into_iter().collect();
        let is = |at: usize, wanted| matches!(tokens.get(at), Some(TokenTree::Punct(it)) if it.as_char() == wanted);
        let is_joint =
            |at: usize| matches!(tokens.get(at), Some(TokenTree::Punct(it)) if it.spacing() == Spacing::Joint);
        let is_separator = |at| is(at, ':') && is_joint(at) && is(at + 1, ':');
        let mut at = 0;
        while let Some(token) = tokens.get(at) {
            let start = at;
            at += 1;
            match token {
                TokenTree::Group(group) => self.scan(group.stream()),
                TokenTree::Ident(word) if word == "use" => {
                    let statement = tokens[start..].iter().zip(start..).take_while(|(_, at)| !is(*at, ';'));
                    if let Ok(tree) = syn::parse2(statement.skip(1).map(|(token, _)| token.clone()).collect()) {
                        self.import(&tree, &[], true);
                    }
                }
                // A macro such as `bitflags!` may define it.
                TokenTree::Ident(word) if word == "struct" => {
                    self.defined.extend(tokens.get(at).map(ToString::to_string))
                }
                TokenTree::Ident(word) => {
                    let mut path = vec![word.to_string()];
                    while let Some(TokenTree::Ident(next)) = tokens.get(at + 2).filter(|_| is_separator(at)) {
                        path.push(next.to_string());
                        at += 3;
                    }
                    let is_member = is(start.wrapping_sub(1), '.') && !is(start.wrapping_sub(2), '.');
                    let is_label = is(at, ':') && !is_separator(at);
                    self.used.extend((!is_member && !is_label).then_some(path));
                }
                _ => {}
            }
        }
    }
}
