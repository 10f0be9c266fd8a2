//! The licences of the crates that are linked into the programs and the native modules.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    fs,
    path::Path,
    process::{Command, Stdio},
};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

const SHIPPED: [&str; 4] = ["touchline", "touchline-mcp", "touchline-node", "touchline-python"];
const FILE_STARTS: [&str; 6] = ["LICENSE", "LICENCE", "COPYING", "COPYRIGHT", "NOTICE", "UNLICENSE"];

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn word<'v>(value: &'v Value, key: &str) -> &'v str {
    value[key].as_str().unwrap_or_default()
}

fn metadata() -> Result<Value> {
    let arguments = ["metadata", "--format-version=1", "--locked", "--filter-platform=host-tuple"];
    let output = Command::new(env!("CARGO")).args(arguments).stderr(Stdio::inherit()).output().context("cargo")?;
    ensure!(output.status.success(), "cargo metadata failed");
    Ok(serde_json::from_slice(&output.stdout)?)
}

/// Without those that only a build script or a test needs.
fn linked(metadata: &Value) -> Vec<&Value> {
    let nodes: HashMap<_, _> = list(&metadata["resolve"]["nodes"]).iter().map(|it| (word(it, "id"), it)).collect();
    let packages = list(&metadata["packages"]);
    let mut ahead: Vec<_> =
        packages.iter().filter(|it| SHIPPED.contains(&word(it, "name"))).map(|it| word(it, "id")).collect();
    let mut reached = BTreeSet::new();
    while let Some(id) = ahead.pop() {
        if let Some(node) = nodes.get(id).filter(|_| reached.insert(id)) {
            let is_normal = |edge: &&Value| list(&edge["dep_kinds"]).iter().any(|it| it["kind"].is_null());
            ahead.extend(list(&node["deps"]).iter().filter(is_normal).map(|edge| word(edge, "pkg")));
        }
    }
    packages.iter().filter(|it| reached.contains(word(it, "id")) && !it["source"].is_null()).collect()
}

fn licence_texts(package: &Value) -> Result<Vec<String>> {
    let mut texts = Vec::new();
    for entry in fs::read_dir(Path::new(word(package, "manifest_path")).with_file_name(""))? {
        let (name, path) = entry.map(|entry| (entry.file_name().to_string_lossy().to_uppercase(), entry.path()))?;
        if path.is_file() && FILE_STARTS.iter().any(|start| name.starts_with(start)) {
            texts.push(String::from_utf8_lossy(&fs::read(path)?).replace("\r\n", "\n").trim_matches('\n').to_owned());
        }
    }
    Ok(texts)
}

/// A line for each crate, and then each distinct text with the crates that carry it.
pub fn text() -> Result<String> {
    let (metadata, mut lines, mut holders) = (metadata()?, Vec::new(), BTreeMap::<_, BTreeSet<_>>::new());
    for package in linked(&metadata) {
        let [name, version, licence] = ["name", "version", "license"].map(|key| word(package, key));
        lines.push(format!("  {name} {version}: {licence}  {}", word(package, "repository")));
        licence_texts(package)?.into_iter().for_each(|text| _ = holders.entry(text).or_default().insert(name));
    }
    let texts = holders.iter().map(|(text, names)| {
        format!("{}\n{}\n\n{text}\n", "=".repeat(80), names.iter().copied().collect::<Vec<_>>().join(", "))
    });
    let head = format!("The programs and the native module are built from these crates:\n\n{}\n", lines.join("\n"));
    Ok([head].into_iter().chain(texts).collect::<Vec<_>>().join("\n"))
}
