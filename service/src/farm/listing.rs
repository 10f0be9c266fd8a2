//! The answers of `FarmService`.

use std::{sync::Arc, time::Duration};

use touchline_proto::{Error, Reason, Result, paging, v1::*};

use super::{Farm, ledger};

const FIRST_SURVEY_PAUSE: Duration = Duration::from_millis(20);
const FIRST_SURVEY_LOOKS: u32 = 100;

fn describe(device: &ledger::Device) -> Device {
    let (spec, holder) = (&device.spec, device.holder.as_ref());
    // A session may go on while its pool is out of order.
    let is_in_session = holder.is_some_and(|holder| !holder.session_id.is_empty());
    let state = match device.problem() {
        Some(_) if !is_in_session => DeviceState::Quarantined,
        _ if holder.is_some() || device.is_held_elsewhere => DeviceState::Leased,
        _ => DeviceState::Free,
    };
    let elsewhere = if device.is_held_elsewhere { "another service or pool" } else { "" };
    Device {
        id: spec.name.clone(),
        pool: spec.pool.clone(),
        platform: spec.os.name().into(),
        version: spec.version.clone(),
        model: spec.model.clone(),
        tags: spec.tags.clone(),
        state: state.into(),
        draining: device.is_draining(),
        problem: device.problem().unwrap_or_default().into(),
        session_id: holder.map(|holder| holder.session_id.clone()).unwrap_or_default(),
        holder: holder.map_or(elsewhere, |holder| &holder.caller).into(),
        since: Some(device.since.into()),
    }
}

impl Farm {
    pub async fn list_pools(self: &Arc<Self>, request: ListPoolsRequest) -> Result<ListPoolsResponse> {
        self.first_surveys().await;
        let ledger = self.ledger.lock();
        let all = ledger.pools.iter().map(|state| Pool {
            name: state.pool.name.clone(),
            appium_url: state.pool.server.to_string(),
            discovery: state.pool.discovery.map_or("", |discovery| discovery.name()).into(),
            problem: state.server_problem.clone().or(state.discovery_problem.clone()).unwrap_or_default(),
        });
        let (pools, next_page_token) = paging::page((0..).zip(all), request.page_size, &request.page_token)?;
        Ok(ListPoolsResponse { pools, next_page_token, config_problem: ledger.config_problem.clone() })
    }

    pub async fn list_devices(self: &Arc<Self>, request: ListDevicesRequest) -> Result<ListDevicesResponse> {
        self.first_surveys().await;
        self.change(|ledger| {
            ledger.refresh_held_elsewhere();
            let all = ledger.devices.iter().map(|device| (device.number, describe(device)));
            let (devices, next_page_token) = paging::page(all, request.page_size, &request.page_token)?;
            Ok(ListDevicesResponse { devices, next_page_token })
        })
    }

    pub fn list_queue(&self, request: ListQueueRequest) -> Result<ListQueueResponse> {
        let ledger = self.ledger.lock();
        let asked =
            ledger.queue.iter().filter(|it| request.request_id.is_empty() || it.request_id == request.request_id);
        let (waiters, next_page_token) =
            paging::page(asked.map(|it| (it.number, it)), request.page_size, &request.page_token)?;
        let entry = |waiter: &ledger::Waiter| QueueEntry {
            position: ledger.position(waiter).try_into().unwrap_or(u32::MAX),
            wanted: waiter.want.in_words(),
            caller: waiter.caller.clone(),
            since: Some(waiter.since.into()),
        };
        Ok(ListQueueResponse { entries: waiters.into_iter().map(entry).collect(), next_page_token })
    }

    pub async fn drain_device(self: &Arc<Self>, request: DrainDeviceRequest) -> Result<DrainDeviceResponse> {
        self.first_surveys().await;
        let DrainDeviceRequest { device_id, pool, draining } = request;
        self.change(|ledger| {
            let names: Vec<_> = ledger.devices.iter().map(|device| device.spec.name.clone()).collect();
            let is_meant = |it: &&mut ledger::Device| {
                it.spec.name.eq_ignore_ascii_case(&device_id) && (pool.is_empty() || it.spec.pool == pool)
            };
            match &mut ledger.devices.iter_mut().filter(is_meant).collect::<Vec<_>>()[..] {
                [device] => {
                    device.drained = Some(draining.unwrap_or(true));
                    Ok(DrainDeviceResponse { device: Some(describe(device)) })
                }
                [] => {
                    let existing = if names.is_empty() { "none".into() } else { names.join(", ") };
                    let place = if pool.is_empty() { String::new() } else { format!(" in pool {pool}") };
                    Err(Error::new(
                        Reason::NotFound,
                        format!("no device{place} is {device_id:?}; the farm has {existing}"),
                    ))
                }
                _ => Err(Error::new(Reason::Ambiguous, format!("several pools have {device_id:?}; name one"))),
            }
        })
    }

    /// So that a list that is asked for right after the start is not empty. A server that hangs is not waited for.
    async fn first_surveys(self: &Arc<Self>) {
        self.wake();
        for _ in 0..FIRST_SURVEY_LOOKS {
            if self.ledger.lock().pools.iter().all(ledger::PoolState::has_been_surveyed) {
                return;
            }
            tokio::time::sleep(FIRST_SURVEY_PAUSE).await;
        }
    }
}
