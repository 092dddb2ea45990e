//! The shape of the code, read from its `use` lines and paths: no file imports a higher layer, and
//! no files import each other. Test code is left out.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use proc_macro2::{Delimiter, TokenStream, TokenTree};

/// Lowest first. Each may use only those before it.
const LAYERS: &[&str] = &[
    "os",
    "glob",
    "hyperloglog",
    "resp",
    "config",
    "tls",
    "clock",
    "store",
    "script",
    "node",
    "command",
    "client",
    "server",
    "audit",
    "yard",
    "watch",
    "explore",
    "api",
    "cli",
    "fuzzing",
];

/// A row has a handler, which is given a call, which has its row and a session that queues rows.
const COMMAND_TABLE_CIRCLE: &[&str] = &[
    "src/command/dispatch/call.rs",
    "src/command/dispatch/session.rs",
    "src/command/table/row.rs",
];

/// A path from the crate's root.
type ItemPath = Vec<String>;
/// From each file to those that it imports.
type Imports = BTreeMap<String, BTreeSet<String>>;

#[derive(Default)]
struct Module {
    file: String,
    children: Vec<String>,
    /// What its `use` lines bring in, by name.
    names: BTreeMap<String, ItemPath>,
    paths: Vec<ItemPath>,
}

struct Crate(BTreeMap<ItemPath, Module>);

impl Crate {
    fn load(root: &str, read: &impl Fn(&str) -> Option<String>) -> Self {
        let folder = root.rsplit_once('/').unwrap().0;
        let (mut modules, mut unread) = (BTreeMap::new(), vec![(ItemPath::new(), root.to_owned())]);
        while let Some((path, file)) = unread.pop() {
            let tokens = read(&file).unwrap_or_else(|| panic!("cannot read {file}")).parse();
            let mut module = Module { file, ..Module::default() };
            module.scan(tokens.unwrap(), &path);
            for child in &module.children {
                let path = [&path[..], std::slice::from_ref(child)].concat();
                let stem = format!("{folder}/{}", path.join("/"));
                let flat = format!("{stem}.rs");
                unread.push((path, if read(&flat).is_some() { flat } else { stem + "/mod.rs" }));
            }
            modules.insert(path, module);
        }
        Self(modules)
    }

    /// The innermost module that a path names.
    fn module_of<'p>(&self, path: &'p [String]) -> &'p [String] {
        (0..=path.len()).rev().map(|end| &path[..end]).find(|at| self.0.contains_key(*at)).unwrap()
    }

    /// The file that defines an item, through any re-exports.
    fn definition(&self, path: &[String]) -> &str {
        let at = self.module_of(path);
        let module = &self.0[at];
        match path.get(at.len()).and_then(|name| module.names.get(name)) {
            Some(source) if self.module_of(source) != at => {
                self.definition(&[source, &path[at.len() + 1..]].concat())
            }
            _ => &module.file,
        }
    }

    fn imports(&self) -> Imports {
        let of = |(at, module): (&ItemPath, &Module)| {
            let mut files = BTreeSet::new();
            for path in &module.paths {
                files.insert(self.definition(path).to_owned());
                // To take a sibling's item from the parent is to import the parent too.
                let named = self.module_of(path);
                if at.starts_with(named) {
                    files.insert(self.0[named].file.clone());
                }
            }
            files.remove(&module.file);
            (module.file.clone(), files)
        };
        self.0.iter().map(of).collect()
    }
}

impl Module {
    fn scan(&mut self, tokens: TokenStream, scope: &[String]) {
        let tokens: Vec<_> = tokens.into_iter().collect();
        let mut rest = &tokens[..];
        while let Some(token) = rest.split_off_first() {
            match (token, rest) {
                (_, [attribute, ..]) if is(token, "#") && is_for_tests(attribute) => {
                    let end = rest.iter().position(|token| is(token, ";") || is_block(token));
                    rest = &rest[end.map_or(rest.len(), |end| end + 1)..];
                }
                (_, [name, TokenTree::Group(body), after @ ..]) if is(token, "mod") => {
                    self.scan(body.stream(), &[scope, &[name.to_string()]].concat());
                    rest = after;
                }
                (_, [name, ..]) if is(token, "mod") => self.children.push(name.to_string()),
                (_, [next, ..]) if is(token, "use") && !is(next, "<") => {
                    let end = rest.iter().position(|token| is(token, ";")).unwrap();
                    self.scan_use(rest.split_off(..end).unwrap(), Vec::new(), scope);
                }
                (TokenTree::Group(group), _) => self.scan(group.stream(), scope),
                (TokenTree::Ident(first), _) => {
                    let mut words = vec![first.to_string()];
                    while let [one, two, TokenTree::Ident(word), after @ ..] = rest
                        && is(one, ":")
                        && is(two, ":")
                    {
                        words.push(word.to_string());
                        rest = after;
                    }
                    if words.len() > 1 {
                        self.paths.push(self.absolute(&words, scope));
                    }
                }
                _ => {}
            }
        }
    }

