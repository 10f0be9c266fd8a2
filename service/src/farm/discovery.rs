//! Finds a pool's devices.

use std::{env, ffi::OsStr, path::PathBuf, process::Stdio, time::Duration};

use futures::future::join_all;
use serde_json::Value;
use tokio::{process::Command, time::timeout};
use touchline_drivers::appium::{Os, capability};

use crate::config::{Discovery, Listed, Pool};

const PROGRAM_TIME: Duration = Duration::from_secs(20);
const DEVICE_TIME: Duration = Duration::from_secs(3);

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Found {
    pub device: Listed,
    /// Why it cannot be used now.
    pub problem: Option<String>,
}

/// What one look at a pool saw.
#[derive(Debug, Default)]
pub struct Survey {
    /// `None` if discovery failed, and so what was known stands.
    pub found: Option<Vec<Found>>,
    pub discovery_problem: Option<String>,
    pub server_problem: Option<String>,
}

/// `known` spares asking devices again for what they have told.
pub async fn survey(pool: &Pool, known: &[Listed], answer_time: Duration) -> Survey {
    let local = async {
        match pool.discovery {
            Some(Discovery::Adb) => adb(known).await,
            Some(Discovery::Simctl) => simctl().await,
            _ => Ok(Vec::new()),
        }
    };
    let (status, local) = tokio::join!(pool.server.status(answer_time), local);
    let server_problem = status.as_ref().err().map(|fault| format!("{} {fault}", pool.server));
    let found = match (pool.discovery, &status) {
        (Some(Discovery::Grid), Ok(status)) => grid_slots(status),
        (Some(Discovery::Grid), Err(_)) => return Survey { server_problem, ..Survey::default() },
        _ => local,
    };
    Survey { discovery_problem: found.as_ref().err().cloned(), found: found.ok(), server_problem }
}

async fn output(program: impl AsRef<OsStr>, arguments: &[&str], time: Duration) -> Result<String, String> {
    let called = format!("`{} {}`", program.as_ref().display(), arguments.join(" "));
    let run = Command::new(program).args(arguments).stdin(Stdio::null()).kill_on_drop(true).output();
    let output = timeout(time, run).await.map_err(|_| format!("{called} did not end within {time:?}"))?;
    let output = output.map_err(|error| format!("{called} cannot be run: {error}"))?;
    match output.status.success() {
        true => Ok(String::from_utf8_lossy(&output.stdout).into_owned()),
        false => Err(format!("{called} failed: {:.300}", String::from_utf8_lossy(&output.stderr).trim())),
    }
}

async fn adb(known: &[Listed]) -> Result<Vec<Found>, String> {
    let sdk = ["ANDROID_HOME", "ANDROID_SDK_ROOT"].into_iter().filter_map(env::var_os).find(|sdk| !sdk.is_empty());
    let program = &sdk.map_or("adb".into(), |sdk| PathBuf::from(sdk).join("platform-tools").join("adb"));
    let complete = |mut found: Found| async {
        let Listed { id, version, .. } = &mut found.device;
        if let Some(known) = known.iter().find(|known| known.id == *id && !known.version.is_empty()) {
            version.clone_from(&known.version);
        } else if found.problem.is_none() {
            match output(program, &["-s", id, "shell", "getprop", "ro.build.version.release"], DEVICE_TIME).await {
                Ok(told) => told.trim().clone_into(version),
                Err(problem) => found.problem = Some(problem),
            }
        }
        found
    };
    let listing = output(program, &["devices", "-l"], PROGRAM_TIME).await?;
    Ok(join_all(adb_devices(&listing).into_iter().map(complete)).await)
}

