//! What the farm tells of itself: the answers of `FarmService`, and its load.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use touchline_proto::{Error, Reason, Result, paging, v1::*};

use super::{
    Farm,
    ledger::{self, Want},
};
use crate::{teams::Principal, visit::Visit};

const FIRST_SURVEY_PAUSE: Duration = Duration::from_millis(20);
const FIRST_SURVEY_LOOKS: u32 = 100;

pub struct Load {
    pub free_seats: usize,
    pub taken_seats: usize,
    pub waiting_for_seats: usize,
    pub waiting_for_devices: usize,
}

/// Of another team's request, only the team.
fn label(team: &str, caller: &str, reader: &Principal) -> String {
    match team {
        _ if reader.reaches(team) => caller.to_owned(),
        "" => "the operator".to_owned(),
        _ => format!("team {team}"),
    }
}

fn describe(device: &ledger::Device, reader: &Principal) -> Device {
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
        session_id: holder
            .filter(|it| reader.reaches(&it.team))
            .map(|holder| holder.session_id.clone())
            .unwrap_or_default(),
        holder: holder.map_or(elsewhere.into(), |holder| label(&holder.team, &holder.caller, reader)),
        since: Some(device.since.into()),
    }
}

impl Farm {
    pub fn load(&self) -> Load {
        let ledger = self.ledger.lock();
        let waiting_for_devices = ledger.queue.iter().filter(|it| matches!(it.want, Want::Pooled(_))).count();
        Load {
            free_seats: ledger.seats - ledger.taken_seats,
            taken_seats: ledger.taken_seats,
            waiting_for_seats: ledger.queue.len() - waiting_for_devices,
            waiting_for_devices,
        }
    }

    pub fn own_devices(&self) -> Vec<Device> {
        let ledger = self.ledger.lock();
        let own = ledger.devices.iter().filter(|device| ledger.serves(&device.spec.pool));
        own.map(|device| describe(device, &Principal::service())).collect()
    }

    /// Those that this service serves, each with the names of its free devices.
    pub fn own_pools(&self) -> BTreeMap<String, Vec<String>> {
        let ledger = self.ledger.lock();
        let free = |pool: &String| {
            let devices = ledger.devices.iter().filter(|device| device.spec.pool == *pool && device.is_free());
            (pool.clone(), devices.map(|device| device.spec.name.clone()).collect())
        };
        ledger.pools.iter().map(|state| &state.pool.name).filter(|pool| ledger.serves(pool)).map(free).collect()
    }

    /// By the pool's name. Empty outside a cluster.
    pub fn pool_holders(&self) -> BTreeMap<String, String> {
        let Some(cluster) = &self.cluster else { return BTreeMap::new() };
        let mut holders = BTreeMap::new();
        for (report, _) in cluster.reports().into_iter().filter(|(_, is_prompt)| *is_prompt) {
            holders.extend(report.holdings.pools.keys().map(|pool| (pool.clone(), report.replica.clone())));
        }
        holders.extend(self.own_pools().into_keys().map(|pool| (pool, cluster.replica().to_owned())));
        holders
    }

    pub async fn list_pools(self: &Arc<Self>, request: ListPoolsRequest) -> Result<ListPoolsResponse> {
        self.first_surveys().await;
        let (holders, ledger) = (self.pool_holders(), self.ledger.lock());
        let all = ledger.pools.iter().map(|state| Pool {
            name: state.pool.name.clone(),
            replica: holders.get(&state.pool.name).cloned().unwrap_or_default(),
            appium_url: state.pool.server.to_string(),
            discovery: state.pool.discovery.map_or("", |discovery| discovery.name()).into(),
            problem: state.server_problem.clone().or(state.discovery_problem.clone()).unwrap_or_default(),
        });
        let (pools, next_page_token) = paging::page((0..).zip(all), request.page_size, &request.page_token)?;
        Ok(ListPoolsResponse { pools, next_page_token, config_problem: ledger.config_problem.clone() })
    }

    /// In a cluster, those of this replica's pools. The one that the client has called adds those that none serves.
    pub async fn list_devices(
        self: &Arc<Self>,
        request: ListDevicesRequest,
        visit: &Visit,
    ) -> Result<ListDevicesResponse> {
        self.first_surveys().await;
        let holders = self.pool_holders();
        self.change(|ledger| {
            ledger.refresh_held_elsewhere();
            let all = ledger.devices.iter().filter_map(|device| {
                let mut described = describe(device, &visit.principal);
                if !ledger.serves(&described.pool) {
                    (!visit.is_forwarded && !holders.contains_key(&described.pool)).then_some(())?;
                    described.set_state(DeviceState::Quarantined);
                    described.problem = device.problem().unwrap_or("no replica serves its pool now").into();
                }
                Some((device.number, described))
            });
            let (devices, next_page_token) = paging::page(all, request.page_size, &request.page_token)?;
            Ok(ListDevicesResponse { devices, next_page_token, ..Default::default() })
        })
    }

    pub fn list_queue(&self, request: ListQueueRequest, reader: &Principal) -> Result<ListQueueResponse> {
        let ledger = self.ledger.lock();
        let asked =
            ledger.queue.iter().filter(|it| request.request_id.is_empty() || it.request_id == request.request_id);
        let (waiters, next_page_token) =
            paging::page(asked.map(|it| (it.number, it)), request.page_size, &request.page_token)?;
        let entry = |waiter: &ledger::Waiter| QueueEntry {
            position: ledger.position(waiter).try_into().unwrap_or(u32::MAX),
            wanted: waiter.want.in_words(),
            caller: label(&waiter.team, &waiter.caller, reader),
            since: Some(waiter.since.into()),
        };
        Ok(ListQueueResponse {
            entries: waiters.into_iter().map(entry).collect(),
            next_page_token,
            ..Default::default()
        })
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
                    Ok(DrainDeviceResponse { device: Some(describe(device, &Principal::service())) })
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
