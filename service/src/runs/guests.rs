//! A run has its tests on one replica, and its attempts' traces on those that have their sessions.

use std::{collections::HashMap, sync::Arc};

use touchline_proto::{
    Result,
    v1::{ReportAttemptRequest, Run},
};

use super::{Joined, Runs};
use crate::cluster::{AttemptEnding, HostedRun};

impl Runs {
    pub fn hosted(&self) -> Vec<HostedRun> {
        self.hosted.lock().clone()
    }

    /// `runs` are all that the other replicas host now.
    pub fn follow_others<'r>(self: &Arc<Self>, runs: impl Iterator<Item = &'r HostedRun>) {
        let runs: HashMap<_, _> = runs.filter(|_| !self.stopping.is_cancelled()).map(|run| (&run.id, run)).collect();
        let mut guests = self.guests.lock();
        for (_, ended) in guests.extract_if(|id, _| !runs.contains_key(id)) {
            let all = self.clone();
            self.tasks.spawn(async move { all.wind_up(&ended).await });
        }
        for HostedRun { id, owner, retention } in runs.into_values().cloned() {
            guests.entry(id.clone()).or_insert_with(|| Joined::new(Run { id, owner, retention, ..Run::default() }));
        }
    }

    pub async fn end_as_guest(&self, report: ReportAttemptRequest) -> Result<AttemptEnding> {
        let joined = report.attempt.as_ref().and_then(|attempt| self.guests.lock().get(&attempt.run_id).cloned());
        match joined {
            Some(joined) => self.end_recording(&joined, report).await,
            None => Ok(AttemptEnding::default()),
        }
    }
}