/// From lines such as `emulator-5554  device product:sdk model:Pixel_8`.
fn adb_devices(listing: &str) -> Vec<Found> {
    let device = |line: &str| {
        let (id, rest) = line.trim().split_once(char::is_whitespace)?;
        let state =
            rest.split_whitespace().take_while(|word| !word.contains([':', '(', ';'])).collect::<Vec<_>>().join(" ");
        let model = rest.split_whitespace().find_map(|word| word.strip_prefix("model:")).unwrap_or_default();
        let device =
            Listed { id: id.into(), os: Some(Os::Android), model: model.replace('_', " "), ..Listed::default() };
        Some(Found { device, problem: (state != "device").then(|| format!("adb lists it as \"{state}\"")) })
    };
    let lines = listing.lines().skip_while(|line| !line.starts_with("List of devices")).skip(1);
    lines.filter(|line| !line.starts_with('*')).filter_map(device).collect()
}

/// Only those that are booted: Xcode makes dozens, and taking them in turn would boot them all.
async fn simctl() -> Result<Vec<Found>, String> {
    let listing = output("xcrun", &["simctl", "list", "devices", "--json"], PROGRAM_TIME).await?;
    let listing: Value = serde_json::from_str(&listing).map_err(|error| format!("simctl gave no JSON: {error}"))?;
    let runtimes = listing["devices"].as_object().ok_or("simctl's answer has no devices")?;
    let mut all = Vec::new();
    for (runtime, simulators) in runtimes {
        let Some((_, version)) = runtime.split_once(".iOS-") else { continue };
        for simulator in items(simulators).filter(|it| it["state"] == "Booted" && it["isAvailable"] != false) {
            let (id, model, version) = (text(&simulator["udid"]), text(&simulator["name"]), version.replace('-', "."));
            all.push(Found {
                device: Listed { id, os: Some(Os::Ios), version, model, ..Listed::default() },
                problem: None,
            });
        }
    }
    Ok(all)
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn text(value: &Value) -> String {
    value.as_str().map(str::to_owned).or_else(|| value.as_number().map(ToString::to_string)).unwrap_or_default()
}

fn grid_slots(status: &Value) -> Result<Vec<Found>, String> {
    if !status["nodes"].is_array() {
        return Err("its status lists no nodes, so it is no Selenium Grid".into());
    }
    let mut all: Vec<Found> = Vec::new();
    for node in items(&status["nodes"]) {
        for stereotype in items(&node["slots"]).map(|slot| &slot["stereotype"]) {
            let told = |name| text(capability(stereotype, name));
            let own = stereotype.as_object().into_iter().flatten().filter(|(name, _)| name.starts_with("appium:"));
            let device = Listed {
                id: told("udid"),
                os: Os::named(&told("platformName")),
                version: told("platformVersion"),
                model: told("deviceName"),
                capabilities: own.map(|(name, value)| (name.clone(), value.clone())).collect(),
                ..Listed::default()
            };
            let is_new = device.id.is_empty() || all.iter().all(|known| known.device.id != device.id);
            if device.os.is_some() && is_new {
                let problem =
                    (node["availability"] != "UP").then(|| format!("its node is {}", text(&node["availability"])));
                all.push(Found { device, problem });
            }
        }
    }
    Ok(all)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn adb_gives_each_device_with_its_state(
            id in "[A-Za-z0-9][A-Za-z0-9.:_-]{0,30}",
            state in "device|offline|unauthorized|no permissions",
            gap in "\t| {1,9}",
            end in "\n|\r\n",
        ) {
            let detail = if state == "no permissions" { " (user in plugdev group); see [url]" } else { "" };
            let lines = ["* daemon started successfully", "List of devices attached", &format!("{id}{gap}{state}{detail} usb:1-1 model:Pixel_8"), ""];
            let [Found { device, problem }] = &adb_devices(&lines.join(&end))[..] else { panic!("not one device") };
            prop_assert_eq!((&device.id, &*device.model), (&id, "Pixel 8"));
            prop_assert_eq!(problem.clone(), (state != "device").then(|| format!("adb lists it as \"{state}\"")));
        }
    }
}
