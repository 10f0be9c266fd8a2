//! What the other replicas are told of this one, and what it does with their news.

use std::sync::Arc;

use futures::{FutureExt, future::BoxFuture};

use super::Registry;
use crate::cluster::{Holdings, Report, Resident, Stored};

impl Resident for Registry {
    fn holdings(&self) -> Holdings {
        Holdings {
            is_open: self.farm.takes_sessions(),
            free_seats: self.farm.load().free_seats,
            pools: self.farm.own_pools(),
            appium_sessions: self.farm.appium_sessions(),
            stakes: self.stakes.all(),
            runs: self.runs.hosted(),
        }
    }

    fn hear(&self, reports: &[(Arc<Report>, bool)]) {
        self.farm.hear(reports.iter().filter(|(_, is_prompt)| *is_prompt).map(|(report, _)| &**report));
        self.runs.follow_others(reports.iter().flat_map(|(report, _)| &report.holdings.runs));
    }

    fn has(self: Arc<Self>, stored: Stored) -> BoxFuture<'static, bool> {
        let find = move |store: &touchline_trace::Store| match &stored {
            Stored::Trace(id) => store.get(id).map(drop),
            Stored::Session(id) => store.latest_of(id).map(drop),
            Stored::Run(id) => store.runs().get(id).map(drop),
        };
        async move { self.runs.with_store(find).await.is_ok() }.boxed()
    }
}
