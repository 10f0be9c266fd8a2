//! The ledger's view of a cluster: which pools are this replica's, and when a request is better off at another.

use std::{
    collections::{BTreeMap, HashMap},
    ops::Range,
    sync::Arc,
};

use super::Ledger;
use crate::farm::{Tenure, locks::PORT_SETS, spec::Spec};

#[derive(Default)]
pub struct Surroundings {
    /// By the pool's name.
    pub tenures: HashMap<String, Arc<Tenure>>,
    /// Those that answer and take sessions. What a request is sent there for is taken off, until their next report.
    pub neighbours: Vec<Neighbour>,
}

pub struct Neighbour {
    pub name: String,
    pub free_seats: usize,
    /// With the names of their free devices.
    pub pools: BTreeMap<String, Vec<String>>,
}

impl Ledger {
    pub fn tenure(&self, pool: &str) -> Option<&Arc<Tenure>> {
        self.surroundings.as_ref()?.tenures.get(pool).filter(|tenure| tenure.until().is_some())
    }

    pub fn serves(&self, pool: &str) -> bool {
        self.surroundings.is_none() || self.tenure(pool).is_some()
    }

    /// Pools on one machine may have different replicas, so each has its own share. Appium answers a port that is
    /// taken by cutting off the session that has it.
    pub fn port_sets(&self, spec: &Spec) -> Range<u16> {
        let sharing = self
            .pools
            .iter()
            .filter(|it| self.surroundings.is_some() && it.pool.server.machine() == spec.server.machine());
        let names: Vec<_> = sharing.map(|state| &state.pool.name).collect();
        let Some(place) = names.iter().position(|name| **name == spec.pool) else { return 0..PORT_SETS };
        let start = |place: usize| (place * usize::from(PORT_SETS) / names.len()) as u16;
        start(place)..start(place + 1)
    }

    fn neighbours(&mut self) -> impl Iterator<Item = &mut Neighbour> {
        self.surroundings.iter_mut().flat_map(|it| &mut it.neighbours)
    }

    /// The one with the most room, if it has at least that much.
    pub(super) fn roomiest_neighbour(&mut self, least: usize) -> Option<String> {
        let best = self.neighbours().max_by_key(|it| it.free_seats).filter(|it| it.free_seats >= least)?;
        best.free_seats = best.free_seats.saturating_sub(1);
        Some(best.name.clone())
    }

    /// One that has such a device free. If none of them is served here, also one at whose queue to wait.
    pub(super) fn neighbour_with(&mut self, suited: &[Arc<Spec>]) -> Option<String> {
        let (own, foreign): (Vec<_>, Vec<_>) = suited.iter().partition(|spec| self.serves(&spec.pool));
        let with_free = self.neighbours().find_map(|it| {
            let mut take = |spec: &Spec| it.pools.get_mut(&spec.pool)?.extract_if(.., |name| *name == spec.name).next();
            foreign.iter().find_map(|spec| take(spec)).map(|_| it.name.clone())
        });
        let has_pool =
            |it: &&mut Neighbour| own.is_empty() && foreign.iter().any(|spec| it.pools.contains_key(&spec.pool));
        with_free.or_else(|| Some(self.neighbours().find(has_pool)?.name.clone()))
    }
}
