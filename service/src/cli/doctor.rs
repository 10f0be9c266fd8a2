//! `touchline doctor`: tries each part for real, and gives the command that mends what fails.

use std::{env, path::Path, sync::Arc, time::Duration};

use anyhow::{Result, bail};
use futures::future::join_all;
use touchline_drivers::{
    Scratch,
    chromium::{Chromium, INSTALL_COMMAND, find_executable},
    extension::Pairing,
    webdriver::{Kind, Server},
};
use touchline_engine::{Session, driver::Driver};
use touchline_sdk::{
    Client, Options, Reason,
    v1::{CreateSessionRequest, ListSessionsRequest},
};

use crate::{
    config::{Config, Location},
    farm::default_server,
};

const STATUS_TIME: Duration = Duration::from_secs(5);
const APPIUM_COMMAND: &str =
    "npm install -g appium && appium driver install uiautomator2 && appium --address 127.0.0.1";

enum Finding {
    Fine(String),
    /// Touchline works without it.
    Optional(String, String),
    Broken(String, String),
}

pub async fn run() -> Result<()> {
    let mut findings = vec![("browser", browser().await), ("full browser", full_browser())];
    let kinds = Kind::ALL
        .into_iter()
        .filter(|kind| (*kind == Kind::Safari) == cfg!(target_os = "macos") || *kind == Kind::Firefox);
    findings.extend(kinds.map(|kind| (kind.platform(), webdriver_browser(kind))));
    findings.push(("chromedriver", webdriver_browser(Kind::Chromium)));
    findings.extend([("extension", extension()), ("display", display()), ("data folder", data_folder())]);
    findings.extend(
        touchline_drivers::desktop::examine().await.into_iter().map(|(subject, outcome)| (subject, optional(outcome))),
    );
    findings.extend(appium_servers().await.into_iter().map(|finding| ("Appium", finding)));
    if let Some(url) = Options::from_env().url {
        findings.push(("service", service(&url).await));
    }
    for (subject, finding) in &findings {
        match finding {
            Finding::Fine(what) => println!("ok       {subject}: {what}"),
            Finding::Optional(what, fix) => println!("optional {subject}: {what}\n         fix: {fix}"),
            Finding::Broken(what, fix) => println!("MISSING  {subject}: {what}\n         fix: {fix}"),
        }
    }
    if findings.iter().any(|(_, finding)| matches!(finding, Finding::Broken(..))) {
        bail!("something that is needed is missing");
    }
    Ok(())
}

async fn browser() -> Finding {
    let start = async {
        let executable = find_executable("", true)?;
        let scratch = Arc::new(Scratch::create()?);
        let driver = Chromium::new(scratch.clone(), scratch.path().to_owned(), 0, None);
        let opened = Session::open(&driver, &CreateSessionRequest::default(), None).await;
        if let Ok(session) = &opened {
            session.close().await;
        }
        driver.shut_down().await;
        anyhow::Ok(format!("{} starts from {}", opened?.product(), executable.display()))
    };
    let fix = if env::var_os("TOUCHLINE_CHROMIUM").is_some() {
        "unset TOUCHLINE_CHROMIUM, or point it at a browser"
    } else {
        INSTALL_COMMAND
    };
    start.await.map_or_else(|error| Finding::Broken(error.to_string(), fix.into()), Finding::Fine)
}

fn full_browser() -> Finding {
    match find_executable("", false) {
        Ok(executable) => Finding::Fine(executable.display().to_string()),
        Err(_) => Finding::Optional("none; windows and profiles need one".into(), INSTALL_COMMAND.into()),
    }
}

/// Starting one takes seconds, and Safari's would open a window, so its programs are only looked for.
fn webdriver_browser(kind: Kind) -> Finding {
    let xvfb = if kind == Kind::WebKit { kind.find_xvfb().map(drop) } else { Ok(()) };
    match kind.find_driver().and_then(|driver| xvfb.and(kind.find_browser("")).map(|browser| (driver, browser))) {
        Ok((driver, Some(browser))) => Finding::Fine(format!("{} through {}", browser.display(), driver.display())),
        Ok((driver, None)) => Finding::Fine(format!("through {}", driver.display())),
        Err(error) => optional(Err(error)),
    }
}

