//! `touchline devices`.

use anyhow::Result;
use touchline_sdk::v1::{Device, DrainDeviceRequest, ListDevicesRequest, ListPoolsRequest, ListQueueRequest};

use super::{
    output::{age, print, table},
    service::{Service, list},
};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  touchline devices
  touchline devices --drain R58M12ABCDE")]
pub struct Options {
    #[command(flatten)]
    service: Service,
    /// Keep new sessions off this device
    #[arg(long, value_name = "ID", group = "change")]
    drain: Option<String>,
    /// Let sessions on this device again
    #[arg(long, value_name = "ID", group = "change")]
    undrain: Option<String>,
    /// The pool of that device, if several have it
    #[arg(long, value_name = "NAME", requires = "change")]
    pool: Option<String>,
}

fn devices_table(devices: Vec<Device>) -> String {
    let row = |device: Device| {
        let state = device.state_in_words();
        let note =
            if device.problem.is_empty() { format!("{} {}", device.session_id, device.holder) } else { device.problem };
        let platform = format!("{} {}", device.platform, device.version);
        [
            device.id,
            device.pool,
            platform,
            device.model,
            device.tags.join(","),
            state,
            age(device.since),
            note.trim().into(),
        ]
    };
    table(["ID", "POOL", "PLATFORM", "MODEL", "TAGS", "STATE", "FOR", "NOTE"], devices.into_iter().map(row))
}

pub async fn run(options: Options) -> Result<()> {
    let client = options.service.connect().await?;
    let draining = Some(options.drain.is_some());
    if let Some(device_id) = options.drain.or(options.undrain) {
        let drained =
            client.call(DrainDeviceRequest { device_id, pool: options.pool.unwrap_or_default(), draining }).await?;
        return print(&devices_table(drained.device.into_iter().collect()));
    }
    let pools = list!(client, ListPoolsRequest, pools);
    let mut text = match pools.is_empty() {
        true => "No pool is configured, so requests go to the default Appium server.\n".to_owned(),
        false => devices_table(list!(client, ListDevicesRequest, devices, unreachable_replicas)),
    };
    let queue = list!(client, ListQueueRequest, entries);
    if !queue.is_empty() {
        let rows =
            queue.into_iter().map(|entry| [entry.position.to_string(), entry.wanted, age(entry.since), entry.caller]);
        text += &format!("\n{}", table(["POSITION", "WAITS FOR", "FOR", "CALLER"], rows));
    }
    for pool in pools.iter().filter(|pool| !pool.problem.is_empty()) {
        text += &format!("\nPool {}: {}\n", pool.name, pool.problem);
    }
    let problem = client.call(ListPoolsRequest::default()).await?.config_problem;
    if !problem.is_empty() {
        text += &format!("\nThe configuration was not taken, so the last sound one holds:\n{problem}\n");
    }
    print(&text)
}
