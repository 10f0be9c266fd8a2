//! Narrowing a locator's matches.

use std::collections::HashSet;

use futures::future::try_join_all;
use touchline_proto::Result;

use super::{
    call::{Attempt, Call},
    resolve::ids,
};
use crate::{
    model::{Match, NodeId},
    query::{Query, Search, TextMatch},
    selector::{Filter, Target},
};

impl Call<'_> {
    pub async fn passing(&self, filter: &Filter, found: &[Match]) -> Attempt<HashSet<NodeId>> {
        match filter {
            Filter::Visible => Ok(found.iter().filter(|found| found.visible).map(|found| found.id).collect()),
            Filter::Text(text) => Ok(self.narrow(&ids(found), Some(text), None).await?),
            Filter::Has(inner) => self.having(ids(found), inner).await,
        }
    }

    /// The candidates in which `inner` has a match. As many as possible share one search.
    async fn having(&self, candidates: Vec<NodeId>, inner: &Target) -> Attempt<HashSet<NodeId>> {
        let around_others = self.narrow(&candidates, None, Some(&candidates)).await?;
        let (mut together, mut singly): (Vec<_>, Vec<_>) =
            candidates.into_iter().partition(|id| inner.stays_within() && !around_others.contains(id));
        let hits = ids(&self.matches_in(inner, Some(together.clone())).await?);
        // Which frame a hit is in says nothing of the candidate around that frame.
        if together.iter().chain(&hits).map(|id| id.document()).collect::<HashSet<_>>().len() > 1 {
            singly.append(&mut together);
        }
        let mut passing = self.narrow(&together, None, Some(&hits)).await?;
        passing.extend(together.iter().collect::<HashSet<_>>().intersection(&hits.iter().collect()).copied());
        let searches: Vec<_> = singly.iter().map(|id| self.matches_in(inner, Some(vec![*id]))).collect();
        let answers = singly.iter().zip(try_join_all(searches).await?);
        passing.extend(answers.filter(|(_, hits)| !hits.is_empty()).map(|(id, _)| id));
        Ok(passing)
    }

    async fn narrow(
        &self,
        ids: &[NodeId],
        has_text: Option<&TextMatch>,
        containing: Option<&[NodeId]>,
    ) -> Result<HashSet<NodeId>> {
        let (has_text, containing) = (has_text.cloned(), containing.map(<[_]>::to_vec));
        let search = Search { has_text, containing, thorough: true, ..Query::Among(ids.to_vec()).into() };
        Ok(self.surface.find(&search).await?.matches.iter().map(|found| found.id).collect())
    }
}
