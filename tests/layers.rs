//! The crate's modules use only those that come before them.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

/// From the bottom up.
const LAYERS: &str = "error file half vector sync any_cache deferred blocking driver census findings profile handle lifetime quirks \
    platform device context queue event sampler memory command program disk_cache kernel kernel_cache \
    typed audit check interop array selftest";

fn source_folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("src")
}

/// The code of a file or of a folder's files, without comments and without files of tests.
fn code_at(path: &Path) -> String {
    if path.is_dir() {
        return fs::read_dir(path).unwrap().map(|entry| code_at(&entry.unwrap().path())).collect();
    }
    let name = path.file_name().unwrap().to_str().unwrap();
    if !name.ends_with(".rs") || name.ends_with("tests.rs") {
        return String::new();
    }
    let text = fs::read_to_string(path).unwrap();
    text.lines().flat_map(|line| [line.split("//").next().unwrap(), "\n"]).collect()
}

fn code_of(module: &str) -> String {
    let folder = source_folder().join(module);
    code_at(&if folder.is_dir() { folder } else { folder.with_extension("rs") })
}

fn first_word(text: &str) -> &str {
    text.trim_start().split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap()
}

/// The first name of a path, or of each path in braces.
fn heads(path: &str) -> Vec<&str> {
    let (mut depth, mut heads) = (0, vec![first_word(path)]);
    for (at, character) in path.char_indices() {
        depth += i32::from(character == '{') - i32::from(character == '}');
        if depth <= 0 {
            break;
        } else if depth == 1 && "{,".contains(character) {
            heads.push(first_word(&path[at + 1..]));
        }
    }
    heads
}

fn words_after<'a>(code: &'a str, prefix: &str) -> BTreeSet<&'a str> {
    code.split(prefix).skip(1).flat_map(heads).collect()
}

#[test]
fn every_module_has_a_layer() {
    let root = code_at(&source_folder().join("lib.rs"));
    let declared = root.lines().filter_map(|line| line.split_once("mod ")?.1.strip_suffix(';'));
    let declared: BTreeSet<_> = declared.filter(|name| !name.ends_with("tests")).collect();
    assert_eq!(declared, LAYERS.split_whitespace().collect());
}

#[test]
fn no_module_names_a_higher_one() {
    let (root, layers) = (code_at(&source_folder().join("lib.rs")), LAYERS.split_whitespace());
    // The module behind each name at the crate's root.
    let mut homes: BTreeMap<_, _> = layers.clone().map(|module| (module, module)).collect();
    for export in root.split("pub use ").skip(1) {
        if let Some((module, names)) = export.split(';').next().unwrap().split_once("::") {
            homes.extend(heads(names).into_iter().map(|name| (name, module)));
        }
    }
    homes.remove("");
    for (index, module) in layers.clone().enumerate() {
        for name in words_after(&code_of(module), "crate::") {
            let is_above = |home| layers.clone().skip(index + 1).any(|higher| higher == home);
            assert!(!homes.get(name).copied().is_some_and(is_above), "{module} uses crate::{name}");
        }
    }
}

/// A module can add methods to a lower one's type, and calling those needs no import.
#[test]
fn no_module_calls_what_a_higher_one_adds() {
    /// They are also names of the standard library's methods.
    const AMBIGUOUS: [&str; 4] = ["map", "fill", "read", "write"];
    let codes: Vec<_> = LAYERS.split_whitespace().map(|module| (module, code_of(module))).collect();
    for (index, (module, code)) in codes.iter().enumerate() {
        let below: String = codes[..index].iter().map(|(_, code)| code.as_str()).collect();
        let (own_types, lower_names) = (words_after(code, "struct "), words_after(&below, "fn "));
        let lower_types = words_after(&below, "pub struct ");
        for block in code.split("\nimpl ").skip(1) {
            let name = first_word(block);
            if own_types.contains(name) || !lower_types.contains(name) {
                continue;
            }
            for method in words_after(block.split("\n}").next().unwrap(), "fn ") {
                let is_clear = !lower_names.contains(method) && !AMBIGUOUS.contains(&method);
                let is_called = below.contains(&format!(".{method}("));
                assert!(!(is_clear && is_called), "{name}::{method} is called below {module}");
            }
        }
    }
}
