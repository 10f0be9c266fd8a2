//! `touchline config`.

use std::path::PathBuf;

use anyhow::{Result, bail};

use crate::config::{Location, Saved, Token};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Name each mistake in touchline.toml, or say what it holds
    Check {
        /// [default: TOUCHLINE_CONFIG, or touchline.toml in this folder or the data folder]
        file: Option<PathBuf>,
        /// The same, as `serve` takes it
        #[arg(long, value_name = "FILE", conflicts_with = "file")]
        config: Option<PathBuf>,
    },
}

pub fn run(Command::Check { file, config }: Command) -> Result<()> {
    let data_dir = touchline_sdk::data_dir()?;
    let Some(saved) = Location::new(file.or(config), &data_dir).read()? else {
        bail!("there is no touchline.toml in this folder or in {}", data_dir.display());
    };
    let config = Saved::config(Some(&saved))?;
    // No failure, since a file is often checked on another machine than the one that has its secrets.
    let lacks_tokens = config.tokens.iter().any(|token| token.secret.read().is_err());
    let caveat = if lacks_tokens { ", but not all of its tokens can be read here" } else { "" };
    println!("{} is sound{caveat}", saved.file.display());
    for pool in config.pools {
        let discovery = pool.discovery.map(|it| format!(", and what {} finds", it.name())).unwrap_or_default();
        println!("pool {} at {}: {} listed{discovery}", pool.name, pool.server, pool.devices.len());
    }
    for Token { principal, secret } in config.tokens {
        let problem = secret.read().err().map(|why| format!("; it does not work here: {why}")).unwrap_or_default();
        println!("token {}: {}{problem}", principal.name, principal.role.name());
    }
    Ok(())
}