/// An error's message has its cure after the first semicolon.
fn optional(outcome: touchline_sdk::Result<String>) -> Finding {
    outcome.map_or_else(
        |error| {
            let (what, fix) =
                error.message.split_once("; ").unwrap_or((&error.message, "mend that variable, or unset it"));
            Finding::Optional(what.into(), fix.into())
        },
        Finding::Fine,
    )
}

fn extension() -> Finding {
    match (Pairing::configured_port(), touchline_sdk::data_dir().and_then(|folder| Pairing::load(&folder))) {
        (Ok(port), Ok(Some(_))) => Finding::Fine(format!("paired, on port {port}")),
        (Ok(port), _) => {
            Finding::Optional(format!("not paired; its port is {port}"), "touchline extension write FOLDER".into())
        }
        (Err(error), _) => Finding::Broken(error.message, "mend that variable, or unset it".into()),
    }
}

fn display() -> Finding {
    match ["DISPLAY", "WAYLAND_DISPLAY"].iter().find_map(|name| env::var(name).ok()) {
        Some(display) => Finding::Fine(display),
        None if cfg!(target_os = "linux") => Finding::Optional(
            "none, so browsers run headless".into(),
            format!(
                "{}Xvfb :99 & export DISPLAY=:99",
                which::which("Xvfb").map_or("sudo apt-get install xvfb; ", |_| "")
            ),
        ),
        None => Finding::Fine("the desktop".into()),
    }
}

fn data_folder() -> Finding {
    let try_writing = |folder: &Path| {
        let probe = folder.join(format!(".doctor-{}", std::process::id()));
        std::fs::create_dir_all(folder)
            .and_then(|()| std::fs::write(&probe, ""))
            .and_then(|()| std::fs::remove_file(probe))
    };
    let fix = "export TOUCHLINE_DATA_DIR=<a folder that you can write>".to_owned();
    match touchline_sdk::data_dir().map(|folder| (try_writing(&folder), folder)) {
        Ok((Ok(()), folder)) => Finding::Fine(folder.display().to_string()),
        Ok((Err(error), folder)) => Finding::Broken(format!("{}: {error}", folder.display()), fix),
        Err(error) => Finding::Broken(error.message, fix),
    }
}

async fn appium_servers() -> Vec<Finding> {
    let config = touchline_sdk::data_dir().map_or(Ok(Config::default()), |folder| Location::new(None, &folder).load());
    let pools = match config {
        Ok(config) => config.pools,
        Err(invalid) => return vec![Finding::Broken(invalid.to_string(), "mend the file".into())],
    };
    let answer = |server: Server| async move {
        let status = server.status(STATUS_TIME).await.map_err(|fault| format!("{server} {fault}"))?;
        let version = status["build"]["version"].as_str().map(|version| format!(" as version {version}"));
        Ok(Finding::Fine(format!("{server} answers{}", version.unwrap_or_default())))
    };
    let findings = pools.iter().map(|pool| async {
        let broken = |what| Finding::Broken(what, format!("start it, or mend appium_url of the pool {}", pool.name));
        answer(pool.server.clone()).await.unwrap_or_else(broken)
    });
    match (pools.is_empty(), default_server()) {
        (false, _) => join_all(findings).await,
        (true, Err(error)) => vec![Finding::Broken(error.message, "mend that variable, or unset it".into())],
        (true, Ok(server)) => {
            let absent = |what| Finding::Optional(format!("{what}; phones need it"), APPIUM_COMMAND.into());
            vec![answer(server).await.unwrap_or_else(absent)]
        }
    }
}

async fn service(url: &str) -> Finding {
    match async { Client::connect().await?.call(ListSessionsRequest::default()).await }.await {
        Ok(_) => Finding::Fine(format!("{url} answers")),
        Err(error) if error.reason == Reason::Unauthenticated => {
            Finding::Broken(error.message, "export TOUCHLINE_TOKEN=<its token>".into())
        }
        Err(error) => Finding::Broken(error.message, "run `touchline serve` there, or unset TOUCHLINE_URL".into()),
    }
}
