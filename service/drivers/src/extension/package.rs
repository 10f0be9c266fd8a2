//! The extension's files, as a browser loads them.

use std::{fs, path::Path};

use serde_json::{Value, json};
use touchline_proto::{Error, Result, VERSION};

use super::pairing::{Pairing, write_privately};

const MANIFEST: &str = include_str!("../../../extension/static/manifest.json");
const PAIRING: &str = "pairing.json";
const FILES: [(&str, &str); 6] = [
    ("NOTICE", include_str!("../../../../NOTICE")),
    ("background.js", include_str!("../../../extension/dist/background.js")),
    ("content.js", include_str!("../../../extension/dist/content.js")),
    ("page.js", include_str!("../../../extension/dist/page.js")),
    ("popup.js", include_str!("../../../extension/dist/popup.js")),
    ("popup.html", include_str!("../../../extension/static/popup.html")),
];

/// `folder` is new, empty, or holds an earlier copy.
pub fn write_package(folder: &Path, pairing: &Pairing, is_for_safari: bool) -> Result<()> {
    if fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_some()) && !folder.join(PAIRING).exists() {
        return Err(Error::invalid(format!("{} holds other files; name a new or empty folder", folder.display())));
    }
    let mut manifest: Value = serde_json::from_str(MANIFEST).expect("the manifest is JSON");
    manifest["version"] = VERSION.split('-').next().into();
    if is_for_safari {
        // Safari is reported never to start a service worker.
        manifest["background"] = json!({ "scripts": ["background.js"], "persistent": false });
    }
    let (manifest, pairing) = (format!("{manifest:#}\n"), json!(pairing).to_string());
    let mut files = [(PAIRING, &*pairing), ("manifest.json", &*manifest)].into_iter().chain(FILES);
    files.try_for_each(|(name, text)| write_privately(&folder.join(name), text))
}
