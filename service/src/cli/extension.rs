//! `touchline extension`: the browser extension, paired with this user's services.

use std::{
    path::{Path, PathBuf},
    process,
};

use anyhow::{Context, Result, ensure};
use touchline_drivers::extension::{Pairing, write_package};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Write the extension into a folder that a browser can load
    Write {
        /// Where to write it
        folder: PathBuf,
        /// For Safari's Add Temporary Extension [default: for Chromium and Firefox]
        #[arg(long)]
        safari: bool,
    },
    /// Make an Xcode project of an app that holds the extension; needs a Mac with Xcode
    Safari {
        /// Where to make the project
        folder: PathBuf,
        /// The app's
        #[arg(long, default_value = "local.touchline.extension")]
        bundle_id: String,
    },
}

fn write(folder: &Path, is_for_safari: bool) -> Result<Pairing> {
    let pairing = Pairing::load_or_create(&touchline_sdk::data_dir()?)?;
    write_package(folder, &pairing, is_for_safari)?;
    Ok(pairing)
}

pub fn run(command: Command) -> Result<()> {
    match command {
        Command::Write { folder, safari } => {
            let port = write(&folder, safari)?.port;
            println!(
                "Wrote {}, paired on port {port}. It holds the pairing secret, so do not share it.",
                folder.display()
            );
            if safari {
                println!("Safari: Settings > Developer > Add Temporary Extension, then allow it on your sites");
            } else {
                println!("Chrome, Edge, Brave: chrome://extensions > Developer mode > Load unpacked");
                println!("Firefox: about:debugging > This Firefox > Load Temporary Add-on");
            }
        }
        Command::Safari { folder, bundle_id } => {
            // It had the second name before Xcode 26.
            let is_there = |tool: &&str| {
                process::Command::new("xcrun").args(["--find", tool]).output().is_ok_and(|it| it.status.success())
            };
            let tool = ["safari-web-extension-packager", "safari-web-extension-converter"].into_iter().find(is_there).context(
                "packaging for Safari needs a Mac with Xcode; without it, run `touchline extension write FOLDER --safari`",
            )?;
            let files = std::path::absolute(folder.join("extension"))?;
            write(&files, true)?;
            let mut packager = process::Command::new("xcrun");
            packager.arg(tool).arg(&files).arg("--project-location").arg(std::path::absolute(&folder)?);
            packager.args(["--macos-only", "--copy-resources", "--no-open", "--no-prompt", "--app-name", "Touchline"]);
            let status = packager.args(["--bundle-identifier", &bundle_id]).status()?;
            ensure!(status.success(), "{tool} failed with {status}");
            println!(
                "Open the project in {} with Xcode and run it. Then turn Touchline on in Safari's Extensions.",
                folder.display()
            );
        }
    }
    Ok(())
}