    fn scan_use(&mut self, tree: &[TokenTree], mut words: Vec<String>, scope: &[String]) {
        let mut parts = tree.split(|token| is(token, "as"));
        for token in parts.next().unwrap() {
            match token {
                TokenTree::Ident(word) if words.is_empty() || word != "self" => {
                    words.push(word.to_string())
                }
                TokenTree::Group(branches) => {
                    let tokens: Vec<_> = branches.stream().into_iter().collect();
                    let branches = tokens.split(|token| is(token, ",")).filter(|it| !it.is_empty());
                    return branches.for_each(|tree| self.scan_use(tree, words.clone(), scope));
                }
                _ => {}
            }
        }
        let path = self.absolute(&words, scope);
        let name = parts.next().map_or(words.pop().unwrap(), |alias| alias[0].to_string());
        self.names.insert(name, path.clone());
        self.paths.push(path);
    }

    /// A path into another crate comes out as an item of this module, which imports nothing.
    fn absolute(&self, words: &[String], scope: &[String]) -> ItemPath {
        let ups = words.iter().take_while(|word| *word == "super").count();
        match (&words[0][..], self.names.get(&words[0])) {
            ("crate", _) => words[1..].to_vec(),
            ("self", _) => [scope, &words[1..]].concat(),
            (_, Some(path)) if ups == 0 => [path, &words[1..]].concat(),
            _ => [&scope[..scope.len() - ups], &words[ups..]].concat(),
        }
    }
}

fn is(token: &TokenTree, text: &str) -> bool {
    !matches!(token, TokenTree::Group(_)) && token.to_string() == text
}

fn is_block(token: &TokenTree) -> bool {
    matches!(token, TokenTree::Group(group) if group.delimiter() == Delimiter::Brace)
}

fn is_for_tests(attribute: &TokenTree) -> bool {
    let text = attribute.to_string().replace(' ', "");
    ["[test]", "[cfg(test)]", "[cfg(any(test,", "[cfg(all(test,"]
        .iter()
        .any(|it| text.starts_with(it))
}

/// Each set of files that all reach one another.
fn circles(imports: &Imports) -> BTreeSet<Vec<&str>> {
    let reach = |start| {
        let (mut reached, mut unvisited) = (BTreeSet::new(), vec![start]);
        while let Some(file) = unvisited.pop() {
            unvisited.extend(imports[file].iter().filter(|next| reached.insert(*next)));
        }
        (start, reached)
    };
    let reached: BTreeMap<&String, _> = imports.keys().map(reach).collect();
    let circle_of = |file: &String| {
        let circle = reached[file].iter().filter(|other| reached[*other].contains(file));
        circle.map(|file| file.as_str()).collect::<Vec<_>>()
    };
    imports.keys().map(circle_of).filter(|circle| !circle.is_empty()).collect()
}

fn upward_imports(imports: &Imports) -> Vec<String> {
    let height = |file: &str| match file.split(['/', '.']).nth(1).unwrap() {
        "lib" => LAYERS.len(),
        layer => LAYERS.iter().position(|it| *it == layer).unwrap_or_else(|| {
            panic!("give {layer} its place in LAYERS, and in docs/architecture.md")
        }),
    };
    let all = imports.iter().flat_map(|(file, used)| used.iter().map(move |used| (file, used)));
    all.filter(|(file, used)| height(used) > height(file))
        .map(|(file, used)| format!("{file} imports {used}"))
        .collect()
}

fn imports_under(root: &str) -> Imports {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR"));
    Crate::load(root, &|file| std::fs::read_to_string(folder.join(file)).ok()).imports()
}

#[test]
fn no_file_imports_a_higher_layer() {
    assert_eq!(upward_imports(&imports_under("src/lib.rs")), [""; 0]);
}

#[test]
fn no_files_import_each_other() {
    let mut report = String::new();
    for imports in ["src/lib.rs", "benches/locks/main.rs"].map(imports_under) {
        for circle in circles(&imports) {
            if circle != COMMAND_TABLE_CIRCLE {
                report += "\nThese import each other:\n";
                for file in &circle {
                    let used = circle.iter().filter(|used| imports[*file].contains(**used));
                    report += &format!("  {file} imports {:?}\n", used.collect::<Vec<_>>());
                }
            }
        }
    }
    assert!(report.is_empty(), "{report}");
}

#[test]
fn a_circle_or_a_higher_layer_is_seen_however_it_is_spelt() {
    let imports_with = |low: &str| {
        let files = BTreeMap::from([
            ("src/lib.rs", "mod store; mod node;"),
            ("src/store/mod.rs", "mod low; mod high; pub use low::Low; pub use high::High;"),
            ("src/store/high.rs", "use super::low::Low;"),
            ("src/store/low.rs", low),
            ("src/node.rs", ""),
        ]);
        Crate::load("src/lib.rs", &|file| files.get(file).map(|text| text.to_string())).imports()
    };
    for (low, circle_count, upward_count) in [
        ("use std::fmt; // super::high::High", 0, 0),
        ("#[cfg(test)] mod tests { use crate::{node::Node, store::High}; }", 0, 0),
        ("use super::high::High;", 1, 0),
        ("use super::Other;", 1, 0),
        ("use crate::{store::{high::{self as other}}};", 1, 0),
        ("fn f() { assert!(crate::store::High::new()); }", 1, 0),
        ("mod inner { use super::super::high::*; }", 1, 0),
        ("fn f(_: &crate::node::Node) {}", 0, 1),
    ] {
        let imports = imports_with(low);
        let found = (circles(&imports).len(), upward_imports(&imports).len());
        assert_eq!(found, (circle_count, upward_count), "{low}");
    }
}
